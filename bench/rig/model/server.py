"""The HTTP server."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Self

from . import reading, writing
from .messages import Reply, Request

Script = Callable[[Request], Awaitable[Reply]]
_PROTOCOLS = {
    "/v1/messages": (reading.read_anthropic, writing.write_anthropic),
    "/v1/chat/completions": (reading.read_chat, writing.write_chat),
    "/v1/responses": (reading.read_responses, writing.write_responses),
}
_STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def _error(reply: Reply) -> bytes:
    usual = "api_error" if reply.status >= 500 else "invalid_request_error"
    error = {"type": _ERROR_TYPES.get(reply.status, usual), "message": reply.text}
    body = json.dumps({"type": "error", "error": error})
    headers = "".join(f"{k}: {v}\r\n" for k, v in reply.headers.items())
    return (
        f"HTTP/1.1 {reply.status} Error\r\ncontent-type: application/json\r\n{headers}"
        f"content-length: {len(body)}\r\n\r\n{body}"
    ).encode()


class ScriptedModel:
    def __init__(self, script: Script) -> None:
        self.script, self.port = script, 0
        self.errors: list[str] = []  # invalid histories, and exceptions in the script
        self._connections: set[asyncio.Task[None]] = set()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port, backlog=4096)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        try:
            while await self._exchange(reader, writer):
                await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
        raw = await reader.readexactly(int(headers.get("content-length", 0)))
        path = first.split()[1].partition("?")[0]
        if path not in _PROTOCOLS or not raw:
            writer.write(_error(Reply(f"no route for {first}", status=404)))
            return True
        read, write = _PROTOCOLS[path]
        body = json.loads(raw)
        request = Request(body, len(raw), read(body))
        reply = await self._answer(request)
        if reply.status != 200:
            writer.write(_error(reply))
        elif not await self._stream(writer, list(write(request, reply)), reply):
            return False
        request.answered = time.monotonic()
        return True

    async def _answer(self, request: Request) -> Reply:
        if not (problem := reading.unpaired(request.messages)):
            try:
                return await self.script(request)
            except Exception as error:
                problem = f"script failed: {error!r}"
        self.errors.append(problem)
        return Reply(problem, status=400)

    @staticmethod
    async def _stream(writer: asyncio.StreamWriter, parts: list[str], reply: Reply) -> bool:
        def chunk(text: str) -> bytes:
            return b"%x\r\n%s\r\n" % (len(text.encode()), text.encode())

        opening, *blocks, ending = parts
        writer.write(_STREAM_HEAD + chunk(opening))
        for block in blocks[: reply.cut_after]:
            if reply.pause:
                await asyncio.sleep(reply.pause)
            writer.write(chunk(block))
        if reply.cut_after is not None:
            await asyncio.sleep(reply.pause)
            return False
        writer.write(chunk(ending) + b"0\r\n\r\n")
        return True
