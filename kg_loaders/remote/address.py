"""A URL with its credentials, which are kept out of all that is shown or logged."""

import logging
import re
from base64 import b64encode
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

from kg_loaders.readers.download import shown

_private_queries: set[str] = set()


class Address:
    def __init__(
        self,
        url: str,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
    ) -> None:
        parts = urlsplit(url)
        self.shown = shown(url)
        self.url = self.shown + (f"?{parts.query}" if parts.query else "")
        self.user = user or unquote(parts.username or "")
        password = password or unquote(parts.password or "")
        basic = b64encode(f"{self.user}:{password}".encode()).decode() if self.user else ""
        self._authorization = f"Bearer {token}" if token else basic and f"Basic {basic}"
        keys = [value for _, value in parse_qsl(parts.query) if len(value) > 5]
        secrets = [*filter(None, (password, token, basic, *keys))]
        self._secrets = sorted({*secrets, *map(quote_plus, secrets)}, key=len, reverse=True)
        if parts.query:
            _private_queries.add(f"{parts.path or '/'}?")

    @property
    def host(self) -> str:
        return urlsplit(self.shown).netloc

    def headers_for(self, url: str) -> dict[str, str]:
        """Credentials follow a redirect only within the host, and never from https to http."""
        own, other = urlsplit(self.shown), urlsplit(url)
        trusted = other.netloc == own.netloc and other.scheme in (own.scheme, "https")
        return {"Authorization": self._authorization} if trusted and self._authorization else {}

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _hide_queries(record: logging.LogRecord) -> bool:
    """urllib3 logs each request's query string, where an API key may be."""
    message = record.getMessage()
    if any(path in message for path in tuple(_private_queries)):
        record.msg, record.args = re.sub(r"\?\S+", "?***", message), None
    return True


logging.getLogger("urllib3.connectionpool").addFilter(_hide_queries)
