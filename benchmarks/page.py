"""Writing a benchmark's figures to the docs, with the command and the hardware."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.command import TINY

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def processor() -> str:
    """Return the name of the CPU."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def write_page(
    name: str, title: str, command: str, body: str, peers: Sequence[str] = ()
) -> None:
    """Print the page, and save it as docs/figures/<name>.md unless it is tiny."""
    packages = ("scikit-learn", "numpy", "scipy", *peers)
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    page = (
        f"# {title}\n\nWritten by `{command}` on {os.cpu_count()} cores "
        f"({processor()}), with Python {platform.python_version()}, {versions}.\n\n"
        f"{body.strip()}\n"
    )
    print(page)
    if not TINY:
        (FIGURES / f"{name}.md").write_text(page, encoding="utf-8")
