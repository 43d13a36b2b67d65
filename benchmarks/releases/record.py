"""Running the cases with one version of the package, and recording every value.

python -m benchmarks.releases.record OUTPUT [PATTERN]

A record maps each case to its values, and each value's path to its exact text.
"""

import dataclasses
import hashlib
import json
import pkgutil
import re
import sys
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np
import sklearn

import sklearn_baseline

_LONGEST_LISTED = 20
_VERSION = getattr(sklearn_baseline, "__version__", "0.1.0")  # that release has none
# A release is unpacked with nothing but its package and these cases.
_IS_WORKING_TREE = (Path(__file__).parents[2] / "pyproject.toml").exists()


def all_cases(pattern=""):
    """Return, by name, each case of the `cases_*` modules that matches `pattern`.

    Such a module has a function `cases`, which yields pairs of a name and a call.
    """
    cases = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("cases_"):
            continue
        for name, call in _cases_of(module.name):
            full_name = f"{module.name.removeprefix('cases_')}/{name}"
            if full_name in cases:
                raise ValueError(f"Two cases are named {full_name}.")
            cases[full_name] = call
    return {name: call for name, call in cases.items() if re.search(pattern, name)}


def _cases_of(module):
    """Yield a module's cases, up to the first that an early release cannot build."""
    try:
        yield from import_module(f"{__package__}.{module}").cases()
    except (AttributeError, ImportError, TypeError) as error:
        if _IS_WORKING_TREE:
            raise
        print(f"The release cannot run all of {module}: {error}", file=sys.stderr)


def flatten(value, path):
    """Yield the path and the exact text of each number and string in `value`."""
    if isinstance(value, str):
        yield path, value.replace(_VERSION, "<version>")
        if hasattr(value, "code"):
            yield f"{path}.code", value.code
    elif isinstance(value, float | np.floating):
        yield path, repr(float(value))
    elif value is None or isinstance(value, int | np.generic):
        yield path, str(value)
    elif isinstance(value, np.ndarray):
        yield path, _digest(value)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from flatten(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from flatten(item, f"{path}[{key!r}]")
    elif isinstance(value, list | tuple):
        yield f"len({path})", str(len(value))
        if len(value) > _LONGEST_LISTED and all(type(v) is float for v in value):
            yield path, _digest(np.array(value))
        else:
            for position, item in enumerate(value):
                yield from flatten(item, f"{path}[{position}]")
    elif hasattr(value, "columns"):
        columns = {str(name): list(value[name]) for name in value.columns}
        yield from flatten(columns, path)
    else:
        yield path, repr(value)


def _digest(array):
    contents = repr(array.tolist()).encode()
    return f"{array.dtype} {array.shape} {hashlib.sha256(contents).hexdigest()[:16]}"


def run(call):
    """Return what one call gives or raises, with the warnings on the way."""
    with warnings.catch_warnings(record=True) as caught, sklearn.config_context():
        warnings.simplefilter("always")
        try:
            values = dict(flatten(call(), "result"))
        except Exception as error:
            values = {"error": f"{type(error).__name__}: {error}"}
    messages = {f"{item.category.__name__}: {item.message}" for item in caught}
    return {"error": ""} | values | {"warnings": "\n".join(sorted(messages))}


def main(output, pattern=""):
    record = {name: run(call) for name, call in all_cases(pattern).items()}
    Path(output).write_text(json.dumps(record), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
