"""Stage 1: from data and models to their stored predictions.

A `Task` holds the checked inputs. Three modules turn one into `Predictions`:
`_out_of_fold` cross-validates estimators, `_held_out` asks fitted ones about new rows,
and `_stored` reads predictions that the user made. All end in `_assembly`, which adds
the baselines that ignore the features. `_removal` hides a feature from a rival.
`_items` reads scores of items as if they were stored predictions.
"""
