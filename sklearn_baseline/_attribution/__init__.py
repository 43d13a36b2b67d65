"""Interventional Shapley values against weighted rows, and their hand-over to SHAP.

A *mixture* of a row and a background row takes some features from the one and the rest
from the other. With weights w_b on the background rows b, a set S of features is worth

    v(S) = sum over b of  w_b * output(S from the row, the rest from b).

A feature's contribution is its Shapley value in that game: the mean change in v when it
joins the features that come before it in a random order.

The *innermost* model is the one inside any pipeline or wrapper. It sees the *encoded*
columns, which preprocessing makes from the user's. Its slopes or leaves add up to its
*raw* outputs, which a *link* maps to the outputs that are explained.

Start at `_explainer`. It takes a route that uses the model's structure, if `_exact`
finds one, or else predicts the mixtures themselves (`_games`). For such a route,
`_unwrap` takes a model that is made of models apart into its *members* (`_members`),
and `_sums` gives each of those a route of its own (`_linear` or `_trees`).
`_handover` turns the contributions into what users get.
"""
