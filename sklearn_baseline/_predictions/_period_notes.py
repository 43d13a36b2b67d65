"""Notes on periods that may not have been read as the user meant them."""

from datetime import timedelta

import numpy as np

from .._baselines._grid import Cycle
from .._baselines._timeline import Timeline
from .._results._note import Note
from ._history import reading_notes
from ._task import Task


def period_notes(task: Task, timeline: Timeline) -> list[Note]:
    """Return the notes on the task's periods, and on how its lags count them."""
    notes = reading_notes(task.periods, task.history)
    # A duration does not count steps, and one step back is the same however they count.
    lags = [lag for lag in task.lags_and_seasons if isinstance(lag, int) and lag > 1]
    if lags:
        notes += _step_notes(timeline, lags)
    return notes


def _step_notes(timeline: Timeline, lags: list[int]) -> list[Note]:
    """Return a note if it is not plain what a lag of several steps counts."""
    grid = timeline.grid
    if grid is None:
        return []
    if grid.is_uneven:
        if grid.calendar is None:
            cause = "unevenly spaced, or are text that is not a date"
            fix = "pass dates, or number the periods yourself"
        else:
            cause = "unevenly spaced"
            fix = "give it as a timedelta"
        text = (
            f"The periods are {cause}, so lags and seasons count those that occur in "
            "the data. If some are only missing, a seasonal lag is out of step after "
            f"each gap: {fix}."
        )
        return [Note(text, "uneven_periods")]

    cycle = grid.doubtful_cycle or _miscounted_week(timeline, lags)
    if cycle is None:
        return []
    text = (
        "Some weekdays or hours seldom or never have a row. Lags and seasons count a "
        f"{cycle.name} as {cycle.n_steps:,} periods: if you meant otherwise, give them "
        "as a timedelta."
    )
    if grid.is_stray is not None:
        n_stray = np.count_nonzero(grid.is_stray)
        text += f" They skip {n_stray:,} stray row(s) at such times."
    return [Note(text, "closed_periods")]


def _miscounted_week(timeline: Timeline, lags: list[int]) -> Cycle | None:
    """Return the week of business days, if a lag seems to count seven days in it."""
    calendar = timeline.grid and timeline.grid.calendar
    in_sevens = [lag for lag in lags if lag % 7 == 0]
    if not in_sevens or not calendar or calendar.tick != timedelta(days=1):
        return None
    n_steps = timeline.steps_in(timedelta(weeks=1))
    if all(lag % n_steps == 0 for lag in in_sevens):
        return None
    return Cycle("week", n_steps)
