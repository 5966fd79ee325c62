"""Start-up and `sessions list` with very many stored sessions, against next to none."""

import argparse
import asyncio
import json
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from ..model import Reply, Request
from ..options import add_count
from ..processes import ANONYMOUS, pss_mb
from ..repos import Repo
from ..tables import Row, table
from ..web_api import serving
from ..world import World, world
from . import grew


def configure(parser: argparse.ArgumentParser) -> None:
    add_count(parser, "--sessions", 10_000, "to store")
    add_count(parser, "--runs", 15, "of each command, for the median")


async def fill_store(octo: World, sessions: int) -> None:
    todo = iter(range(sessions))
    async with serving(octo) as server:

        async def user() -> None:
            for n in todo:
                await server.converse(f"Question {n}", poll_s=0.01)

        await asyncio.gather(*(user() for _ in range(4)))
        memory = pss_mb(server.pid, part=ANONYMOUS)
        print(f"The server that stored them ended with {memory:.0f} MB of anonymous memory.\n")
    listed = await octo.run("sessions", "list", "--json", f"--limit={sessions}")
    if len(json.loads(listed.stdout)) != sessions:
        raise octo.fail("some sessions were not stored")


async def run(options: argparse.Namespace, repo: Repo, scratch: Path) -> list[str]:
    arrived = 0.0

    async def script(request: Request) -> Reply:
        nonlocal arrived
        arrived = request.arrived
        return Reply("Done.")

    times: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    async with world(options.octo, scratch / "full", repo, script) as full:
        await fill_store(full, options.sessions)
        empty = replace(full, home=scratch / "empty")
        await empty.run("Hello")  # making the store is no part of a usual start
        for octo in [empty, full] * options.runs:
            began = time.monotonic()
            await octo.run("Hello")
            times["first request"][octo.home].append(arrived - began)
            for command in ("--continue", "sessions list", "sessions list --all"):
                times[command][octo.home].append((await octo.run(*command.split())).seconds)
    rows: list[Row] = []
    misses = []
    for name, by_home in times.items():
        pair = [1000 * median(by_home[octo.home]) for octo in (empty, full)]
        rows.append([name, *pair])
        misses += grew(f"{name} in ms", pair, 0.2, 2)
    print(table(["ms", "new store", f"{options.sessions:,} sessions"], rows))
    return misses
