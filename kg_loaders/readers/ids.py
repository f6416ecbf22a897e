"""Turns the ids in a table into IRIs."""

import re
from urllib.parse import quote

from kg_loaders.prefixes import PREFIXES, expand

DEFAULT_BASE = "urn:kglink:"
_ABSOLUTE = re.compile(r"[A-Za-z][\w+.-]*://|urn:|tag:")
_WIKIDATA_ID = re.compile(r"Q[1-9][0-9]*")
_WIKIDATA_PAGE = re.compile(r"\Ahttps?://(www\.)?wikidata\.org/(wiki|entity)/(?=Q\d+\Z)")
_COMPACT = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_NOT_IN_IRI = re.compile(r'[\x00-\x20\x7f<>"{}|\\^`]')
_READY = re.compile(r'http://(?!(?:www\.)?wikidata)[^\x00-\x20\x7f<>"{}|\\^`]+')
_NOT_IN_ID = re.compile(r'[\x00-\x20\x7f<>"{}|\\^`%#?\[\]]')


def written_iri(text: str) -> str | None:
    """The IRI, if the text is one: in full, in angle brackets or with a known prefix."""
    iri = expand(text.removeprefix("<").removesuffix(">"))
    if not _ABSOLUTE.match(iri):
        return None
    return _escaped(_NOT_IN_IRI, _WIKIDATA_PAGE.sub(PREFIXES["wd"], iri))


def own_iri(text: str, base: str | None) -> str | None:
    """The IRI of an id that is not bare. Without a base, Q42 is Wikidata's and `ex:a` is an IRI."""
    if not base and _WIKIDATA_ID.fullmatch(text):
        return PREFIXES["wd"] + text
    if _READY.fullmatch(text):  # the other usual case, in files of many millions
        return text
    compact = not base and _COMPACT.fullmatch(text)
    return written_iri(text) or (_escaped(_NOT_IN_IRI, text) if compact else None)


def to_iri(text: str, base: str | None) -> str:
    return own_iri(text, base) or expand(base or DEFAULT_BASE) + _escaped(_NOT_IN_ID, text)


def _escaped(unfit: re.Pattern[str], text: str) -> str:
    return unfit.sub(lambda character: quote(character[0]), text)
