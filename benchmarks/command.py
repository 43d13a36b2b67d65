"""The command line that the benchmarks share, and their tiny size.

With `--tiny`, a benchmark runs all of its code, peers included, on so little data that
it takes seconds. Its figures then mean nothing, and it writes no page.
"""

import argparse
import sys

# Read on import, because modules size their constants then. The processes that joblib
# starts are given the same arguments.
TINY = "--tiny" in sys.argv


def sized(full, *, tiny):
    """Return the value for a real measurement, or its stand-in under `--tiny`."""
    return tiny if TINY else full


def argument_parser(description, sections=()):
    """Return a parser of `--tiny` and, if there are `sections`, of their names."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # TINY would not see an abbreviation
    )
    parser.add_argument(
        "--tiny", action="store_true", help="run on very little data; write no page"
    )

    # Before Python 3.12, `choices` refuses an empty list of names.
    def section(name):
        if name not in sections:
            raise argparse.ArgumentTypeError(f"no section is named {name!r}")
        return name

    if sections:
        parser.add_argument(
            "sections", nargs="*", type=section, help=f"any of {', '.join(sections)}"
        )
    return parser
