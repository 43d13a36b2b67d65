"""The design of a comparison: how its rows depend on each other, and were split.

`decide_design` decides it once, in stage 1, and later stages read the `Design`. Only
the choice of splits comes before it, and that asks `declares_time_order`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from .. import _tuning
from .._baselines._option import Baselines
from .._metrics._lookup import Metric
from .._results._note import Note
from .._utils._options import Options


class Dependence(Enum):
    """How the rows depend on each other."""

    INDEPENDENT = auto()
    GROUPED = auto()
    ORDERED = auto()  # in time: one series, or a panel of several


class Evaluation(Enum):
    """How the scored rows were kept apart from the training rows."""

    HELD_OUT = auto()  # one set of test rows
    FOLDS = auto()  # several, whose rows also train the other splits' models
    FORWARD = auto()  # several, each later than all of its training rows


@dataclass(frozen=True)
class FoldFactor:
    """How much intervals widen because folds share training rows.

    Attributes
    ----------
    value : The factor, wherever no measurement takes its place.
    wants_thirds : Whether the models are to be fitted on thirds, to measure it. That
        can fail, and then `value` stands.
    assumption : What to tell the user wherever `value` is used, if it is a guess.
    is_given : Whether the user gave it.
    """

    value: float
    wants_thirds: bool = False
    assumption: Note | None = None
    is_given: bool = False


@dataclass(frozen=True)
class Design:
    """What later stages must know about the rows and their splits.

    Attributes
    ----------
    splitter : Its name; None for rows that came held out.
    counts_luck : Whether a difference between fitted models includes the variance
        between folds that the rows do not explain.
    tries_other_seeds : Whether models with fixed seeds get a few more fits with others.
    has_one_window : Whether every window of a rolling backtest overlaps all the others.
    """

    dependence: Dependence
    evaluation: Evaluation
    fold_factor: FoldFactor
    splitter: str | None
    counts_luck: bool
    tries_other_seeds: bool
    has_one_window: bool = False

    def on_one_fold(self) -> "Design":
        """Return the design of rows that all lie in one fold, as held-out rows do."""
        return replace(
            self,
            evaluation=Evaluation.HELD_OUT,
            fold_factor=FoldFactor(1.0),
            counts_luck=False,
            tries_other_seeds=False,
        )

    def within_segment(self) -> "Design":
        """Return the design of one segment's rows.

        A model that is stable overall need not be so within a segment, so a measured
        fold factor does not carry over.
        """
        fold_factor = replace(self.fold_factor, wants_thirds=False, assumption=None)
        return replace(self, fold_factor=fold_factor)


def declares_time_order(
    options: Options,
    baselines: Baselines,
    metrics: Sequence[Metric],
    *,
    has_periods: bool,
    model_is_ordered: bool,
) -> bool:
    """Return whether any argument says that the rows are in time order.

    This is asked before splitting, because ordered rows get forward splits by default.
    `model_is_ordered` says that the model was fitted on ordered rows, or that it holds
    a splitter for them.
    """
    needs_history = any(metric.error_scale is not None for metric in metrics)
    has_lags = bool(baselines.lagged)
    return (
        has_periods
        or model_is_ordered
        or options.wants_blocks
        or has_lags
        or needs_history
    )


def decide_design(
    options: Options,
    *,
    declares_order: bool,
    has_groups: bool,
    n_splits: int,
    splits_forward: bool,
    splitter: str | None,
    can_refit: bool,
) -> Design:
    """Decide the design, once the splits are known.

    `declares_order` is the answer of `declares_time_order`. Forward splits show an
    order too. `can_refit` is False for predictions, or fits, that were made elsewhere.
    """
    if declares_order or splits_forward:
        dependence = Dependence.ORDERED
    elif has_groups:
        dependence = Dependence.GROUPED
    else:
        dependence = Dependence.INDEPENDENT

    if n_splits == 1:
        evaluation = Evaluation.HELD_OUT
    elif splits_forward:
        evaluation = Evaluation.FORWARD
    else:
        evaluation = Evaluation.FOLDS

    fold_factor = _decide_fold_factor(options, dependence, evaluation, can_refit)
    # One split has one fit of each model, so its verdict is about those fits.
    counts_luck = options.method == "auto" and evaluation is not Evaluation.HELD_OUT
    # A given fold factor asks for no further fits, and reseeded folds need none.
    may_fit_more = can_refit and options.fold_factor == "auto"
    tries_other_seeds = counts_luck and may_fit_more and not options.reseed
    return Design(
        dependence, evaluation, fold_factor, splitter, counts_luck, tries_other_seeds
    )


def _decide_fold_factor(
    options: Options, dependence: Dependence, evaluation: Evaluation, can_refit: bool
) -> FoldFactor:
    """Return the fold factor, or say that it is to be measured."""
    is_textbook = options.method != "auto"
    if is_textbook or evaluation is Evaluation.HELD_OUT:
        return FoldFactor(1.0)
    if options.fold_factor != "auto":
        return FoldFactor(float(options.fold_factor), is_given=True)
    if evaluation is Evaluation.FORWARD:
        # No test row has trained a model that is scored before it.
        return FoldFactor(1.0)

    widest = _tuning.GREATEST_FOLD_FACTOR
    consequence = f"so the intervals have the widest factor for folds, {widest:.2f}."
    remedy = "If you know that the model is stable, pass a smaller fold_factor."
    if not can_refit:
        text = (
            "The folds were fitted elsewhere and do not show how stable the model is, "
            f"{consequence} {remedy}"
        )
        return FoldFactor(widest, assumption=Note(text, "fold_factor_assumed"))
    if dependence is Dependence.ORDERED:
        # Random thirds of a series are not independent training sets.
        text = (
            "The model's stability cannot be measured on rows in time order, "
            f"{consequence} Forward splits need none."
        )
        return FoldFactor(widest, assumption=Note(text, "fold_factor_assumed"))
    text = (
        "The model's stability could not be measured by fits on thirds of the rows, "
        f"{consequence}"
    )
    failure = Note(text, "fold_factor_assumed")
    return FoldFactor(widest, wants_thirds=True, assumption=failure)
