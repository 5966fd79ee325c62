"""Anthropic's prompt cache, as its documentation describes it. A token is four bytes here."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from os.path import commonprefix

from .messages import Json

MINIMUM, MARKS, LOOKBACK, LIFETIME_S = 512, 4, 20, 300
WRITE_PRICE, READ_PRICE = 1.25, 0.05  # of the input price, on Opus 5.5 and later
# Changing one of these loses the cached messages, but not the tools and the system prompt.
SETTINGS = ("tool_choice", "thinking", "output_config")


def tokens(text: str) -> int:
    return len(text.encode()) // 4


@dataclass(frozen=True)
class Bill:
    """One request's input."""

    prompt: str
    hit: str  # the start of the prompt that was read from the cache
    written: int
    repeated: int  # what a perfect cache would have read

    @property
    def total(self) -> int:
        return tokens(self.prompt)

    @property
    def read(self) -> int:
        return tokens(self.hit)

    @property
    def billed(self) -> float:
        plain = self.total - self.read - self.written
        return plain + self.written * WRITE_PRICE + self.read * READ_PRICE


def _blocks(body: Json) -> Iterator[Json]:
    def listed(content: str | list[Json]) -> list[Json]:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    yield from body.get("tools", [])
    yield from listed(body.get("system", []))
    settings = {key: body[key] for key in SETTINGS if key in body}
    for message in body["messages"]:
        for block in listed(message["content"]):
            yield settings | {"role": message["role"]} | block
            settings = {}


@dataclass(frozen=True)
class _Prefix:
    text: str
    position: int
    marked: bool


def _prefixes(body: Json) -> list[_Prefix]:
    """The prompt up to the end of each block. A run of calls, or of results, is one position."""
    prefixes, text, position = [], body["model"], 0
    for kind, run in groupby(_blocks(body), lambda block: block.get("type")):
        for n, block in enumerate(run):
            position += n == 0 or kind not in ("tool_use", "tool_result")
            content = {key: value for key, value in block.items() if key != "cache_control"}
            text += json.dumps(content, ensure_ascii=False)
            prefixes.append(_Prefix(text, position, "cache_control" in block))
    if "cache_control" in body:
        prefixes[-1] = _Prefix(text, position, marked=True)
    return prefixes


@dataclass
class PromptCache:
    bills: list[Bill] = field(default_factory=list)
    _readable_from: dict[str, float] = field(default_factory=dict)
    _last_used: dict[str, float] = field(default_factory=dict)

    def charge(self, body: Json, arrived: float, response_begins: float) -> Bill:
        prefixes = _prefixes(body)
        if sum(prefix.marked for prefix in prefixes) > MARKS:
            raise ValueError(f"more than {MARKS} cache marks")
        marks = [p for p in prefixes if p.marked and tokens(p.text) >= MINIMUM]
        self._expire(arrived)
        hits = [
            p.text
            for p in prefixes
            if self._readable_from.get(p.text, response_begins + 1) <= arrived
            and any(
                len(p.text) <= len(m.text) and m.position - p.position < LOOKBACK for m in marks
            )
        ]
        hit, prompt = max(hits, key=len, default=""), prefixes[-1].text
        for mark in marks:
            self._readable_from.setdefault(mark.text, response_begins)
        self._last_used |= dict.fromkeys([*hits[-1:], *(mark.text for mark in marks)], arrived)
        written = tokens(marks[-1].text) - tokens(hit) if marks else 0
        shared = (commonprefix([prompt, bill.prompt]) for bill in self.bills)  # noqa: RUF071
        repeated = max(map(tokens, shared), default=0)
        self.bills.append(Bill(prompt, hit, written, repeated if repeated >= MINIMUM else 0))
        return self.bills[-1]

    def _expire(self, now: float) -> None:
        for text in [text for text, used in self._last_used.items() if now - used > LIFETIME_S]:
            del self._last_used[text], self._readable_from[text]
