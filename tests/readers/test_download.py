import gzip
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers import blocks
from kg_loaders.readers import download as downloads
from kg_loaders.readers.download import download

BODY = gzip.compress(b"id,label\n" + b"".join(b"%d,name %d\n" % (n, n) for n in range(500)))


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.body))
        self.end_headers()

    def do_GET(self):
        server = self.server
        body, tag = server.body, f'"{hash(server.body)}"'
        asked = self.headers["Range"] if server.ranges else None
        start = int(asked[6:-1]) if asked else 0
        status = 304 if self.headers["If-None-Match"] == tag else 206 if asked else 200
        status = server.failures.pop(0) if server.failures else status
        server.log.append((status, start))
        server.login = self.headers["Authorization"]
        self.send_response(status)
        self.send_header("ETag", tag)
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if status < 300:
            self.send_header("Content-Length", len(body) - start)
        self.end_headers()
        if status < 300:
            self.wfile.write(body[start : server.cuts.pop(0) if server.cuts else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(body=BODY, ranges=True, cuts=[], failures=[], log=[])
        server.url = f"http://127.0.0.1:{server.server_port}/a.csv.gz?token=secret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_url_is_a_source(server, read):
    assert blocks.size(server.url) == len(BODY)
    assert len(read(server.url).of(Role.LABEL)) == 500


def test_a_password_is_sent_and_never_shown(server):
    url = server.url.replace("//", "//ann:p%40ss@")
    assert download(url).read_bytes() == BODY
    assert server.login == "Basic " + b64encode(b"ann:p@ss").decode()
    server.failures = [403]
    with pytest.raises(KglinkError, match=r"^Cannot download http://127[^@]*$"):
        download(url)


def test_a_broken_transfer_resumes(server):
    server.cuts = [100, 700]
    assert download(server.url).read_bytes() == BODY
    assert server.log == [(200, 0), (206, 100), (206, 700)]


def test_a_server_without_ranges_starts_again(server):
    server.cuts, server.ranges = [100], False
    assert download(server.url).read_bytes() == BODY


@pytest.mark.parametrize("body", [BODY, BODY[::-1]], ids=["same", "changed"])
def test_a_later_run_resumes_only_the_same_file(server, body):
    server.cuts = [100] * 4
    with pytest.raises(KglinkError, match="closed early"):
        download(server.url)
    server.body = body
    assert download(server.url).read_bytes() == body
    assert server.log[-1] == ((206, 100) if body == BODY else (200, 0))


def test_the_cache_is_used_until_the_file_changes(server):
    download(server.url)
    assert download(server.url).read_bytes() == BODY
    server.body = b"new"
    assert download(server.url).read_bytes() == b"new"
    assert [status for status, _ in server.log] == [200, 304, 200]


def test_only_passing_faults_are_tried_again(server):
    server.failures = [503, 404]
    with pytest.raises(KglinkError, match=r"a\.csv\.gz: HTTP Error 404"):
        download(server.url)
    assert len(server.log) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rdf", '<!DOCTYPE r SYSTEM "URL"><RDF xmlns="RDF#"/>'),
        ("a.rdf", '<!DOCTYPE r [<!ENTITY % e SYSTEM "URL"> %e;]><RDF xmlns="RDF#"/>'),
        ("a.jsonld", '{"@context": "URL", "@id": "a:a"}'),
        ("a.jsonld", '{"@context": {"@import": "URL"}, "@id": "a:a"}'),
        ("a.jsonld", '{"@context": {"p": {"@id": "a:p", "@context": "URL"}}, "p": {"@id": "a:a"}}'),
    ],
)
def test_a_document_fetches_nothing(server, read, write, name, text):
    with suppress(KglinkError):
        read(write(name, text.replace("URL", server.url).replace("RDF#", PREFIXES["rdf"])))
    assert server.log == []
