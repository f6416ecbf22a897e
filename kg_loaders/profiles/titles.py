"""The names and languages of Wikipedia articles."""

import re
from urllib.parse import quote, unquote

from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import PREFIXES, expand

_ARTICLE = re.compile(
    r"https?://(?:([a-z-]+)\.wikipedia\.org/wiki|(?:([a-z-]+)\.)?dbpedia\.org/resource)/(.+)"
)
_NO_WIKIPEDIA = {
    *("abstract", "commons", "foundation", "incubator", "mediawiki", "meta", "outreach"),
    *("sources", "species", "wikidata", "wikifunctions", "wikimania"),
}
_ESCAPED_BY_DBPEDIA = re.compile(r'["#%<>?[\\\]^`{|}]')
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
    name = _ESCAPED_BY_DBPEDIA.sub(_percent, english_title.replace(" ", "_"))
    return item, Role.SAME_AS, _SAME_AS, PREFIXES["dbr"] + name, ""


def _percent(character: re.Match[str]) -> str:
    return quote(character[0])


def title(iri: str) -> tuple[str, str] | None:
    """The title and language that the IRI of an article or a DBpedia resource spells out."""
    article = _ARTICLE.match(iri)
    if article and (language := edition_language(article[1] or article[2] or "en")):
        return unquote(article[3]).replace("_", " "), language
    return None
