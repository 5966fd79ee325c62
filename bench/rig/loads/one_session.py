"""Very many children, a batch after another, in one session."""

import argparse
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..harnesses import MODEL, OCTO, fill
from ..model import Reply, Request
from ..options import add_count
from ..processes import ANONYMOUS, Peaks
from ..repos import FACT, Repo
from ..survey import ANSWER, PROMPT, child_number, spawn
from ..tables import table
from ..world import World, world
from . import grew

BATCH = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add_count(parser, "--children", 10_000, "in all")
    add_count(parser, "--window", 200_000, "the model's, in tokens; it bounds the root's history")


@dataclass
class Batches:
    size: int
    repo: Repo
    octo: World = field(init=False)
    peaks: Peaks = field(default_factory=lambda: Peaks(ANONYMOUS))
    since: float = field(default_factory=time.monotonic)
    tenths: list[list[float]] = field(default_factory=list)
    spawned: int = 0
    reported: set[str] = field(default_factory=set)
    compactions: int = 0

    async def script(self, request: Request) -> Reply:
        if (child := child_number(request)) is not None:
            if not request.results:
                path = self.repo.files[child % len(self.repo.files)]
                return Reply(calls=[fill(OCTO.read, path=path)])
            return Reply(" ".join(FACT.findall(request.results[0])))
        results = (item for m in request.messages for item in m.results.items())
        self.reported.update(call for call, text in results if FACT.search(text))
        if "Summarise the conversation so far" in request.said:
            self.compactions += 1
            return Reply("The survey is under way.")
        if self.spawned >= self.size * (len(self.tenths) + 1) / 10:
            self._close_tenth(request)
        batch = range(self.spawned, min(self.spawned + BATCH, self.size))
        self.spawned = batch.stop
        return Reply(calls=[spawn(OCTO, n) for n in batch]) if batch else Reply(ANSWER)

    def _close_tenth(self, request: Request) -> None:
        self.peaks.sample()
        sizes = [self.peaks.tree_mb, self.octo.store_mb(), request.size / 1024, self.compactions]
        self.tenths.append([self.spawned, *sizes, time.monotonic() - self.since])
        self.peaks.tree_mb, self.since = 0, time.monotonic()


async def run(options: argparse.Namespace, repo: Repo, scratch: Path) -> list[str]:
    batches = Batches(options.children, repo)
    async with world(options.octo, scratch / "home", repo, batches.script) as octo:
        batches.octo = octo
        octo.data.mkdir(parents=True)
        config = f'[models."{MODEL}"]\ncontext_window = {options.window}\n'
        (octo.data / "config.toml").write_text(config)
        await octo.run(PROMPT, peaks=batches.peaks)
    head = "children peak_anon_mb store_mb root_request_kb compactions tenth_s"
    print(table(head.split(), batches.tenths))
    misses = grew("memory in MB", [tenth[1] for tenth in batches.tenths], 0.1, 2)
    per_child = [1024 * tenth[2] / tenth[0] for tenth in batches.tenths]
    misses += grew("the store in KB per child", per_child, 0.1, 0)
    if len(batches.reported) != options.children:
        misses.append(f"{len(batches.reported)} of {options.children} children reported")
    return misses
