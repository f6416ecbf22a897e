"""Writes text and IRIs into SPARQL, so that neither can change a query."""

import re
import unicodedata
from collections.abc import Iterable

from pyoxigraph import NamedNode

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "'": r"\'", "\n": r"\n", "\r": r"\r"})
_UNSENDABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_LANGUAGE = re.compile("[a-z]{2,8}(-[a-z0-9]{1,8})*")
_INERT = re.compile(  # strings, IRIs and comments
    r'''(?s)"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\''''
    r"|<[^<>\s]*>|\\.|#[^\n]*"
)
_FORM = re.compile(r"(?i)\s*(?:(?:PREFIX\s*[^\s:]*:|BASE)\s*)*(SELECT|ASK|CONSTRUCT|DESCRIBE)\b")


def literal(text: str) -> str:
    """Servers expand `\\u` before they parse, so no `u` may follow even an escaped backslash."""
    escaped = _UNSENDABLE.sub("\ufffd", text).translate(_ESCAPES)
    return '"' + re.sub(r"(?<=\\)[uU]", lambda u: rf"\u{ord(u[0]):04X}", escaped) + '"'


def is_writable(iri: str) -> bool:
    """One IRI that is not would fail its whole batch."""
    try:
        NamedNode(iri)
    except ValueError:
        return False
    return True


class Spelling(str):
    """A text and its language, as "fr Paris". With that space it is never taken for an IRI."""

    def term(self) -> str:
        tag, _, text = self.partition(" ")
        return f"{literal(text)}@{language(tag)}"


def iris(values: Iterable[str], separator: str = " ") -> str:
    return separator.join(str(NamedNode(iri)) for iri in values)


def union(patterns: Iterable[str]) -> str:
    return "\nUNION ".join(f"{{ {pattern} }}" for pattern in patterns)


def language(tag: str | None) -> str:
    """The primary subtag: services keep few names under regional ones."""
    tag = (tag or "en").lower().replace("_", "-")
    if not _LANGUAGE.fullmatch(tag):
        raise KglinkError(f'lang must be a language tag such as "de", not {tag!r:.40}.')
    return {"no": "nb"}.get(base := tag.partition("-")[0], base)


def in_languages(tags: Iterable[str]) -> str:
    """A filter that drops each text `?o` in another language. With no tags, all are kept."""
    tests = " || ".join(f"LANGMATCHES(LANG(?o), {literal(tag)})" for tag in sorted(set(tags)))
    return tests and f'FILTER(!isLiteral(?o) || LANG(?o) IN ("", "mul") || {tests})'


def tidy(name: str) -> str:
    """A name as graphs write theirs: composed, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", _UNSENDABLE.sub(" ", name)).split())


def bare(query: str) -> str:
    """The query's own words, without its strings, IRIs and comments."""
    return _INERT.sub(" ", query)


def variables(query: str) -> list[str]:
    return re.findall(r"[?$](\w+)", bare(query))


def form(query: str) -> str:
    if found := _FORM.match(bare(query)):
        return found[1].upper()
    raise KglinkError("kglink only reads. Give a SELECT, ASK, CONSTRUCT or DESCRIBE query.")


def with_prefixes(query: str) -> str:
    """Declares the known prefixes that a query uses, each once. Line numbers stay."""
    words = bare(query)
    used = set(re.findall(r"(?<![\w:?$-])([a-z]+):", words))
    missing = used.intersection(PREFIXES).difference(re.findall(r"(?i)PREFIX\s*([\w-]+):", words))
    return "".join(f"PREFIX {name}: <{PREFIXES[name]}> " for name in sorted(missing)) + query
