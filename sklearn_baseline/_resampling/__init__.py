"""Stage 3: scoring stored predictions on many resamples.

In reading order:

- `_resample`: the steps for each metric, and what they hand to inference.
- `_layout`: which of the `_schemes` (or `_blocks`) draws, and each row's unit.
- `_scoring`: the statistic that scores a batch of resamples, on the `_folds`. It works
  `_by_kernel` where there is one, with any `_shortcuts`, and else `_by_scorer`.
- `_engine`: running a statistic over the resamples and the jackknife.
- `_between_folds` and `_refits`: the scores that show luck in fitting, and stability.
- `_other_parts`: the scores without each fold, cutoff or series.
- `_shortfalls`: each row's part in a loss, which guides the search for slices.
- `_sizes` and `_notes`: effective sizes, and what limits the result.
"""
