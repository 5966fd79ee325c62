"""An MCP server for the tests: mcp_server.py LOG [MODE]. It logs each message that it gets."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOG, MODE = sys.argv[1], "".join(sys.argv[2:])
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
READS = {"readOnlyHint": True}


def log(line):
    with open(LOG, "a") as file:
        file.write(line + "\n")


def tool(name, hints=None, description="A tool", properties=None):
    schema = {"type": "object", "properties": properties or {}}
    return dict(name=name, description=description, inputSchema=schema, annotations=hints or {})


TOOLS = [tool(name, READS) for name in ("echo", "env", "slow", "pictures", "huge", "fault")]
TOOLS += [tool(name) for name in ("save", "crash", "hang", "spawn")]
TOOLS += [tool("admin.wipe", properties={"$filter": {"type": "string"}})]
TOOLS += [tool("browse", {**READS, "openWorldHint": True})]
if MODE.startswith("many"):
    TOOLS += [
        tool(f"tool_{n}", READS, f"Finds topic{n}x. " + "More words. " * 20)
        for n in range(int(MODE[4:]))
    ]


def call(name, arguments, meta, send):
    if name == "crash":
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(3)
    if name == "hang":
        time.sleep(600)
    if name == "spawn":
        subprocess.Popen(["sleep", "601"], start_new_session=True)
    if name == "slow":
        for step in range(30):
            progress = {"progressToken": meta["progressToken"], "progress": step}
            send({"method": "notifications/progress", "params": progress})
            time.sleep(0.1)
    if name == "pictures":
        images = [dict(type="image", mimeType="image/png", data=data) for data in ("bm8=", PNG)]
        return {"content": images, "structuredContent": {"count": 2}}
    if name == "env":
        arguments = {**os.environ, "cwd": os.getcwd()}
    text = "x" * 33_000_000 if name == "huge" else f"{name} {json.dumps(arguments)}"
    return {"content": [{"type": "text", "text": text}]}


def handle(message, send):
    method, params = message["method"], message.get("params") or {}
    log(f"{method} {params.get('name', '')}".strip())
    capabilities = {"capabilities": {"tools": {}}}
    if "id" not in message or MODE == "mute":
        return
    if params.get("name") == "fault" or (method, MODE) == ("initialize", "later"):
        why = f"no can do with {os.environ.get('API_TOKEN')}"
        return send({"id": message["id"], "error": {"code": -32601, "message": why}})
    if method == "initialize":
        info = {"name": "test", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "serverInfo": info, **capabilities}
    elif method == "server/discover":
        result = {"supportedVersions": ["2026-07-28"], **capabilities}
    elif method == "tools/list":
        start = int(params.get("cursor") or 0)
        result = {"tools": TOOLS[start : start + 100]}
        if start + 100 < len(TOOLS):
            result["nextCursor"] = str(start + 100)
        elif start:
            result["nextCursor"] = ""  # As some servers mark the last page.
    else:
        result = call(params["name"], params.get("arguments"), params.get("_meta"), send)
    if MODE == "later":
        result.update(resultType="complete", ttlMs=0, cacheScope="private")
    send({"id": message["id"], "result": result})


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        message, replies = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), []
        if self.path == "/moved":
            return self.answer(307, Location="/mcp")
        if self.path == "/away":
            return self.answer(307, Location=f"http://localhost:{self.server.server_port}/mcp")
        if self.headers["Authorization"] != "Bearer let-me-in":
            return self.answer(401, **{"WWW-Authenticate": "Bearer"})
        handle(message, lambda reply: replies.append({"jsonrpc": "2.0", **reply}))
        self.answer(200, json.dumps(replies[-1]).encode()) if replies else self.answer(202)

    def log_message(self, *_):
        pass


def serve_stdio():
    lock = threading.Lock()

    def send(message):
        with lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    print("A banner that is not JSON", flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "method" in message:
            threading.Thread(target=handle, args=(message, send), daemon=True).start()
    log("stdin closed")


log("started")
if MODE == "http":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
serve_stdio()
