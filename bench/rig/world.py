"""octo in a home of its own, in a repository, before a scripted model."""

import asyncio
import contextlib
import subprocess
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .harnesses import MODEL, OCTO
from .model import Script, ScriptedModel
from .processes import Peaks, sweep
from .repos import Repo

TIMEOUT = 1800


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float


@dataclass
class World:
    binary: Path
    home: Path
    repo: Repo
    model: ScriptedModel

    @property
    def data(self) -> Path:
        return self.home / ".octo"

    def store_mb(self) -> float:
        return sum(path.stat().st_size for path in self.data.glob("sessions.sqlite3*")) / 2**20

    def fail(self, what: str) -> RuntimeError:
        log = (self.home / "stderr.log").read_text(errors="replace")
        return RuntimeError(f"{what}; server errors {self.model.errors[:1]}; stderr {log[-600:]}")

    async def start(self, *args: str, under: Sequence[str] = ()) -> asyncio.subprocess.Process:
        env = OCTO.move_in(self.home, self.model.url) | {"OCTO_MODEL": MODEL}
        with (self.home / "stderr.log").open("wb") as log:
            return await asyncio.create_subprocess_exec(
                *under,
                self.binary,
                *args,
                cwd=self.repo.root,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    async def run(
        self, *args: str, under: Sequence[str] = (), peaks: Peaks | None = None
    ) -> Finished:
        """Raises RuntimeError unless it succeeds."""
        began = time.monotonic()
        process = await self.start(*args, under=under)
        assert process.stdin
        process.stdin.close()
        with peaks.watching(process.pid, 0.25) if peaks else contextlib.nullcontext():
            stdout, _ = await asyncio.wait_for(process.communicate(), TIMEOUT)
        seconds = time.monotonic() - began
        if process.returncode or self.model.errors:
            raise self.fail(f"octo {' '.join(args)}: exit {process.returncode}")
        return Finished(stdout.decode(), seconds)


@contextlib.asynccontextmanager
async def world(binary: Path, home: Path, repo: Repo, script: Script) -> AsyncIterator[World]:
    async with ScriptedModel(script) as model:
        try:
            yield World(binary, home, repo, model)
        finally:
            sweep()
