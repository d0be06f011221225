"""Strings as hashed tokens, so that any number of categories and words fits bounded memory."""

import unicodedata
import zlib
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from agent.kernels import kernel, part

_CATEGORY_WORDS = 5
_CATEGORY_CHARACTERS = 64
_STEM = 4
_UNSPACED = 0x2E80  # From here on come the scripts that put no spaces between words.
_SPACE, _SIGN = 0, -1


def _folded(character: str) -> int:
    """A character of a word in lower case, or else what it is."""
    if unicodedata.category(character)[0] in "LMN" or character == "_":
        return ord(character.lower()[0])
    return _SPACE if character.isspace() else _SIGN


_FOLDED = np.array([_folded(chr(point)) for point in range(_UNSPACED)], np.int32)


def is_category(text: str) -> bool:
    """Whether a string is short enough to be one of a few that recur."""
    return len(text) <= _CATEGORY_CHARACTERS and text.count(" ") < _CATEGORY_WORDS


def tokens(columns: Mapping[str, list[Any]], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of the leading rows, and where each row's begin. Only strings have any."""
    offsets = np.zeros(rows + 1, np.int64)
    if not columns:
        return np.zeros(0, np.uint32), offsets
    names = sorted(columns)
    cells = chain.from_iterable(zip(*(columns[name][:rows] for name in names), strict=True))
    texts = [cell if type(cell) is str else "" for cell in cells]
    lengths, seeds = list(map(len, texts)), [zlib.crc32(name.encode()) for name in names]
    points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
    found = np.empty(2 * len(points) + len(texts), np.uint32)
    seen = np.zeros(4 << max(lengths, default=0).bit_length(), np.int64)
    _tokenise(points, np.array(lengths, np.int64), np.array(seeds), seen, found, offsets)
    return found[: offsets[-1]], offsets


@kernel
def _tokenise(
    points: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
    seen: np.ndarray,
    found: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Each text gives its own hash and, unless it is one short plain word, those of its words."""
    start = count = 0
    for index, length in enumerate(lengths):
        text, seed = points[start : start + length], seeds[index % len(seeds)]
        whole, plain = _hash(seed, 0), length <= _CATEGORY_CHARACTERS
        for point in text:
            whole, plain = _hash(whole, point), plain and 32 < point < 128
        if length:
            found[count] = whole
            count += 1
        place = length if plain else 0
        while place < length:
            place, word, kin = _word(text, place, seed)
            for token in (word, kin):
                if token != seed and _is_new(seen, index + 1, token):
                    found[count] = token
                    count += 1
        start, offsets[index // len(seeds) + 1] = start + length, count


@part
def _word(text: np.ndarray, start: int, seed: int) -> tuple[int, int, int]:
    """Where the word ends, its hash, and that of its pattern of digits, or else of its stem.

    A sign is a word. So is each pair of characters in a script without spaces.
    """
    word = pattern = stem = seed
    end = start
    while end < len(text) and _fold(text[end]) > _SPACE:
        point = _fold(text[end])
        word, pattern = _hash(word, point), _hash(pattern, 48 if 48 <= point < 58 else point)
        stem = word if end - start < _STEM else stem
        end += 1
    if end > start:
        return end, word, stem if pattern == word else pattern
    if _fold(text[start]) == _SIGN:
        word = _hash(word, text[start])
    if start + 1 < len(text) and min(text[start], text[start + 1]) >= _UNSPACED:
        word = _hash(word, text[start + 1])
    return start + 1, word, word


@part
def _fold(point: int) -> int:
    return _FOLDED[point] if point < _UNSPACED else _SIGN


@part
def _hash(before: Any, point: Any) -> Any:
    """One step of 32-bit FNV-1a."""
    return (np.int64(before) ^ np.int64(point)) * 0x01000193 & 0xFFFFFFFF


@part
def _is_new(seen: np.ndarray, text: int, token: int) -> bool:
    """Add a token to this text's set. The entries of earlier texts count as empty."""
    slot, entry = (token ^ token >> 16) & (len(seen) - 1), text << 32 | token
    while seen[slot] >> 32 == text and seen[slot] != entry:
        slot = (slot + 1) & (len(seen) - 1)
    new, seen[slot] = seen[slot] != entry, entry
    return new
