import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from clients.experiments import data
from streams import FileError

ARFF = (
    b"% Votes\n@relation vote\n@attribute 'a b' {n, y}\n\n@data\n" + b"'n', ?,left\n" * 30 + b"%\n"
)
ROWS = [["n", None, "left"]] * 30


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in for both sources. `files` maps a path to its body, and `cut` drops last bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = server.files.get(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body or b""))
            self.end_headers()
            self.wfile.write(body[: len(body) - server.cut] if body else b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut = {"/vote.arff": ARFF}, [], 0
        for source in ("MNIST_SOURCE", "TABLES_SOURCE"):
            monkeypatch.setattr(data, source, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(data.platformdirs, "user_cache_path", lambda name: tmp_path)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_data_is_downloaded_once(server):
    images = bytes([0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4])
    server.files["/train-images-idx3-ubyte.gz"] = gzip.compress(images)
    server.files["/train-labels-idx1-ubyte.gz"] = gzip.compress(
        bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 9])
    )
    for _ in range(2):
        assert data.table(None, "vote") == ROWS
        assert [array.tolist() for array in data.mnist(None)] == [[[[1, 2]], [[3, 4]]], [7, 9]]
    assert sorted(server.asked) == sorted(server.files)


def test_a_failed_download_is_explained_and_not_kept(server):
    with pytest.raises(FileError, match=r"soybean\.arff.*404.*--data"):
        data.table(None, "soybean")
    server.cut = 14
    with pytest.raises(FileError, match="closed early"):
        data.table(None, "vote")
    server.cut = 0
    assert data.table(None, "vote") == ROWS


def test_a_given_folder_is_all_that_is_read(server, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/vote.csv.gz").write_bytes(
        gzip.compress(b"a,b,party\r\n" + b"n,,left\r\n" * 30)
    )
    assert data.table(tmp_path, "vote") == data.table(tmp_path / "tables", "vote") == ROWS
    with pytest.raises(FileError, match=r"soybean\.csv"):
        data.table(tmp_path, "soybean")
    assert not server.asked
