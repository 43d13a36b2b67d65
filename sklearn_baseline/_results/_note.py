"""`Note`: a sentence on what limits a result, and what some codes do to a verdict.

A note is made where its cause is seen, as ``Note(text, "its_code")``: mostly in
`_predictions/`, `_resampling/_notes.py` or `_inference/_notes.py`. Its code is listed
here only if it does more than inform.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Self

# With any of these there is no verdict: it is "inconclusive", with a p-value of 1.
WITHHOLDS = frozenset(
    {
        "mostly_undefined",
        "no_variation",
        "too_few_resamples",
        "too_few_units",
        "undefined_score",
    }
)

# These are also raised, as a WeakEvidenceWarning.
WARNS = WITHHOLDS | {
    "coding_differs",
    "cv_score_differs",
    "groups_ignored",
    "groups_in_both_sets",
    "history_differs",
    "history_has_gaps",
    "index_order_differs",
    "margin_too_large",
    "order_ignored",
    "output_names_differ",
    "quantiles_out_of_order",
    "repeated_periods",
    "repeated_rows",
    "rows_in_both_sets",
    "score_headings_ignored",
    "score_name_ignored",
    "scorer_reads_order",
    "text_out_of_order",
    "time_zone_missing",
    "times_as_classes",
    "trained_on_future",
    "unknown_label_averaged",
}

# These say that the model's score is too low, so only "better" can stand.
UNDERSTATES = frozenset({"one_class_folds"})

# These say that the strongest baseline saw the scored rows, so it can show no loss.
SAW_SCORED_ROWS = frozenset({"baseline_in_hindsight", "series_fitted_on_test"})

# These say that training gave the scored rows away, so they fail `require` unless its
# `allow` names them.
FAILS_GATE = frozenset(
    {"groups_in_both_sets", "rows_in_both_sets", "trained_on_future"}
)

# These cast doubt on the whole answer, so a report puts them right beneath it.
DOUBTS_ANSWER = FAILS_GATE | {
    "one_column_suffices",
    "policy_scores_higher",
    "rival_uninformative",
}

# These cast doubt on a pass, so `require` shows them, but does not fail on them.
SHOWN_BY_GATE = (WARNS - WITHHOLDS - FAILS_GATE) | {
    "column_unused",
    "columns_averaged",
    "constant_target",
    "miscalibrated",
    "one_column_suffices",
    "one_window",
    "policy_scores_higher",
    "rival_uninformative",
    "seed_luck",
    "unknown_labels",
}


class Note(str):
    """A sentence on what limits a result, with a code for programs to read.

    A note is a string, and compares as one. Its wording may change between releases,
    but its code does not. The manual lists the codes, with what to do about each.

    Parameters
    ----------
    text : str
        The sentence.
    code : str
        The kind of note, such as ``"few_groups"``.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y = [0, 1] * 30
    >>> (note,) = compare_predictions(y, y, random_state=0).notes
    >>> note.code
    'baselines_fitted_on_test'
    >>> note.startswith("No training labels were given")
    True
    """

    code: str

    def __new__(cls, text: str, code: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    @property
    def _doubts_answer(self) -> bool:
        """Whether it casts doubt on the whole answer, and not on one figure."""
        return self.code in DOUBTS_ANSWER

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        # Pickling and copying would otherwise call `__new__` without the code.
        return type(self), (str(self), self.code)


def has_any_code(notes: Iterable[Note], codes: Container[str]) -> bool:
    """Return whether any of the notes has one of these codes."""
    return any(note.code in codes for note in notes)


def one_of_each_code(notes: Sequence[Note]) -> list[Note]:
    """Keep the first note of each code. The code that was met last comes first."""
    by_code = {}
    for note in reversed(notes):
        by_code[note.code] = note
    return list(by_code.values())
