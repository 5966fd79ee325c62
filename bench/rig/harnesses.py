"""How to start octo and its peers, and how to call their tools."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from .isolation import PATH
from .model import Call

MODEL = "claude-opus-5-6"
CAP = 16  # children at once


@dataclass(frozen=True)
class Harness:
    """How to start a harness and call its tools. Each `$word` is filled in at the time of use."""

    args: str
    env: dict[str, str]
    spawn: Call
    search: Call
    read: Call
    shell: Call
    reader: str = "explore"  # the types of child that `spawn` takes as `$type`
    writer: str = "general"
    shell_args: str = ""  # what it takes to run a writing command with nobody to ask
    wait: Call | None = None  # for a harness whose spawn returns at once
    files: dict[str, str] = field(default_factory=dict)  # written under HOME
    binary: str = ""  # a peer's is a glob under node_modules until it is found

    def move_in(self, home: Path, url: str) -> dict[str, str]:
        """Writes its files, and gives the whole of its environment."""
        for name, text in {"tmp/.keep": "", **self.files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(Template(text).substitute(url=url))
        env = {k: Template(v).substitute(url=url) for k, v in self.env.items()}
        return env | {"PATH": PATH, "HOME": str(home), "TMPDIR": str(home / "tmp")}


ANTHROPIC = {"ANTHROPIC_BASE_URL": "$url", "ANTHROPIC_API_KEY": "dummy"}
TASK = {"description": "$name", "prompt": "$prompt", "subagent_type": "$type"}
GREP = Call("grep", {"pattern": "$pattern", "path": "$path"})
CODEX_CONFIG = f"""
model = "gpt-5.5"  # the newest bundled model that calls tools directly, not from JavaScript
model_provider = "race"
model_providers.race = {{ name = "race", base_url = "$url/v1", env_key = "RACE_KEY" }}
features.multi_agent_v2 = {{ enabled = true, max_concurrent_threads_per_session = {CAP + 1} }}
approval_policy = "never"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
"""
OPENCODE_PROVIDER = {
    "npm": "@ai-sdk/anthropic",
    "options": {"baseURL": "$url/v1", "apiKey": "dummy"},
    "models": {MODEL: {"limit": {"context": 1_000_000, "output": 32_000}}},
}
OCTO = Harness(
    args=f"--provider anthropic --model {MODEL}",
    env=ANTHROPIC,
    spawn=Call("sub_agent", TASK),
    search=GREP,
    read=Call("read_file", {"path": "$path"}),
    shell=Call("terminal", {"command": "$command"}),
)
PEERS = {
    "codex": Harness(
        binary="@openai/codex-linux-*/vendor/*/bin/codex",
        args="exec --sandbox workspace-write",
        env={"RACE_KEY": "dummy"},
        files={".codex/config.toml": CODEX_CONFIG},
        spawn=Call(
            "spawn_agent",
            {"task_name": "$name", "message": "$prompt", "fork_turns": "none"},
            namespace="collaboration",
        ),
        wait=Call("wait_agent", {"timeout_ms": 60_000}, namespace="collaboration"),
        search=Call("exec_command", {"cmd": "rg -n $pattern $path"}),
        read=Call("exec_command", {"cmd": "cat $path"}),
        shell=Call("exec_command", {"cmd": "$command"}),
    ),
    "claude": Harness(
        binary="@anthropic-ai/claude-code-linux-*/claude",
        args=f"--model {MODEL} --permission-mode acceptEdits --print",
        env=ANTHROPIC
        | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        | {f"DISABLE_{x}": "1" for x in ("TELEMETRY", "AUTOUPDATER")}
        | {"CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": str(CAP)}
        | {"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": str(CAP)},
        spawn=Call("Agent", TASK | {"run_in_background": False}),
        search=Call("Bash", {"command": "grep -rn $pattern $path"}),
        read=Call("Read", {"file_path": "$path"}),
        shell=Call("Bash", {"command": "$command"}),
        reader="Explore",
        writer="general-purpose",
        shell_args="--allowedTools Bash",
    ),
    "opencode": Harness(
        binary="opencode-linux-*/bin/opencode",
        args=f"run --pure --auto --model race/{MODEL} --title race",
        env={f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
        | {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"race": OPENCODE_PROVIDER}})},
        spawn=Call("task", TASK),
        search=GREP,
        read=Call("read", {"filePath": "$path"}),
        shell=Call("bash", {"command": "$command", "description": "Copy a line"}),
    ),
}


def fill(call: Call, **values: object) -> Call:
    return Call(call.name, Template(call.raw).substitute(values), namespace=call.namespace)
