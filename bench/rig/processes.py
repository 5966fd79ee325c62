"""Measures and ends the processes of this PID namespace."""

import asyncio
import contextlib
import os
import resource
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .isolation import inside

# Growth is judged by the heap and stacks alone: the code's pages come and go with the page cache.
ALL, ANONYMOUS = "Pss:", "Pss_Anon:"


def others() -> list[int]:
    """Every process but this one. As PID 1 of its namespace, it started them all."""
    if not inside():
        raise RuntimeError("not in a private PID namespace")
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def pss_mb(*pids: int, part: str = ALL) -> float:
    spaces: dict[str, int] = {}  # by address range, or a vfork would count its parent twice
    for pid in pids:
        with contextlib.suppress(OSError, ValueError):
            words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
            kb = int(words[words.index(part) + 1])
            spaces[words[0]] = max(kb, spaces.get(words[0], 0))
    return sum(spaces.values()) / 1024


def descriptors(pid: int) -> int:
    with contextlib.suppress(OSError):
        return len(os.listdir(f"/proc/{pid}/fd"))
    return 0


def tree_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def reap(pid: int) -> None:
    """Reaping an orphan adds its CPU time to the total."""
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)


def sweep() -> None:
    while pids := others():
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            reap(pid)


@dataclass
class Peaks:
    """The most that was seen of a harness's process tree."""

    part: str = ALL
    pid: int = 0
    tree_mb: float = 0
    processes: int = 0

    def sample(self) -> None:
        pids = others()
        self.tree_mb = max(pss_mb(*pids, part=self.part), self.tree_mb)
        self.processes = max(len(pids), self.processes)
        for orphan in set(pids) - {self.pid}:
            reap(orphan)

    @contextlib.contextmanager
    def watching(self, pid: int, period: float = 0.05) -> Iterator[None]:
        async def watch() -> None:
            while True:
                await asyncio.sleep(period)
                await asyncio.to_thread(self.sample)

        self.pid, watcher = pid, asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()
