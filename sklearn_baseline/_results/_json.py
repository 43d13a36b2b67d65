"""Results as strict JSON, written and read by the schema."""

import json
import math
from collections.abc import Mapping
from typing import Any, NoReturn

from .._utils._state import STATE_VERSION, State, Versioned, check_version, migrate
from ._note import Note
from ._schema import SCHEMAS
from ._values import Interval, MetricResult, Procedure

_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_KINDS = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    None: "null",
}


def dump(name: str, value: Any, indent: int | None) -> str:
    """Return `value`, a record of the kind `name`, under its format and version."""
    head = {"format": f"sklearn_baseline.{name}", "version": STATE_VERSION}
    return json.dumps(head | _encode(name, value), indent=indent, allow_nan=False)


def load(name: str, text: str | bytes, **classes: type) -> Any:
    """Return the record `name` that `text` holds, built of these `classes`."""
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"{name}.from_json takes the text that to_json returned, not a "
            f"{type(text).__name__}. For a file, pass Path(...).read_text()."
        )
    try:
        data = json.loads(text, parse_constant=_refuse, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"This text is not valid JSON ({error}). Pass the whole text that "
            f"{name}.to_json returned; for a file, its contents and not its name."
        ) from error
    found = data.pop("format", None) if isinstance(data, dict) else None
    if found != (expected := f"sklearn_baseline.{name}"):
        raise ValueError(
            f"This JSON is not a {name}: its format is {found!r}, not {expected!r}. "
            "Read it with the class whose to_json wrote it."
        )
    version = data.pop("version", None)
    expect(type(version) is int and version >= 1, "version", "a whole number from 1")
    check_version(name, version)
    classes |= {cls.__name__: cls for cls in (Interval, MetricResult, Procedure)}
    return _decode(name, data, name, version, classes)


def expect(condition: object, path: str, expected: str) -> None:
    """Refuse a text in which the value at `path` is not what it must be."""
    if not condition:
        raise ValueError(
            f"This JSON is damaged: {path} must be {expected}. Write it again with "
            "to_json."
        )


def _refuse(token: str) -> NoReturn:
    raise ValueError(f"{token} is not a JSON number")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return unique


def _encode(kind: Any, value: Any) -> Any:
    match kind:
        case str():
            fields, state = SCHEMAS[STATE_VERSION][kind], vars(value)
            if "note_codes" in fields:
                state = state | {"note_codes": [note.code for note in value.notes]}
            return {key: _encode(own, state[key]) for key, own in fields.items()}
        case list():
            return [_encode(kind[0], item) for item in value]
        case tuple():
            return [_encode(*pair) for pair in zip(kind, value, strict=True)]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _decode(
    kind: Any, value: Any, path: str, version: int, classes: Mapping[str, type]
) -> Any:
    """Check `value` against its `kind` at this `version`, and return it as current."""
    match kind:
        case str():
            fields, cls = SCHEMAS[version][kind], classes[kind]
            expect(isinstance(value, dict), path, "an object")
            for key in sorted(fields.keys() ^ value.keys()):
                expect(False, f"{path}.{key}", "present" if key in fields else "absent")
            state = {
                key: _decode(own, value[key], f"{path}.{key}", version, classes)
                for key, own in fields.items()
            }
            if "note_codes" in state:
                _join_codes(state, path)
            if issubclass(cls, Versioned):
                state = migrate(cls, state, version)
            return cls(**state)
        case list() | tuple():
            expect(isinstance(value, list), path, "a list")
            kinds = kind * len(value) if isinstance(kind, list) else kind
            expect(len(value) == len(kinds), path, f"a list of {len(kinds)}")
            return tuple(
                _decode(own, value[i], f"{path}[{i}]", version, classes)
                for i, own in enumerate(kinds)
            )
    return _scalar(kind if isinstance(kind, set) else {kind}, value, path)


def _scalar(types: set[Any], value: Any, path: str) -> Any:
    if (None if value is None else type(value)) in types:
        return value
    if float in types:
        if isinstance(value, str | None) and value in _NOT_FINITE:
            return _NOT_FINITE[value]
        if type(value) is int and abs(value) < 1e308:  # other programs write 1.0 as 1
            return float(value)
    expect(False, path, " or ".join(v for k, v in _KINDS.items() if k in types))


def _join_codes(state: State, path: str) -> None:
    texts, codes = state["notes"], state.pop("note_codes")
    expect(len(texts) == len(codes), f"{path}.note_codes", "one for each note")
    state["notes"] = tuple(map(Note, texts, codes))
