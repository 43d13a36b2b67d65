"""Every output of a result: reports, frames, JSON, attributes, gates and plots."""

import json
import math
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import sklearn_baseline as skb
from sklearn_baseline import Interval, Note

from . import cases_fitted, cases_forecasts, cases_stored
from .cases_stored import MAE, OPTIONS, compare
from .data import table

ODD_NAMES = [
    '</style><b>"a|b"</b> &amp; 50%_x',
    r"[1](x) *c* `d` ~e~ $x$ \end{table} {#1} ^ a:b @c",
    "[a] -- '' ,, 'quoted' x=-1 -inf a__b",
    "R² × é ß α 猫 😀 e\u0301 \u1ec7",  # noqa: RUF001
    "a\nb\x1b[2J",
    ", ".join(f"step__{letter}=0.123456789012" for letter in "abcdefg"),
    "w" * 140,
]
EDGES = [
    *("perfect labels", "perfect values", "perfect in time", "constant labels"),
    *("constant target", "one class", "reversed", "twin", "huge", "rare", "guesses"),
    *("unscored segment", "segments are folds", "names", "few resamples", "near tail"),
]
PROPERTIES = {
    "Comparison": [
        *("metrics", "metric", "model", "baseline_name", "baseline", "difference"),
        *("baselines", "differences", "skill", "margin", "verdict", "beats_baseline"),
        *("non_inferior", "p_value", "notes", "n_undefined", "worse_segments"),
    ],
    "Ranking": ["best", "beating_baseline", "failed", "procedure"],
}
ADDED_IN_VERSION_2 = {
    *("n_periods", "cosine_test", "class_counts", "version", "note_codes", "rivals"),
    *("lower_bound", "tail", "effective_size", "fold_factor", "cumulative"),
    *("segment_results", "params"),
}
ADDED_IN_VERSION_3 = {
    *("reseeded", "fold_factor_given", "n_cutoffs", "worse_than", "shares_below"),
    *("perfect_score", "threshold", "slice_results", "n_rules_searched"),
    "calibrations",
}


def cases():
    for name, build in comparisons().items():
        yield f"comparison/{name}", partial(describe_comparison, build)
    for name, build in rankings().items():
        yield f"ranking/{name}", partial(describe_ranking, build)
    for name, build in backgrounds().items():
        yield f"background/{name}", partial(describe_background, build)
    yield "intervals", intervals
    yield "p-values", p_values
    yield "new figure", new_figure
    yield "bad calls", bad_calls
    yield "damaged comparison", lambda: damaged(two_segments())
    yield "damaged ranking", lambda: damaged(search())


# The results


@cache
def plain():
    return compare(150, "values", MAE)


def edited(**changes):
    """Return a plain comparison whose only result has these fields changed."""
    return replace(plain(), results=(replace(plain().results[0], **changes),))


def leading(*leads, **changes):
    """Return a comparison with these leads, each over a rival of its own."""
    against = tuple(
        (f"rival {number}", plain().baseline, Interval(*map(float, lead)))
        for number, lead in enumerate(leads)
    )
    rivals = tuple(name for name, _, _ in against)
    fields = {"verdict": "inconclusive", "p_value": 0.3, "lower_bound": None}
    return edited(against=against, rivals=rivals, **fields | changes)


def every_kind_of_segment():
    withheld = (Note("Too few.", "too_few_units"),)
    understated = (Note("Tilted.", "one_class_folds"),)
    segments = {
        "good": leading((5, 4, 6), verdict="better", margin=1.0),
        "bad": leading((-5, -6, -4), (-4, -7, 0), verdict="worse", margin=1.0),
        "same": leading((0, -0.5, 0.5), verdict="equivalent", margin=1.0),
        "close": leading((0, -0.5, 2), margin=1.0),
        "tiny": leading((2, 1.5, 500), notes=withheld, margin=1.0),
        "far": leading((-900, -950, 500), notes=withheld, margin=1.0),
        "held back": leading((-3, -4, -2), notes=understated, margin=1.0),
        "awful": leading((-9, -15, -3), verdict="worse", margin=1.0),
    }
    return replace(edited(margin=1.0), segment_results=tuple(segments.items()))


def two_segments():
    return compare(150, "binary", "accuracy", segments=table(150).segments["new"])


def worse_in_segments():
    data = table(400)
    signal = np.where(data.segments["new"], -data.signal, data.signal)
    options = {"y_pred": signal, "segments": data.segments, "margin": 0.05}
    return compare(400, "values", [MAE, "r2"], **options)


def degenerate(value):
    point = Interval(value, value, value)
    return edited(
        model=point,
        against=(("constant", point, point),),
        distribution=(value,) * 9 if math.isfinite(value) else (),
        cumulative=(("1", value),),
    )


def timed(*times):
    return edited(cumulative=tuple((f"2024-{time}", 1.0) for time in times))


def named(text):
    """Return a comparison with `text` wherever a user's words can appear."""
    comparison = edited(
        label=text,
        against=((text, plain().baseline, plain().difference),),
        notes=(text,),
        cumulative=(("May", -1.0), (text, 2.0)),
    )
    procedure = replace(plain().procedure, splitter=text, class_counts=((text, 5),))
    comparison = replace(comparison, model_name=text, procedure=procedure)
    return replace(comparison, segment_results=((text, comparison),))


def many_classes():
    y = np.arange(200) % 14
    return skb.compare_predictions(y, y * (np.arange(200) % 3 > 0), **OPTIONS)


def fitted(kind, setting):
    return cases_fitted.fit(kind, setting)["comparison"]


def comparisons():
    """Return, by name, a function that builds each comparison."""
    labels = ["accuracy", "recall", "roc_auc", "neg_log_loss"]
    unbeaten = (Note("Not the other.", "baseline_unbeaten"),)
    builders = {
        "plain": plain,
        "metrics": partial(compare, 150, "binary", labels, "rival"),
        "same label": partial(compare, 150, "values", {"a": MAE, "b": MAE}),
        "unbeatable": partial(compare, 150, "binary", "recall"),
        "wide margin": partial(compare, 150, "values", ["r2", MAE], margin=0.5),
        "withheld": partial(compare, 4, "values", ["r2", MAE]),
        "many classes": many_classes,
        "segments": two_segments,
        "worse in segments": worse_in_segments,
        "every kind of segment": every_kind_of_segment,
        "fitted": partial(fitted, "values", "rival"),
        "one split": partial(fitted, "values", "one split"),
        "series": partial(cases_forecasts.stored, "series", "lags"),
        "panel": partial(cases_forecasts.stored, "panel", "scaled", backtest=True),
        "panel in blocks": partial(cases_forecasts.stored, "panel", "blocks"),
        "stratified": partial(compare, 90, "binary", "f1", resampling="stratified"),
        "non-inferior": partial(leading, (0.03, -0.003, 0.07), margin=0.05),
        "strict rule": partial(leading, (3, -1, 7), margin=2.0, lower_bound=-2.5),
        "unbeaten": partial(leading, (22, 16, 28), (23, -1, 47), notes=unbeaten),
        "weaker rival": lambda: edited(rivals=tuple(plain().baselines)[1:]),
        "equivalent": partial(edited, verdict="equivalent"),
        "unknown size": partial(edited, n_rows=None),
        "on a grid": partial(edited, distribution=tuple(np.arange(44).repeat(9) / 2)),
        "zones": partial(timed, "01-02 00:00:00+01:00", "07-02 00:00:00+02:00"),
        "hours": partial(timed, "01-02T00:00:00.000", "01-02T06:00:00.000"),
    }
    for setting in ("weighted groups", "blocks", "buckets", "overlap", "bca"):
        builders[setting] = partial(compare, 150, "values", MAE, setting)
    edges = dict(cases_stored.edges())
    for name in EDGES:
        builders[name] = edges[f"edge/{name}"]
    for value in (math.nan, -math.inf, 1e-300, -1e300):
        builders[f"all {value}"] = partial(degenerate, value)
    for number, text in enumerate(ODD_NAMES):
        builders[f"odd name {number}"] = partial(named, text)
    return builders


@cache
def search():
    data = table(150)
    grid = {"alpha": [np.float64(1), 90], "max_iter": [None]}
    fitted_search = GridSearchCV(Ridge(), grid, cv=3).fit(data.X, data.values)
    ranking = skb.compare_search(fitted_search, data.X, data.values, **OPTIONS)
    (first, first_params), (second, _) = ranking.params
    params = ((first, first_params), (second, (("max_iter", 5), ("solver", "svd"))))
    return replace(ranking, params=params)


def search_of_objects():
    data = table(150)
    grid = {"alpha": [np.array([1.0]), 90], "fit_intercept": [True]}
    fitted_search = GridSearchCV(Ridge(), grid, cv=3).fit(data.X, data.values)
    return skb.compare_search(fitted_search, data.X, data.values, **OPTIONS)


def ranking_of(*models, names="abc", **changes):
    """Return a ranking of these comparisons, in this order."""
    models = [
        replace(model, model_name=name)
        for model, name in zip(models, names, strict=False)
    ]
    fields = {
        "comparisons": tuple(models),
        "tied_with_best": (names[0],),
        "selection_adjusted_score": -0.8,
        "n_candidates": len(models),
        "notes": (),
        "pairs": tuple((Interval(0.0, -1.0, 2.0),) * n for n in range(len(models))),
        "errors": (),
    }
    return skb.Ranking(**fields | changes)


def long_ranking():
    names = [f"boosting__learning_rate=0.{n}, max_depth=3" for n in range(24)]
    errors = tuple((f"bad {n}", f"Error {n // 2}: " + "word " * 99) for n in range(9))
    models = [plain(), *[edited(notes=("Flat.",))] * 23]
    return ranking_of(*models, names=names, errors=errors)


def rankings():
    """Return, by name, a function that builds each ranking."""
    rank = cases_stored.rank
    diverged = Interval(-5e6, -6e6, -4e6)
    return {
        "metrics": partial(rank, 200, 5, "values", [MAE, "r2"]),
        "rival": partial(rank, 200, 5, "binary", ["roc_auc", "recall"], "rival"),
        "overlap": partial(rank, 200, 3, "values", MAE, "overlap", margin=0.2),
        "one": partial(rank, 200, 1, "values", MAE),
        "more tried": partial(rank, 200, 1, "values", "r2", n_candidates=50),
        "tiny": partial(rank, 4, 3, "values", MAE),
        "search": search,
        "search of objects": search_of_objects,
        "long": long_ranking,
        "first unsure": lambda: ranking_of(edited(verdict="inconclusive"), plain()),
        "diverged": lambda: ranking_of(plain(), edited(model=diverged)),
        "odd names": lambda: ranking_of(
            *[plain()] * 7, names=ODD_NAMES, errors=(("x", ODD_NAMES[0]),)
        ),
    }


def backgrounds():
    """Return, by name, a function that builds each background."""
    data = table(400)
    around_one = partial(skb.background, data.signal, 1.0, data.X)
    far = partial(skb.background, data.signal, 3.2, data.X)
    several = partial(skb.background, data.outputs, np.zeros(3), data.X)
    return {
        "equal": around_one,
        "few": partial(around_one, size=3),
        "kernel": partial(around_one, weighting="kernel"),
        "widened": partial(far, weighting="calibrated", bandwidth=0.01),
        "subgroup": partial(around_one, subgroup=data.folds > 0),
        "outputs": lambda: replace(several(), output_names=tuple(ODD_NAMES[:3])),
    }


# Their outputs


def outcome(call, *args, **options):
    """Return what the call gives, or the error that it raises."""
    try:
        return call(*args, **options)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def reports(result):
    frame = result.to_frame()
    return {
        "text": str(result),
        "markdown": result.to_markdown(),
        "latex": result.to_latex(),
        "html": result.to_html(),
        "frame": frame,
        "dtypes": str(frame.dtypes),
    }


def stored_forms(result):
    data = json.loads(result.to_json())
    del data["version"]
    cls = type(result)
    from_version_1 = cls.from_json(json.dumps(as_version_1(data) | {"version": 1}))
    return {
        "json": json.dumps(data),
        "comes back": cls.from_json(result.to_json(indent=1)) == result,
        "from version 1": from_version_1,
    }


def as_version_1(data):
    """Return parsed JSON without the fields that version 1 of the format lacked."""
    if isinstance(data, list):
        return [as_version_1(item) for item in data]
    if not isinstance(data, dict):
        return data
    added = ADDED_IN_VERSION_2 | ADDED_IN_VERSION_3
    if "against" in data:
        added |= {"n_rows"}
    return {key: as_version_1(data[key]) for key in data if key not in added}


def properties(result):
    return {name: getattr(result, name) for name in PROPERTIES[type(result).__name__]}


def gates(comparison):
    def verdict_if_met(requirement, segments):
        return comparison.require(requirement, segments=segments).verdict

    requirements = ["better", "non_inferior", {comparison.metrics[-1]: "better"}]
    in_segments = [None]
    if comparison.segments:
        in_segments += ["not_worse", "non_inferior", "better"]
    return [
        outcome(verdict_if_met, requirement, segments)
        for requirement, segments in product(requirements, in_segments)
    ]


def power(result):
    differences = [None, 0.04, -0.3, 2.5, result.margin + 1e-12]
    return {
        "detectable": result.detectable_difference,
        "rows": [outcome(result.rows_needed, value) for value in differences],
        "sure": outcome(result.rows_needed, 0.7, power=0.99),
    }


def drawn(result, **options):
    """Return everything that `plot` puts on the axes."""
    ax = result.plot(Figure().subplots(), **options)
    drawing = {
        "limits": [ax.get_xlim(), ax.get_ylim()],
        "axes": [ax.get_xlabel(), ax.get_ylabel()],
        "spines": [spine.get_visible() for spine in ax.spines.values()],
        "artists": [
            artist_fields(artist)
            for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.texts]
        ],
    }
    for axis in (ax.xaxis, ax.yaxis):
        positions = axis.get_majorticklocs()
        labels = axis.get_major_formatter().format_ticks(positions)
        has_grid = axis.get_tick_params()["gridOn"]
        drawing[axis.axis_name] = [positions, labels, has_grid]
    legend = ax.get_legend()
    if legend:
        drawing["legend"] = [text.get_text() for text in legend.get_texts()]
        drawing["handles"] = [artist_fields(h) for h in legend.legend_handles]
    return drawing


def artist_fields(artist):
    names = [
        *("xydata", "segments", "position", "text", "color", "facecolor", "alpha"),
        *("markerfacecolor", "marker", "linestyle", "linewidth", "zorder", "ha", "va"),
    ]
    if isinstance(artist, StepPatch):
        names.append("data")
    return {
        name: getattr(artist, f"get_{name}")()
        for name in names
        if hasattr(artist, f"get_{name}")
    }


def describe_comparison(build):
    comparison = build()
    kinds = ["scores", "difference"]
    if comparison.segments:
        kinds.append("segments")
    if comparison.results[0].cumulative:
        kinds.append("time")
    return {
        **reports(comparison),
        **stored_forms(comparison),
        "titled": comparison.to_html(title=comparison.model_name).partition("<div")[0],
        "all baselines": comparison.to_frame(all_baselines=True),
        "properties": [properties(comparison[metric]) for metric in comparison],
        "whole": properties(comparison),
        "segments": {name: str(part) for name, part in comparison.segments.items()},
        "gates": gates(comparison),
        "power": [power(result) for result in comparison.results],
        "plots": {kind: drawn(comparison, kind=kind) for kind in kinds},
    }


def describe_ranking(build):
    ranking = build()
    names = list(ranking)[:4]
    return {
        **reports(ranking),
        **stored_forms(ranking),
        **properties(ranking),
        "length": len(ranking),
        "best alone": str(ranking[ranking.best]),
        "differences": [ranking.difference(a, b) for a, b in product(names, names)],
        "missing": [outcome(ranking.__getitem__, name) for name in ("x", "bad 0")],
        "plot": drawn(ranking),
    }


def describe_background(build):
    background = build()
    return {
        **reports(background),
        "diagnostics": repr(background.diagnostics),
        "notebook": background._repr_html_(),
        "plot": drawn(background),
    }


def intervals():
    rng = np.random.default_rng(0)
    special = [0.0, 0.5, 0.5 + 1e-16, -1.2345e198, 1.79e308, math.inf, math.nan]
    values = list(product(special, repeat=3))
    for exponent in range(-12, 13):
        for centre, arm in rng.normal(size=(12, 2)) * [1, 10.0 ** rng.integers(-6, 2)]:
            ends = np.array([centre, centre - abs(arm), centre + abs(arm)])
            values.append((ends * 10.0**exponent).tolist())
    made = [Interval(*triple) for triple in values]
    return {
        "plain": [repr(interval) for interval in made],
        "formatted": [f"{interval:.1%}" for interval in made[::20]],
        "distinct": len(set(made)),
        "equal to a tuple": made[0] == tuple(made[0]),
    }


def p_values():
    texts = []
    values = [1 / 2001, 1 / 41, 0.00084, 0.02496, 0.025, (1 - 0.95) / 2, 0.1372, 1.0]
    for p_value, n_resamples in product(values, (19, 39, 40, 2000)):
        procedure = replace(plain().procedure, n_resamples=n_resamples)
        texts.append(str(replace(edited(p_value=p_value), procedure=procedure)))
    return texts


def new_figure():
    pyplot.switch_backend("agg")
    sizes = []
    for result in (plain(), long_ranking()):
        figure = result.plot().figure
        sizes.append(figure.get_size_inches())
        pyplot.close(figure)
    return sizes


def bad_calls():
    comparison, ranking = plain(), search()
    text = comparison.to_json()
    texts = [text[:-1], "[]", b"\xff", None, text.replace('"seed"', '"seed":1,"seed"')]
    texts += [text.replace('"margin": 0.0', '"margin": NaN'), ranking.to_json()]
    requirements = ["worse", ["better"], {"mae": "better"}, {}]
    return [
        outcome(bool, comparison),
        outcome(bool, ranking),
        outcome(comparison.__getitem__, "f1"),
        outcome(comparison.to_html, title=1),
        outcome(comparison.plot, "difference"),
        [outcome(comparison.plot, kind=kind) for kind in ("pie", "time", "segments")],
        [outcome(comparison.require, requirement) for requirement in requirements],
        [outcome(comparison.require, segments=value) for value in (True, "better")],
        [outcome(comparison.rows_needed, value) for value in ("1", True, math.nan)],
        [outcome(comparison.rows_needed, power=value) for value in (80, 0.01, None)],
        [outcome(skb.Comparison.from_json, damaged_text) for damaged_text in texts],
    ]


def places(data):
    """Yield each container in parsed JSON with a key; in a list, with its first two."""
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data))[:2]:
            yield data, key
            yield from places(data[key])


def damaged(result):
    """Return what `from_json` says when each value in turn is replaced."""

    def load(data):
        return type(type(result).from_json(json.dumps(data))).__name__

    data = json.loads(result.to_json())
    for container, key in places(data):
        if key == "distribution":
            del container[key][2:]
    outcomes = []
    for container, key in places(data):
        original = container[key]
        for value in (None, [], {}, "x", -1, True, [original, original]):
            container[key] = value
            outcomes.append(outcome(load, data))
        container[key] = original
    return outcomes
