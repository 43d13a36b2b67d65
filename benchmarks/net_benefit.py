"""Net benefit: agreement with dcurves, false wins along a curve, power, and cost.

python -m benchmarks.net_benefit
"""

import warnings
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd
from dcurves import dca
from joblib import Parallel, delayed
from scipy import special  # its functions cannot be pickled by their bare names
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.command import argument_parser, sized
from benchmarks.page import table, write_page
from benchmarks.timing import cpu_seconds
from sklearn_baseline import BaselineComparator, NetBenefit, compare_predictions
from sklearn_baseline.exceptions import WeakEvidenceWarning

TWENTY = np.arange(1, 21) / 50
FIFTY = np.arange(1, 51) / 100
STUDY_ROWS = sized([300, 3000], tiny=[300])
NULL_STUDIES = sized(400, tiny=1)
POWER_STUDIES = sized(100, tiny=1)
N_RESAMPLES = sized(500, tiny=99)
TIMED_ROWS = sized([300, 1000, 10_000, 100_000, 1_000_000], tiny=[300])
MOST_PEER_ROWS = 100_000
ROWS_PER_GROUP = 5
INTERCEPT = -1.8


# Agreement


def agreement_table():
    """Return the largest gap from dcurves, for each curve of its example data."""
    data = pd.read_csv(files("dcurves") / "data" / "df_binary.csv")
    thresholds = np.arange(1, sized(100, tiny=4)) / 100
    comparison = compare_predictions(
        data["cancer"],
        y_score=data["cancerpredmarker"],
        baselines={"auto": "auto", "famhistory": data["famhistory"]},
        scoring=NetBenefit(thresholds),
        n_resamples=N_RESAMPLES,
        random_state=0,
    )
    at_each = [comparison[key] for key in comparison]
    ours = {
        "cancerpredmarker": [each.model for each in at_each],
        "famhistory": [each.baselines["famhistory"] for each in at_each],
        "all": [each.baselines["treat all"] for each in at_each],
        "none": [each.baselines["treat none"] for each in at_each],
    }
    theirs = dca(data, "cancer", ["cancerpredmarker", "famhistory"], list(thresholds))

    rows = []
    for name, scores in ours.items():
        expected = theirs.loc[theirs["model"] == name, "net_benefit"].to_numpy()
        gaps = np.abs([score.estimate for score in scores] - expected)
        rows.append((f"`{name}`", len(thresholds), f"{gaps.max():.1e}"))
    return table(("Curve in dcurves", "Thresholds", "Largest gap"), rows)


# Errors and power


class Study:
    """Rows whose risk follows one signal. A group shares half of each variance."""

    def __init__(self, seed, n_rows, is_grouped):
        self.rng = np.random.default_rng(seed)
        self.n_rows = n_rows
        self.groups = np.arange(n_rows) // ROWS_PER_GROUP if is_grouped else None
        self.signal = self.normal()
        self.y = self.rng.random(n_rows) < special.expit(INTERCEPT + self.signal)

    def normal(self):
        of_row = self.rng.normal(size=self.n_rows)
        if self.groups is None:
            return of_row
        of_group = self.rng.normal(size=self.n_rows)[self.groups]
        return (of_row + of_group) / np.sqrt(2)

    def risks(self, noise):
        """Return a model's probabilities, whose logits have this much noise."""
        return special.expit(INTERCEPT + self.signal + noise * self.normal())

    def compare(self, thresholds, risks, baselines="auto"):
        return compare_predictions(
            self.y,
            y_score=risks,
            baselines=baselines,
            groups=self.groups,
            scoring=NetBenefit(thresholds),
            n_resamples=N_RESAMPLES,
            random_state=0,
        )


def useless(study):
    return study.compare(TWENTY, special.expit(INTERCEPT + study.normal()))


def useless_fitted(study):
    X = np.column_stack([study.normal() for _ in range(5)])
    comparator = BaselineComparator(
        LogisticRegression(),
        scoring=NetBenefit(TWENTY),
        n_resamples=N_RESAMPLES,
        refit=False,
        random_state=0,
    )
    return comparator.fit(X, study.y, groups=study.groups).comparison_


def tied(study):
    return study.compare(TWENTY, study.risks(0.5), {"old": study.risks(0.5)})


def tied_with_treating_all(study):
    """Spare a fifth of the rows, whose risk is the lowest threshold, and no others."""
    # The rows of a group have one risk and one outcome, which is the hardest case.
    units = np.arange(study.n_rows) if study.groups is None else study.groups
    lots, draws = study.rng.random((2, study.n_rows))[:, units]
    risks = np.where(lots < 0.2, TWENTY[0], 0.5)
    study.y = draws < risks
    # Above the lowest threshold, sparing them would be a true gain.
    return study.compare(TWENTY[0] - np.arange(20) * 1e-6, risks / 2)


def informative(study, thresholds):
    return study.compare(thresholds, study.risks(0.5))


def sharper(study, thresholds):
    return study.compare(thresholds, study.risks(0.0), {"old": study.risks(1.0)})


def wins_anywhere(scenario, seed, n_rows, is_grouped):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WeakEvidenceWarning)
        comparison = scenario(Study(seed, n_rows, is_grouped))
    return any(result.verdict == "better" for result in comparison.results)


def rate_table(scenarios, n_studies):
    """Return the share of studies with a win at any threshold, in each setting."""
    settings = [(n, is_grouped) for n in STUDY_ROWS for is_grouped in (False, True)]
    header = [f"{n:,} rows{' in groups' * is_grouped}" for n, is_grouped in settings]
    rows = []
    for name, scenario in scenarios.items():
        counts = []
        for place, setting in enumerate(settings):
            wins = Parallel(n_jobs=sized(-1, tiny=1))(
                delayed(wins_anywhere)(scenario, [place, seed], *setting)
                for seed in range(n_studies)
            )
            counts.append(sum(wins))
        cells = [f"{count / n_studies:.1%}" for count in counts]
        rows.append((name, *cells, f"{np.mean(counts) / n_studies:.1%}"))
    return table(("Model", *header, "All"), rows)


# Cost


def cost_table():
    rows = []
    for n_rows in TIMED_ROWS:
        study = Study(0, n_rows, is_grouped=False)
        risks = study.risks(0.5)
        compare = partial(compare_predictions, study.y, y_score=risks, random_state=0)
        repeats = 3 if n_rows <= MOST_PEER_ROWS else 1
        one = cpu_seconds(partial(compare, scoring=NetBenefit(0.2)), repeats)
        fifty = cpu_seconds(partial(compare, scoring=NetBenefit(FIFTY)), repeats)

        peer_cells = ["not run", ""]
        if n_rows <= MOST_PEER_ROWS:
            data = pd.DataFrame({"y": study.y, "risk": risks})
            peer = cpu_seconds(partial(dca, data, "y", ["risk"], list(FIFTY)), repeats)
            peer_cells = [f"{peer:.3f} s", f"{fifty / peer:.1f}"]
        ours = (f"{one:.3f} s", f"{fifty:.3f} s", f"{fifty / one:.1f}")
        rows.append((f"{n_rows:,}", *ours, *peer_cells))
    header = ("Rows", "One", "Fifty", "Fifty / one", "dcurves", "Fifty / dcurves")
    return table(header, rows)


NULLS = {
    "Useless": useless,
    "Useless, fitted on folds": useless_fitted,
    "Tied with a rival": tied,
    "Tied with treating all": tied_with_treating_all,
}
GAINS = {
    "Informative, 20 thresholds": partial(informative, thresholds=TWENTY),
    "Informative, at 0.2 alone": partial(informative, thresholds=0.2),
    "Sharper than a rival, 20 thresholds": partial(sharper, thresholds=TWENTY),
    "Sharper than a rival, at 0.2 alone": partial(sharper, thresholds=0.2),
}


def main():
    argument_parser(__doc__).parse_args()
    with threadpool_limits(1):
        agreement = agreement_table()
        costs = cost_table()
        false_wins = rate_table(NULLS, NULL_STUDIES)
        power = rate_table(GAINS, POWER_STUDIES)
    body = f"""
## Agreement with dcurves

The data are `df_binary`, the example that comes with dcurves: a risk model, and a yes
or no for family history.

{agreement}

## False wins

Each cell is the share of {NULL_STUDIES} studies in which the model is called better at
any of 20 thresholds from 0.02 to 0.4, with {N_RESAMPLES} resamples. At most 2.5% are
expected, and a rate of that size has a standard error of
{np.sqrt(0.025 * 0.975 / NULL_STUDIES):.1%} in a cell. About 18% of the rows are
positive. A group has {ROWS_PER_GROUP} rows, which share half the variance of the signal
and of each model's noise.

The last model spares a fifth of the rows, whose risk is 0.02, and its 20 thresholds all
lie at that risk. So few of those rows are positive, and a group's have one outcome.

{false_wins}

## Power

Each cell is the share of {POWER_STUDIES} studies with a win at any threshold. The
informative model has noise of 0.5 logits, and faces treating all and none. The sharper
one has no noise, and its rival has 1 logit.

{power}

## Cost

Processor time on one thread. Ours is a whole `compare_predictions` at its defaults,
with 2,000 resamples, for one threshold and for fifty. dcurves gives the fifty estimates
alone, with no interval or verdict.

{costs}
"""
    command = "python -m benchmarks.net_benefit"
    write_page("net-benefit", "Net benefit", command, body, ["dcurves"])


if __name__ == "__main__":
    main()
