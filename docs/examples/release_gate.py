"""Decide whether a new model may replace the one in production, and write the report.

In CI, end with `sys.exit(0 if gate.passed else 1)`, so that a miss fails the step.
"""

from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from sklearn_baseline import BaselineComparator

# Made-up customers. Whether one leaves depends on a product of two features, which a
# linear model cannot see; but not in the west, which has few customers.
rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 4))
region = rng.choice(["north", "south", "west"], size=len(X), p=[0.5, 0.42, 0.08])
risk = 1.5 * X[:, 0] + X[:, 1] + 1.5 * X[:, 2] * X[:, 3] * (region != "west")
y = (risk + rng.logistic(size=len(X)) > 1).astype(int)
X_train, X_test, y_train, y_test, _, region_test = train_test_split(
    X, y, region, test_size=0.5, random_state=0
)

production = LogisticRegression().fit(X_train, y_train)
comparator = BaselineComparator(
    HistGradientBoostingClassifier(max_iter=50, random_state=0),
    baselines={"production": FrozenEstimator(production)},
    scoring=["roc_auc", "recall"],
    margin={"recall": 0.03},  # we accept a recall that is up to 3 points lower
    cv="skip",
    random_state=0,
).fit(X_train, y_train)
comparison = comparator.compare(X_test, y_test, segments=region_test)

print(comparison)
Path("release-report.html").write_text(comparison.to_html(title="Churn model 2.0"))
Path("release-report.json").write_text(comparison.to_json())

gate = comparison.check(
    {"roc_auc": "better", "recall": "non_inferior"},
    segments="not_worse",
    at_least={"roc_auc": 0.8},
)
print(f"\n{gate}")
Path("release-gate.md").write_text(gate.to_markdown(), encoding="utf-8")
