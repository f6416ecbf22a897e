"""A layer's fuzzy and word search. It finds names, as slots of the exact index."""

import math
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import tantivy
from tantivy import Occur, Query

_SLOT_BITS = 32
_SLOT_MASK = (1 << _SLOT_BITS) - 1
# tantivy multiplies a score by the logarithm of a weight; on this base, that only breaks ties.
_BASE_WEIGHT = 1 << 16
_COMMON = 5_000  # names; a word in more of them adds to scores but is too dear to search by


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("weight", fast=True)
    builder.add_unsigned_field("rank", fast=True)  # the weight, then the slot
    return builder.build()


def write(folder: Path, names: Iterable[tuple[int, str, float]], threads: int) -> None:
    """Indexes each slot's words, which are joined by spaces, with its best entity's prior."""
    folder.mkdir()
    writer = tantivy.Index(_schema(), str(folder)).writer(100_000_000 * threads, threads)
    try:
        for slot, words, prior in names:
            weight = _BASE_WEIGHT + int(20 * math.log2(prior))
            document = tantivy.Document()
            document.add_text("key", words.replace(" ", ""))
            document.add_text("words", words)
            document.add_unsigned("weight", weight)
            document.add_unsigned("rank", weight << _SLOT_BITS | slot)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
    except ValueError as error:  # tantivy's word for a failed write
        raise OSError(str(error)) from error
    for lock in folder.glob("*.lock"):
        lock.unlink()


class TextIndex:
    def __init__(self, folder: Path) -> None:
        if os.access(folder, os.W_OK):
            self._open(folder)
            return
        with tempfile.TemporaryDirectory() as writable:  # tantivy takes a lock even to read
            for file in folder.iterdir():
                if file.suffix != ".lock":
                    Path(writable, file.name).symlink_to(file)
            self._open(Path(writable))

    def _open(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        self._schema, self._searcher = index.schema, index.searcher()

    def near(self, key: str, distance: int, limit: int) -> list[int]:
        """The most prominent slots whose key is within `distance` edits."""
        query = Query.fuzzy_term_query(self._schema, "key", key, distance, False)
        hits = self._searcher.search(query, limit, count=False, order_by_field="rank").hits
        return [int(rank) & _SLOT_MASK for rank, _ in hits]

    def sharing(self, words: list[str], limit: int) -> list[int]:
        """The slots with the best BM25 scores."""
        rare, common = [], []
        for word in dict.fromkeys(words):
            term = (Occur.Should, Query.term_query(self._schema, "words", word, "freq"))
            frequency = self._searcher.doc_freq("words", word)
            if frequency:
                (rare if frequency <= _COMMON else common).append(term)
        if rare:
            query = Query.boolean_query([(Occur.Must, Query.boolean_query(rare)), *common])
            hits = self._searcher.search(query, limit, count=False, weight_by_field="weight").hits
        else:  # without weights, tantivy can skip most of the names
            hits = self._searcher.search(Query.boolean_query(common), limit, count=False).hits
        ranks = self._searcher.fast_field_values("rank", [address for _, address in hits])
        scored = zip((score for score, _ in hits), ranks, strict=True)
        return [int(rank or 0) & _SLOT_MASK for _, rank in sorted(scored, reverse=True)]
