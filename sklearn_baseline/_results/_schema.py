"""The fields of each record in JSON, version by version.

This is the format. It is written apart from the classes, so that no change to a class
can alter it unawares. Never edit a version that has been released: add another, with
its migration in `_migrations`.

A field's kind is one of these.

- ``str``, ``int``, ``bool`` or ``float``, or the name of another record.
- ``[kind]``: a list of any length.
- ``(kind, kind)``: a list with exactly these items.
- ``{type, None}``: a value of any of these types, where None stands for null.
"""

from typing import TypeAlias

FieldKind: TypeAlias = (
    "type | str | list[FieldKind] | tuple[FieldKind, ...] | set[type | None]"
)
# For each record's name, the kind of each of its fields, in the order of writing.
Schema: TypeAlias = dict[str, dict[str, FieldKind]]

_VERSION_1: Schema = {
    "Interval": {"estimate": float, "low": float, "high": float},
    "Procedure": {
        "evaluation": str,
        "n_rows": int,
        "n_splits": int,
        "splitter": {str, None},
        "resampling": str,
        "n_units": int,
        "block_size": {int, None},
        "weighted": bool,
        "n_resamples": int,
        "confidence_level": float,
        "method": str,
        "rule": str,
        "seed": int,
    },
    "MetricResult": {
        "metric": str,
        "label": str,
        "is_loss": bool,
        "model": "Interval",
        "skill": "Interval",
        "against": [(str, "Interval", "Interval")],
        "margin": float,
        "verdict": str,
        "p_value": float,
        "notes": [str],
        "n_undefined": int,
        "distribution": [float],
    },
    "Comparison": {
        "model_name": str,
        "results": ["MetricResult"],
        "procedure": "Procedure",
    },
    "Ranking": {
        "comparisons": ["Comparison"],
        "tied_with_best": [str],
        "selection_adjusted_score": float,
        "n_candidates": int,
        "notes": [str],
        "pairs": [["Interval"]],
        "errors": [(str, str)],
    },
}

# Later versions only add fields, so a program that parses version 1 can parse them too.
_ADDED_IN_2: Schema = {
    "Procedure": {
        "n_periods": {int, None},
        "cosine_test": bool,
        "class_counts": [(str, int)],
        "version": {str, None},
    },
    "MetricResult": {
        "note_codes": [str],
        "rivals": [str],
        "lower_bound": {float, None},
        "tail": {float, None},
        "n_rows": {int, None},
        "effective_size": {float, None},
        "fold_factor": float,
        "cumulative": [(str, float)],
    },
    "Comparison": {"segment_results": [(str, "Comparison")]},
    "Ranking": {
        "note_codes": [str],
        "params": [(str, [(str, {str, int, float, bool, None})])],
    },
}

_VERSION_2: Schema = {
    record: fields | _ADDED_IN_2.get(record, {})
    for record, fields in _VERSION_1.items()
}

_ADDED_IN_3: Schema = {
    "Procedure": {
        "reseeded": bool,
        "fold_factor_given": bool,
        "n_cutoffs": {int, None},
    },
    "Comparison": {
        "slice_results": ["Slice"],
        "n_rules_searched": {int, None},
        "calibrations": ["Calibration"],
    },
    "MetricResult": {
        "worse_than": [str],
        "shares_below": [(float, float)],
        "perfect_score": {float, None},
        "threshold": {float, None},
    },
}

_VERSION_3: Schema = {
    record: fields | _ADDED_IN_3.get(record, {})
    for record, fields in _VERSION_2.items()
}

_VERSION_3["Slice"] = {
    "rule": str,
    "conditions": [(str, str, {str, float, None})],
    "comparison": "Comparison",
}

_VERSION_3["Calibration"] = {
    "event": str,
    "mean_prediction": float,
    "rate": "Interval",
    "intercept": "Interval",
    "slope": "Interval",
    "bins": [(float, "Interval")],
    "spread": [float],
    "highest_prediction": float,
    "rival": {str, None},
}

_VERSION_3["FeatureComparison"] = {
    "feature_results": [(str, "Comparison")],
    "overlaps": [[str]],
    "notes": [str],
    "note_codes": [str],
    "errors": [(str, str)],
}

_VERSION_3["GateCondition"] = {
    "requirement": str,
    "passed": bool,
    "evidence": str,
    "metric": {str, None},
    "segment": {str, None},
    "n_rows": {int, None},
    "baseline": {str, None},
    "figure": "Interval",
    "threshold": {float, None},
}

_VERSION_3["Gate"] = {
    "passed": bool,  # follows from the conditions, and is there for other programs
    "model_name": str,
    "conditions": ["GateCondition"],
    "notes": [str],
    "note_codes": [str],
    "procedure": "Procedure",
}

SCHEMAS: dict[int, Schema] = {1: _VERSION_1, 2: _VERSION_2, 3: _VERSION_3}
