"""The model's part in a scenario: survey a repository, alone or through children."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .harnesses import CAP, Harness, fill
from .model import Call, Reply, Request
from .repos import FACT, Repo, needle
from .scenarios import Scenario

PROMPT, ANSWER = "RACE-PARENT: survey this repository.", "The survey is complete."


def child_number(request: Request) -> int | None:
    if PROMPT in request.said:
        return None
    # Codex hands a child its task in a part that is not text, so its raw input is searched.
    match = re.search(r"RACE-CHILD-(\d+)", str(request.body.get("input", request.said)))
    return int(match[1]) if match else None


@dataclass
class Survey:
    harness: Harness
    scenario: Scenario
    repo: Repo
    parent: list[Request] = field(default_factory=list)
    children: dict[int, list[Request]] = field(default_factory=dict)
    spawns: dict[int, str] = field(default_factory=dict)  # child -> the call that was not refused
    heard: set[str] = field(default_factory=set)
    refused: int = 0

    def reply(self, request: Request) -> Reply:
        if PROMPT in request.said:
            self.parent.append(request)
            return self._lead(request) if self.scenario.children else self._work_alone(request)
        if (child := child_number(request)) is not None:
            self.children.setdefault(child, []).append(request)
            return self._work_as_child(child, request)
        return Reply("Noted.")

    def missing(self) -> int:
        """Facts that never reached the parent, or the file that a command was to write."""
        facts = self.repo.facts[: self.scenario.facts]
        found = self.heard
        if self.scenario.work == "shell":
            found = found & set(FACT.findall("".join(map(Path.read_text, self.notes()))))
        return len(set(facts) - found)

    def notes(self) -> list[Path]:
        return list(self.repo.root.glob("note_*.txt"))

    def _work_alone(self, request: Request) -> Reply:
        self.heard.update(FACT.findall("".join(request.results[-1:])))
        done = len(self.parent) - 1
        if done < self.scenario.rounds:
            return Reply(calls=[fill(self.harness.read, path=self.repo.files[done])])
        return Reply(ANSWER)

    def _work_as_child(self, child: int, request: Request) -> Reply:
        done = len(request.results)
        if done < self.scenario.rounds:
            return Reply(calls=[self._fetch(child * self.scenario.rounds + done, done)])
        facts = FACT.findall("".join(request.results))
        return Reply(f"RACE-REPORT-{child}: {' '.join(facts)}")

    def _fetch(self, fact: int, done: int) -> Call:
        path = self.repo.files[fact]
        if self.scenario.work == "shell":
            return fill(self.harness.shell, command=f"head -n 1 {path} | tee note_{fact}.txt")
        if self.scenario.work == "browse" and done % 2:
            return fill(self.harness.read, path=path)
        return fill(self.harness.search, pattern=needle(fact), path=self.repo.src)

    def _lead(self, request: Request) -> Reply:
        """Spawn all at once. Retry those a harness refuses as room appears, as a model would."""
        results = {k: v for m in request.messages for k, v in m.results.items()}
        text = "\n".join([request.said, *results.values()])
        self.heard.update(FACT.findall(text))
        reported = {int(n) for n in re.findall(r"RACE-REPORT-(\d+)", text)}
        for child, call_id in list(self.spawns.items()):
            if child not in self.children and "limit" in results.get(call_id, "").lower():
                self.refused += 1
                del self.spawns[child]
        room = CAP - len(self.spawns.keys() - reported) if self.refused else self.scenario.children
        todo = [n for n in range(self.scenario.children) if n not in self.spawns][: max(room, 0)]
        calls = [spawn(self.harness, n, writes=self.scenario.work == "shell") for n in todo]
        self.spawns |= {n: call.id for n, call in zip(todo, calls, strict=True)}
        if not calls and self.harness.wait and self.spawns.keys() - reported:
            calls = [fill(self.harness.wait)]
        return Reply(calls=calls) if calls else Reply(ANSWER)


def spawn(harness: Harness, child: int, writes: bool = False) -> Call:
    kind = harness.writer if writes else harness.reader
    return fill(harness.spawn, name=f"part_{child}", prompt=f"RACE-CHILD-{child}", type=kind)
