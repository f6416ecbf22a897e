from random import Random

import numpy as np
import pytest

from kglink import KglinkError
from kglink.encoders.subwords import train_subwords
from kglink.encoders.word_vectors import open_word_vectors

VEC = "3 2\nNA 3 4\nflüssig -1e-2 0\n007 0 0\n"


def test_vec_files_answer_by_language_and_are_converted_once(aligned, cache):
    vectors = open_word_vectors(aligned, "cpu")
    assert vectors(["Sun", "metal", "?"], "de").tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert vectors(["Sun", "Metall"], None).tolist() == [[0, 0, 1], [0, 1, 0]]
    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.npy")}
    open_word_vectors(aligned, "cpu")
    assert written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.npy")} != {}


@pytest.mark.parametrize(
    "text",
    [
        *("", "2 2\na 1 0\n", "1 2\na 1\n", "1 2\na 1 0\nb 0 1\n", "a 1 0\n", "1 0\na\n"),
        *("1 2\na 1 0 5\n", "1 2\na 1 nan\n", "1 2\na 1 0,5\n", "999999999999 300\na 1\n"),
    ],
)
def test_a_broken_vec_file_is_refused(tmp_path, cache, text):
    (tmp_path / "w.vec").write_text(text)
    with pytest.raises(KglinkError, match="not a whole"):
        open_word_vectors(str(tmp_path / "w.vec"), "cpu")


@pytest.mark.parametrize("name", ["gone.vec", "gone.bin"])
def test_missing_vectors_are_named(tmp_path, name):
    with pytest.raises(KglinkError, match=name):
        open_word_vectors(str(tmp_path / name), "cpu")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \r\n\r\n"])
def test_a_vec_file_reads_the_same_however_it_was_saved(tmp_path, cache, encoding, newline):
    (tmp_path / "w.vec").write_bytes(VEC.replace("\n", newline).encode(encoding))
    vectors = open_word_vectors(str(tmp_path / "w.vec"), "cpu")(["NA", "flüssig", "007"], None)
    np.testing.assert_allclose(vectors, [[0.6, 0.8], [-1, 0], [0, 0]], atol=1e-3)


def test_any_vec_file_is_refused_or_gives_unit_vectors(tmp_path, cache):
    random, accepted = Random(0), 0
    pieces = [*(bytes([byte]) for byte in b" \n\r\t\0\xff-.e019a"), b"", b"nan", b"9" * 30]
    for number in range(300):
        content = bytearray(VEC.encode())
        at = random.randrange(len(content))
        content[at : at + random.randint(0, 2)] = random.choice(pieces)
        (path := tmp_path / f"{number}.vec").write_bytes(content)
        try:
            vectors = open_word_vectors(str(path), "cpu")(["NA", "flüssig", "007"], None)
        except KglinkError as error:
            assert path.name in str(error)
            continue
        accepted += 1
        assert set(np.linalg.norm(vectors, axis=1).round(2).tolist()) <= {0, 1}
    assert 30 < accepted == len(list(cache.rglob("vectors.npy"))) < 270


def test_a_bin_model_that_is_cut_short_is_refused(store, tmp_path):
    path = train_subwords(store, tmp_path)
    assert open_word_vectors(str(path), "cpu")(["tower"], None).any()
    whole = path.read_bytes()
    for length in (0, 50, 120, len(whole) // 2, len(whole) - 1000):
        path.write_bytes(whole[:length])
        with pytest.raises(KglinkError, match=r"words\.bin is cut short"):
            open_word_vectors(str(path), "cpu")
