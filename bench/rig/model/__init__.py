"""A model server on loopback whose replies come from a Python function.

It streams Anthropic Messages, OpenAI Chat Completions and OpenAI Responses, and answers 400 to
a history whose tool calls and results do not pair up.

    async def script(request): return Reply("done") if request.results else Reply(calls=[...])
    async with ScriptedModel(script) as model: ...  # point the client at model.url
"""

from .messages import Call, Json, Reply, Request
from .server import Script, ScriptedModel

__all__ = ["Call", "Json", "Reply", "Request", "Script", "ScriptedModel"]
