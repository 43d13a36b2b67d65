"""Segments and time in a comparison's attributes, reports, frames and plots."""

import json
import pickle
from dataclasses import replace

import pytest

from sklearn_baseline import Comparison

NAMES = ["good", "bad", "close", "unsure", "tiny", "awful"]


def prose(result):
    return " ".join(str(result).split())


def two_metrics(make):
    """Return segments of which "good" is worse on a second metric, and by far."""
    first = make.segmented()

    def extended(own, lost):
        lead = (-900, -990, -800) if lost else (9, 8, 10)
        other = make.leading(
            lead, metric="r2", label="R²", verdict="worse" if lost else "better"
        )
        return replace(own, results=own.results + other.results)

    segments = tuple((k, extended(v, k == "good")) for k, v in first.segment_results)
    return replace(extended(first, False), segment_results=segments)


def test_segments_are_a_read_only_mapping(make):
    result = make.segmented()
    assert list(result.segments) == NAMES and result.segments["bad"].verdict == "worse"
    with pytest.raises(TypeError):
        result.segments["new"] = result
    assert make.comparison().segments == {} and make.comparison().worse_segments == ()


def test_worse_segments_cover_every_metric_worst_first(make):
    result = two_metrics(make)
    assert result.worse_segments == ("awful", "bad", "good")
    assert result["r2"].worse_segments == ("good",)
    assert result["r2"].segments["bad"].metrics == ("r2",)
    result.require({"r2": "better"})
    with pytest.raises(AssertionError, match="misses 1 requirement:\n- r2 in good"):
        result.require({"r2": "better"}, segments="not_worse")


def test_every_report_shows_every_segment(make):
    for result in (make.segmented(), two_metrics(make)):
        for text in (
            str(result),
            result.to_html(),
            result.to_markdown(),
            result.to_latex(),
        ):
            assert all(name in text for name in NAMES)
        assert max(map(len, str(result).splitlines())) <= 88
    text = prose(make.segmented())
    losses = "(awful, against rival 0; bad, against rival 0)"
    assert f"It is worse in 2 of 6 segments {losses}; 1 could not be judged." in text
    assert "It is worse on MAE or R² in 3 of 6" in prose(two_metrics(make))
    assert "tiny * 1,442" in text and "non-inferior in 2 of 6 on MAE" in text
    assert text.endswith("Note: (tiny) Too few.")


def test_many_segments_share_one_note(make):
    tiny = make.segmented().segments["tiny"]
    segments = tuple((f"s{i}", tiny) for i in range(200))
    text = prose(replace(make.comparison(), segment_results=segments))
    assert "It could not be judged in any of 200 segments." in text
    assert text.endswith("(s0) Too few. Likewise in s1; s2; s3; and 196 more.")


@pytest.mark.parametrize(
    ("kinds_by_model", "sentence"),
    [
        (
            {"a": ["good", "close"], "b": ["good", "unsure"]},
            "No ranked model is shown to be worse than a baseline in any segment",
        ),
        (
            {"a": ["good", "tiny"], "b": ["bad", "tiny"]},
            "1 model is worse than a baseline in some segments (b in 1 of 2, against "
            "rival 0), and 1 segment could not be judged",
        ),
        (
            {"a": ["bad", "good"], "b": ["good", "good"], "c": ["bad", "awful"]},
            "2 models are worse than a baseline in some segments (a in 1 of 2, "
            "against rival 0; c in 2 of 2, against rival 0)",
        ),
        (
            {name: ["bad"] for name in "abcde"},
            "5 models are worse than a baseline in some segments (a in 1 of 1, "
            "against rival 0; b in 1 of 1, against rival 0; c in 1 of 1, against "
            "rival 0; and 2 more)",
        ),
    ],
)
def test_a_ranking_gains_one_sentence_on_its_segments(make, kinds_by_model, sentence):
    ranking = make.segmented_ranking(**kinds_by_model)
    sentence += "; ranking[name].segments has the figures. "
    before, added, after = prose(ranking).partition(sentence)
    assert added and after.startswith("MAE (lower is")
    assert before + after == prose(make.ranking(tuple(kinds_by_model)))
    for text in (ranking.to_html(), ranking.to_markdown(), ranking.to_latex()):
        assert ".segments has the figures." in text


def test_a_ranking_counts_segments_that_are_worse_on_any_metric(make):
    ranking = make.ranking(("Ridge",), comparisons=(two_metrics(make),))
    assert "on MAE in some segments (Ridge in 2 of 6, against" in prose(ranking)
    assert "on R² in some segments (Ridge in 1 of 6, against" in prose(ranking)


def test_a_loss_to_a_weaker_baseline_is_in_every_report(make, ax):
    hidden = make.leading((-3, -7, 1), (-2, -2.5, -1.5), worse_than=("rival 1",))
    assert "It is worse than rival 1." in prose(hidden)
    ranking = make.ranking(("Ridge",), comparisons=(hidden,))
    assert "Worse than a weaker baseline: Ridge, against rival 1." in prose(ranking)

    result = replace(make.comparison(), segment_results=(("west", hidden),))
    assert "1 of 1 segment (west, against rival 1)" in prose(result)
    assert "-2.0 [-2.5, -1.5] worse" in prose(result)
    for text in (
        str(result),
        result.to_html(),
        result.to_markdown(),
        result.to_latex(),
    ):
        assert "west (vs rival 1)" in text
    result.plot(ax, kind="segments")
    assert [line.get_xdata()[0] for line in ax.lines] == [21.885, -2]


def test_a_long_name_keeps_its_indent_under_a_metric(make):
    result = two_metrics(make)
    name = "x" * 70
    result = replace(result, segment_results=((name, result.segments["close"]),))
    assert str(result).count(f"\n  {name}") == 2


def test_an_unknown_segment_gives_the_fix(make):
    with pytest.raises(KeyError, match=r"Use one of \['good', 'bad'"):
        make.segmented().segments["god"]
    with pytest.raises(KeyError, match="Pass segments="):
        make.comparison().segments["good"]


def test_the_frame_of_a_ranking_has_the_segments_of_each_model(make):
    pytest.importorskip("pandas")
    frame = make.segmented_ranking(a=["good", "bad"], b=["awful", "good"]).to_frame()
    assert frame.model.tolist() == list("aaabbb")
    assert frame["rank"].tolist() == [1, 1, 1, 2, 2, 2]
    assert frame.segment.isna().tolist() == [True, False, False] * 2
    assert frame.query("segment == 'segment 0'").difference.tolist() == [5, -9]


def test_the_frame_has_a_row_for_each_segment_and_metric(make):
    pytest.importorskip("pandas")
    frame = two_metrics(make).to_frame()
    assert list(frame) == [*make.comparison().to_frame(), "segment", "n_rows"]
    assert frame.segment[:2].isna().all() and frame.segment[2::2].tolist() == NAMES
    assert frame.query("segment == 'awful'").difference.tolist() == [-9, 9]


def test_segments_and_time_come_back(make):
    result = two_metrics(make)
    timed = replace(result.results[0], cumulative=(("May", 1.0), ("June", 3.0)))
    result = replace(result, results=(timed, result.results[1]))
    assert Comparison.from_json(result.to_json()) == result
    assert pickle.loads(pickle.dumps(result)) == result
    data = json.loads(result.to_json())
    data["segment_results"][0][1]["results"].pop()
    with pytest.raises(ValueError, match="on the same metrics"):
        Comparison.from_json(json.dumps(data))


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def test_the_forest_plot_shows_each_lead(make, ax):
    make.segmented().plot(ax, kind="segments")
    names = [
        "awful (vs rival 0)",
        "bad (vs rival 0)",
        "good",
        "close",
        "unsure",
        "tiny",
    ]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["All rows", *names]
    assert [line.get_xdata()[0] for line in ax.lines] == [21.885, -9, -5, 5, 0, 0, 2]
    assert ax.get_xlim()[1] < 50  # the segment without a verdict reaches 500


def test_the_time_plot_shows_the_running_lead(make, ax):
    name = r"$\x{<b>"
    result = make.comparison(cumulative=(("May", -2.0), ("June", 9.0), (name, 21.885)))
    result.plot(ax, kind="time").figure.draw_without_rendering()
    assert list(ax.lines[-1].get_ydata()) == [-2, 9, 21.885]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["May", "June", name]
    assert ax.get_ylim()[0] < -2 and ax.get_ylim()[1] > 21.885
    assert (
        "Cumulative lead in MAE" in result.to_html() and "<b>" not in result.to_html()
    )


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (["01-02 00:00:00+01:00", "07-02 00:00:00+02:00"], ["01-02", "07-02"]),
        (["01-02T00:00:00.000", "01-02T06:00:00.000"], ["01-02T00:00", "01-02T06:00"]),
        (["01-02 00:00:00", "01-02 00:00:30"], ["01-02 00:00:00", "01-02 00:00:30"]),
    ],
)
def test_times_are_as_short_as_they_can_be(make, ax, labels, shown):
    result = make.comparison(cumulative=tuple((f"2024-{t}", 1.0) for t in labels))
    ticks = result.plot(ax, kind="time").get_xticklabels()
    assert [tick.get_text() for tick in ticks] == [f"2024-{t}" for t in shown]


@pytest.mark.parametrize("total", [0.0, float("nan"), 1e300])
def test_a_degenerate_time_plot_can_be_drawn(make, ax, total):
    result = make.comparison(cumulative=(("1", total),))
    result.plot(ax, kind="time")
    assert "nan" not in result.to_html()


@pytest.mark.parametrize(
    ("kind", "fix"), [("segments", "segments="), ("time", "periods=")]
)
def test_a_plot_with_nothing_to_draw_gives_the_fix(make, kind, fix):
    with pytest.raises(ValueError, match=fix):
        make.comparison().plot(kind=kind)
