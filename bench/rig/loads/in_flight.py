"""Many children in flight at once, under a soft limit of 1,024 open files."""

import argparse
import asyncio
import contextlib
import resource
from dataclasses import dataclass, field
from pathlib import Path

from ..harnesses import OCTO, fill
from ..model import Reply, Request
from ..options import add_count
from ..processes import Peaks, descriptors, pss_mb
from ..repos import FACT, Repo
from ..survey import ANSWER, PROMPT, child_number, spawn
from ..tables import Row, table
from ..world import world

BOUND_MB = 150
PATIENCE_S = 120  # for the last child's request, after which those that came are answered


def configure(parser: argparse.ArgumentParser) -> None:
    add_count(parser, "--children", 1000, "at once")


@dataclass
class Crowd:
    """Holds each child's first request until all are open. Each then fetches one fact."""

    size: int
    repo: Repo
    commands: bool
    peaks: Peaks = field(default_factory=Peaks)
    all_here: asyncio.Event = field(default_factory=asyncio.Event)
    held: int = 0
    in_flight: int = 0
    own_mb: float = 0
    files: int = 0
    reported: int = 0
    complaint: str = ""

    def sample(self) -> None:
        self.own_mb = max(pss_mb(self.peaks.pid), self.own_mb)
        self.files = max(descriptors(self.peaks.pid), self.files)

    async def script(self, request: Request) -> Reply:
        child = child_number(request)
        if child is None or child % 10 == 0:
            self.sample()
        if child is None:
            return self._lead(request)
        if request.results:
            facts = FACT.findall(request.results[0])
            self.complaint = self.complaint if facts else request.results[0]
            return Reply(" ".join(facts) or "Nothing.")
        await self._hold()
        path = self.repo.files[child % len(self.repo.files)]
        command = fill(OCTO.shell, command=f"sleep 1; head -n 1 {path}")
        return Reply(calls=[command if self.commands else fill(OCTO.read, path=path)])

    def _lead(self, request: Request) -> Reply:
        if not request.results:
            return Reply(calls=[spawn(OCTO, n, self.commands) for n in range(self.size)])
        facts = self.repo.facts
        self.reported = sum(facts[n % len(facts)] in r for n, r in enumerate(request.results))
        self.peaks.sample()
        return Reply(ANSWER)

    async def _hold(self) -> None:
        self.held += 1
        self.in_flight = max(self.held, self.in_flight)
        if self.held < self.size:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.all_here.wait(), PATIENCE_S)
        else:
            self.sample()
            self.peaks.sample()
        self.all_here.set()
        self.held -= 1


async def run(options: argparse.Namespace, repo: Repo, scratch: Path) -> list[str]:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))  # for the model's sockets
    size, misses = options.children, []
    rows: list[Row] = []
    for work in ("read", "command"):
        crowd = Crowd(size, repo, commands=work == "command")
        peaks, limit = crowd.peaks, ["prlimit", "--nofile=1024:"]
        async with world(options.octo, scratch / work, repo, crowd.script) as octo:
            done = await octo.run(f"--max-sub-agents={size}", PROMPT, under=limit, peaks=peaks)
        memory = [crowd.own_mb, peaks.tree_mb, peaks.processes, crowd.files]
        rows.append([work, crowd.in_flight, crowd.reported, *memory, done.seconds])
        if crowd.in_flight < size or crowd.reported < size:
            counts = f"{crowd.in_flight} in flight and {crowd.reported} reported of {size}"
            misses.append(f"{work}: {counts} {crowd.complaint[:300]}")
        # The commands' own memory is the user's work, so it is shown but not bounded.
        if (peak := crowd.own_mb if crowd.commands else peaks.tree_mb) > BOUND_MB:
            misses.append(f"{work}: {peak:.0f} MB/{BOUND_MB} MB")
    head = "each_child in_flight reported octo_mb tree_mb processes descriptors wall_s"
    print(table(head.split(), rows))
    return misses
