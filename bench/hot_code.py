#!/usr/bin/env -S python3 -B
"""Lists the functions that a headless run calls, as a linker script that keeps them together.

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    bench/hot_code.py --octo target/release/octo > crates/octo/hot-code.ld

Needs valgrind. A stale list costs memory and nothing else.
"""

import argparse
import asyncio
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rig.harnesses import OCTO
from rig.isolation import PATH, isolated
from rig.options import program
from rig.repos import small_repo
from rig.scenarios import SCENARIOS
from rig.survey import Survey
from rig.trial import Trial

# The parts of a Rust symbol that change with the compiler or the dependencies.
HASHES = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]+_|\.llvm\.\d+")
CALLED = re.compile(r"^c?fn=\(\d+\) ([\w$.]+)", re.MULTILINE)
# Without its hash, a generic function's name also matches the copies that no run calls. Names with
# more copies than this go last, where the copies stay in crate order.
FEW_COPIES = 8
SCRIPT = """/* Written by bench/hot_code.py. See build.rs. */
SECTIONS {{
.text.hot : {{
*({few} .text.startup*)
*(.text.unlikely.*)
*({many})
}}
}} INSERT BEFORE .text;"""


def called_functions(octo: Path, scratch: Path) -> set[str]:
    tool = f"--tool=callgrind --demangle=no --callgrind-out-file={scratch}/calls.%p"
    valgrind = shutil.which("valgrind", path=PATH) or "valgrind"
    traced = replace(OCTO, binary=valgrind, args=f"{tool} {octo} {OCTO.args}")
    repo = small_repo(scratch / "repo")
    for name in ("hello", "fanout", "paced", "long"):
        survey = Survey(traced, SCENARIOS[name], repo)
        asyncio.run(Trial(survey, home=scratch / "home").measure())
    return {name for file in scratch.glob("calls.*") for name in CALLED.findall(file.read_text())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--octo", type=program, metavar="PATH", required=True)
    octo = parser.parse_known_args()[0].octo.resolve()
    with isolated() as scratch:
        called = called_functions(octo, scratch)
    table = subprocess.check_output(["nm", "--defined-only", str(octo)], text=True)
    symbols = [line.split() for line in table.splitlines()]
    # Identical functions are merged, and the section bears just one of their names.
    addresses = {symbol[0] for symbol in symbols if symbol[2] in called}
    sections = [(f".text.{HASHES.sub('*', name)}\n", address) for address, _, name in symbols]
    copies = Counter(section for section, _ in sections)
    hot = sorted({section for section, address in sections if address in addresses})
    few = "".join(section for section in hot if copies[section] <= FEW_COPIES)
    many = "".join(section for section in hot if copies[section] > FEW_COPIES)
    print(SCRIPT.format(few=few, many=many))


if __name__ == "__main__":
    main()
