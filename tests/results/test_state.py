"""The stored forms are written down, and an older state is brought up to date."""

from dataclasses import fields

import pytest
from sklearn.base import BaseEstimator, clone

import sklearn_baseline as skb
from sklearn_baseline._results._schema import SCHEMAS
from sklearn_baseline._utils._state import STATE_VERSION, Versioned


class Widget(Versioned, BaseEstimator):
    _migrations = {1: lambda state: state | {"size_": state["size_"] / 100}}  # noqa: RUF012

    def __init__(self, old=1, new="default"):
        self.old, self.new = old, new


class UsersWidget(Widget):
    def __init__(self, old=1):
        super().__init__(old)


def restored(cls, state):
    value = cls.__new__(cls)
    value.__setstate__(state)
    return value


@pytest.mark.parametrize("cls", [Widget, UsersWidget])
def test_an_older_state_is_migrated_once_and_gets_the_defaults(cls):
    widget = restored(cls, {"old": 5, "size_": 250})
    assert vars(widget) == {"old": 5, "new": "default", "size_": 2.5}
    assert vars(restored(cls, widget.__getstate__())) == vars(widget)
    assert clone(widget).old == 5


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_result_gets_named_baselines(make, version):
    (result,) = make.comparison().results
    triples = tuple(tuple(baseline) for baseline in result.against)
    state = vars(result) | {"against": triples, "_state_version": version}
    migrated = restored(skb.MetricResult, state)
    assert migrated == result
    assert [type(baseline) for baseline in migrated.against] == [skb.BaselineResult] * 2


def test_a_newer_state_is_refused():
    with pytest.raises(ValueError, match="Upgrade sklearn_baseline"):
        restored(Widget, {"_state_version": STATE_VERSION + 1})


@pytest.mark.parametrize("name", SCHEMAS[STATE_VERSION])
def test_the_schema_holds_every_field_of_its_class(name):
    stored = set(SCHEMAS[STATE_VERSION][name]) - {"note_codes"}
    if name == "Gate":
        stored.remove("passed")  # a property, which is written for other programs
    assert stored == {field.name for field in fields(getattr(skb, name))}
