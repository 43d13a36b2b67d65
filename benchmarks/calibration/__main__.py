"""Measure error rates, coverage and power, and write the tables for the docs.

python -m benchmarks.calibration            # everything
python -m benchmarks.calibration selection  # only the choice among models
"""

import argparse
from importlib import import_module

from benchmarks.page import write_page

PAGES = {
    "verdicts": ("calibration", "Error rates, coverage and power"),
    "tables": ("real-tables", "Out-of-fold intervals on real tables"),
    "forecasts": ("forecasts", "Error rates and power for forecasts"),
    "selection": ("selection", "Error rates in model selection"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("section", nargs="?", choices=list(PAGES))
parser.add_argument("--runs", type=int, default=1000, help="runs in each cell")
parser.add_argument("--jobs", type=int, default=2)
arguments = parser.parse_args()
for section in [arguments.section] if arguments.section else PAGES:
    module = import_module(f"benchmarks.calibration.{section}")
    command = f"python -m benchmarks.calibration {section}"
    if arguments.runs != parser.get_default("runs"):
        command += f" --runs {arguments.runs}"
    write_page(*PAGES[section], command, module.report(arguments.runs, arguments.jobs))
