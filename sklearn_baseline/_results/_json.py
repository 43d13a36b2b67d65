"""Results as strict JSON, written and read by the schema.

`_schema.py` gives the kind of each field. Writing and reading both walk a record along
those kinds. Reading also keeps the path to each value, such as
``Comparison.results[0].margin``, so that an error can name what is damaged.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, TypeVar, cast

import numpy as np

from .._display._gate import DEMANDS
from .._utils._rules import OPERATORS
from .._utils._state import STATE_VERSION, State, Versioned, check_version, migrate
from ._calibration import Calibration
from ._note import Note
from ._schema import SCHEMAS, FieldKind
from ._slice import Slice
from ._values import Interval, MetricResult, Procedure

if TYPE_CHECKING:
    from ._comparison import Comparison
    from ._features import FeatureComparison
    from ._gate import Gate
    from ._ranking import Ranking

_Result = TypeVar("_Result")

_VERDICTS = ("better", "worse", "equivalent", "inconclusive")

# Strict JSON has no NaN and no infinity, so these stand for them.
_NON_FINITE_FLOATS = {
    None: math.nan,
    "NaN": math.nan,  # in a field whose null stands for None
    "Infinity": math.inf,
    "-Infinity": -math.inf,
}
# JSON's whole numbers have no limit, but `float` overflows a little beyond this.
_LARGEST_FLOAT = 1e308
# No count or seed comes near this, and arithmetic on a far larger one overflows.
_LARGEST_COUNT = 10**100

_TYPES_IN_WORDS = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    None: "null",
}


# Writing


def dump(
    name: str,
    result: Comparison | Ranking | FeatureComparison | Gate,
    indent: int | None,
) -> str:
    """Return the result as JSON: a format, a version, and the fields of `name`."""
    data = {
        "format": f"sklearn_baseline.{name}",
        "version": STATE_VERSION,
        **_encode_record(name, result),
    }
    return json.dumps(data, indent=indent, allow_nan=False)


def _encode(kind: FieldKind, value: object) -> object:
    """Return a field's value as the dicts, lists and scalars that JSON can hold."""
    if isinstance(kind, str):
        return _encode_record(kind, value)
    if isinstance(kind, list | tuple):
        items = cast(Sequence[object], value)
        item_kinds = _item_kinds(kind, len(items))
        return [
            _encode(item_kind, item)
            for item_kind, item in zip(item_kinds, items, strict=True)
        ]
    if not isinstance(value, float) or math.isfinite(value):
        return value
    if math.isnan(value):
        return "NaN" if kind == {float, None} else None
    return "Infinity" if value > 0 else "-Infinity"


def _encode_record(name: str, record: object) -> dict[str, object]:
    """Return the fields that the current schema lists for the record `name`."""
    field_kinds = SCHEMAS[STATE_VERSION][name]
    state = dict(vars(record))
    # A note is written as its text, so the codes get a list of their own.
    if "note_codes" in field_kinds:
        state["note_codes"] = [note.code for note in state["notes"]]
    if name == "Gate":
        state["passed"] = bool(record)
    return {field: _encode(kind, state[field]) for field, kind in field_kinds.items()}


def _item_kinds(
    kind: list[FieldKind] | tuple[FieldKind, ...], n_items: int
) -> Sequence[FieldKind]:
    """Return the kind of each item: ``[kind]`` repeats one, and a tuple lists them."""
    if isinstance(kind, list):
        return kind * n_items
    return kind


# Reading


def load(
    name: str,
    text: str | bytes,
    cls: type[_Result],
    nested_classes: Sequence[type] = (),
) -> _Result:
    """Return the record `name` that `text` holds, as an instance of `cls`.

    `nested_classes` are the classes of any other results inside it.
    """
    data = _parse(name, text)

    expected_format = f"sklearn_baseline.{name}"
    stated_format = data.pop("format", None)
    if stated_format != expected_format:
        raise ValueError(
            f"This JSON is not a {name}: its format is {stated_format!r}, not "
            f"{expected_format!r}. Read it with the class whose to_json wrote it."
        )

    version = data.pop("version", None)
    if type(version) is not int or version < 1:
        raise _damage_error("version", "a whole number from 1")
    check_version(name, version)
    if name not in SCHEMAS[version]:
        raise _damage_error("version", f"one that has a {name}")

    inner_classes = (Calibration, Interval, MetricResult, Procedure, Slice)
    classes = {inner.__name__: inner for inner in (*inner_classes, *nested_classes)}
    classes[name] = cls
    result = _JsonDecoder(version, classes).decode(name, data, path=name)
    return cast(_Result, result)


def _parse(name: str, text: str | bytes) -> dict[str, object]:
    """Return the object that strict JSON holds, or an empty one if it holds none."""
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"{name}.from_json takes the text that to_json returned, not a "
            f"{type(text).__name__}. For a file, pass Path(...).read_text()."
        )
    try:
        data = json.loads(
            text, parse_constant=_refuse_constant, object_pairs_hook=_without_repeats
        )
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"This text is not valid JSON ({error}). Pass the whole text that "
            f"{name}.to_json returned; for a file, its contents and not its name."
        ) from error
    return data if isinstance(data, dict) else {}


def _refuse_constant(token: str) -> NoReturn:
    """Refuse a bare NaN or Infinity, which Python's parser would accept."""
    raise ValueError(f"{token} is not a JSON number")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Return an object's pairs as a dict, but refuse a key that would hide another."""
    by_key = dict(pairs)
    if len(by_key) < len(pairs):
        raise ValueError("a key is repeated")
    return by_key


@dataclass(frozen=True)
class _JsonDecoder:
    """Checks parsed JSON against its version's schema, and builds current objects."""

    version: int
    classes: Mapping[str, type]  # by the name of their record

    def decode(self, kind: FieldKind, value: object, path: str) -> object:
        """Return what `value` stands for, or raise if it is not of this `kind`."""
        if isinstance(kind, str):
            return self._decode_record(kind, value, path)
        if isinstance(kind, list | tuple):
            return self._decode_list(kind, value, path)
        if isinstance(kind, set):
            return _decode_scalar(kind, value, path)
        return _decode_scalar([kind], value, path)

    def _decode_record(self, name: str, value: object, path: str) -> object:
        """Return an instance of the class `name`, from a JSON object."""
        if not isinstance(value, dict):
            raise _damage_error(path, "an object")

        field_kinds = SCHEMAS[self.version][name]
        missing_or_unknown = field_kinds.keys() ^ value.keys()
        if missing_or_unknown:
            field = min(missing_or_unknown)
            expected = "present" if field in field_kinds else "absent"
            raise _damage_error(f"{path}.{field}", expected)

        state = {
            field: self.decode(kind, value[field], f"{path}.{field}")
            for field, kind in field_kinds.items()
        }
        if "note_codes" in state:
            state = _with_coded_notes(state, path)
        if name == "Gate":
            state = _without_outcome(state, path)

        cls = self.classes[name]
        if issubclass(cls, Versioned):
            state = migrate(cls, state, self.version)
        return cls(**state)

    def _decode_list(
        self, kind: list[FieldKind] | tuple[FieldKind, ...], value: object, path: str
    ) -> tuple[object, ...]:
        """Return a tuple, from a JSON list."""
        if not isinstance(value, list):
            raise _damage_error(path, "a list")
        item_kinds = _item_kinds(kind, len(value))
        if len(value) != len(item_kinds):
            raise _damage_error(path, f"a list of {len(item_kinds)}")
        return tuple(
            self.decode(item_kind, value[position], f"{path}[{position}]")
            for position, item_kind in enumerate(item_kinds)
        )


def _decode_scalar(types: Collection[type | None], value: object, path: str) -> object:
    """Return a value of one of the `types`, among which None stands for null."""
    # The type must be exact, or true would pass as a whole number.
    value_type = None if value is None else type(value)
    if value_type in types:
        # A field that takes a float too is a search's parameter, which is only shown.
        is_count = float not in types
        if type(value) is int and is_count and abs(value) >= _LARGEST_COUNT:
            raise _damage_error(path, "a whole number of at most 100 digits")
        return value

    if float in types:
        if isinstance(value, str | None) and value in _NON_FINITE_FLOATS:
            return _NON_FINITE_FLOATS[value]
        # Other programs write 1.0 as 1.
        if type(value) is int and abs(value) < _LARGEST_FLOAT:
            return float(value)

    allowed = [words for kind, words in _TYPES_IN_WORDS.items() if kind in types]
    raise _damage_error(path, " or ".join(allowed))


def _with_coded_notes(state: State, path: str) -> State:
    """Return the state with its lists of texts and of codes joined into notes."""
    state = dict(state)
    texts = state["notes"]
    codes = state.pop("note_codes")
    if len(texts) != len(codes):
        raise _damage_error(f"{path}.note_codes", "one for each note")
    notes = [Note(text, code) for text, code in zip(texts, codes, strict=True)]
    return state | {"notes": tuple(notes)}


def _without_outcome(state: State, path: str) -> State:
    """Return a gate's state without `passed`, which must agree with its conditions."""
    state = dict(state)
    passed = state.pop("passed")
    if passed != all(condition.passed for condition in state["conditions"]):
        raise _damage_error(f"{path}.passed", "true exactly if every condition passed")
    return state


def _damage_error(path: str, expected: str) -> ValueError:
    """Return the error for a text in which the value at `path` is not as `expected`."""
    return ValueError(
        f"This JSON is damaged: {path} must be {expected}. Write it again with to_json."
    )


# Checking what was read. Its fields have the right types, but may yet make no sense.


def check_loaded_comparison(comparison: Comparison, path: str) -> None:
    """Refuse a comparison, found at `path`, that no call could have returned."""
    if not comparison.results:
        raise _damage_error(f"{path}.results", "a list of one or more")
    _check_procedure(comparison.procedure, f"{path}.procedure")
    for position, result in enumerate(comparison.results):
        _check_metric_result(result, f"{path}.results[{position}]")

    for position, calibration in enumerate(comparison.calibrations):
        _check_calibration(calibration, f"{path}.calibrations[{position}]")

    if len(comparison.segments) != len(comparison.segment_results):
        raise _damage_error(f"{path}.segment_results", "a list with each name once")
    for position, segment in enumerate(comparison.segments.values()):
        segment_path = f"{path}.segment_results[{position}][1]"
        check_loaded_comparison(segment, segment_path)
        if segment.metrics != comparison.metrics:
            raise _damage_error(segment_path, "on the same metrics")

    if len(comparison.slices) != len(comparison.slice_results):
        raise _damage_error(f"{path}.slice_results", "a list with each rule once")
    for position, each in enumerate(comparison.slice_results):
        _check_slice(each, comparison.metrics, f"{path}.slice_results[{position}]")


def _check_calibration(calibration: Calibration, path: str) -> None:
    """Refuse probabilities and shares that are missing or out of their range."""
    shares = [calibration.mean_prediction, calibration.highest_prediction]
    shares += [*calibration.rate, *calibration.spread]
    for prediction, rate in calibration.bins:
        shares += [prediction, *rate]
    if not all(0 <= share <= 1 for share in shares):
        raise _damage_error(path, "of probabilities and shares from 0 to 1")
    if not any(calibration.spread):
        raise _damage_error(f"{path}.spread", "shares that add up to 1")


def _check_slice(loaded: Slice, metrics: tuple[str, ...], path: str) -> None:
    """Refuse a slice whose rule cannot be applied, or that is on other metrics."""
    check_loaded_comparison(loaded.comparison, f"{path}.comparison")
    if loaded.comparison.metrics != metrics:
        raise _damage_error(f"{path}.comparison", "on the same metrics")
    are_valid = [
        isinstance(value, OPERATORS.get(operator, ()))
        for _, operator, value in loaded.conditions
    ]
    if not are_valid or not all(are_valid):
        raise _damage_error(f"{path}.conditions", "operators with their values")


def _check_procedure(procedure: Procedure, path: str) -> None:
    """Refuse options that are out of their range."""
    if procedure.n_resamples <= 0:
        raise _damage_error(f"{path}.n_resamples", "positive")
    if not 0 < procedure.confidence_level < 1:
        raise _damage_error(f"{path}.confidence_level", "between 0 and 1")


def _check_metric_result(result: MetricResult, path: str) -> None:
    """Refuse figures that are missing or out of their range."""
    if not result.against:
        raise _damage_error(f"{path}.against", "a list of one or more")
    if result.verdict not in _VERDICTS:
        raise _damage_error(f"{path}.verdict", f"one of {_VERDICTS}")
    if not set(result.worse_than) <= {baseline.name for baseline in result.against}:
        raise _damage_error(f"{path}.worse_than", "names of its baselines")
    if not all(0 <= value <= 1 for pair in result.shares_below for value in pair):
        raise _damage_error(f"{path}.shares_below", "levels and shares from 0 to 1")
    if result.threshold is not None and not 0 < result.threshold < 1:
        raise _damage_error(f"{path}.threshold", "between 0 and 1")
    if not 0 <= result.p_value <= 1:
        raise _damage_error(f"{path}.p_value", "from 0 to 1")
    if not 0 <= result.margin < math.inf:
        raise _damage_error(f"{path}.margin", "zero or more")
    if not np.isfinite(result.distribution).all():
        raise _damage_error(f"{path}.distribution", "finite")


def check_loaded_gate(gate: Gate) -> None:
    """Refuse a gate that no call could have returned."""
    if not gate.conditions:
        raise _damage_error("Gate.conditions", "a list of one or more")
    _check_procedure(gate.procedure, "Gate.procedure")
    for position, condition in enumerate(gate.conditions):
        if condition.requirement not in DEMANDS:
            path = f"Gate.conditions[{position}].requirement"
            raise _damage_error(path, f"one of {tuple(DEMANDS)}")


def check_loaded_ranking(ranking: Ranking) -> None:
    """Refuse a ranking that no call could have returned."""
    names = list(ranking)
    if not names or len(set(names)) < len(names):
        raise _damage_error(
            "Ranking.comparisons", "one or more, each with its own name"
        )

    for position, comparison in enumerate(ranking.comparisons):
        path = f"Ranking.comparisons[{position}]"
        check_loaded_comparison(comparison, path)
        if comparison.metrics != ranking.comparisons[0].metrics:
            raise _damage_error(path, "on the same metrics as the first")
        if list(comparison.shares_below) != list(ranking.comparisons[0].shares_below):
            raise _damage_error(path, "on the same levels as the first")

    tied = set(ranking.tied_with_best)
    if ranking.best not in tied or not tied.issubset(names):
        raise _damage_error(
            "Ranking.tied_with_best", "ranked models, the best among them"
        )

    # Each model has an interval for every model before it: none, one, two and so on.
    row_lengths = [len(row) for row in ranking.pairs]
    if row_lengths != list(range(len(names))):
        raise _damage_error("Ranking.pairs", "an interval for each pair of models")


def check_loaded_features(features: FeatureComparison) -> None:
    """Refuse a comparison of features that no call could have returned."""
    path = "FeatureComparison.feature_results"
    names = list(features)
    if not names or len(set(names)) < len(names):
        raise _damage_error(path, "one or more, each with its own name")

    comparisons = features.comparisons
    for position, comparison in enumerate(comparisons):
        check_loaded_comparison(comparison, f"{path}[{position}][1]")
        if comparison.metrics != comparisons[0].metrics:
            raise _damage_error(
                f"{path}[{position}][1]", "on the same metrics as the first"
            )
