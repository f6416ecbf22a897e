"""How terms are compared: whatever their word order, endings, spelling and separators."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import snowballstemmer

from kg_loaders.names import words

_GREEK = {
    code: f" {unicodedata.name(chr(code)).split()[-1].lower().replace('lamda', 'lambda')} "
    for code in range(ord("α"), ord("ω") + 1)
}
_LONE_GREEK = re.compile("(?<![Ͱ-Ͽἀ-῿])[Α-Ωα-ω](?![Ͱ-Ͽἀ-῿])")
# "Lehrer/in", "Lehrer*innen", "Pädagog(e)in", "employé(e)", "auteur·rice"
_GENDERED = re.compile(
    r"(?<=[^\W\d]{3})(?:[/*:_·]-?(?:in(?:nen)?|[enra]|ne|t?rice|e?u?se|ère)\b"
    r"|\([a-zè]{1,5}\)(?:in\b|e\b)?)"
)
_MARKER = re.compile(r"(?<=\w{4}) \((?:[^\W\d]{1,3}\b[./ ]*+)++\)$")  # "(m/w/d)", "(BSc)"
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_CODE = re.compile(r"\b[^\W_]++(?:[-/.][^\W_]++)++")
_DIGIT, _LONG_WORD = re.compile(r"\d"), re.compile(r"[a-z]{4}")
_BRITISH = [
    (re.compile(pattern), american)
    for pattern, american in {
        r"[ao]e(?=\w\w)": "e",
        r"(?<=\w\w)our": "or",
        r"(?<=\w{3}[iy])s(?=e|ation|ing)": "z",
        r"(?<=\w[tb])re(?=s?$)": "er",
        r"(?<=\w{3})ll": "l",
        r"(?<=\w{3})ence(?=s?$)": "ense",
        r"(?<=\wog)ue(?=s?$)|(?<=gram)me(?=s?$)": "",
        r"(?<=sul)ph": "f",
    }.items()
]
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
NUMERALS = {"x" * (n // 10) + _UNITS[n % 10]: str(n) for n in range(1, 40)}
_SMALL_WORDS = frozenset(["of", "the", "in", "for", "with", "to"])
_LONGEST = 10  # words of a name that can be shortened
_stemmer, _stemming = snowballstemmer.stemmer("english"), threading.Lock()


def plain(name: str) -> str:
    """Without gendered endings and possessives, and with "gamma" for "γ"."""
    if not name.replace(" ", "").isalpha():
        name = _POSSESSIVE.sub("", _MARKER.sub("", _GENDERED.sub("", name)))
    if not name.isascii():
        name = _LONE_GREEK.sub(lambda letter: letter[0].lower().translate(_GREEK), name)
    return name


def term_words(name: str) -> list[str]:
    """The words of the `plain` name. A code such as "KX-4B" is one."""
    return words(_CODE.sub(_joined, plain(name)) if _DIGIT.search(name) else plain(name))


def _joined(code: re.Match[str]) -> str:
    is_code = _DIGIT.search(code[0]) and not _LONG_WORD.search(code[0])
    return "".join(words(code[0])) if is_code else code[0]


@lru_cache(1 << 17)
def stem(word: str) -> str:
    """Equal for "tumours" and "tumor", and for "II" and "2". It is "" for "of" and its like."""
    if len(word) < 4 or not word.isalpha():
        return "" if word in _SMALL_WORDS else NUMERALS.get(word, word)
    for pattern, american in _BRITISH:
        word = pattern.sub(american, word)
    with _stemming:
        return str(_stemmer.stemWord(word))


def shortens(short: Sequence[str], long: Sequence[str]) -> bool:
    """Whether each word stands for the next ones: itself, cut short, or by their initials."""
    if not short or not long or len(long) > _LONGEST:
        return not short and not long
    word = short[0]
    if long[0].startswith(word) and shortens(short[1:], long[1:]):
        return True
    if len(word) > 1 and word[0] == long[0][:1] and shortens([word[1:], *short[1:]], long[1:]):
        return True
    return len(long[0]) < 4 and len(long) > 1 and shortens(short, long[1:])  # "of", "de"
