"""How names are compared. Stores are indexed by these functions, so they are part of the format."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import regex

T = TypeVar("T")

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|(?:[^\W_{_UNSPACED}]|\p{{M}})+", regex.V0)
"""A word; or one character, in a script that is written without spaces."""

_ASCII_FOLDED = bytes(c if chr(c).isalnum() else ord(" ") for c in range(256)).lower()
# Accents, Hebrew and Arabic vowel points, tatweel, joiners and variation selectors.
_OPTIONAL_MARKS = [
    *range(0x300, 0x370),
    *range(0x591, 0x5BE),
    *range(0x64B, 0x660),
    *range(0xFE00, 0xFE10),
    *(0x640, 0x670, 0x200C, 0x200D),
]
_PLAIN = dict.fromkeys(_OPTIONAL_MARKS) | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_QUALIFIER = re.compile(r"(?<=\S)(?: ?[(（][^()（）]*[)）]|, .+)$")


def words(name: str) -> list[str]:
    """The words of a name, without case, accents or punctuation."""
    if name.isascii():
        return name.encode().translate(_ASCII_FOLDED).decode().split()
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN)
    return WORD.findall(unicodedata.normalize("NFC", plain))


def key(name: str) -> str:
    """Equal for two spellings of one name: "Spider-Man" and "#spiderman", "U.S.A." and "USA"."""
    return "".join(words(name))


def without_qualifier(name: str) -> str:
    """Shortens "Mercury (planet)" to "Mercury" and "Paris, Texas" to "Paris"."""
    return _QUALIFIER.sub("", name)


LANGUAGES = (
    *("en", "de", "fr", "it", "es", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "hu", "ro"),
    *("ru", "uk", "el", "tr", "ar", "fa", "he", "hi", "th", "vi", "id", "zh", "ja", "ko", "ca"),
)
OTHER_LANGUAGE = 1 << 30
ANY_LANGUAGE = 1 << 31
ENGLISH = 1 << LANGUAGES.index("en") | ANY_LANGUAGE


@cache
def language_bit(lang: str) -> int:
    """The bit of `Match.languages` for a tag. Names tagged `mul` or not at all fit any language."""
    if lang in ("", "mul"):
        return ANY_LANGUAGE
    base = lang.partition("-")[0]
    return 1 << LANGUAGES.index(base) if base in LANGUAGES else OTHER_LANGUAGE


def in_language(texts: Mapping[str, T], lang: str | None) -> T | None:
    """The entry in `lang`, else the language-neutral one, else the English one, else any."""
    wanted = lang.lower() if lang else "en"
    if wanted in texts:
        return texts[wanted]
    for tag in (wanted.partition("-")[0], "mul", "", "en"):
        if tag in texts:
            return texts[tag]
    return texts[min(texts)] if texts else None
