"""Promises about the package as a whole: imports, extras, public names, pickles."""

import ast
import io
import pickle
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import deprecated

import sklearn_baseline as skb
from sklearn_baseline import exceptions

ROOT = Path(__file__).parents[1]
PACKAGE = Path(skb.__file__).parent
EXTRAS = {"matplotlib", "pandas", "polars", "shap"}
SHARED = {"_utils", "_results", "_display", "_streams", "_tuning", "exceptions"}
STAGES = {"_predictions", "_baselines", "_metrics", "_resampling", "_inference"}
MAY_IMPORT = {
    "_selection": {"_comparison", *STAGES},
    "_comparison": STAGES,
    "_resampling": {"_predictions", "_metrics", "_inference"},
    "_predictions": {"_baselines", "_metrics"},
    "_baselines": {"_metrics"},
    "_reference": {"_attribution"},
}


def nodes_that_run(node):
    """Yield every node beneath `node`, except the body of `if TYPE_CHECKING:`."""
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        yield child
        yield from nodes_that_run(child)


def imports():
    """Map each module to the modules that it imports, at any depth in its code."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        names = found[".".join(parts)] = set()
        for node in nodes_that_run(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                module = resolve_name(relative, ".".join(parts[:-1]))
                names.update([module] * bool(node.module))
                names.update(f"{module}.{alias.name}" for alias in node.names)
    return found


def test_imports_point_one_way():
    graph = imports()
    for module, names in graph.items():
        own = module.split(".")[1]
        used = {n.split(".")[1] for n in names if n.startswith("sklearn_baseline.")}
        if own != "__init__":
            assert used <= {own, *SHARED, *MAY_IMPORT.get(own, ())}, module
    TopologicalSorter(graph).prepare()  # raises on a cycle


def test_inference_needs_arrays_alone():
    ours = ("_inference", "_results", "_streams", "_tuning")
    allowed = ("numpy", "scipy", *(f"sklearn_baseline.{name}" for name in ours))
    for module, names in imports().items():
        if "._inference." in module:
            others = {
                n for n in names if n.split(".")[0] not in sys.stdlib_module_names
            }
            assert all(name.startswith(allowed) for name in others), module


def test_every_random_stream_has_a_name():
    making = {
        path.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("default_rng")
    }
    # The second turns the user's `random_state` into the seed.
    assert making == {"_streams.py", "_inputs.py"}


def test_only_the_declared_dependencies_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {line.partition(">")[0] for line in project["dependencies"]}
    allowed = declared - {"scikit-learn"} | {"sklearn", "sklearn_baseline"}
    for module, names in imports().items():
        packages = {name.partition(".")[0] for name in names}
        assert packages - sys.stdlib_module_names <= allowed, module


def test_importing_loads_no_extra():
    # scikit-learn itself may load pandas, so the extras are hidden from it first.
    code = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import sklearn.datasets, sklearn.linear_model, sklearn.model_selection
for name in {EXTRAS}:
    del sys.modules[name]
import sklearn_baseline
result = sklearn_baseline.compare_predictions([0, 1] * 20, [0, 1] * 20)
str(result), result.to_html(), result.to_latex(), result.to_markdown()
print(sorted({EXTRAS} & set(sys.modules)))
"""
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=PACKAGE.parent).strip() == b"[]"


@pytest.fixture(scope="module")
def fitted():
    X, y = load_diabetes(return_X_y=True)
    features, labels = load_breast_cancer(return_X_y=True)
    options = {"n_resamples": 99, "random_state": 0}
    lagged = ["auto", skb.LaggedTarget()]
    return {
        "regressor": skb.BaselineComparator(Ridge(), baselines=lagged, **options).fit(
            X, y
        ),
        "classifier": skb.BaselineComparator(
            GaussianNB(), scoring=["f1", "average_precision"], **options
        ).fit(features, labels),
        "simple": skb.BaselineComparator(Ridge(), baselines="simple", **options).fit(
            X, y
        ),
        "ranking": skb.compare_models({"a": Ridge(), "b": Ridge(0.1)}, X, y, **options),
        "reference": skb.ReferenceBackground(Ridge(), f0="mean_outcome").fit(X, y),
        "logits": skb.ReferenceBackground(
            GaussianNB(), f0=skb.Probability(0.5), weighting="calibrated"
        ).fit(features[:, :2], labels),
    }


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    [
        ("pandas", "pandas", lambda f: f["regressor"].comparison_.to_frame()),
        ("pandas", "pandas", lambda f: f["ranking"].to_frame()),
        ("pandas", "pandas", lambda f: f["reference"].background_.to_frame()),
        ("matplotlib.pyplot", "plot", lambda f: f["regressor"].comparison_.plot()),
        ("matplotlib.pyplot", "plot", lambda f: f["ranking"].plot()),
        ("matplotlib.pyplot", "plot", lambda f: f["reference"].background_.plot()),
        ("shap", "shap", lambda f: f["reference"].masker()),
        ("shap", "shap", lambda f: f["reference"].explain([[0.0] * 10])),
    ],
)
def test_a_missing_extra_gives_the_command(fitted, monkeypatch, module, extra, call):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        call(fitted)


def test_pickles_name_only_public_paths(fitted):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("sklearn_baseline"):
                named.add(f"{module}.{name}")
            return super().find_class(module, name)

    loaded = Recorder(io.BytesIO(pickle.dumps(fitted))).load()
    assert loaded["ranking"] == fitted["ranking"]
    assert "sklearn_baseline.Comparison" in named
    assert named <= {f"sklearn_baseline.{name}" for name in skb.__all__}


@pytest.mark.parametrize("module", [skb, exceptions])
def test_public_names_have_examples_and_are_in_the_reference(module):
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    for name in module.__all__:
        assert ">>>" in getattr(module, name).__doc__, name
        assert f":: {name}\n" in reference, name


def test_warnings_point_at_the_users_line():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(exceptions.WeakEvidenceWarning) as weak:
        skb.BaselineComparator(Ridge(), cv=2).fit(X[:4], y[:4])
        skb.compare_models({"ridge": Ridge()}, X[:4], y[:4], cv=2)
    with pytest.warns(exceptions.NeutralityWarning) as skewed:
        skb.background([0.0, 1.0, 5.0], 0.2, X[:3], weighting="equal", size=2)
    assert {warning.filename for warning in [*weak, *skewed]} == {__file__}


def test_a_deprecation_by_scikit_learn_fails_the_tests():
    with pytest.raises(FutureWarning):
        deprecated()(lambda: None)()
