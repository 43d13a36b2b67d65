"""Reference predictions, neutral backgrounds, and explanations against them.

`ReferenceBackground.fit` (`_estimator.py`) takes all of these steps. The function
`background` (`_background.py`) is given outputs and a number, and starts at the third.

1. Find the scale on which the model is explained (`_scales.py`), and read the model's
   outputs on it (`_outputs.py`).
2. Turn `f0` into a point on that scale (`_f0.py`, `_threshold.py`). For the model
   inside a calibration (`_calibrator.py`), that leads back through it
   (`_uncalibrated.py`).
3. Whiten the outputs (`_geometry.py`), and check that `f0` is in reach (`_hull.py`).
4. Choose the rows (`_choice.py`): equally weighted (`_equal.py`, `_swaps.py`,
   `_counts.py`), or with kernel or calibrated weights (`_weighted.py`).
5. Return a `Background` (`_result.py`), against which a model can be explained
   (`_explain.py`). Given a model, note the features that it holds fixed (`_fixed.py`).
"""
