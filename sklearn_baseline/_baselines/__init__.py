"""The `baselines` option, and the answers of those that ignore the features.

To add a name that `baselines=` accepts, see `NAMED_BASELINES` in `_option.py`.
To add a naive forecast to "auto", see `AUTO_FORECASTS` in `_naive.py`.
The simple baselines, which do read the features, start at `_simple.py`.
"""
