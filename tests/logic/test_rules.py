import gzip
import os
import pickle
import re
import subprocess
import sys
from random import Random

import pytest

from kglink import KglinkError
from kglink.rankers.logic.nodes import Feature, Not, Or
from kglink.rankers.logic.rule import MAX_DEPTH, MAX_NODES, Rule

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


def test_the_no_break_spaces_of_a_web_page_are_spaces():
    assert Rule.parse(TEXT.replace(" ", "\xa0")) == Rule.parse(TEXT)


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
        ("alpha = 0.9\nalpha = 0.8\nscore = a", "Line 2.*once"),
        ("score = a & b > 0.4", "Add brackets"),
        ("score = OR(a > 0,5)", "cannot read `5`"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_rule_is_refused_with_its_cause(text, message):
    with pytest.raises(KglinkError, match=message):
        Rule.parse(text)


def test_brackets_say_what_a_threshold_is_on():
    a, b = map(Feature, "ab")
    assert Rule.parse("score = (a & b) > 0.4") == Rule((a & b) > 0.4)
    assert Rule.parse("score = a & (b > 0.4)") == Rule(a & (b > 0.4))


def test_the_largest_rule_survives_its_text_and_one_node_more_is_refused():
    def rule(depth, nodes):
        node = Or((Feature("a"),) * (nodes - depth + 1))
        for _ in range(depth - 2):
            node = Not((node,))
        return Rule(node, alpha=0.9999)

    largest = rule(MAX_DEPTH, MAX_NODES)
    assert len(largest.nodes) == MAX_NODES
    assert Rule.parse(repr(largest)) == largest
    for size in (MAX_DEPTH + 1, MAX_NODES), (MAX_DEPTH, MAX_NODES + 1):
        with pytest.raises(KglinkError, match="2000 nodes, nested 30 deep"):
            rule(*size)


HUGE = {
    "negations": "score = " + "~" * 500_000 + "a",
    "brackets": "score = " + "(" * 200_000 + "a" + ")" * 200_000,
    "unclosed calls": "score = " + "AND(" * 90 + "a b",
    "a chain": "score = a" + " & a" * 200_000,
    "a chain of definitions": "".join(f"x{n + 1} = ~x{n}\n" for n in range(9999)) + "score = x9999",
    "doubling": "".join(f"x{n + 1} = x{n} & x{n}\n" for n in range(60)) + "score = x60",
    "squaring": f"x = AND({'a,' * 100_000})\nscore = AND({'x,' * 1998})",
    "joining": f"score = AND({'a,' * 100_000})\nx = score" + " & score" * 300,
    "no rule at all": "a\n" * 5_000_000,
}
CAPPED = """
import resource, sys
from kglink import KglinkError
from kglink.rankers.logic.rule import Rule

resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        Rule.read(path)
    except KglinkError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_a_huge_rule_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, text in HUGE.items():
        (tmp_path / name).write_bytes(gzip.compress(text.encode(), 1))
    command, env = [sys.executable, "-c", CAPPED, *HUGE], os.environ | {"OMP_NUM_THREADS": "1"}
    lines = subprocess.check_output(command, cwd=tmp_path, env=env, text=True).splitlines()
    assert [line.partition(": ")[0] for line in lines] == list(HUGE)


def test_python_keywords_do_not_silently_drop_an_input():
    with pytest.raises(KglinkError, match="&"):
        Feature("a") and Feature("b")


PIECES = [*"(),*&|~>='a02", "AND", "OR", "NOT", "T", ".5", "1e999", "score", "alpha", "bias"]


def mutated(text, random):
    """With a few of its words or signs replaced, left out or repeated."""
    pieces = re.findall(r"(?s)[\w.]+|.", text)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(pieces))
        other = random.choice([*PIECES, *pieces, chr(random.randrange(0x11000))])
        pieces[at : at + random.randint(0, 2)] = [other] * random.choice([0, 1, 1, 2])
    return "".join(pieces)


@pytest.mark.filterwarnings("ignore:invalid")  # Python's parser warns of some before it refuses
def test_any_text_is_refused_or_is_a_rule_that_computes_and_reads_back():
    random, texts, accepted = Random(0), [TEXT, repr(Rule.parse(TEXT))], 0
    for _ in range(3000):
        try:
            rule = Rule.parse(mutated(random.choice(texts), random))
        except KglinkError:
            continue
        accepted += 1
        assert 0 <= rule({name: random.random() for name in rule.features}) <= 1
        assert Rule.parse(repr(rule)) == rule
    assert 100 < accepted < 2900


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "mine.rules").write_text(TEXT, encoding, newline=newline)
    assert Rule.read(tmp_path / "mine.rules") == Rule.parse(TEXT)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "Check the path"), (TEXT.encode("cp1252"), "Save it as UTF-8")]
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "mine.rules").write_bytes(content)
    with pytest.raises(KglinkError, match=f"mine.rules.*{message}"):
        Rule.read(tmp_path / "mine.rules")


def test_evaluation_needs_no_torch():
    code = "import sys, kglink.rankers.logic.trace; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
