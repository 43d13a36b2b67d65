"""The manual lists exactly the codes that the source gives, with their effects."""

import ast
import pickle
import re
from pathlib import Path

import sklearn_baseline
from sklearn_baseline import Comparison, Note, Ranking
from sklearn_baseline._results._migrations import _WORDING_IN_VERSION_1
from sklearn_baseline._results._note import UNDERSTATES, WARNS, WITHHOLDS

PAGE = Path(__file__).parents[2] / "docs" / "notes.md"


def documented():
    """Map each heading of the page to the codes in the table beneath it."""
    sections = PAGE.read_text("utf-8").split("\n## ")[1:]
    return {
        section.partition("\n")[0]: re.findall(r"^\| `(\w+)` \|", section, re.M)
        for section in sections
    }


def in_the_source():
    """Return the codes given to `Note`, directly or through a variable `code`."""
    given = []
    for path in Path(sklearn_baseline.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Note":
                given += [*node.args, *(word.value for word in node.keywords)][1:]
            elif isinstance(node, ast.Assign):
                sides = (node.targets[0], node.value)
                pairs = zip(*(getattr(s, "elts", [s]) for s in sides), strict=False)
                given += [value for name, value in pairs if ast.unparse(name) == "code"]
    return {
        node.value
        for code in given
        for node in ast.walk(code)
        if isinstance(node, ast.Constant) and re.fullmatch(r"[a-z]\w+", str(node.value))
    }


def test_the_page_lists_each_code_once():
    listed = [code for codes in documented().values() for code in codes]
    assert sorted(listed) == sorted({*in_the_source(), *_WORDING_IN_VERSION_1, "other"})


def test_the_page_gives_each_code_its_effect():
    sections = documented()
    assert set(sections["No verdict"]) == WITHHOLDS
    assert set(sections["Warnings"]) == WARNS - WITHHOLDS
    assert set(sections["Only a win can stand"]) == UNDERSTATES


def test_a_code_survives_whatever_the_wording(make):
    notes = (Note("Any words.", "few_groups"), "A user's own.")
    for cls, result in [
        (Comparison, make.comparison(notes=notes)),
        (Ranking, make.ranking(notes=notes)),
    ]:
        for again in (
            cls.from_json(result.to_json()),
            pickle.loads(pickle.dumps(result)),
        ):
            assert again.notes == notes
            assert [note.code for note in again.notes] == ["few_groups", "other"]


def test_a_new_code_only_informs_and_needs_no_list(make):
    comparison = make.comparison(notes=(Note("Take care.", "never_seen_before"),))
    loaded = Comparison.from_json(comparison.to_json())
    assert loaded.notes[0].code == "never_seen_before"
    assert loaded.require("better").non_inferior
    assert str(loaded).endswith("Note: Take care.")
