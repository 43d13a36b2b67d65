"""A metric's baselines are records with named fields, and still plain triples."""

import pickle
from dataclasses import replace

import pytest

from sklearn_baseline import BaselineResult, Comparison, Interval

SCORE = Interval(0.5, 0.4, 0.6)
DIFFERENCE = Interval(0.2, 0.1, 0.3)


@pytest.mark.parametrize("build", [tuple, list, BaselineResult._make])
def test_any_triple_becomes_a_record(make, build):
    triples = [("first", SCORE, DIFFERENCE), ("second", DIFFERENCE, SCORE)]
    comparison = make.comparison(against=[build(triple) for triple in triples])
    for kept in (
        comparison,
        Comparison.from_json(comparison.to_json()),
        pickle.loads(pickle.dumps(comparison)),
    ):
        (result,) = kept.results
        assert result.against == tuple(triples)
        assert result.against[1].name == "second"
        assert result.strongest is result.against[0]
        assert (result.strongest.score, result.strongest.difference) == (
            SCORE,
            DIFFERENCE,
        )


def test_a_baseline_needs_all_three_fields(make):
    with pytest.raises(TypeError, match="difference"):
        replace(make.comparison().results[0], against=[("short", SCORE)])
