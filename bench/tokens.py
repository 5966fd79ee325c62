#!/usr/bin/env -S python3 -B
"""Reports the input that a fan-out is billed for, under a model of Anthropic's prompt cache."""

import argparse
import asyncio
import random
import sys
from dataclasses import replace
from pathlib import Path

from rig.harnesses import OCTO
from rig.isolation import isolated
from rig.model import Reply, Request
from rig.model.cache import Bill, PromptCache
from rig.options import add_check, add_count, octo_parser
from rig.repos import Repo, small_repo
from rig.scenarios import SCENARIOS
from rig.survey import PROMPT, Survey, child_number
from rig.tables import Row, table, verdict
from rig.world import world

LAST_RULE = "The last rule of this project."
TARGET = 0.9


async def fan_out(
    options: argparse.Namespace, repo: Repo, home: Path, kind: str
) -> tuple[list[Bill], list[Bill]]:
    """Gives the bills of all requests, and those of the children's."""
    survey = Survey(replace(OCTO, reader=kind), SCENARIOS["fanout"], repo)
    cache, children, chance = PromptCache(), [], random.Random(0)

    async def script(request: Request) -> Reply:
        delay = options.first_token * chance.uniform(0.7, 1.3)
        bill = cache.charge(request.body, request.arrived, request.arrived + delay)
        if child_number(request) is not None:
            children.append(bill)
        await asyncio.sleep(delay)
        return survey.reply(request)

    async with world(options.octo, home, repo, script) as octo:
        await octo.run(PROMPT)
        if survey.missing() or not all(LAST_RULE in bill.prompt for bill in children):
            raise octo.fail("a fact was lost, or a child was not given the whole of AGENTS.md")
    return cache.bills, children


def main() -> int:
    parser = octo_parser(__doc__)
    add_count(parser, "--agents-md-kb", 20, "the size of AGENTS.md")
    parser.add_argument("--first-token", type=float, default=1.5, help="mean seconds to it")
    add_check(parser)
    options = parser.parse_args()
    columns: dict[str, dict[str, str | float]] = {}
    misses = []
    with isolated() as scratch:
        repo = small_repo(scratch / "repo")
        rules = (
            f"- Rule {n}: keep it plain".ljust(63, ".") for n in range(options.agents_md_kb * 16)
        )
        (repo.root / "AGENTS.md").write_text("\n".join([*rules, LAST_RULE]))
        for kind in (OCTO.reader, OCTO.writer):
            bills, children = asyncio.run(fan_out(options, repo, scratch / kind, kind))
            total, read = sum(b.total for b in bills), sum(b.read for b in bills)
            cacheable, billed = sum(b.repeated for b in bills), sum(b.billed for b in bills)
            writes = sum(LAST_RULE not in bill.hit for bill in children)
            columns[kind] = {
                "requests": len(bills),
                "input tokens": total,
                "of them cacheable": cacheable,
                "read from the cache": read,
                "written to the cache": sum(b.written for b in bills),
                "writes of the children's shared prefix": writes,
                "read / cacheable": f"{read / cacheable:.1%}",
                "read / all input": f"{read / total:.1%}",
                "billed, in tokens at the full price": billed,
                "billed / the price with no cache": f"{billed / total:.1%}",
            }
            if writes != 1 or read < TARGET * cacheable:
                misses.append(
                    f"{kind}: {writes} writes/1, {read / cacheable:.1%}/{TARGET:.0%} read"
                )
    rows: list[Row] = [[row, *(c[row] for c in columns.values())] for row in columns[OCTO.reader]]
    print(table(["type of the children", *columns], rows))
    return verdict(misses, options.check)


if __name__ == "__main__":
    sys.exit(main())
