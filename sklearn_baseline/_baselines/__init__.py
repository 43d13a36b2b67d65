"""The `baselines` option, and the answers of those that ignore the features."""
