"""The candidates of a search, named without the ``step__`` before each parameter.

Only reports and plots use these names. The ranking itself keeps the whole ones.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._results._ranking import Ranking

# A parameter in a name such as "model__C=1, scale__with_mean=False".
_PARAMETER = re.compile(r"(?:^|(?<=, ))\w+(?==)")


def with_short_names(ranking: Ranking) -> Ranking:
    """Return the ranking as it is shown, with each candidate under its short name."""
    names = _short_names(ranking)
    comparisons = [
        replace(comparison, model_name=names[comparison.model_name])
        for comparison in ranking.comparisons
    ]
    return replace(
        ranking,
        comparisons=tuple(comparisons),
        tied_with_best=tuple(names[name] for name in ranking.tied_with_best),
        errors=tuple((names[name], error) for name, error in ranking.errors),
    )


def omitted_prefixes(ranking: Ranking) -> list[str]:
    """Return what the short names leave out, such as ``["model__"]``."""
    if all(name == short for name, short in _short_names(ranking).items()):
        return []
    prefixes = [
        parameter.removesuffix(short)
        for parameter, short in _short_parameters(ranking).items()
    ]
    return list(dict.fromkeys(prefixes))


def _short_names(ranking: Ranking) -> dict[str, str]:
    """Return the short name of each candidate, by its whole name."""
    short_parameters = _short_parameters(ranking)

    def shorten(match: re.Match[str]) -> str:
        return short_parameters.get(match[0], match[0])

    names = [*ranking, *ranking.failed]
    short_names = {name: _PARAMETER.sub(shorten, name) for name in names}
    if len(set(short_names.values())) < len(short_names):
        return {name: name for name in names}
    return short_names


def _short_parameters(ranking: Ranking) -> dict[str, str]:
    """Return the last part of each nested parameter, unless another ends alike."""
    last_parts = {
        parameter: parameter.rpartition("__")[2]
        for _, params in ranking.params
        for parameter, _ in params
    }
    counts = Counter(last_parts.values())
    return {
        parameter: last_part
        for parameter, last_part in last_parts.items()
        if counts[last_part] == 1 and last_part not in ("", parameter)
    }
