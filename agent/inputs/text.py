"""Strings as hashed tokens, so that any number of categories and words fits bounded memory."""

import unicodedata
import zlib
from collections.abc import Container, Mapping
from itertools import chain
from typing import Any

import numpy as np

from agent.inputs.values import SHORT
from agent.kernels import kernel, part, settled

_STEM = 4
_ITEM_SPACES = 3  # For each comma, as in "science fiction, film noir".
_UNSPACED = 0x2E80  # From here on come the scripts that have a sign for each word or syllable.
_SPACE, _SIGN = 0, -1
_BAR, _COMMA, _SEMICOLON, _BLANK = map(ord, "|,; ")
_OPENING, _CLOSING = tuple(map(ord, "[{")), tuple(map(ord, "]}'\""))
# Alphabets that put no spaces between words: Thai, Lao, Tibetan and Myanmar; and Khmer.
_THAI, _MYANMAR_END, _KHMER, _KHMER_END = 0x0E00, 0x10A0, 0x1780, 0x1800


def _folded(character: str) -> int:
    """A character of a word in lower case, or else what it is."""
    if unicodedata.category(character)[0] in "LMN" or character == "_":
        return ord(character.lower()[0])
    return _SPACE if character.isspace() else _SIGN


_FOLDED = np.array([_folded(chr(point)) for point in range(_UNSPACED)], np.int32)


def tokens(
    columns: Mapping[str, list[Any]], rows: int, verbatim: Container[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of the leading rows, and where each row's begin. Only strings have any.

    A `verbatim` input's strings keep their letter case, are never lists, and break only at spaces.
    """
    offsets = np.zeros(rows + 1, np.int64)
    if not columns:
        return np.zeros(0, np.uint32), offsets
    names = sorted(columns)
    cells = chain.from_iterable(zip(*(columns[name][:rows] for name in names), strict=True))
    texts = [cell if type(cell) is str else "" for cell in cells]
    lengths = list(map(len, texts))
    seeds = [zlib.crc32(name.encode()) | (name in verbatim) << 32 for name in names]
    points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
    found = np.empty(3 * len(points), np.uint32)
    seen = np.zeros(4 << max(lengths, default=0).bit_length(), np.int64)
    _tokenise(points, np.array(lengths, np.int64), np.array(seeds, np.int64), seen, found, offsets)
    return found[: offsets[-1]], offsets


@settled
@kernel
def _tokenise(
    points: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
    seen: np.ndarray,
    found: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Each item of a text gives its hash and, unless it is one short plain word, its words'."""
    start = count = 0
    for index, length in enumerate(lengths):
        verbatim, seed = divmod(seeds[index % len(seeds)], 1 << 32)
        rest = points[start : start + length]
        listing, printed = _is_listing(rest) and not verbatim, length > 1 and rest[0] in _OPENING
        while len(rest):
            item, rest = _first_item(rest, printed) if listing else (rest, rest[:0])
            whole, plain = _hash(seed, 0), len(item) <= SHORT
            exact = verbatim or not plain
            for point in item:
                letter = point if exact or _fold(point) <= _SPACE else _fold(point)
                whole, plain = _hash(whole, letter), plain and 32 < point < 128
            if len(item) and _is_new(seen, index + 1, whole):
                found[count] = whole
                count += 1
            place = len(item) if plain else 0
            while place < len(item):
                if _is_run_on(item[place]) and not verbatim:
                    place, word, kin = _letters(item, place, seed)
                else:
                    place, word, kin = _word(item, place, seed, verbatim)
                for token in (word, kin):
                    if token != seed and _is_new(seen, index + 1, token):
                        found[count] = token
                        count += 1
        start, offsets[index // len(seeds) + 1] = start + length, count


@part
def _is_listing(text: np.ndarray) -> bool:
    """Whether a text is one item or more. Prose has no bars, and more spaces for each comma."""
    separators = blanks = bars = np.int32(0)
    for place in range(len(text)):
        separators += np.int32(_is_separator(text[place]))
        blanks += np.int32(text[place] == _BLANK)
        bars += np.int32(text[place] == _BAR)
    return bool(bars > 0 or blanks <= _ITEM_SPACES * max(int(separators), 1))


@part
def _is_separator(point: int) -> bool:
    return (point == _BAR) | (point == _COMMA) | (point == _SEMICOLON)


@part
def _first_item(text: np.ndarray, printed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The text up to its first separator, trimmed, and the rest."""
    start = end = 0
    while end < len(text) and not _is_separator(text[end]):
        end += 1
    rest = text[end + 1 :]
    while start < end and _is_padding(text[start], printed):
        start += 1
    while start < end and _is_padding(text[end - 1], printed):
        end -= 1
    return text[start:end], rest


@part
def _is_padding(point: int, printed: bool) -> bool:
    """A list as Python or JSON prints it has brackets and quotes around its items."""
    return point == _BLANK or (printed and (point in _OPENING or point in _CLOSING))


@part
def _is_run_on(point: int) -> bool:
    return _THAI <= point < _MYANMAR_END or _KHMER <= point < _KHMER_END


@part
def _letters(text: np.ndarray, start: int, seed: int) -> tuple[int, int, int]:
    """Where words are not marked, the next two letters and the next four stand in for them."""
    two = four = seed
    for place in range(start, min(start + 4, len(text))):
        four = _hash(four, text[place])
        two = four if place < start + 2 else two
    return start + 1, two, four


@part
def _word(text: np.ndarray, start: int, seed: int, verbatim: int) -> tuple[int, int, int]:
    """Where the word ends, its hash, and that of its pattern of digits, or else of its stem.

    A sign is a word. So is each pair of characters in a script without spaces.
    """
    word = pattern = stem = seed
    end = start
    while end < len(text) and _fold(text[end]) > _SPACE and (verbatim or not _is_run_on(text[end])):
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
