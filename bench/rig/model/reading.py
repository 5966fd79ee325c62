"""Reads the history out of a request's body."""

from typing import Any

from .messages import Json, Message

INSTRUCTING = ("system", "developer")


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(p["text"] for p in content if isinstance(p.get("text"), str))
    return content or ""


def read_anthropic(body: Json) -> list[Message]:
    messages = []
    for m in body["messages"]:
        blocks = m["content"] if isinstance(m["content"], list) else []
        calls = [b["id"] for b in blocks if b["type"] == "tool_use"]
        results = {
            b["tool_use_id"]: _text(b.get("content")) for b in blocks if b["type"] == "tool_result"
        }
        messages.append(Message(m["role"], _text(m["content"]), calls, results))
    return messages


def read_chat(body: Json) -> list[Message]:
    messages = []
    for m in body["messages"]:
        text = _text(m.get("content"))
        if m["role"] in INSTRUCTING:
            continue
        if m["role"] == "tool":
            messages.append(Message("tool", results={m["tool_call_id"]: text}))
        else:
            messages.append(Message(m["role"], text, [c["id"] for c in m.get("tool_calls") or []]))
    return messages


def read_responses(body: Json) -> list[Message]:
    messages: list[Message] = []
    for item in body["input"]:
        kind, role = item.get("type", "message"), item.get("role")
        if role in INSTRUCTING:
            continue
        if kind.endswith("_call_output"):
            messages.append(Message("tool", results={item["call_id"]: _text(item["output"])}))
        elif kind.endswith("_call") or role == "assistant":
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant"))
            messages[-1].text += _text(item.get("content"))
            messages[-1].call_ids += [item["call_id"]] if "call_id" in item else []
        elif kind != "reasoning":
            messages.append(Message("user", _text(item.get("content"))))
    return messages


def unpaired(messages: list[Message]) -> str | None:
    waiting: set[str] = set()
    for m in messages:
        if stray := m.results.keys() - waiting:
            return f"tool results without a call: {sorted(stray)}"
        waiting -= m.results.keys()
        if waiting and m.role != "tool":
            break
        waiting |= set(m.call_ids)
    return f"tool calls without a result right after them: {sorted(waiting)}" if waiting else None
