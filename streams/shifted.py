"""Labelled data as a sequence of tasks that differ only in what the classes are called."""

import gzip
import math
import os
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from streams.base import CHUNK, Chunk, Stream


def shifted(
    seed: int = 0,
    examples: int | None = None,
    *,
    data: tuple[ArrayLike, ArrayLike] | str | os.PathLike | None = None,
    task: int | None = None,
    concept: str = "shifted",
) -> Stream:
    """Passes over `data`, each in a new order and with every label moved on to the next class.

    `data` is `(X, y)`, a folder of IDX files such as MNIST's, or None for `glyphs()`. A task is one
    pass, or its first `task` examples. Labels are strings. The stream's truth is each example's
    task number, from 0.
    """
    if data is None:
        data = glyphs()
    elif isinstance(data, str | os.PathLike):
        data = read_idx_folder(Path(data))
    X = np.asarray(data[0])
    classes, labels = np.unique(np.asarray(data[1]), return_inverse=True)
    if len(X) != len(labels) or not len(X):
        raise ValueError(f"the data have {len(X)} rows and {len(labels)} labels")
    if task is not None and not 1 <= task <= len(X):
        raise ValueError(f"task must be between 1 and the data's {len(X)} rows, not {task}")
    rows, names = X.reshape(len(X), -1), classes.astype(str)

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(seed)
        for shift in count():
            order = rng.permutation(len(rows))[:task]
            for start in range(0, len(order), CHUNK):
                picked = order[start : start + CHUNK]
                y = names[(labels[picked] + shift) % len(names)]
                yield rows[picked].astype(float), y, np.full(len(picked), shift)

    return Stream(concept, generate, examples)


def glyphs(rows: int = 5000, classes: int = 10, pixels: int = 36, smudge: float = 0.1) -> Chunk:
    """Generated data: two random bit patterns a class, with a share `smudge` of pixels flipped."""
    rng = np.random.default_rng(0)
    patterns = rng.random((2 * classes, pixels)) < 0.5
    picked = rng.integers(len(patterns), size=rows)
    return patterns[picked] ^ (rng.random((rows, pixels)) < smudge), picked % classes


def read_idx_folder(folder: Path) -> Chunk:
    """The training images and labels in a folder laid out as MNIST is, gzipped or not."""

    def read(pattern: str) -> np.ndarray:
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
        if not found:
            raise ValueError(f"{folder} holds no file named like {pattern}")
        return read_idx(found[0])

    return read("*train-images*"), read("*train-labels*")


def read_idx(path: Path) -> np.ndarray:
    """An IDX file of unsigned bytes: 0, 0, 8, the number of dimensions, their sizes, the data."""
    raw = path.read_bytes()
    try:
        raw = gzip.decompress(raw) if path.suffix == ".gz" else raw
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be decompressed: {error}") from None
    if len(raw) < 4 or raw[:3] != b"\0\0\x08":
        raise ValueError(f"{path} is not an IDX file of unsigned bytes")
    start = 4 + 4 * raw[3]
    shape = [int.from_bytes(raw[at : at + 4]) for at in range(4, start, 4)]
    if len(raw) != start + math.prod(shape):
        raise ValueError(f"{path} has {len(raw)} bytes, which does not fit its shape {shape}")
    return np.frombuffer(raw, np.uint8, offset=start).reshape(shape)
