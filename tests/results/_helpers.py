"""Results built by hand, so that every figure in a report is known beforehand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from sklearn_baseline import (
    Comparison,
    Interval,
    MetricResult,
    Note,
    Procedure,
    Ranking,
    background,
)

PROCEDURE = Procedure(
    evaluation="out of fold",
    n_rows=1442,
    n_splits=5,
    splitter="KFold",
    resampling="rows",
    n_units=1442,
    block_size=None,
    weighted=False,
    n_resamples=2000,
    confidence_level=0.95,
    method="auto",
    rule="paired",
    seed=7,
)
MEDIAN = Interval(-65.012, -70.9, -59.3)
MAE = MetricResult(
    metric="neg_mean_absolute_error",
    label="MAE",
    is_loss=True,
    model=Interval(-43.127, -47.504, -38.911),
    skill=Interval(0.3366, 0.26, 0.41),
    against=(
        ("median = 140.5", MEDIAN, Interval(21.885, 16.1, 27.6)),
        ("mean = 152.1", Interval(-65.8, -71.3, -60.2), Interval(22.673, 16.7, 28.4)),
    ),
    margin=0.0,
    verdict="better",
    p_value=1 / 2001,
    notes=(),
    n_undefined=0,
    distribution=(15.0, 19.5, 21.0, 22.5, 24.0, 28.5),
)


def comparison(name="Ridge", procedure=None, **changes):
    return Comparison(
        model_name=name,
        results=(replace(MAE, **changes),),
        procedure=replace(PROCEDURE, **procedure or {}),
    )


def leading(*leads, **changes):
    """Return a comparison with these leads, each over a rival of its own."""
    against = tuple(
        (f"rival {i}", MEDIAN, Interval(*map(float, lead)))
        for i, lead in enumerate(leads)
    )
    rivals = tuple(name for name, _, _ in against)
    fields = {"verdict": "inconclusive", "p_value": 0.3}
    return comparison(against=against, rivals=rivals, **fields | changes)


def segmented():
    """Return a win on the whole, with a segment of each kind at a margin of 1."""
    withheld = (Note("Too few.", "too_few_units"),)
    segments = {
        "good": leading((5, 4, 6), verdict="better", margin=1.0),
        "bad": leading((-5, -6, -4), verdict="worse", margin=1.0),
        "close": leading((0, -0.5, 2), margin=1.0),
        "unsure": leading((0, -3, 3), margin=1.0),
        "tiny": leading((2, 1.5, 500), notes=withheld, margin=1.0),
        "awful": leading((-9, -15, -3), verdict="worse", margin=1.0),
    }
    return replace(comparison(margin=1.0), segment_results=tuple(segments.items()))


def ranking(names=("Ridge", "Forest", "Tree"), **changes):
    """Each model's MAE is 10 above the last one's; the first two tie."""
    comparisons = []
    for i, name in enumerate(names):
        against = tuple(
            (other, score, Interval(*(v - 10 * i for v in lead)))
            for other, score, lead in MAE.against
        )
        model = Interval(*(v - 10 * i for v in MAE.model))
        outcome = {"verdict": "inconclusive", "p_value": 0.3} if i > 1 else {}
        comparisons.append(comparison(name, model=model, against=against, **outcome))
    pairs = tuple(
        tuple(Interval(*(10.0 * (j - i) + d for d in (0, -11, 11))) for j in range(i))
        for i in range(len(names))
    )
    fields = {
        "comparisons": tuple(comparisons),
        "tied_with_best": tuple(names[:2]),
        "selection_adjusted_score": -44.26,
        "n_candidates": len(names),
        "notes": (),
        "pairs": pairs,
        "errors": (),
    }
    return Ranking(**fields | changes)


def segmented_ranking(**kinds_by_model):
    """Return a ranking whose models have segments of these kinds from `segmented`."""
    examples = segmented().segments
    plain = ranking(tuple(kinds_by_model))
    comparisons = []
    for name, kinds in kinds_by_model.items():
        segments = tuple(
            (f"segment {number}", examples[kind]) for number, kind in enumerate(kinds)
        )
        comparisons.append(replace(plain[name], segment_results=segments))
    return replace(plain, comparisons=tuple(comparisons))


def neutral_background(names=("prediction",)):
    outputs = np.random.default_rng(0).normal(size=(400, len(names))).squeeze()
    f0 = np.full(outputs.shape[1:], 0.25)
    found = background(outputs, f0, np.arange(400)[:, None], weighting="calibrated")
    return replace(found, output_names=tuple(names))


def everywhere(text):
    """Return a result of each kind, with `text` wherever a user's words can appear."""
    against = ((text, MAE.strongest.score, MAE.strongest.difference),)
    found = neutral_background((text, "other"))
    diagnostics = replace(found.diagnostics, question=text, notes=(text,))
    whole = comparison(text, {"class_counts": ((text, 5),)}, label=text)
    whole = replace(whole, results=(*whole.results, replace(MAE, metric="other")))
    return [
        comparison(
            text, {"splitter": text}, label=text, against=against, notes=(text,)
        ),
        ranking((text, text + " again"), errors=(("failed " + text, text),)),
        replace(found, diagnostics=diagnostics),
        replace(whole, segment_results=((text, whole),)),
    ]


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(
        comparison=comparison,
        leading=leading,
        segmented=segmented,
        ranking=ranking,
        segmented_ranking=segmented_ranking,
        background=neutral_background,
        everywhere=everywhere,
    )
