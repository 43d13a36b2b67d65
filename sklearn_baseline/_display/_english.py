"""Plurals and lists, for sentences."""

from collections.abc import Sequence

# The most names in one list. A search can have hundreds of candidates.
MOST_NAMED = 3


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "1,000 rows"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """Return "a", "a and b" or "a, b and c"."""
    all_but_last = ", ".join(items[:-1])
    parts = [part for part in (all_but_last, items[-1]) if part]
    return f" {conjunction} ".join(parts)


def first_few(names: Sequence[str]) -> str:
    """Return "a; b; c; and 5 more". Semicolons part them, as names may hold commas."""
    parts = list(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        parts.append(f"and {len(names) - MOST_NAMED:,} more")
    return "; ".join(parts)
