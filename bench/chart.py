#!/usr/bin/env -S python3 -B
"""Draws the CPU and memory of `race.py --json` as an SVG, on stdout."""

import argparse
import json
from collections.abc import Iterator
from html import escape
from pathlib import Path

from rig.model import Json
from rig.tables import number

NAMES = {"claude": "Claude Code", "codex": "Codex"}
PANELS = {
    "cpu_s": ("CPU time", "s", 200),
    "pss_mb": ("Peak memory", "MB", 520),
}  # and its left edge
WIDTH, BAR, ROW, GAP, TOP = 840, 240, 18, 16, 44
# It has a ground of its own, since a page's theme need not be the one that the browser reports.
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #59636e }
.strong { font-weight: 600; fill: #1f2328 }
.ground { fill: #fff } .peer { fill: #afb8c1 } .octo { fill: #0969da } line { stroke: #d1d9e0 }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 } .strong { fill: #f0f6fc }
  .ground { fill: #0d1117 } .peer { fill: #59636e } .octo { fill: #4493f8 } line { stroke: #30363d }
}
"""


def text(x: float, y: float, words: str, strong: bool = False) -> str:
    style = ' class="strong"' if strong else ""
    return f'<text x="{x:.1f}" y="{y}"{style}>{escape(words)}</text>'


def scenario(name: str, rows: Json, top: int) -> Iterator[str]:
    yield f'<line x1="16" x2="{WIDTH - 16}" y1="{top - GAP // 2}" y2="{top - GAP // 2}"/>'
    yield text(16, top + 13, name, strong=True)
    for n, (harness, row) in enumerate(rows.items()):
        y, ours = top + n * ROW, harness == "octo"
        yield text(100, y + 13, NAMES.get(harness, harness), ours)
        for column, (_, unit, x) in PANELS.items():
            if "failed" in row:
                yield text(x, y + 13, "failed")
                continue
            value = row["median"][column]
            most = max(r["median"][column] for r in rows.values() if "median" in r)
            width, kind = max(BAR * value / most, 1), "octo" if ours else "peer"
            yield f'<rect class="{kind}" x="{x}" y="{y + 3}" width="{width:.1f}" height="12"/>'
            yield text(x + width + 6, y + 13, f"{number(value)} {unit}", ours)


def chart(results: Json) -> str:
    parts = [text(x, 24, title, strong=True) for title, _, x in PANELS.values()]
    top = TOP
    for name, rows in results.items():
        parts += scenario(name, rows, top)
        top += len(rows) * ROW + GAP
    parts.append(text(16, top + 8, "Shorter is better. Each scenario has its own linear scale."))
    height = top + 22
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" role="img">',
            "<title>CPU time and peak memory of each harness, by scenario</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="ground" width="{WIDTH}" height="{height}" rx="8"/>',
            *parts,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output of race.py --json")
    print(chart(json.loads(parser.parse_args().results.read_text())))
