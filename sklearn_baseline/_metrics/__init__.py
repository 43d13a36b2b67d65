"""Stage 2: from the user's scorers to metrics that can be resampled.

Start at `_lookup.py`, which turns each scorer into a `Metric`. Where the scorer's
function has been declared (`_registry.py`), the metric gets a `Definition`
(`_definition.py`), and is resampled by its kernel (`_kernel.py`). Any other scorer is
itself called on each resample (`_scorers.py`), once probes have shown what it reads
(`_row_values.py`, `_row_order.py`, `_probes.py`).

To add a metric, write one `@defines` function, as `_mae` in `_regression.py` is. Each
family of definitions has a module:

- regression: `_regression.py`, `_explained.py`, `_quantiles.py` and `_scaled.py`;
- predicted quantiles: `_quantile_loss.py`;
- predicted labels: `_labels.py`, `_kappa.py` and `_precision_recall.py`;
- probabilities and class scores: `_probabilities.py` and `_ranking.py`;
- decisions at a threshold: `_net_benefit.py`, with `_decision.py`;
- ranked items: `_queries.py`;
- scores that the user gives: `_item_scores.py`.
"""
