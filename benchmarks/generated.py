"""Generates a Wikidata JSON dump whose names, classes and hubs come from a real store.

Each item has an English label, a class and an edge to a real entity. Of the labels, 8% are those
of real entities; the rest are two or three real words, of which the last is spliced from two in
40%. Real entities, classes and namesakes are drawn by Zipf's law from the most prominent. Half of
the items also have a description, half an edge to a generated item, a quarter an alias, and a
fifth each a German label, a sitelink and a date.
"""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

FIRST_ID = 1_000_000_000
_BATCH = 100_000
_REAL = 200_000


def _join(*parts):
    return pc.binary_join_element_wise(*parts, "")


def _json_texts(texts):
    return pa.array([re.sub(r'["\\\x00-\x1f]', "", text) for text in texts])


def _ids(iris):
    return pa.array([iri.rpartition("/")[2] for iri in iris])


def _term(lang, text):
    return _join(f'{{"language":"{lang}","value":"', text, '"}')


def _claim(property_id, kind, value):
    snak = f'"snaktype":"value","property":"{property_id}","datavalue":{{"type":"{kind}","value":'
    return _join(f'"{property_id}":[{{"mainsnak":{{{snak}', value, '}},"rank":"normal"}]')


def _edge(property_id, target):
    value = _join('{"entity-type":"item","id":"', target, '"}')
    return _claim(property_id, "wikibase-entityid", value)


class Generator:
    def __init__(self, store):
        real = store.prominent(_REAL)
        sample = store.entities(store.sample(_REAL // 4))
        classes = Counter(iri for entity in sample for iri in entity.types)
        self._hubs = _ids(match.iri for match in real)
        self._classes = _ids(iri for iri, _ in classes.most_common())
        self._names = _json_texts(match.name for match in real)
        self._words = pc.ascii_split_whitespace(self._names).flatten()
        self._descriptions = _json_texts(filter(None, (e.descriptions.get("en") for e in sample)))

    def write(self, file, count):
        self._random = np.random.default_rng(0)
        with xopen(file, "wb", compresslevel=1, threads=0) as dump:
            dump.write(b"[\n")
            for first in range(0, count, _BATCH):
                lines = self._items(np.arange(first, min(first + _BATCH, count)), count)
                dump.write(b",\n" * bool(first) + b",\n".join(lines.cast("binary").to_pylist()))
            dump.write(b"\n]\n")

    def _items(self, numbers, count):
        random, size = self._random, len(numbers)

        def any_of(pool):
            return pool.take(random.integers(len(pool), size=size))

        def ranks(end, flat):
            """Rank r comes up in proportion to 1 / (r + flat)."""
            return (flat * ((end + flat) / flat) ** random.random(size) - flat).astype(int)

        def zipf(pool, flat):
            return pool.take(ranks(len(pool), flat))

        def share(part, text, otherwise=""):
            return pc.if_else(random.random(size) < part, text, otherwise)

        def name():
            first, middle, last, start = (any_of(self._words) for _ in range(4))
            spliced = _join(pc.utf8_slice_codeunits(start, 0, 3), pc.utf8_lower(last))
            made = _join(first, share(0.4, _join(" ", middle)), " ", share(0.4, spliced, last))
            return share(0.08, zipf(self._names, 20), made)

        def item_ids(numbers):
            return _join("Q", pa.array(FIRST_ID + numbers).cast("string"))

        label, year = name(), pa.array(random.integers(1500, 2020, size)).cast("string")
        date = _join('{"time":"+', year, '-01-01T00:00:00Z","precision":9}')
        return _join(
            *('{"type":"item","id":"', item_ids(numbers), '","labels":{"en":', _term("en", label)),
            share(0.2, _join(',"de":', _term("de", share(0.5, label, name())))),
            '},"descriptions":{',
            share(0.5, _join('"en":', _term("en", any_of(self._descriptions)))),
            '},"aliases":{',
            share(0.25, _join('"en":[', _term("en", name()), "]")),
            '},"claims":{',
            *(_edge("P31", zipf(self._classes, 1)), ",", _edge("P276", zipf(self._hubs, 1))),
            share(0.5, _join(",", _edge("P361", item_ids(ranks(count, 100))))),
            share(0.2, _join(",", _claim("P571", "time", date))),
            '},"sitelinks":{',
            share(0.2, _join('"frwiki":{"site":"frwiki","title":"', label, '"}')),
            "}}",
        )
