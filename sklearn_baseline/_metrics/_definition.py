"""What the rest of the library needs to know about a metric that has a kernel."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _streams, _tuning
from ._decision import Decision
from ._kernel import Kernel
from ._levels import Levels
from ._responses import Guess, Response, repeat, with_certainty
from ._target import Target
from ._trivial import Trivial

Reads: TypeAlias = Literal["values", "labels", "probabilities", "scores", "item scores"]
RestsOn: TypeAlias = Literal["rows", "errors", "classes"]


class Kind(Enum):
    """The family of a metric, which decides how it is judged.

    Attributes
    ----------
    MEAN : A mean of one value for each row, or its root: MAE, RMSE, log loss. Nothing
        special follows.
    HIT_RATE : The share of rows whose predicted labels are wholly right, or are not:
        accuracy, error rate. The interval of a difference is at least as wide as
        McNemar's exact test allows. That test compares ``predict`` with the target, so
        a share of any other event, such as top-k accuracy, is a `MEAN`.
    COUNT : A function of each class's hits and misses: F1, kappa. Nothing special
        follows.
    EXPLAINED : The share of the best constant's loss that a model removes: R², D². No
        constant beats the best one, so the interval of a constant's score ends at 0.
        On a regression's target that does not vary, there is no verdict.
    QUANTILE : An order statistic of the errors: their median or maximum. Leaving out a
        part barely moves it, so the jackknife is not trusted with its standard error.
    RANKING : An area under a curve over all thresholds: ROC AUC, average precision. If
        its `chance` is 0.5, a score that is clearly lower gets the note that the scores
        are reversed.
    QUERIES : A mean over rows that each rank some items: NDCG. As for a `QUANTILE`, the
        jackknife is not trusted with its standard error. On relevances that do not
        vary, there is no verdict.
    UNKNOWN : A scorer without a definition, which may compute anything. No definition
        declares this kind.
    """

    MEAN = auto()
    HIT_RATE = auto()
    COUNT = auto()
    EXPLAINED = auto()
    QUANTILE = auto()
    RANKING = auto()
    QUERIES = auto()
    UNKNOWN = auto()


class ErrorScale(NamedTuple):
    """How a forecast metric scales its errors: by each series' earlier changes."""

    season: int | timedelta  # the time between the two values of a change
    power: int  # 1 for absolute changes, 2 for squared ones
    key: str  # where `Target.metadata` keeps each row's (rows, outputs) scale
    asked_by: str  # the user's `scoring`, for messages


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A metric with its arguments fixed.

    Its values are in the metric's own sign, so a loss is positive. The fields up to
    `reads` are required. Write each definition out in full: one that is copied from
    another metric's would inherit a `kind` and other traits that nobody chose for it.

    Attributes
    ----------
    label : str
        The name in reports, such as "MAE".
    kind : Kind
        Its family. See `Kind` for what each one causes.
    kernel : callable
        ``kernel(target, response)`` returns the `Kernel` of one predictor. That target
        is a fold, a segment or a sample of the rows that the metric was defined for.
        The response is an array in the form that `_responses.py` describes.
    trivial : callable
        ``trivial(target)`` returns the best baseline that ignores the features, for any
        rows, such as the training rows. `_trivial.py` has the usual ones.
    best, worst : float
        The perfect value and the worst possible one, which may be infinite. Intervals
        stay between them, and skill is measured towards `best`. Their order says
        whether the metric is a loss.
    reads : {"values", "labels", "probabilities", "scores", "item scores"}
        The response that `kernel` takes. "values" and "labels" come from ``predict``,
        of a regressor and of a classifier. "probabilities" come from ``predict_proba``.
        "scores" come from that or from ``decision_function``, as only their order
        matters. A scorer that asks for another method runs without the kernel.

        Each value has effects of its own:

        - "values": a model's score is taken to be skewed, whatever the sample shows.
        - "labels": rows with the same class and predictions may be merged into a cell,
          and a lead over a rival allows for disagreements that were not seen.
        - "probabilities": a model's unbounded loss is taken to be skewed.
        - "scores": the metric is taken to rank the rows, so its interval allows for
          positives that are ranked last, and a guess gives it probabilities. So no
          value suits a metric of the size of decision values, such as the hinge loss.
          Leave that to its scorer.
        - "item scores": ``predict`` holds each row's own score, and there is no truth.
          A lead over another system has the floors of a `Kind.HIT_RATE`.
    rests_on : {"rows", "errors", "classes"}
        What limits the evidence of a classification metric, and so its effective size.
        "rows": it is a mean over the rows, as accuracy is. "errors": it weighs the
        classes by size, as MCC does, so the rows outside the largest class count.
        "classes": it needs every class, however rare, as a macro average does. With
        either of the last two, the folds are pooled if one of them lacks a class.
    chance : float or None
        The value on rows that the model knows nothing about, such as 0.5 for ROC AUC.
        None means `worst`. It says how far rows unlike any in the sample could pull
        the score down.
    positive : int or None
        The code of the one class that the score rests on, if there is one, as for
        binary F1. The effective size then counts that class's rows.
    among_predicted : int or None
        The code of a class, if only the rows predicted to be of it are scored, as in
        precision. A model that seldom predicts it has had few chances to be wrong.
    pooled : bool
        Whether the predictions of all folds are scored together, because the metric is
        unstable on one fold. Otherwise the score is the mean of the folds' scores.
    heavy_tailed : bool
        Whether the score is as skewed as a mean squared error, whose skewness a sample
        understates the most. Its interval is then lengthened further towards `worst`.
    error_scale : ErrorScale or None
        How the errors are scaled, if that takes the training rows in time. Stage 1 then
        treats the rows as ordered, and puts the scales in `Target.metadata`.
    levels : tuple of float
        The levels of the quantiles that it scores, if it does. ``predict`` then has a
        column for each, and the naive forecasts get quantiles of their own.
    decision : Decision or None
        For a net benefit, whom it treats. Its baselines are then to treat all and none,
        its perfect value is the rate of positives, and a difference has its own floor.
    guess_kernel : callable or None
        ``guess_kernel(target, guess)`` returns the `Kernel` of a random `Guess`. None
        means that the terms of `kernel` are averaged over what may be guessed, which
        suits a metric whose terms for a row depend on that row's response alone.
    caveat : str or None
        Why no interval for this metric can be trusted, if that is so. Every result gets
        it as a note.
    may_be_reversed : bool
        Whether a scorer that rewards worse values runs without the kernel. Otherwise it
        is refused as a mistake, which would break programs where a release took it.
    """

    label: str
    kind: Kind
    kernel: Callable[[Target, np.ndarray], Kernel]
    trivial: Callable[[Target], Trivial]
    best: float
    worst: float
    reads: Reads
    rests_on: RestsOn = "rows"
    chance: float | None = None
    positive: int | None = None
    among_predicted: int | None = None
    pooled: bool = False
    heavy_tailed: bool = False
    error_scale: ErrorScale | None = None
    levels: Levels = ()
    decision: Decision | None = None
    guess_kernel: Callable[[Target, Guess], Kernel] | None = None
    caveat: str | None = None
    may_be_reversed: bool = False

    def kernel_of(self, target: Target, response: Response) -> Kernel:
        """Return the kernel of any response. A guess is scored by its expectation."""
        if not isinstance(response, Guess):
            return self.kernel(target, response)
        if self.guess_kernel is not None:
            return self.guess_kernel(target, response)
        if response.hedges and self.reads != "labels":
            # Its labels are random, but the probabilities that it reports are constant.
            proba = repeat(np.hstack(response.chances), len(target))
            return self.kernel(target, proba)
        return self._expected_kernel(target, response)

    def _expected_kernel(self, target: Target, guess: Guess) -> Kernel:
        """Return the kernel whose terms are their mean over the outcomes of `guess`."""
        means: dict[int, np.ndarray] = {}  # by their position among the kernel's terms
        for chance, labels in _outcomes(guess, target):
            response = labels
            if self.reads != "labels":
                response = np.asarray(with_certainty(labels, target)["predict_proba"])
            kernel = self.kernel(target, response)

            for position, terms in enumerate(kernel.terms):
                if terms is target.members:
                    continue  # they are the same in every outcome
                assert isinstance(terms, np.ndarray), "A Tally needs a guess_kernel."
                means[position] = means.get(position, 0.0) + chance * terms

        expected = list(kernel.terms)
        for position, mean in means.items():
            expected[position] = mean
        return Kernel(tuple(expected), kernel.finish)


def _outcomes(guess: Guess, target: Target) -> Iterator[tuple[float, np.ndarray]]:
    """Yield pairs of a chance and of labels for all rows, which stand for `guess`."""
    if target.y.ndim == 1:
        for code, chance in enumerate(guess.chances[0]):
            yield chance, repeat(code, len(target))
    else:
        rng = _streams.guessed_labels()
        for _ in range(_tuning.GUESS_DRAWS):
            yield 1 / _tuning.GUESS_DRAWS, guess.draw(len(target), rng)


class NoKernel(Exception):
    """The kernel does not cover these arguments, so the scorer itself must run."""


def require(target: Target, label: str, kinds: Container[str], fix: str = "") -> None:
    """Refuse a target whose `Target.kind` the metric called `label` cannot score.

    `fix` takes the place of the error's general advice.
    """
    if target.kind in kinds:
        return
    if not fix:
        fix = "Choose a `scoring` that suits this target."
    raise ValueError(f"{label} cannot score a {target.kind} target. {fix}")


def require_all_labels(target: Target, labels: ArrayLike | None) -> None:
    """Raise `NoKernel` for a metric's `labels`, unless they are the sorted classes."""
    if labels is None:
        return
    if target.y.ndim != 1 or not np.array_equal(labels, target.classes[0]):
        raise NoKernel
