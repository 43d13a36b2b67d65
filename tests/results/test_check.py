"""`check` and `Gate`, against figures known beforehand."""

import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from sklearn_baseline import Gate, Note, compare_predictions
from sklearn_baseline.exceptions import RequirementError

MAE = "neg_mean_absolute_error"


def test_a_gate_lists_every_condition_with_its_failures_first(make):
    gate = make.segmented().check(segments="not_worse", at_least={MAE: -50})
    assert not gate and gate.passed is False
    outcomes = [(c.segment or c.requirement, c.passed) for c in gate.conditions]
    assert outcomes == [
        *[(name, False) for name in ("bad", "tiny", "awful")],
        *[(name, True) for name in ("better", "at_least", "good", "close", "unsure")],
    ]
    assert str(gate).splitlines()[0] == "FAIL: Ridge misses 3 of 8 conditions."
    assert gate.to_markdown().startswith("**FAIL: ")
    assert str(make.comparison().check()).startswith("PASS: ")


def test_the_frame_has_the_figures_that_decide(make):
    pytest.importorskip("pandas")
    comparison = make.leading((1, 0.5, 2), (2, -3, 7), margin=1.0)
    (row,) = comparison.check("non_inferior").to_frame().itertuples()
    assert (row.baseline, row.figure_low, row.threshold) == ("rival 1", -3, -1)
    assert not row.passed


@pytest.mark.parametrize(
    ("floor", "passed"), [(-47.6, True), (-47.504, False), (np.int64(-45), False)]
)
def test_a_floor_is_held_to_the_lower_end(make, floor, passed):
    gate = make.comparison().check({}, at_least={MAE: floor})
    assert gate.passed is passed
    assert Gate.from_json(gate.to_json()) == gate


def test_a_floor_fails_without_a_verdict(make):
    withheld = make.comparison(notes=(Note("Too few.", "too_few_units"),))
    assert not withheld.check({}, at_least={MAE: -1000})


@pytest.mark.parametrize(
    ("at_least", "message"),
    [
        ({MAE: 50}, "scorer's sign.*below 50, pass -50"),
        ({MAE: 0}, "No model can pass"),
        ({"mae": -50}, "Unknown metric"),
        *[({MAE: bad}, "finite") for bad in (math.nan, -math.inf, "1", True, 10**400)],
        (-50, "Pass a dict"),
    ],
)
def test_a_mistaken_floor_is_an_error(make, at_least, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make.comparison().check(at_least=at_least)


def test_a_floor_in_percent_is_an_error_even_after_json():
    y = [0, 1] * 30
    comparison = compare_predictions(y, y, random_state=0)
    with pytest.raises(ValueError, match="a perfect score is 1"):
        comparison.from_json(comparison.to_json()).check(at_least={"accuracy": 80})


def test_floors_alone_cannot_leave_the_segments_unchecked(make):
    with pytest.raises(ValueError, match="segments= is held on the metrics"):
        make.segmented().check({}, at_least={MAE: -50}, segments="not_worse")


@pytest.mark.filterwarnings("error")
def test_doubts_and_waived_leaks_are_in_the_gate(make):
    notes = (Note("Luck.", "seed_luck"), Note("Leaked.", "rows_in_both_sets"))
    comparison = make.comparison(notes=notes)
    assert not comparison.check()
    gate = comparison.check(allow="rows_in_both_sets")
    assert gate and [note.code for note in gate.notes] == ["seed_luck"]
    for text in (str(gate), gate.to_markdown(), gate.to_html(), gate.to_latex()):
        assert text.index("Luck.") < text.index("waived") < text.index("Leaked.")
    assert Gate.from_json(gate.to_json()).notes[0].code == "seed_luck"


def test_the_error_carries_its_gate_across_processes(make):
    comparison = make.segmented()
    with pytest.raises(RequirementError) as caught:
        comparison.require(segments="better")
    # Once Dask is imported, a pickle would hold the traceback, which names modules.
    stored = pickle.dumps(caught.value.with_traceback(None))
    assert pickle.loads(stored).gate == comparison.check(segments="better")
    # With Dask imported, an error also pickles the paths in its traceback.
    assert b"sklearn_baseline._results" not in stored
    assert RequirementError("By hand.").gate is None


@pytest.mark.parametrize(
    "changes", [{"passed": True}, {"passed": True, "conditions": []}, {"version": 2}]
)
def test_a_damaged_gate_is_refused(make, changes):
    data = json.loads(make.leading((0, -1, 1)).check().to_json())
    assert data["passed"] is False
    with pytest.raises(ValueError, match="damaged"):
        Gate.from_json(json.dumps(data | changes))


def test_users_text_stays_text_in_a_gate(make):
    text = "<b>*x*|\n"
    notes = (Note(text, "seed_luck"),)
    whole = make.comparison(text, metric=text, notes=notes)
    gate = replace(whole, segment_results=((text, whole),)).check(segments="better")
    for escaped in (gate.to_html(), gate.to_markdown(), gate.to_latex()):
        assert "<b>" not in escaped
    assert "*x*" not in gate.to_markdown() and "|\n" not in str(gate)


def test_many_passing_segments_share_a_line(make):
    segments = [(f"s{i}", make.leading((0, -9, 9 - i))) for i in range(8)]
    comparison = replace(make.comparison(), segment_results=tuple(segments))
    gate = comparison.check(segments="not_worse")
    assert len(gate.conditions) == 9
    assert "each of 8 segments" in str(gate) and "failing is s7" in str(gate)
