"""The names and languages of Wikipedia articles."""

import re
from urllib.parse import unquote

from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import PREFIXES, expand

_ARTICLE = re.compile(
    r"https?://(?:([a-z-]+)\.wikipedia\.org/wiki|(?:([a-z-]+)\.)?dbpedia\.org/resource)/(.+)"
)
_NO_WIKIPEDIA = {
    *("abstract", "commons", "foundation", "incubator", "mediawiki", "meta", "outreach"),
    *("sources", "species", "wikidata", "wikifunctions", "wikimania"),
}
_DBPEDIA_SPELLING = {ord(" "): "_"} | {ord(c): f"%{ord(c):02X}" for c in '"#%<>?[\\]^`{|}'}
_SAME_AS = expand("owl:sameAs")
_LANGUAGES = {
    "als": "gsw",
    "bat-smg": "sgs",
    "be-x-old": "be-tarask",
    "fiu-vro": "vro",
    "no": "nb",
    "roa-rup": "rup",
    "simple": "en",
    "zh-classical": "lzh",
    "zh-min-nan": "nan",
    "zh-yue": "yue",
}


def edition_language(edition: str) -> str | None:
    """The language of the Wikipedia with this subdomain; None for Wikimedia's other wikis."""
    return None if edition in _NO_WIKIPEDIA else _LANGUAGES.get(edition, edition)


def dbpedia_twin(item: str, english_title: str) -> Fact:
    """DBpedia names its resources after the articles of the English Wikipedia."""
    resource = PREFIXES["dbr"] + english_title.translate(_DBPEDIA_SPELLING)
    return item, Role.SAME_AS, _SAME_AS, resource, ""


def title(iri: str) -> tuple[str, str] | None:
    """The title and language that the IRI of an article or a DBpedia resource spells out."""
    article = _ARTICLE.match(iri)
    if article and (language := edition_language(article[1] or article[2] or "en")):
        return unquote(article[3]).replace("_", " "), language
    return None
