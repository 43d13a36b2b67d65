"""Interventional Shapley values against weighted rows, and their hand-over to SHAP."""
