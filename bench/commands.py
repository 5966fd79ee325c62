#!/usr/bin/env -S python3 -B
"""Times octo's other commands, on small and large inputs."""

import argparse
import asyncio
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from rig.harnesses import OCTO, fill
from rig.isolation import isolated
from rig.model import Call, Json, Reply, Request
from rig.options import add_count, octo_parser
from rig.processes import Peaks
from rig.repos import Repo, small_repo
from rig.tables import Row, table
from rig.world import World, world

ORDER = "ORDER: "
CALLS_PER_REPLY = 19
CLIENT = {"name": "bench", "version": "1"}
GREETINGS: dict[str, Json] = {
    "mcp serve": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT},
    "acp": {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": CLIENT},
}


def play(repo: Repo, request: Request) -> Reply:
    """Follows the first order: `read N` (messages), `write` or `isolate`."""
    done = len(request.results)
    match request.said.partition(ORDER)[2].split()[:2]:
        case ["read", size] if (left := int(size) - done - len(request.messages) // 2 - 3) > 0:
            files = len(repo.files)
            reads = [
                {"path": str(repo.files[n % files]), "offset": 1 + n // files % 64, "limit": 1}
                for n in range(done, done + min(left, CALLS_PER_REPLY))
            ]
            return Reply("Reading on.", [Call(OCTO.read.name, args) for args in reads])
        case ["write", *_] if not done:
            return Reply(calls=[fill(OCTO.shell, command="date +%N > note.txt")])
        case ["isolate", *_] if not done:
            task = {
                "subagent_type": OCTO.writer,
                "prompt": f"{ORDER}write",
                "isolation": "worktree",
            }
            return Reply(calls=[Call(OCTO.spawn.name, task)])
    return Reply("Done.")


@dataclass
class Stopwatch:
    octo: World
    runs: int
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))

    async def once(self, command: str, *more: str, on: str = "", expect: str = "") -> None:
        done = await self.octo.run(*command.split(), *more)
        if expect not in done.stdout:
            raise self.octo.fail(f"octo {command} printed no {expect!r}: {done.stdout[-200:]}")
        self.seconds[command, on].append(done.seconds)

    async def repeat(self, command: str, *more: str, on: str = "", expect: str = "") -> None:
        for _ in range(self.runs):
            await self.once(command, *more, on=on, expect=expect)

    async def agents(self, types: int) -> None:
        folder = self.octo.data / "agents"
        folder.mkdir(parents=True, exist_ok=True)
        for n in range(types):
            head = f"description: Looks after part {n} of the code\ntools: Read, Grep, Bash"
            (folder / f"type-{n}.md").write_text(f"---\n{head}\n---\n" + "Be thorough.\n" * 300)
        on, last = f"{types:,} types", f"type-{types - 1}"
        await self.repeat("agents list", on=on, expect=last)
        await self.repeat("agents show", last, on=on, expect="Be thorough.")
        await self.repeat("agents check", on=on)
        for path in folder.iterdir():
            path.unlink()

    async def session(self, messages: int) -> None:
        made = await self.octo.run("--output-format=json", f"{ORDER}read {messages}")
        session, on = json.loads(made.stdout)["session_id"], f"{messages:,} messages"
        await self.repeat("sessions list", on=on)
        for command in ("sessions show", "sessions export", "sessions export --format=jsonl"):
            await self.repeat(command, session, on=on, expect="Done.")
        await self.repeat("--continue", on=on, expect="Done.")
        await self.repeat("--continue again", on=on, expect="Done.")
        await self.once("sessions delete", session, on=on)

    async def changes(self) -> None:
        on = f"{len(self.octo.repo.files)} files"
        for _ in range(self.runs):
            await self.octo.run(f"{ORDER}write")
            await self.once("undo", on=on, expect="note.txt")
            for ending in ("apply", "discard"):
                await self.octo.run(f"{ORDER}isolate")
                await self.once("worktrees list", on=on, expect="agent_1")
                await self.once("worktrees show", "agent_1", on=on, expect="note.txt")
                await self.once(f"worktrees {ending}", "agent_1", on=on)

    async def greeting(self, command: str) -> None:
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETINGS[command]}
        for _ in range(self.runs):
            began = time.monotonic()
            process = await self.octo.start(*command.split())
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(hello).encode() + b"\n")
            answer = await asyncio.wait_for(process.stdout.readline(), 60)
            self.seconds[command, "to the first response"].append(time.monotonic() - began)
            process.stdin.close()
            await process.wait()
            if "result" not in json.loads(answer or b"{}"):
                raise self.octo.fail(f"octo {command} answered {answer!r}")

    async def workflow(self, agents: int) -> None:
        script, peaks = self.octo.home / "many.js", Peaks()
        script.write_text(
            f"const items = [...Array({agents}).keys()];\n"
            "return (await parallel(items, (n) => agent(`Part ${n}`))).length;\n"
        )
        done = await self.octo.run("workflow", "run", str(script), peaks=peaks)
        if json.loads(done.stdout) != agents:
            raise self.octo.fail(f"the workflow returned {done.stdout}")
        memory = f"peak {peaks.tree_mb:.0f} MB" if peaks.tree_mb else "too quick to sample"
        self.seconds["workflow run", f"{agents:,} agents, {memory}"].append(done.seconds)


async def time_all(options: argparse.Namespace, scratch: Path) -> list[Row]:
    repo = small_repo(scratch / "repo")

    async def script(request: Request) -> Reply:
        return play(repo, request)

    async with world(options.octo, scratch / "home", repo, script) as octo:
        watch = Stopwatch(octo, options.runs)
        for command in (
            "--version",
            "--help",
            "completions bash",
            "man",
            "doctor",
            "workflow list",
        ):
            await watch.repeat(command)
        for command in GREETINGS:
            await watch.greeting(command)
        for types in (10, options.types):
            await watch.agents(types)
        for messages in (10, options.messages):
            await watch.session(messages)
        await watch.changes()
        await watch.workflow(options.agents)
    return [
        [command, on, 1000 * median(times), 1000 * max(times), len(times)]
        for (command, on), times in watch.seconds.items()
    ]


def main() -> None:
    parser = octo_parser(__doc__)
    add_count(parser, "--runs", 5, "of each command, for the median")
    add_count(parser, "--types", 1000, "agent types, in the large case")
    add_count(parser, "--messages", 5000, "in the large session")
    add_count(parser, "--agents", 1000, "in the workflow")
    options = parser.parse_args()
    with isolated() as scratch:
        rows = asyncio.run(time_all(options, scratch))
    print(table(["octo", "on", "median_ms", "slowest_ms", "runs"], rows))


if __name__ == "__main__":
    main()
