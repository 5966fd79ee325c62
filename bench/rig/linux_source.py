"""A large real tree to search: Debian's linux-source package, fetched and unpacked once."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def linux_source() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "octo-bench")
    tree = cache / "linux-source"
    if not tree.exists():
        print(f"Unpacking Debian's linux-source into {tree}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(dir=cache) as work:
                _unpack(Path(work)).rename(tree)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SystemExit(f"{error}\nRun apt-get update, or give --tree DIR.") from error
    return tree


def _unpack(work: Path) -> Path:
    def run(*argv: str | Path) -> str:
        return subprocess.check_output(argv, cwd=work, text=True)

    package: str = re.findall(r"linux-source-[\d.]+", run("apt-cache", "depends", "linux-source"))[
        0
    ]
    run("apt-get", "download", package)
    run("dpkg-deb", "--extract", next(work.glob("*.deb")), "package")
    run("tar", "--extract", "--file", f"package/usr/src/{package}.tar.xz")
    return work / package
