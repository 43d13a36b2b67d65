"""Measure error rates, coverage and power, and write the tables for the docs.

python -m benchmarks.calibration            # every page
python -m benchmarks.calibration selection  # only the choice among models
"""

from importlib import import_module

from benchmarks.command import argument_parser, sized
from benchmarks.page import write_page

from .runs import FEWEST_RUNS

# For each module, the name and the title of its page.
PAGES = {
    "verdicts": ("calibration", "Error rates, coverage and power"),
    "tables": ("real-tables", "Out-of-fold intervals on real tables"),
    "forecasts": ("forecasts", "Error rates and power for forecasts"),
    "backtests": ("backtest-errors", "Error rates and power for rolling backtests"),
    "features": ("feature-verdicts", "Error rates, power and cost for features"),
    "scores": ("item-scores", "Error rates and widths for scores of items"),
    "luck": ("luck", "Luck in fitting"),
    "selection": ("selection", "Error rates in model selection"),
}
N_RUNS = sized(1000, tiny=FEWEST_RUNS)


def main():
    parser = argument_parser(__doc__, PAGES)
    parser.add_argument("--runs", type=int, default=N_RUNS, help="runs in each cell")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    for section in arguments.sections or PAGES:
        module = import_module(f"benchmarks.calibration.{section}")
        command = f"python -m benchmarks.calibration {section}"
        if arguments.runs != N_RUNS:
            command += f" --runs {arguments.runs}"
        name, title = PAGES[section]
        write_page(name, title, command, module.report(arguments.runs, arguments.jobs))


if __name__ == "__main__":
    main()
