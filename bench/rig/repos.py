"""Git repositories with planted facts, which a run must bring back through real tools."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from .isolation import PATH

FACT = re.compile(r"fact-[0-9a-f]{12}")
FILES = 400


def needle(n: int) -> str:
    return f"needle_{n:03}"


@dataclass
class Repo:
    """`files[n]` starts with `needle(n)` and `facts[n]`, which appear nowhere else."""

    root: Path
    files: list[Path]
    facts: list[str]

    @property
    def src(self) -> Path:
        return self.root / "src"

    def commit(self) -> None:
        git = ["git", "-c", "user.name=race", "-c", "user.email=race@example.invalid"]
        git += ["-c", "gc.auto=0", "-c", "core.compression=0"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Fixture"]):
            subprocess.run(git + step, cwd=self.root, env={"PATH": PATH}, check=True)


def _with_facts(root: Path, files: list[Path]) -> Repo:
    return Repo(root, files, [f"fact-{secrets.token_hex(6)}" for _ in files])


def small_repo(root: Path) -> Repo:
    """Files of 4 KB, each with a fact."""
    repo = _with_facts(root, [root / "src" / f"unit_{n:03}.txt" for n in range(FILES)])
    repo.src.mkdir(parents=True)
    for n, path in enumerate(repo.files):
        lines = [f"{needle(n)} {repo.facts[n]} ", *(f"line {i} of {n} " for i in range(63))]
        path.write_text("".join(line.ljust(63, "-") + "\n" for line in lines))
    repo.commit()
    return repo


def _visible_files(tree: Path) -> Iterator[Path]:
    """With no hidden files, and so no ignore files, every search tool reads the same bytes."""
    for folder, folders, names in os.walk(tree):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def copy_of_tree(root: Path, tree: Path, files: int, facts: int) -> Repo:
    """The first files of a real tree, with facts spread evenly over its text files."""
    copies = []
    for source in islice(_visible_files(tree), files):
        copies.append(root / "src" / source.relative_to(tree))
        copies[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copies[-1])
    texts = [path for path in copies if b"\0" not in path.read_bytes()]
    if len(copies) < files or len(texts) < facts:
        raise SystemExit(
            f"{tree} gave {len(copies)} files, {len(texts)} of them text, but the scenario needs "
            f"{files} and {facts}. Change --tree or --tree-files."
        )
    repo = _with_facts(root, [texts[n * len(texts) // facts] for n in range(facts)])
    for n, path in enumerate(repo.files):
        path.write_bytes(f"{needle(n)} {repo.facts[n]}\n".encode() + path.read_bytes())
    repo.commit()
    return repo
