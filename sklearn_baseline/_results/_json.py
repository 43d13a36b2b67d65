"""Frozen dataclasses as strict, versioned JSON, read back by their annotations."""

import json
import math
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, NoReturn, TypeVar, get_args, get_origin

FORMAT_VERSION = 1

T = TypeVar("T")
_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_KINDS = {str: "a string", int: "a whole number", bool: "true or false"}


def dump(value: Any, indent: int | None) -> str:
    """Return `value` as JSON, under the name of its class and the format's version."""
    head = {"format": _format_of(type(value)), "version": FORMAT_VERSION}
    return json.dumps(head | _encode(value), indent=indent, allow_nan=False)


def load(cls: type[T], text: str | bytes) -> T:
    """Return the `cls` that `text` holds."""
    name = cls.__name__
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
    if found != _format_of(cls):
        raise ValueError(
            f"This JSON is not a {name}: its format is {found!r}, not "
            f"{_format_of(cls)!r}. Read it with the class whose to_json wrote it."
        )
    version = data.pop("version", None)
    if type(version) is int and version > FORMAT_VERSION:
        raise ValueError(
            f"This {name} is in format version {version}, but this sklearn_baseline "
            f"reads versions up to {FORMAT_VERSION}. Upgrade sklearn_baseline."
        )
    require(type(version) is int and version >= 1, "version", "a whole number from 1")
    return _decode(cls, data, name)


def require(condition: object, path: str, expected: str) -> None:
    """Refuse a text in which the value at `path` is not what it must be."""
    if not condition:
        raise ValueError(
            f"This JSON is damaged: {path} must be {expected}. Write it again with "
            "to_json."
        )


def _format_of(cls: type) -> str:
    return f"sklearn_baseline.{cls.__name__}"


def _refuse(token: str) -> NoReturn:
    raise ValueError(f"{token} is not a JSON number")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return unique


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _decode(kind: Any, value: Any, path: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = {field.name: field.type for field in fields(kind)}
        require(isinstance(value, dict), path, "an object")
        for key in sorted(kinds.keys() ^ value.keys()):
            require(False, f"{path}.{key}", "present" if key in kinds else "absent")
        return kind(**{k: _decode(kinds[k], value[k], f"{path}.{k}") for k in kinds})
    if get_origin(kind) is tuple:
        require(isinstance(value, list), path, "a list")
        items = get_args(kind)
        items = items[:1] * len(value) if items[-1] is ... else items
        require(len(value) == len(items), path, f"a list of {len(items)}")
        return tuple(_decode(k, value[i], f"{path}[{i}]") for i, k in enumerate(items))
    if get_origin(kind) is UnionType:
        (kind,) = set(get_args(kind)) - {NoneType}
        return None if value is None else _decode(kind, value, path)
    if kind is float:
        if isinstance(value, str | None) and value in _NOT_FINITE:
            return _NOT_FINITE[value]
        # Other programs write 1.0 as 1.
        whole = type(value) is int and abs(value) < 1e308
        require(whole or type(value) is float, path, "a number")
        return float(value)
    require(type(value) is kind, path, _KINDS[kind])
    return value
