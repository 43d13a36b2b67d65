"""Importing the optional dependencies, where they are used."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, *, extra: str, needed_by: str) -> ModuleType:
    """Import `module`, or explain how to install the `extra` that provides it.

    `needed_by` names what the user called, such as "to_frame".
    """
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs {package}, which could not be imported. Install it "
            f'with `pip install {package}`, or with `pip install ".[{extra}]"` in a '
            f"clone of sklearn_baseline (the extra sklearn-baseline[{extra}])."
        ) from error
