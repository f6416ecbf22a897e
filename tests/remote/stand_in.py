"""A loopback server that speaks Wikidata's search API and passes SPARQL on to a real server.

It is no kinder than Wikidata: one string a request, prefixes of names in one language and `mul`,
no typos forgiven, no score, no label service, no built-in prefixes. It shares no code with kglink.
"""

import json
import re
import sqlite3
import threading
import time
import urllib.error
import urllib.request
from collections import Counter, deque
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pyoxigraph

ENTITY = "http://www.wikidata.org/entity/"
_TERMS = {
    "http://www.w3.org/2000/01/rdf-schema#label": "label",
    "http://www.w3.org/2004/02/skos/core#altLabel": "alias",
    "http://schema.org/description": "description",
}
_LANGUAGES = {"en", "de", "fr", "it", "es", "ar", "ja", "zh", "ru", "nl", "pt", "nb", "mul"}
_GENERIC_AGENT = re.compile("$|python-requests|Python-urllib|curl|sparqlwrapper")


@dataclass
class Request:
    path: str
    fields: dict
    headers: Message
    time: float = field(default_factory=time.time)


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    delay: float = 0  # before the first byte
    drip: float = 0  # between bytes


def without_cap_header(reply):
    reply.headers.pop("X-SPARQL-MaxRows", None)
    return reply


def index_terms(files, database):
    """Like Wikidata's own search, it weighs an item by its sitelinks and incoming links."""
    weights = Counter()

    def terms():
        for file in files:
            for subject, predicate, term, _ in pyoxigraph.parse(path=file, lenient=True):
                item, predicate = subject.value.removeprefix(ENTITY), predicate.value
                if item[0] == "Q" and predicate in _TERMS:
                    text = term.value
                    yield item, _TERMS[predicate], term.language, text, text.casefold()
                elif predicate.endswith("#sitelinks"):
                    weights[item] += int(term.value)
                elif "/prop/direct/" in predicate and term.value.startswith(ENTITY):
                    weights[term.value.removeprefix(ENTITY)] += 1

    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE TABLE terms (item, type, language, text, folded)")
        db.executemany("INSERT INTO terms VALUES (?, ?, ?, ?, ?)", terms())
        db.execute("CREATE TABLE weights (item PRIMARY KEY, weight) WITHOUT ROWID")
        db.executemany("INSERT INTO weights VALUES (?, ?)", weights.items())
        db.execute("CREATE INDEX by_text ON terms (language, folded)")
        db.execute("CREATE INDEX by_item ON terms (item, language)")


class StandIn:
    """Each fault in `faults[path]` spoils one reply: it is a `Reply`, or a function of one."""

    def __init__(self, url, backend, terms):
        self.url, self._backend, self._terms = url, backend, terms
        self.sparql, self.api = f"{url}/sparql", f"{url}/w/api.php"
        self.requests = []
        self.faults = {"/sparql": deque(), "/w/api.php": deque()}
        self.busy = self.most_busy = 0

    def answer(self, request):
        self.requests.append(request)
        if _GENERIC_AGENT.match(request.headers.get("User-Agent", "")):
            return Reply(403, b"Please set a user-agent and respect our robot policy.")
        if request.path not in self.faults:
            return Reply(404, b"<html><body><h1>Not Found</h1></body></html>")
        fault = self.faults[request.path].popleft() if self.faults[request.path] else None
        if isinstance(fault, Reply):
            return fault
        if request.path == "/sparql":
            reply = self._query(request)
        else:
            reply = Reply(200, json.dumps(self._action(request.fields)).encode())
        return fault(reply) if fault else reply

    def _query(self, request):
        query = request.fields.get("query", "")
        prefixes = re.findall(r"(?i)\bPREFIX\s+(\w*):", query)
        refused = re.search(r"(?i)wikibase:(mwapi|label)|\bbd:|\bhint:|COUNT\(\*\)", query)
        if refused or len(set(prefixes)) < len(prefixes):
            return Reply(400, b"SPARQL-QUERY: queryStr=\nMalformedQueryException")
        body = urlencode({k: v for k, v in request.fields.items() if k != "key"}).encode()
        if len(body) > 1_000_000:
            return Reply(413, b"<html>Request Entity Too Large</html>")
        accept = {"Accept": request.headers.get("Accept", "application/sparql-results+xml")}
        try:
            reply = urllib.request.urlopen(urllib.request.Request(self._backend, body, accept))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            kept = {k: v for k, v in reply.headers.items() if k.startswith(("X-", "Server"))}
            return Reply(reply.status, reply.read(), kept)

    def _action(self, fields):
        if (fields.get("action"), fields.get("format")) != ("wbsearchentities", "json"):
            return _error("badvalue", 'Unrecognized value for parameter "action".')
        for name in ("search", "language"):
            if not fields.get(name):
                return _error("missingparam", f'The "{name}" parameter must be set.')
        if fields["language"] not in _LANGUAGES:
            return _error("badvalue", 'Unrecognized value for parameter "language".')
        limit, offset = min(int(fields.get("limit", 7)), 50), int(fields.get("continue", 0))
        with closing(sqlite3.connect(self._terms)) as db:
            found = _search(db, fields["search"], fields["language"], limit + 1, offset)
            hits = [_hit(db, fields.get("uselang", "en"), *match) for match in found[:limit]]
        reply = {"searchinfo": {"search": fields["search"]}, "search": hits, "success": 1}
        if len(found) > limit and offset + limit <= 50:
            reply["search-continue"] = offset + limit
        return reply


def _error(code, info):
    return {"error": {"code": code, "info": info}, "servedby": "stand-in"}


def _search(db, text, language, limit, offset):
    if re.fullmatch(r"Q\d+", text):
        return [(text, "entityId", None, text)]
    rows = db.execute(
        """SELECT item, type, language, text, min(2 * (folded != :text) + (type = 'alias')) AS fit
        FROM terms INDEXED BY by_text LEFT JOIN weights USING (item)
        WHERE language IN (:language, 'mul') AND type != 'description'
            AND folded >= :text AND folded < :text || char(1114111)
        GROUP BY item ORDER BY fit > 1, weight DESC, item LIMIT :limit OFFSET :offset""",
        {"text": text.casefold(), "language": language, "limit": limit, "offset": offset},
    )
    return [row[:4] for row in rows]


def _hit(db, shown_language, item, kind, language, text):
    shown = db.execute(
        """SELECT type, text, language FROM terms
        WHERE item = ? AND language IN (?, 'mul') AND type != 'alias' ORDER BY language != 'mul'""",
        (item, shown_language),
    )
    display = {part: {"value": value, "language": tag} for part, value, tag in shown}
    return {
        "id": item,
        "title": item,
        "pageid": int(item[1:]),
        "concepturi": ENTITY + item,
        "repository": "wikidata",
        "url": f"//www.wikidata.org/wiki/{item}",
        "display": display,
        **{part: term["value"] for part, term in display.items()},
        "match": {"type": kind, **({"language": language} if language else {}), "text": text},
        **({} if kind == "label" else {"aliases": [text]}),
    }


class _Handler(BaseHTTPRequestHandler):
    counting = threading.Lock()

    def do_GET(self):
        stand_in, address = self.server.stand_in, urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(address.path, dict(parse_qsl(f"{address.query}&{form}")), self.headers)
        with self.counting:
            stand_in.busy += 1
            stand_in.most_busy = max(stand_in.most_busy, stand_in.busy)
        reply = Reply(431) if len(self.path) > 7000 else stand_in.answer(request)
        threading.Event().wait(reply.delay)
        with self.counting:
            stand_in.busy -= 1
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        step = 1 if reply.drip else len(reply.body) or 1
        for start in range(0, len(reply.body), step):
            self.wfile.write(reply.body[start : start + step])
            threading.Event().wait(reply.drip)

    do_POST = do_GET


@contextmanager
def stand_in(backend, terms=None):
    """With no `terms`, it only records and spoils the traffic of the server at `backend`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None  # clients hang up on purpose
        server.stand_in = StandIn(f"http://127.0.0.1:{server.server_port}", backend, terms)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.stand_in
        finally:
            server.shutdown()
