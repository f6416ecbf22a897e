import pickle
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kglink import KglinkError
from kglink.rankers.logic.nodes import Feature
from kglink.rankers.logic.rule import Rule

TEXT = """
# Names in any script: größe
Name = OR(T(a), b > 0.8)
score = (c & Name & ~"prior share") | a
"""


def test_text_and_python_say_the_same():
    a, b, c = map(Feature, "abc")
    name = ((a > 0.5) | (b > 0.8)).named("Name")
    rule = Rule((c & name & ~Feature("prior share")) | a)
    assert Rule.parse(TEXT) == rule == pickle.loads(pickle.dumps(rule))
    assert rule.features == ("c", "a", "b", "prior share")
    assert len(rule.root.inputs[0].inputs) == 3


def test_nodes_compute_their_definitions():
    def truth(text):
        return Rule.parse(f"score = {text}")({"a": 0.6, "b": 0.9})

    assert truth("AND(1.5 * a, 2 * b, bias=1.2)") == pytest.approx(1.2 - 1.5 * 0.4 - 2 * 0.1)
    assert truth("OR(1.5 * ~a, 2 * ~b, bias=1.2)") == pytest.approx(1 - 0.4)
    assert truth("T(a, threshold=0.6)") == pytest.approx(0.3)
    assert truth("T(b, threshold=0.6, temperature=0.01)") == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule = a", "score"),
        ("score = a &", "Line 1"),
        ("x = a\nscore = a + b", "Line 2"),
        ("score = a\nscore = b", "once"),
        ("score = open('file')", "cannot read"),
        ("score = AND()", "at least one"),
        ("score = NOT(a, b)", "one input"),
        ("score = a > 2", "threshold"),
        ("score = AND(a, b, size=2)", "takes bias"),
        ("score = AND(2 * a, b)", "one each"),
        ("score = AND(-1 * a, 2 * b)", "not below 0"),
        ("score = AND(0.1 * a, 2 * b)", "Raise the smallest"),
        ("score = AND(1e999 * a, 1e999 * b)", "does not act as logic"),
        ("score = AND(2 * a, 2 * b, bias=0.6)", "between 1.1500 and 1.9500"),
        ("alpha = 0.7\nscore = a | b | c", "above 0.750"),
        ("alpha = 1\nscore = a", "alpha"),
        ("score = " + "~" * 40 + "a", "nested"),
        ("score = " + "~" * 50_000 + "a", "nested"),
        ("score = " + "(" * 500 + "a" + ")" * 500, "nested"),
        (
            "x0 = a\n" + "".join(f"x{n + 1} = x{n} & x{n}\n" for n in range(60)) + "score = x60",
            "nodes",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_rule_is_refused_with_its_cause(text, message):
    with pytest.raises(KglinkError, match=message):
        Rule.parse(text)


def test_python_keywords_do_not_silently_drop_an_input():
    with pytest.raises(KglinkError, match="&"):
        Feature("a") and Feature("b")


PIECES = [
    "score = ",
    "x = ",
    "AND(",
    "T(",
    "NOT(",
    ")",
    ")",
    "a",
    "x",
    ",",
    "2 *",
    "&",
    "~",
    "> .5",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, "\n", "bias=", "name='"]) | st.text(max_size=2)))
def test_any_text_is_a_rule_or_is_refused(pieces):
    with suppress(KglinkError):
        rule = Rule.parse("score = " + "".join(pieces))
        assert Rule.parse(repr(rule)) == rule


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "mine.rules").write_text(TEXT, encoding, newline=newline)
    assert Rule.read(tmp_path / "mine.rules") == Rule.parse(TEXT)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(KglinkError, match="gone"):
        Rule.read(tmp_path / "gone.rules")


def test_evaluation_needs_no_torch():
    code = "import sys, kglink.rankers.logic.trace; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
