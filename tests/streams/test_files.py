import bz2
import gzip
import json
import lzma
import os
import tracemalloc
import uuid
import zipfile
from datetime import datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streams.files import FileError, Spelling, Table, lines, shuffled, typed

CLEAN = """\
day,city,load,open
2024-03-01,São Paulo,1234.5,true
2024-03-02,Oslo,,false
2024-03-13,Oslo,-2.25,true
"""
EXPECTED = {
    "day": [datetime(2024, 3, day) for day in (1, 2, 13)],
    "city": ["São Paulo", "Oslo", "Oslo"],
    "load": [1234.5, None, -2.25],
    "open": [True, False, True],
}


def gather(batches):
    columns = {}
    for batch in batches:
        for name, values in batch.values.items():
            columns.setdefault(name, []).extend(None if v != v else v for v in values)
    return columns


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", types=None, required=(), **spelling):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = Table(path, Spelling(**spelling), types=types, required=required)
        table.check()
        return gather(table)

    return read


def dated(*days):
    text = CLEAN
    for iso, day in zip(["2024-03-01", "2024-03-02", "2024-03-13"], days, strict=True):
        text = text.replace(iso, day)
    return text


SEMICOLONS = CLEAN.replace(",", ";")
SAME = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped by points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "grouped by spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Load, by city\n\n" + CLEAN,
    "padded title": "Load,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("false\n", "false\n\n  \n,,,\n"),
    "trailing separators": CLEAN.replace("e\n", "e,\n"),
    "index column": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "total": CLEAN + "Total,,1232.25,\n",
    "repeated header": CLEAN.replace("false\n", "false\nday,city,load,open\n"),
    "failed formula": CLEAN.replace(",,", ",#DIV/0!,"),
    "row of units": CLEAN.replace("open\n", "open\n(UTC),,1/s,\n"),
    "JSON array": json.dumps(pa.table(EXPECTED).to_pylist(), default=str),
    "indented JSON array": json.dumps(pa.table(EXPECTED).to_pylist(), default=str, indent=2),
    "NA": CLEAN.replace(",,", ",NA,"),
    "decomposed accent": CLEAN.replace("ã", "a\u0303"),
    "capitals": CLEAN.replace("true", "TRUE").replace("load", "Load"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "minus sign": CLEAN.replace("-2.25", "\u22122.25"),
    "units": CLEAN.replace("5,", "5 kW,"),
    "currency": CLEAN.replace("1234", "$1234").replace("-2.25", "-$2.25"),
    "day first": dated("01/03/2024", "02/03/2024", "13/03/2024"),
    "month first": dated("3/1/24", "3/2/24", "3/13/24"),
    "dotted dates": dated("1.3.2024", "2.3.2024", "13.3.2024"),
    "month names": dated("1 Mar 2024", '"March 2nd, 2024"', "13-Mar-24 12:00 AM"),
}


@pytest.mark.parametrize("variant", SAME)
@pytest.mark.parametrize("batch", [1 << 19, 70])
def test_files_as_people_save_them(read, variant, batch, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", batch)
    assert read(SAME[variant], required=["load"]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-2.25", "high"), "line 4, column 'load': 'high' is not a finite number"),
        (CLEAN.replace("1234.5", "high"), "line 2, column 'load': 'high'"),
        (CLEAN.replace("-2.25", "inf"), "line 4, column 'load': 'inf'"),
        (CLEAN.replace("-2.25", "1e999"), "line 4, column 'load': '1e999'"),
        (CLEAN.replace("-2.25", '"2,25"'), "line 4, .* decimal mark"),
        (CLEAN.replace("-2.25", "2,25"), "line 4, .* cells number 5, not 4"),
        (CLEAN.replace("-2.25", "2 MW").replace(".5", " kW"), "'2 MW' is not a number in 'kW'"),
        (CLEAN.replace("03-13", "13-13"), "line 4, column 'day'"),
        (CLEAN.replace("Oslo", '"Oslo', 1), "line 3: .* quote"),
        (CLEAN.replace("open", "city"), "'city' 2 times"),
        (CLEAN.encode("cp1252"), "line 2 is not utf-8 .* --encoding"),
        (dated("01/03/2024", "02/03/2024", "03/03/2024"), "line 2, .* --dates day-first"),
        ("a;b\n1.234;x\n5.678;y\n", "line 2, column 'a': .* --decimal"),
        ('a,b\n"1,234",x\n12,y\n', "could be 1234 or 1.234"),
        ('{"a": 1}\n{"a": \n', "line 2, .* JSON Lines"),
        ('[{"a": 1}, {"a": }]', "record 2, .* whole objects"),
        ('[{"a": 1}, 2]', "record 2, .* not an object"),
        ('[{"a": 1}', "record 2, .* no end"),
        ('[{"a": 1}] [{"a": 2}]', "more follows"),
        ('[{"a": 1}, {"a": 2}, {"a": "high"}]', "record 3, column 'a'"),
        ('a,b\n"[1, 2]",x\n' + "[1],x\n" * 1000 + "[1,x\n", "line 1003, .* whole list"),
        ("id,a\nr0,broken\nr1,1\nr2,2\n", "line 2, column 'a': 'broken'"),
        ("", "no header"),
    ],
)
def test_faults_are_named_with_their_place(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


def test_options_settle_what_the_file_cannot(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == EXPECTED
    assert read(CLEAN.replace(",,", ",-999.0,"), missing=["-999"]) == EXPECTED
    assert read("a,b,c,d\n" + CLEAN, header_line=2) == EXPECTED
    assert read(dated("24_01_03", "24_02_03", "24_13_03"), dates="%y_%d_%m") == EXPECTED
    assert read("a;b\n1.234;x\n", decimal=",")["a"] == [1234]
    assert read("a\n01/02/2024\n", dates="month-first")["a"] == [datetime(2024, 1, 2)]
    assert read("a\n007\n5more\n", types={"a": "string"})["a"] == ["007", "5more"]
    assert read("a\nEU\nNA\nNone\n", literal=["NA"])["a"] == ["EU", "NA", "None"]


def test_codes_stay_categories_and_clock_times_are_hours(read):
    found = read("seat,deck,soil,at\n12A,1st,soil1,8:30\n7C,2nd,soil2,2:15 PM\n")
    assert list(found.values()) == [["12A", "7C"], ["1st", "2nd"], ["soil1", "soil2"], [8.5, 14.25]]
    assert read("body\n2-door\n4-door\n") == {"body": ["2-door", "4-door"]}


def test_late_cells_are_read_as_carefully_as_early_ones(read, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", 100)
    found = read("a;b;c\n" + "1;;01/02/2024\n" * 50 + "2,7;5;01/13/2024\n")
    assert (found["a"][-1], found["b"][-1], found["c"][0]) == (2.7, 5, datetime(2024, 1, 2))
    with pytest.raises(FileError, match="is a number, in a column that began with 'pending'"):
        read("a,b\n" + "pending,1\n" * 50 + "".join(f"{n}.5,1\n" for n in range(50)))


def test_times_keep_their_local_hour(read):
    found = read("t\n2024-03-30T08:00+01:00\n2024-03-31 08:00:00+02:00\n31/03/2024 8:00 +0200\n")
    assert [moment.hour for moment in found["t"]] == [8, 8, 8]


def test_compressed_files(read, tmp_path):
    for suffix, module in {"gz": gzip, "BZ2": bz2, "xz": lzma}.items():
        packed = module.compress(CLEAN.encode())
        assert read(packed, f"data.csv.{suffix}") == EXPECTED
        with pytest.raises(FileError, match="ended before"):
            read(packed[:-12], f"data.csv.{suffix}")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert read(None, "data.zip") == EXPECTED


def test_json_lines_and_parquet(read, tmp_path):
    records = pa.table(EXPECTED).to_pylist()
    assert read("\n".join(json.dumps(r, default=str) for r in records), "data.jsonl") == EXPECTED
    assert read('{"a": {"b": [1, 2], "c": "NA"}}') == {"a.b": [[1, 2]]}
    assert read('{"a": [1, 2]}', required=["a.1"]) == {"a.0": [1], "a.1": [2]}
    pq.write_table(pa.table(EXPECTED), tmp_path / "data.parquet")
    assert read(None, "data.parquet") == EXPECTED
    local = datetime(2024, 1, 1, 8, tzinfo=timezone(timedelta(hours=9)))
    pq.write_table(pa.table({"t": [local], "s": [{"x": 0.1 + 0.2}]}), tmp_path / "data.parquet")
    found = read(None, "data.parquet")
    assert (found["t"][0].hour, found["s.x"]) == (8, [0.1 + 0.2])
    with pytest.raises(FileError, match="Parquet"):
        read(CLEAN, "data.parquet")


def test_a_typed_value_is_never_parsed_again(read, tmp_path):
    columns = {"a": [1.234, 5.678], "b": ["12,5", "1.234"], "zip": ["01234", "99999"]}
    expected = columns | {"b": [12.5, 1234]}
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    records = "\n".join(map(json.dumps, pa.table(columns).to_pylist()))
    for decimal in (None, ","):
        assert read(None, "data.parquet", decimal=decimal) == expected
        assert read(records, "data.jsonl", decimal=decimal) == expected


def test_parquet_is_read_as_its_frame_would_be(read, tmp_path):
    span, id = timedelta(seconds=90), uuid.UUID(int=7)
    columns = {unit: pa.array([span, None], pa.duration(unit)) for unit in ("s", "us", "ns")}
    columns |= {"at": [time(8, 30), None], "id": pa.array([id.bytes, None], pa.uuid())}
    columns["counts"] = pa.array([{"word": 2}, None], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    firsts = [column[0] for column in read(None, "data.parquet").values()]
    assert firsts == [90, 90, 90, time(8, 30), str(id), {"word": 2}]
    pd.DataFrame({"depot": pd.Categorical([3, 1])}).to_parquet(tmp_path / "data.parquet")
    assert read(None, "data.parquet") == {"depot": ["3", "1"]}
    assert read("at\n8:30\n", types={"at": "time"}) == {"at": [time(8, 30)]}


def test_a_long_cell_is_read(read):
    assert read(f'a,b\n1,"{"x" * 300_000}"\n2,y\n')["a"] == [1, 2]


def test_a_pipe_delivers_rows_as_they_come_and_up_to_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "FIRST_WAIT", 0.05)
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR)
    batches = iter(Table(tmp_path / "pipe"))
    os.write(pipe, b"a,b\n1,x\n")
    assert gather([next(batches)]) == {"a": [1], "b": ["x"]}
    os.write(pipe, b'2,"y\nz"\noops,x\n')
    assert gather([next(batches)]) == {"a": [2], "b": ["y\nz"]}
    with pytest.raises(FileError, match="line 5, column 'a'"):
        next(batches)
    os.close(pipe)


@pytest.mark.parametrize(
    ("head", "row", "end"), [("a,b\n", "N,idN\n", ""), ("[", '{"a": N, "b": "idN"},', "]")]
)
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, head, row, end):
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", 5000)

    def peak(rows):
        body = "".join(row.replace("N", str(n)) for n in range(rows))
        (tmp_path / "a.csv").write_text(head + body + end)
        tracemalloc.start()
        assert Table(tmp_path / "a.csv").check() == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(3000) * 1.5 > peak(30_000)


def test_shuffle_mixes_the_whole_file_and_keeps_rows_together(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", 1000)
    rows = "".join(f"{n},{f'id{n}' if n > 900 else ''}\n" for n in range(5000))
    (tmp_path / "a.csv").write_text("a,b\n" + rows)
    found = gather(shuffled(Table(tmp_path / "a.csv"), seed=1))
    assert sorted(found["a"]) == list(range(5000))
    assert found["b"] == [f"id{n:.0f}" if n > 900 else None for n in found["a"]]
    assert abs(np.corrcoef(found["a"], range(5000))[0, 1]) < 0.05
    assert found == gather(shuffled(Table(tmp_path / "a.csv"), seed=1))


@pytest.mark.parametrize(
    "late",
    [
        *("7,1.5,x", "7,,x", ",1.5,x", ",,", "", "a,b,c", " 7 , 1e3 , x ", "7,NA,x", "7.5,2,x"),
        *("0x1F,1.5,x", "7,inf,x", "7,nan,x", "7,oops,x", "7,1.5", "7,1_0,x", "+7,+.5,NA"),
    ],
)
def test_arrow_reads_what_the_ordinary_way_does(tmp_path, monkeypatch, late):
    rows = [f"{n},{n / 8},word{n % 3}" for n in range(300)]
    (tmp_path / "a.csv").write_text("\n".join(["a,b,c", *rows, late, *rows]))
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", 1000)

    def outcome():
        table = Table(tmp_path / "a.csv")
        try:
            return table.check(), gather(table), [c.remarks() for c in table.columns.values()]
        except FileError as error:
            return str(error)

    ordinary = outcome()
    monkeypatch.setattr(typed, "FEWEST_CELLS", 1)
    assert outcome() == ordinary
