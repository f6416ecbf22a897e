"""Links a gold set against a slice behind real servers, and against its local store.

    python -m benchmarks.remote_accuracy wikidata webqsp.test --work /tmp/servers
    python -m benchmarks.remote_accuracy dbpedia qald9-{en,de,fr,it}.test --work /tmp/servers

The servers listen on loopback, and `--work` keeps their databases for the next run.
"""

import argparse
import bz2
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson
from pyoxigraph import Literal

import kglink
from kg_loaders.facts import Role
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile, get_profile
from kg_loaders.readers.wikidata import entity_facts
from kg_loaders.remote import connect
from kg_loaders.store import Store
from tests.remote import servers
from tests.remote.stand_in import StandIn, index_terms, stand_in

SHARED = Path(__file__).parents[2] / "shared"
_TERMS = {
    Role.LABEL: expand("rdfs:label"),
    Role.ALIAS: expand("skos:altLabel"),
    Role.DESCRIPTION: expand("schema:description"),
}


def unpack(file: Path, folder: Path) -> Path:
    with bz2.open(file) as packed, (folder / file.stem).open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return folder / file.stem


def served_triples(entity: dict[str, Any], profile: Profile) -> Iterator[tuple[str, str, object]]:
    """An entity's triples as Wikidata's query service has them. The object is a written term."""
    item = expand(f"wd:{entity['id']}")
    for _, role, predicate, text, tag in entity_facts(entity, profile):
        if role in _TERMS:
            yield item, _TERMS[role], Literal(text, language=tag)
        elif role is Role.TITLE:
            article = f"https://{tag}.wikipedia.org/wiki/{quote(text.replace(' ', '_'))}"
            yield article, expand("schema:about"), f"<{item}>"
            yield article, expand("schema:name"), Literal(text, language=tag)
        elif role in (Role.TYPE, Role.SUPERCLASS, Role.EDGE):
            yield item, predicate, f"<{text}>"
        elif role is Role.VALUE:
            yield item, predicate, f"{Literal(text)}{f'^^<{tag}>' if ':' in tag else tag}"
    if entity["type"] == "property":
        yield item, expand("wikibase:directClaim"), f"<{expand('wdt:' + entity['id'])}>"
    else:
        yield item, expand("wikibase:sitelinks"), Literal(len(entity.get("sitelinks", ())))


@contextmanager
def wikidata(folder: Path) -> Iterator[StandIn]:
    files, data = [folder / "entities.nt", folder / "wikipedia.nt"], SHARED / "data/wikidata"
    if not (folder / "loaded").exists():
        profile = get_profile("generic")  # it leaves nothing out, as the service does not
        with bz2.open(data / "entities.json.bz2") as dump, files[0].open("w") as triples:
            for entity in (orjson.loads(line.rstrip(b",\n")) for line in dump if len(line) > 3):
                for subject, predicate, term in served_triples(entity, profile):
                    triples.write(f"<{subject}> <{predicate}> {term} .\n")
        unpack(data / "wikipedia.nt.bz2", folder)
        (folder / "terms.db").unlink(missing_ok=True)
        index_terms(files, folder / "terms.db")
    with servers.oxigraph(folder, files) as url, stand_in(url, folder / "terms.db") as server:
        os.environ.update(KGLINK_WIKIDATA_SPARQL=server.sparql, KGLINK_WIKIDATA_API=server.api)
        yield server


@contextmanager
def dbpedia(folder: Path) -> Iterator[StandIn]:
    packed = [] if (folder / "loaded").exists() else (SHARED / "data/dbpedia").glob("*.ttl.bz2")
    files = [unpack(file, folder) for file in sorted(packed)]
    with servers.virtuoso(folder, files, buffers=200_000) as url, stand_in(url) as server:
        os.environ["KGLINK_DBPEDIA_SPARQL"] = server.sparql
        yield server


def score(linker: kglink.Linker, rows: list[dict[str, Any]], output: Path) -> dict[str, Any]:
    gold = output.with_suffix(".gold")
    gold.write_text("".join(json.dumps(row) + "\n" for row in rows))
    results = linker.link_many({"id": row["id"], "text": row["text"]} for row in rows)
    output.write_text("".join(json.dumps(result.to_dict()) + "\n" for result in results))
    command = [sys.executable, SHARED / "tools/score.py", gold, output]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def cold_requests(graph: str, ranker: str, server: StandIn, texts: list[str]) -> list[int]:
    """What each text costs alone, with an empty cache."""
    counts = []
    for text in texts:
        server.requests.clear()
        account = uuid.uuid4().hex  # so that the ranker has not seen this graph either
        kglink.link(text, kg=_connect(graph, cache=False, user=account), ranker=ranker)
        counts.append(len(server.requests))
    return counts


def _connect(graph: str, **settings: Any) -> Any:
    return connect(graph, contact="benchmark@example.org", rate=100_000, **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", choices=["wikidata", "dbpedia"])
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--ranker", default="default")
    parser.add_argument("--first", type=int, help="use only so many texts of each set")
    given = parser.parse_args()
    folder = given.work.absolute() / given.graph
    folder.mkdir(parents=True, exist_ok=True)
    local = kglink.Linker(Store(given.graph), given.ranker)
    with {"wikidata": wikidata, "dbpedia": dbpedia}[given.graph](folder) as server:
        for name in given.sets:
            lines = (SHARED / f"data/gold/{given.graph}/{name}.jsonl").read_bytes().splitlines()
            rows = [json.loads(line) for line in lines[: given.first]]
            report = {"set": name, "local": score(local, rows, folder / f"{name}.local.jsonl")}
            with tempfile.TemporaryDirectory() as cache:
                remote = kglink.Linker(_connect(given.graph, cache=cache), given.ranker)
                server.requests.clear()
                report["remote"] = score(remote, rows, folder / f"{name}.remote.jsonl")
            report["requests a text"] = round(len(server.requests) / len(rows), 2)
            pairs = [row["text"] for row in rows if len(row["links"]) == 2][:20]
            report["two entities, alone"] = cold_requests(given.graph, given.ranker, server, pairs)
            print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
