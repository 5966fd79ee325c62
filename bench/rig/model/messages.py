"""Requests and replies, in one form for all protocols."""

import itertools
import json
import time
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
serial = itertools.count(1)


@dataclass
class Call:
    name: str
    args: Json | str  # a string is sent as it is, valid JSON or not
    id: str = field(default_factory=lambda: f"call_{next(serial):08d}")
    namespace: str | None = None  # Responses only

    @property
    def raw(self) -> str:
        return self.args if isinstance(self.args, str) else json.dumps(self.args)


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    status: int = 200  # any other status sends `text` as the error's message
    headers: dict[str, str] = field(default_factory=dict)
    pause: float = 0  # seconds before each content block, as generation would take
    cut_after: int | None = None  # drop the connection after this many blocks
    truncated: bool = False  # stop for the output limit


@dataclass
class Message:
    role: str
    text: str = ""
    call_ids: list[str] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    body: Json
    size: int
    messages: list[Message]
    arrived: float = field(default_factory=time.monotonic)
    answered: float | None = None

    @property
    def model(self) -> str:
        return str(self.body.get("model", ""))

    @property
    def said(self) -> str:
        """Everything the user side typed, without tool results."""
        return "\n".join(m.text for m in self.messages if m.role == "user")

    @property
    def results(self) -> list[str]:
        return [r for m in self.messages for r in m.results.values()]
