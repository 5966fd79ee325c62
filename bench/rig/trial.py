"""One measured run of one harness through one scenario."""

import asyncio
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from .model import Reply, Request, ScriptedModel
from .processes import Peaks, sweep, tree_cpu_s
from .survey import ANSWER, PROMPT, Survey

TIMEOUT = 300


@dataclass
class Trial:
    survey: Survey
    home: Path
    requests: list[Request] = field(default_factory=list)
    peaks: Peaks = field(default_factory=Peaks)
    sampling_s: float = 0

    async def measure(self) -> dict[str, float]:
        """Raises RuntimeError unless the work was really done."""
        async with ScriptedModel(self._script) as model:
            cpu, began = tree_cpu_s(), time.monotonic()
            process = await self._start(model.url)
            with self.peaks.watching(process.pid):
                try:
                    code = await asyncio.wait_for(process.wait(), TIMEOUT)
                except TimeoutError:
                    process.kill()
                    code = await process.wait()
            wall = time.monotonic() - began - self.sampling_s
            sweep()
        output = (self.home / "output.log").read_text(errors="replace")
        missing = self.survey.missing()
        for note in self.survey.notes():
            note.unlink()
        if code or missing or model.errors or ANSWER not in output:
            why = f"exit {code}, {missing} facts missing, server errors {model.errors[:1]}"
            raise RuntimeError(f"{why}, output ends {output[-200:]!r}")
        return {"cpu_s": tree_cpu_s() - cpu} | self._figures(began, wall)

    async def _script(self, request: Request) -> Reply:
        self.requests.append(request)
        reply = self.survey.reply(request)
        if reply.text == ANSWER:  # a run can be shorter than the sampling period
            began = time.monotonic()
            self.peaks.sample()
            self.sampling_s = time.monotonic() - began
        reply.pause = self.survey.scenario.pause
        return reply

    async def _start(self, url: str) -> asyncio.subprocess.Process:
        harness, cwd = self.survey.harness, self.survey.repo.root
        env = harness.move_in(self.home, url)
        more = harness.shell_args if self.survey.scenario.work == "shell" else ""
        argv = [harness.binary, *more.split(), *harness.args.split(), PROMPT]
        with (self.home / "output.log").open("wb") as log:
            return await asyncio.create_subprocess_exec(
                *argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _figures(self, began: float, wall: float) -> dict[str, float]:
        scenario, children = self.survey.scenario, self.survey.children.values()
        spans = [(rs[0].arrived, rs[-1].answered or 0) for rs in children]
        spawned = (self.survey.parent[0].answered or 0) - scenario.pause / 2
        return {
            "pss_mb": self.peaks.tree_mb,
            "wall_s": wall,
            "first_s": self.requests[0].arrived - began,
            # The ideal: the parent's calls, the last child's rounds and report, the answer.
            "over_ideal_s": wall - scenario.pause * (scenario.children + scenario.rounds + 2),
            "sent_kb": sum(r.size for r in self.requests) / 1024,
            "child_kb": max((rs[0].size for rs in children), default=0) / 1024,
            "in_flight": max((sum(a <= t < b for a, b in spans) for t, _ in spans), default=0),
            "early": sum(a < spawned for a, _ in spans),  # began while the parent was streaming
            "refused": self.survey.refused,
        }
