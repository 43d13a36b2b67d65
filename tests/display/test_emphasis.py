"""Reports put what matters where it is seen."""

from dataclasses import replace

import numpy as np
import pytest

from sklearn_baseline import Note, compare_predictions

CLEAR_LOSS = (-0.059, -0.105, -0.013)


def flat(result):
    return " ".join(str(result).split())


def test_a_clear_loss_is_told_even_if_its_size_is_open(make):
    comparison = make.leading(CLEAR_LOSS, margin=0.03, p_value=1.0)
    told = "clearly loses to rival 0 on MAE, by 0.059 [0.013, 0.105]; only whether"
    assert told in flat(comparison) and "p = 1" not in flat(comparison)
    assert told in flat(comparison.check("non_inferior"))
    assert "within the margin of 0.2" in flat(make.leading(CLEAR_LOSS, margin=0.2))

    whole = replace(make.comparison(), segment_results=(("west", comparison),))
    assert "it clearly loses in 1 (west)" in flat(whole)
    assert "west (loses to" in flat(whole)


@pytest.mark.parametrize(
    "code", ["too_few_units", "one_class_folds", "baseline_in_hindsight"]
)
def test_a_loss_that_cannot_be_trusted_is_not_called_clear(make, code):
    comparison = make.leading(CLEAR_LOSS, margin=0.03, notes=(Note("So.", code),))
    trivial = replace(comparison.results[0], rivals=())
    assert "clearly loses" not in flat(replace(comparison, results=(trivial,)))


def test_verdicts_are_explained(make):
    assert "p =" not in flat(make.leading((-5, -6, -4), verdict="worse", p_value=1.0))
    assert "margin of 1 is ruled out" in flat(make.leading((0, -0.5, 2), margin=1.0))


def test_many_segments_are_folded_but_never_a_loss(make):
    fine = [(f"<fine{i}>", make.leading((20 - i, -5, 30))) for i in range(20)]
    lost = [
        (f"lost{i}", make.leading((-5 - i, -20, -4), verdict="worse")) for i in range(7)
    ]
    comparison = replace(make.comparison(), segment_results=(*fine, *lost))
    names = [line.split()[0] for line in str(comparison).splitlines() if line]
    assert [name for name in names if name.startswith("lost")] == [
        f"lost{i}" for i in reversed(range(7))
    ]
    assert "20 more segments" in str(comparison) and "fine" not in str(comparison)
    for text in (comparison.to_html(), comparison.to_markdown()):
        assert text.index("lost0") < text.index("<details>") < text.index("fine19")
        assert "<fine0>" not in text
    assert comparison.to_html().count('<tr class="skb-worse">') == 7
    assert "fine0" in comparison.to_latex()


@pytest.mark.parametrize("code", ["one_column_suffices", "rival_uninformative"])
def test_a_doubt_on_the_whole_answer_comes_before_the_figures(make, code):
    comparison = make.comparison(
        notes=(Note("Minor.", "buckets"), Note("Grave.", code))
    )
    ranking = make.ranking()
    ranking = replace(ranking, comparisons=(comparison, *ranking.comparisons[1:]))
    for result in (comparison, ranking):
        for text in (str(result), result.to_markdown(), result.to_html()):
            assert text.count("Grave.") == 1
            assert text.index("Grave.") < text.index("Loss") < text.index("Minor.")


def test_a_ranking_shows_distances_and_short_names(make):
    names = [f"m__C={c}, a__k=1, b__k=2" for c in (1, 2, 3)]
    params = [(name, (("m__C", 1), ("a__k", 1), ("b__k", 2))) for name in names]
    ranking = make.ranking(names, params=tuple(params))
    rows = [line.split("|") for line in ranking.to_markdown().splitlines()]
    third = next(row for row in rows if len(row) > 1 and "C=3" in row[1])
    assert third[1].strip() == r"C=3, a\_\_k=1, b\_\_k=2"
    assert third[4].strip() == "20.0"
    assert "shown without m__" in flat(ranking) and list(ranking) == names
    assert "m__C=1" in flat(make.ranking(names))  # names of the user's own


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
@pytest.mark.parametrize(
    ("values", "has_note"),
    [
        (np.arange(32), True),
        (np.arange(13) / 2, True),
        (np.arange(24.0), False),
        (np.arange(32).astype(str), False),
    ],
)
def test_a_numeric_column_of_segments_gets_a_note(values, has_note):
    y = np.random.default_rng(0).normal(size=64)
    segments = {"age": np.resize(values, 64)}
    comparison = compare_predictions(y, y / 2, segments=segments, n_resamples=99)
    assert ("numeric_segments" in [n.code for n in comparison.notes]) is has_note
    assert flat(comparison).count("'age' holds numbers") == has_note
