"""One long-lived `octo serve` under random provider faults."""

import argparse
import asyncio
import os
import random
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..harnesses import OCTO, fill
from ..model import Call, Json, Reply, Request
from ..options import add_count
from ..processes import ANONYMOUS, descriptors, others, pss_mb
from ..repos import Repo
from ..survey import ANSWER, PROMPT, child_number, spawn
from ..tables import table
from ..web_api import Server, serving
from ..world import World, world
from . import grew

CHILDREN = 4
FAULT_RATE = 0.1
# Each with the share and the slack that it may grow by.
GAUGES = {
    "anon_mb": (0.1, 2),
    "descriptors": (0, 4),
    "processes": (0, 0),
    "temp_files": (0, 0),
    "working_files": (0, 0),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--minutes", type=float, default=20, help="how long")
    add_count(parser, "--users", 3, "sessions at once")
    add_count(parser, "--seed", 1, "of the faults")


@dataclass
class FaultyModel:
    repo: Repo
    chance: random.Random
    faults: Counter[str] = field(default_factory=Counter)

    async def script(self, request: Request) -> Reply:
        reply = self._reply(request)
        reply.pause = self.chance.uniform(0, 0.2)
        if self.chance.random() >= FAULT_RATE:
            return reply
        faults = {
            "overload": Reply("Overloaded", status=529),
            "server error": Reply("Internal error", status=500),
            "rate limit": Reply("Slow down", status=429, headers={"retry-after": "1"}),
            "refusal": Reply("Invalid request", status=400),
            "cut stream": replace(reply, cut_after=self.chance.randrange(2)),
            "output limit": Reply("As I was", truncated=True),
            "slow stream": replace(reply, pause=1),
        }
        self.faults[name := self.chance.choice(list(faults))] += 1
        return faults[name]

    def _reply(self, request: Request) -> Reply:
        if (child := child_number(request)) is not None:
            calls = self._work(child)[len(request.results) :][:1]
            return Reply(calls=calls) if calls else Reply("Done.")
        if request.results:
            return Reply(ANSWER)
        return Reply(calls=[spawn(OCTO, n, writes=n % 2 == 1) for n in range(CHILDREN)])

    def _work(self, child: int) -> list[Call]:
        # It leaves a temporary file and a process behind, for octo to clear away.
        untidy = fill(OCTO.shell, command="mktemp; sleep 600 & echo started")
        search = fill(OCTO.search, pattern="needle_00", path=self.repo.src)
        return [fill(OCTO.read, path=self.repo.files[child]), search, untidy]


def files_under(folder: Path, besides: str) -> int:
    return sum(len(set(names) - {besides}) for _, _, names in os.walk(folder))


def gauges(octo: World, server: Server) -> list[float]:
    temp = files_under(octo.home / "tmp", besides=".keep")
    working = files_under(octo.data / "work", besides="driver.lock")  # each session keeps one
    return [
        pss_mb(*others(), part=ANONYMOUS),
        descriptors(server.pid),
        len(others()),
        temp,
        working,
    ]


async def run(options: argparse.Namespace, repo: Repo, scratch: Path) -> list[str]:
    model = FaultyModel(repo, random.Random(options.seed))
    sessions: list[Json] = []
    samples: list[list[float]] = []
    async with (
        world(options.octo, scratch / "home", repo, model.script) as octo,
        serving(octo) as server,
    ):
        began = time.monotonic()
        minutes = 0.0
        while minutes < options.minutes:
            users = (server.converse(PROMPT, poll_s=0.25) for _ in range(options.users))
            sessions += await asyncio.gather(*users)
            # The others are kept, since deleting them all would hide what a session holds on to.
            await server.call("DELETE", f"sessions/{sessions[-1]['id']}")
            await asyncio.sleep(1)
            minutes = (time.monotonic() - began) / 60
            samples.append([minutes, len(sessions), octo.store_mb(), *gauges(octo, server)])
    shown = samples[:: -max(len(samples) // 10, 1)][::-1]
    print(table(["minute", "sessions", "store_mb", *GAUGES], shown))
    print("faults:", dict(model.faults))
    print("roots:", dict(Counter(session["status"] for session in sessions)))
    print("children:", dict(Counter(a["status"] for s in sessions for a in s["agents"])), "\n")
    misses = octo.model.errors[:1]
    if not any(agent["status"] == "completed" for s in sessions for agent in s["agents"]):
        misses.append("no child completed")
    for column, (name, allowance) in enumerate(GAUGES.items(), start=3):
        misses += grew(name, [sample[column] for sample in samples], *allowance)
    return misses
