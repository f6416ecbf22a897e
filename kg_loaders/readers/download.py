"""Downloads a source into the cache, and resumes where an earlier try stopped."""

import base64
import hashlib
import re
import time
from http.client import HTTPException, HTTPResponse, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from filelock import FileLock
from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder

TIMEOUT = 60
PAUSES = (1, 2, 4, 8)  # seconds, between tries that bring nothing
_HEADERS = {"User-Agent": "kglink (entity linker; downloads one dump at a time)"}


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def shown(url: str) -> str:
    """The URL without the parts that may hold a secret."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)


def remote_size(url: str) -> int | None:
    try:
        with _open(url, "HEAD", {}) as reply:
            return int(reply.headers.get("Content-Length", 0)) or None
    except (OSError, HTTPException, ValueError):
        return None


def download(url: str) -> Path:
    """The cached copy, fetched anew if the server's file has changed."""
    folder = cache_folder() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w.=-]", "_", unquote(urlsplit(url).path).rpartition("/")[2])
    transfer = _Transfer(url, folder / (name.lstrip(".")[-100:] or "source"))
    with FileLock(folder / ".lock"):
        pauses, furthest = iter(PAUSES), transfer.received
        while True:
            try:
                return transfer.run()
            except (OSError, HTTPException, ValueError) as error:
                if transfer.received > furthest:
                    pauses, furthest = iter(PAUSES), transfer.received
                elif _may_pass(error) and (pause := next(pauses, None)) is not None:
                    time.sleep(pause)
                else:
                    raise KglinkError(
                        f"Cannot download {shown(url)}: {error}. Check the address and run the "
                        "command again; it resumes where it stopped."
                    ) from None


def _open(url: str, method: str, headers: dict[str, str]) -> HTTPResponse:
    """A user and password in the URL go to its own server alone, not to where that redirects."""
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl(), None, _HEADERS | headers, method=method)
    if login:
        token = base64.b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return urlopen(request, timeout=TIMEOUT)


def _may_pass(error: Exception) -> bool:
    if isinstance(error, HTTPError):
        return error.code in (408, 416, 429) or error.code >= 500
    return isinstance(error, ConnectionError | TimeoutError | IncompleteRead)


class _Transfer:
    def __init__(self, url: str, path: Path) -> None:
        self._url, self._path = url, path
        self._part, self._version = path.with_name(".part"), path.with_name(".version")

    @property
    def received(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0

    def run(self) -> Path:
        try:
            reply = _open(self._url, "GET", self._conditions())
        except HTTPError as error:
            if error.code == 304:
                return self._path
            if error.code == 416:
                self._part.unlink(missing_ok=True)
            raise
        with reply:
            # A server may ignore what was asked, so its answer is checked too.
            size = reply.headers.get("Content-Range", "").rpartition("/")[2] or reply.length
            version = f"{reply.headers['ETag'] or reply.headers['Last-Modified'] or ''}\n{size}"
            if reply.status != 206:
                self._path.unlink(missing_ok=True)
                self._part.write_bytes(b"")
                self._version.write_text(version)
            elif version != self._version.read_text() or not reply.headers.get(
                "Content-Range", ""
            ).startswith(f"bytes {self.received}-"):
                self._part.unlink()
                raise ConnectionError("the file changed on the server")
            total = int(str(size)) if str(size).isdecimal() else None
            with (
                self._part.open("ab") as part,
                tqdm(
                    desc=f"Downloading {self._path.name}",
                    total=total,
                    initial=self.received,
                    unit="B",
                    unit_scale=True,
                    disable=None,
                ) as bar,
            ):
                while chunk := reply.read1(1 << 20):
                    bar.update(part.write(chunk))
            if total and self.received < total:
                raise ConnectionError("the connection closed early")
        return self._part.replace(self._path)

    def _conditions(self) -> dict[str, str]:
        if not self._version.exists():
            return {}
        validator = self._version.read_text().partition("\n")[0]
        if self.received:
            return {"Range": f"bytes={self.received}-"}
        if validator and self._path.exists():
            condition = "If-Modified-Since" if validator.endswith("GMT") else "If-None-Match"
            return {condition: validator}
        return {}
