"""Markdown tables, and the verdict on a benchmark's bounds."""

import sys
from collections.abc import Sequence

Row = Sequence[str | float]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(head: Sequence[str], rows: Sequence[Row]) -> str:
    cells = [[c if isinstance(c, str) else number(c) for c in row] for row in rows]
    lines = [head, ["---"] * len(head), *cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def verdict(misses: Sequence[str], check: bool) -> int:
    """Prints the misses, and gives the exit code."""
    print("short of target:", "; ".join(misses) or "none", file=sys.stderr)
    return int(check and bool(misses))
