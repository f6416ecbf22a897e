"""Tells a text's language, for services whose search needs one."""

from functools import cache
from typing import Any

from kg_loaders.names import LANGUAGES

# Head starts, in log-likelihood. A few words say little, and most graphs are fullest in English.
_ENGLISH, _COMMON = 9, 20
_CODES = {"no": "nb"}


def identify(text: str) -> str:
    """The likeliest language's tag, and "en" where the text gives no clear sign."""
    ranked = _identifier().rank(text[:1000])
    best = ranked[0][1]
    odds = {_CODES.get(code, code): score - best for code, score in ranked}
    return max(
        odds, key=lambda tag: odds[tag] + _COMMON * (tag in LANGUAGES) + _ENGLISH * (tag == "en")
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
