"""Text, tables, plots and HTML.

A result is first described as a `Report` of plain text and as `Chart`s of marks. Each
format then renders one of those two values.

- What a result says: `_comparison`, `_segments`, `_ranking`, `_features`, `_gate`,
  `_background` and `_procedure`, with `_phrases`, `_horizons`, `_short_names`,
  `_english` and `_numbers` beneath.
- What it shows: `_score_charts`, `_horizon_chart` and `_background`, with `_styles`.
- The formats: `_text`, `_latex`, `_html`, `_svg` and `_matplotlib`. Frames, in
  `_frames`, hold the figures themselves.

The result classes import these modules. To avoid a circle, these modules import the
result classes for type checking alone.
"""
