import math
from xml.etree.ElementTree import fromstring

import pytest

from kglink import KglinkError
from kglink.explanation import Evidence, Explanation
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule
from kglink.rankers.logic.trace import compare
from kglink.results import Candidate

RULE = Rule.parse("score = AND(1.5 * a, 2 * ~b, bias=1.2, name='fits')")


def candidate(label, a):
    evidence = Evidence({"a": a, "b": 0.1, "unread": 7}, rule=Derivation(RULE, 5, -1, 2, 3, 0.5))
    return Candidate("iri", label, "", evidence.rule.score(evidence.features), evidence)


EXPLANATION = Explanation("it", True, [candidate("<script>\0", 0.6), candidate("second", 0.5)])


def test_the_trace_is_the_computation():
    trace = EXPLANATION.trace
    assert [row.weight for row in trace.tree] == [None, 1.5, 2, None]
    assert [row.values[0] for row in trace.tree] == pytest.approx([0.4, 0.6, 0.9, 0.1])
    support = math.exp(5 * 0.4 - 1) + 3
    assert trace.calibration[-1].values[0] == pytest.approx(0.5 * support / (1 + support + 2))
    assert trace.calibration[-1].values == tuple(c.score for c in EXPLANATION.candidates)


def test_the_text_shows_both_candidates_at_each_node():
    lines = [" ".join(line.split()) for line in repr(EXPLANATION).splitlines()]
    assert {"0.4000 0.2500 fits: AND (bias 1.20)", "0.6000 0.5000 1.50 × a"} <= set(lines)
    assert "7.000 unread" in lines


def test_a_label_stays_text_in_the_picture():
    texts = [element.text for element in fromstring(EXPLANATION.svg())]
    assert {"<script>", "1.50 × a", "0.4000"} <= set(texts)


def test_without_a_rule_there_is_no_picture():
    plain = Explanation("it", True, [Candidate("iri", "label", "", 1, Evidence())])
    assert plain.trace is None
    with pytest.raises(KglinkError, match="No rule"):
        plain.svg()


def test_weights_are_compared_node_by_node():
    french = Rule.parse("score = AND(3 * a, 2 * ~b, name='fits')")
    assert compare({"de": RULE, "fr": french}).tree[1].values == (1.5, 3)
    with pytest.raises(KglinkError, match="same tree"):
        compare({"de": RULE, "fr": Rule.parse("score = a | b")})
