#!/usr/bin/env -S python3 -B
"""Races octo against Codex CLI, Claude Code and opencode on the same scripted work."""

import argparse
import asyncio
import json
import os
import statistics
import sys
from dataclasses import replace
from pathlib import Path

from rig.harnesses import OCTO, PEERS, Harness
from rig.isolation import isolated
from rig.linux_source import linux_source
from rig.model import Json
from rig.options import add_check, add_count, count, program
from rig.repos import Repo, copy_of_tree, small_repo
from rig.scenarios import SCENARIOS, UNRANKED, Scenario
from rig.survey import Survey
from rig.tables import Row, number, table, verdict
from rig.trial import Trial


def race(scenario: Scenario, harnesses: dict[str, Harness], repo: Repo, runs: int) -> Json:
    rows: Json = {name: {"runs": []} for name in harnesses}
    for name in list(harnesses) * runs:  # taking turns spreads the machine's noise evenly
        row = rows[name]
        if "failed" in row:
            continue
        trial = Trial(Survey(harnesses[name], scenario, repo), home=repo.root.with_name(name))
        try:
            row["runs"].append(last := asyncio.run(trial.measure()))
            row["median"] = {k: statistics.median(r[k] for r in row["runs"]) for k in last}
        except RuntimeError as failure:
            rows[name] = {"failed": str(failure)}
            print(f"{name} FAILED: {failure}", file=sys.stderr)
    return rows


def leads(scenario: Scenario, rows: Json) -> dict[str, float]:
    """Best peer / octo in each ranked column. Empty unless both sides ran."""
    peers = {harness: row["median"] for harness, row in rows.items() if "median" in row}
    if not (octo := peers.pop("octo", None)) or not peers:
        return {}
    ranked = [c for c in scenario.columns.split() if c not in UNRANKED]
    return {c: min(peer[c] for peer in peers.values()) / max(octo[c], 1e-6) for c in ranked}


def misses(results: Json) -> list[str]:
    return [
        f"{name}.{column} {lead:.1f}x/{target}x"
        for name, rows in results.items()
        for column, target in SCENARIOS[name].targets.items()
        if (lead := leads(SCENARIOS[name], rows).get(column, 0)) < target
    ]


def standings(name: str, rows: Json) -> str:
    scenario = SCENARIOS[name]
    columns = scenario.columns.split()
    lines: list[Row] = []
    for harness, row in rows.items():
        if "failed" in row:
            lines.append([harness, "FAILED", *[""] * len(columns)])
            continue
        walls = [run["wall_s"] for run in row["runs"]]
        spread = f"{number(min(walls))}-{number(max(walls))}"
        lines.append([harness, *(row["median"][c] for c in columns), spread])
    if lead := leads(scenario, rows):
        for title, ratios in (("best peer / octo", lead), ("target", scenario.targets)):
            cells = [f"{ratios[c]:.1f}x" if c in ratios else "" for c in columns]
            lines.append([title, *cells, ""])
    return table([name, *columns, "wall range"], lines)


def parse() -> tuple[argparse.Namespace, dict[str, Harness]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--octo", type=program, metavar="PATH")
    parser.add_argument("--peers", type=Path, metavar="NODE_MODULES_DIR")
    parser.add_argument("--only", metavar="NAMES", help=f"comma-separated: octo,{','.join(PEERS)}")
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    add_count(parser, "--runs", 3, "of each scenario, for the median")
    parser.add_argument("--tree", type=Path, metavar="DIR", help="to copy for `search`, not Linux")
    add_count(parser, "--tree-files", 50_000, "how many of its files")
    parser.add_argument("--at-most", type=count, metavar="N", help="children and rounds, to try it")
    parser.add_argument("--json", action="store_true", help="for chart.py; tables go to stderr")
    add_check(parser)
    options = parser.parse_args()
    binaries = {"octo": options.octo} if options.octo else {}
    for name, peer in PEERS.items() if options.peers else ():
        binaries[name] = min(options.peers.glob(peer.binary), default=None)
    harnesses = {}
    for name in options.only.split(",") if options.only else binaries:
        if not (binary := binaries.get(name)) or not os.access(binary, os.X_OK):
            parser.error(f"no binary found for {name}")
        harnesses[name] = replace(PEERS.get(name, OCTO), binary=str(binary.resolve()))
    if not harnesses:
        parser.error("give --octo, --peers or both")
    return options, harnesses


def main() -> int:
    options, harnesses = parse()
    # Fetched while there is still a network.
    needs_tree = "search" in options.scenario and not options.tree
    results: Json = {}
    with isolated(*(["--tree", str(linux_source())] if needs_tree else [])) as scratch:
        warm: dict[bool, Repo] = {}
        for name in options.scenario:
            scenario = SCENARIOS[name]
            if most := options.at_most:
                children, rounds = min(scenario.children, most), min(scenario.rounds, most)
                scenario = replace(scenario, children=children, rounds=rounds)
            if (large := scenario.work == "search") not in warm:
                warm[large] = (
                    copy_of_tree(scratch / "tree", options.tree, options.tree_files, scenario.facts)
                    if large
                    else small_repo(scratch / "repo")
                )
                race(SCENARIOS["hello"], harnesses, warm[large], 1)
            results[name] = race(scenario, harnesses, warm[large], options.runs)
            out = sys.stderr if options.json else sys.stdout
            print(standings(name, results[name]), file=out, flush=True)
    if options.json:
        print(json.dumps(results, indent=1))
    failed = any("failed" in row for rows in results.values() for row in rows.values())
    return (options.check and verdict(misses(results), check=True)) or int(failed)


if __name__ == "__main__":
    sys.exit(main())
