"""Turns a reply into a protocol's server-sent events."""

import json
from collections.abc import Iterator
from typing import Any

from .messages import Call, Json, Reply, Request, serial


def _pieces(text: str) -> list[str]:
    return [text[i : i + 48] for i in range(0, len(text), 48)]


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _blocks(reply: Reply) -> list[str | Call]:
    return [*([reply.text] if reply.text else []), *reply.calls]


def _tokens(request: Request, reply: Reply) -> tuple[int, int]:
    written = len(reply.text) + sum(len(c.raw) for c in reply.calls)
    return request.size // 4, written // 4 + 1


# Each writer yields the stream's opening, one string per content block, then its ending.


def write_anthropic(request: Request, reply: Reply) -> Iterator[str]:
    read, written = _tokens(request, reply)
    message = {"id": f"msg_{next(serial)}", "type": "message", "role": "assistant", "content": []}
    usage = {"input_tokens": read, "output_tokens": 1}
    yield _event("message_start", message=message | {"model": request.model, "usage": usage})
    for i, block in enumerate(_blocks(reply)):
        if isinstance(block, Call):
            start: Json = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(block.raw)]
        else:
            start = {"type": "text", "text": ""}
            deltas = [{"type": "text_delta", "text": p} for p in _pieces(block)]
        yield (
            _event("content_block_start", index=i, content_block=start)
            + "".join(_event("content_block_delta", index=i, delta=d) for d in deltas)
            + _event("content_block_stop", index=i)
        )
    stop = "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn"
    delta = {"stop_reason": stop, "stop_sequence": None}
    yield _event("message_delta", delta=delta, usage={"output_tokens": written}) + _event(
        "message_stop"
    )


def write_chat(request: Request, reply: Reply) -> Iterator[str]:
    head = {"id": f"chatcmpl-{next(serial)}", "object": "chat.completion.chunk", "created": 0}

    def chunk(**fields: Any) -> str:
        return f"data: {json.dumps(head | {'model': request.model} | fields)}\n\n"

    def delta(content: Json, finish: str | None = None) -> str:
        return chunk(choices=[{"index": 0, "delta": content, "finish_reason": finish}])

    yield delta({"role": "assistant", "content": ""})
    if reply.text:
        yield "".join(delta({"content": p}) for p in _pieces(reply.text))
    for i, call in enumerate(reply.calls):
        named = {"name": call.name, "arguments": ""}
        parts: list[Json] = [{"id": call.id, "type": "function", "function": named}]
        parts += [{"function": {"arguments": p}} for p in _pieces(call.raw)]
        yield "".join(delta({"tool_calls": [{"index": i} | p]}) for p in parts)
    read, written = _tokens(request, reply)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    stop = "length" if reply.truncated else "tool_calls" if reply.calls else "stop"
    yield delta({}, stop) + chunk(choices=[], usage=usage) + "data: [DONE]\n\n"


def write_responses(request: Request, reply: Reply) -> Iterator[str]:
    response = {"id": f"resp_{next(serial)}", "object": "response", "model": request.model}
    yield _event("response.created", response=response | {"status": "in_progress", "output": []})
    output = []
    for i, block in enumerate(_blocks(reply)):
        at = {"output_index": i, "item_id": f"item_{next(serial)}"}
        if isinstance(block, Call):
            item: Json = {"type": "function_call", "call_id": block.id, "name": block.name}
            item |= {"namespace": block.namespace} if block.namespace else {}
            empty: Json = {"arguments": ""}
            full: Json = {"arguments": block.raw}
            kind, text, opened = "response.function_call_arguments.delta", block.raw, ""
        else:
            item = {"type": "message", "role": "assistant"}
            part = {"type": "output_text", "text": "", "annotations": []}
            empty, full = {"content": []}, {"content": [part | {"text": block}]}
            kind, text = "response.output_text.delta", block
            opened = _event("response.content_part.added", content_index=0, part=part, **at)
        item["id"] = at["item_id"]
        output.append(item | full | {"status": "completed"})
        yield (
            _event("response.output_item.added", output_index=i, item=item | empty)
            + opened
            + "".join(_event(kind, delta=p, content_index=0, **at) for p in _pieces(text))
            + _event("response.output_item.done", output_index=i, item=output[-1])
        )
    read, written = _tokens(request, reply)
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    status = "incomplete" if reply.truncated else "completed"
    ending: Json = {"status": status, "output": output, "usage": usage}
    if reply.truncated:
        ending["incomplete_details"] = {"reason": "max_output_tokens"}
    yield _event(f"response.{status}", response=response | ending)
