"""Why were these applicants declined? Reasons against the decision threshold."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import shap
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import FixedThresholdClassifier, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_baseline import ReferenceBackground

# Simulated applicants, with a string column and missing values.
rng, n_rows = np.random.default_rng(0), 3000
X = pd.DataFrame(
    {
        "income": rng.lognormal(3.8, 0.4, n_rows).round(),
        "debt": rng.gamma(2, 8, n_rows).round(),
        "years employed": rng.integers(0, 25, n_rows).astype(float),
        "housing": rng.choice(["owns", "rents", "other"], n_rows),
    }
)
risk = (
    4 * X["debt"] / X["income"] - 0.1 * X["years employed"] + (X["housing"] != "owns")
)
y = np.where(rng.random(n_rows) < expit(risk - 3), "will default", "repays")
X.loc[rng.random(n_rows) < 0.05, "years employed"] = np.nan
X_train, X_new, y_train, _ = train_test_split(X, y, random_state=0)

model = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["housing"]), remainder="passthrough"),
    HistGradientBoostingClassifier(max_depth=3, max_iter=50),
)
lender = FixedThresholdClassifier(model, threshold=0.3)  # decline from a 30% risk

# A background larger than the default makes the reasons steadier.
reference = ReferenceBackground(lender, f0="threshold", size=400).fit(X_train, y_train)
print(reference.background_)

declined = X_new[reference.predict(X_new) == "will default"]
explanation = reference.explain(declined)
print(f"\n{len(declined)} of {len(X_new)} declined; route: {explanation.route}")
shap.plots.waterfall(explanation[0], show=False)
plt.figure()
shap.plots.beeswarm(explanation, show=False)

# Give only the reasons that clearly count against the applicant.
reasons = reference.reasons(declined, top=3)
clear = reasons[reasons["contribution"] > 2 * reasons["standard_error"]]
print(clear.head(12).round(2).to_string(index=False))
plt.show()
