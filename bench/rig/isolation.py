"""Private network and PID namespaces, so that nothing measured reaches a host or outlives a run."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PATH = "/usr/local/bin:/usr/bin:/bin"
_MARK = "OCTO_BENCH_ISOLATED"


def inside() -> bool:
    return _MARK in os.environ and os.getpid() == 1


@contextmanager
def isolated(*more_arguments: str) -> Iterator[Path]:
    """Starts this program again as PID 1 with only loopback. There, gives a scratch folder."""
    if not inside():
        unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        unshare += ["--map-root-user"] if os.geteuid() else []
        shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        again = [sys.executable, "-B", *sys.argv, *more_arguments]
        env = {"PATH": f"{PATH}:/usr/sbin:/sbin", _MARK: "1"}
        os.execvpe("unshare", unshare + shell + again, env)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # PID 1 would ignore it
    # Codex does not set up its helper programs in a HOME under /tmp.
    with tempfile.TemporaryDirectory(prefix="octo-bench-", dir="/var/tmp") as scratch:
        yield Path(scratch)
