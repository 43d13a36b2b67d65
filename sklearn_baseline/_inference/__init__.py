"""Stage 4: from resampled scores to intervals and verdicts, with arrays alone.

In reading order:

- `_replicates`: what this stage is given. `_rounding` makes its perfect scores exact.
- `_estimates`: which adjustments a score, a difference and a skill each get.
- `_intervals`: the two ends of an interval, step by step. The formula of each step is
  in `_adjustments`, in `_luck` for luck in fitting, in `_floors` or in `_bias`.
  A difference of net benefits has its floor in `_treatments`.
- `_bounds`: keeping a difference's ends within what the two scores allow.
- `_verdicts`: from those ends to a verdict and its p-value, with `_notes`.
- `_family`: the correction for testing many models, segments or thresholds.
- `_ranking`: the models of a ranking against one another.
"""
