"""List every seeded call whose result differs from a released commit's, bit for bit.

python -m benchmarks.releases 368ad40                  # all cases
python -m benchmarks.releases 368ad40 --only forecast  # those that match a pattern
python -m benchmarks.releases 368ad40 --refused        # those that only now raise

Every value that the release gave must be the same: numbers, notes, warnings and errors.
A value that only the working tree gives, such as a new field, is no difference.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
_MOST_SHOWN = 4


def check_out(commit, folder):
    """Put the package as it was at `commit` in `folder`, beside today's cases."""
    archive = subprocess.check_output(
        ["git", "archive", commit, "sklearn_baseline"], cwd=ROOT
    )
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    shutil.copytree(HERE, folder / "benchmarks" / HERE.name)


def record(folder, pattern, output):
    """Run the cases on the package in `folder`, and write their record to `output`."""
    # With more threads, BLAS may round a sum differently from one run to the next.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", f"{__package__}.record", str(output), pattern]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return json.loads(output.read_text(encoding="utf-8"))


def released_record(commit, pattern, scratch):
    """Return the record of a release, which is kept until the cases change."""
    full_hash = subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT)
    sources = [path.read_bytes() for path in sorted(HERE.glob("*.py"))]
    inputs = b"".join([full_hash, pattern.encode(), sys.prefix.encode(), *sources])
    kept = ROOT / "build" / "releases" / f"{hashlib.sha256(inputs).hexdigest()}.json"
    if kept.exists():
        return json.loads(kept.read_text(encoding="utf-8"))
    kept.parent.mkdir(parents=True, exist_ok=True)
    check_out(commit, scratch)
    return record(scratch, pattern, kept)


def differences(released, current):
    """Return a line for each value of one case that is not as it was."""
    if released["error"] != current["error"]:
        paths = ["error"]
    else:
        paths = [path for path in released if released[path] != current.get(path)]
    return [
        f"{path}: {released[path][:300]!r} -> {current.get(path, 'missing')[:300]!r}"
        for path in paths
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    parser.add_argument("--only", default="", help="a regular expression for names")
    parser.add_argument(
        "--refused",
        action="store_true",
        help="list only the calls that the release answered and that now raise",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        released = released_record(arguments.commit, arguments.only, Path(scratch))
        current = record(ROOT, arguments.only, Path(scratch) / "current.json")

    n_changed = 0
    for name in released:
        is_refused = current[name]["error"] and not released[name]["error"]
        if arguments.refused and not is_refused:
            continue
        lines = differences(released[name], current[name])
        if lines:
            n_changed += 1
            print(f"{name}: {len(lines)} value(s)", *lines[:_MOST_SHOWN], sep="\n    ")
    n_values = sum(map(len, released.values()))
    n_errors = sum(bool(values["error"]) for values in released.values())
    finding = "raise now but not in" if arguments.refused else "differ from"
    print(
        f"{n_changed} of {len(released):,} cases {finding} {arguments.commit} "
        f"({n_values:,} values; {n_errors} cases raise there)."
    )
    return 1 if n_changed or not released else 0


if __name__ == "__main__":
    sys.exit(main())
