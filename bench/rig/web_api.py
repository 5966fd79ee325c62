"""A client of `octo serve`."""

import asyncio
import contextlib
import json
import urllib.request
from collections.abc import AsyncIterator
from dataclasses import dataclass

from .model import Json
from .world import World


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    token: str

    async def call(self, method: str, route: str, body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}api/{route}", data, headers, method=method)

        def send() -> Json:
            with urllib.request.urlopen(request, timeout=120) as response:
                return dict(json.loads(response.read() or b"{}"))

        return await asyncio.to_thread(send)

    async def converse(self, text: str, poll_s: float) -> Json:
        """Starts a session, and gives it once nothing in it is at work."""
        route = f"sessions/{(await self.call('POST', 'sessions', {'text': text}))['id']}"
        async with asyncio.timeout(600):
            while (session := await self.call("GET", route))["busy"]:
                await asyncio.sleep(poll_s)
        return session


@contextlib.asynccontextmanager
async def serving(world: World) -> AsyncIterator[Server]:
    process = await world.start("serve", "--port", "0")
    assert process.stdout
    url, _, token = (await process.stdout.readline()).decode().strip().partition("?token=")
    if not token:
        raise world.fail("octo serve did not start")
    try:
        yield Server(process.pid, url, token)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
