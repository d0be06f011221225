"""Strings as hashed tokens, so that any number of categories and words fits bounded memory."""

import functools
import re
import zlib

_WORD = re.compile(r"\w+|[^\w\s]")
_DIGIT = re.compile(r"\d")
_CATEGORY_WORDS = 5
_CATEGORY_CHARACTERS = 64
_STEM = 4


def is_category(text: str) -> bool:
    """Whether a string is short enough to be one of a few that recur."""
    return len(text) <= _CATEGORY_CHARACTERS and text.count(" ") < _CATEGORY_WORDS


def tokens(name: str, text: str) -> tuple[int, ...]:
    """The hash of the whole string and, if it has several words, the hashes of those."""
    return (_recurring if len(text) <= _CATEGORY_CHARACTERS else _tokens)(name, text)


def _tokens(name: str, text: str) -> tuple[int, ...]:
    seed = zlib.crc32(name.encode())
    whole = zlib.crc32(b"=" + text.encode(), seed)
    if " " not in text and len(text) <= _CATEGORY_CHARACTERS and text.isascii():
        return (whole,)
    words = set(_WORD.findall(text.lower()))
    return (whole, *{token for word in words for token in _forms(seed, word)})


@functools.lru_cache(maxsize=1 << 15)
def _forms(seed: int, word: str) -> tuple[int, ...]:
    """A word, and what it shares with others: its pattern of digits, or its start."""
    pattern = _DIGIT.sub("0", word)
    if not word.isascii() and max(word) >= "\u2e80":  # Scripts that put no spaces between words.
        forms = [word[start : start + 2] for start in range(len(word))]
    else:
        forms = [word, pattern if pattern != word else word[:_STEM]]
    return tuple(zlib.crc32(form.encode(), seed) for form in forms)


_recurring = functools.lru_cache(maxsize=1 << 14)(_tokens)
