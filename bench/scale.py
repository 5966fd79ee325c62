#!/usr/bin/env -S python3 -B
"""Holds octo under a load, and compares it with that load's bounds."""

import argparse
import asyncio
import sys

from rig.isolation import isolated
from rig.loads import in_flight, one_session, soak, stored
from rig.options import add_check, octo_parser
from rig.repos import small_repo
from rig.tables import verdict

LOADS = {"in-flight": in_flight, "one-session": one_session, "stored": stored, "soak": soak}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="load", required=True)
    for name, load in LOADS.items():
        common = octo_parser(str(load.__doc__))
        add_check(common)
        load.configure(common)
        commands.add_parser(
            name,
            help=load.__doc__,
            description=load.__doc__,
            parents=[common],
            add_help=False,
            formatter_class=common.formatter_class,
        )
    options = parser.parse_args()
    with isolated() as scratch:
        run = LOADS[options.load].run(options, small_repo(scratch / "repo"), scratch)
        return verdict(asyncio.run(run), options.check)


if __name__ == "__main__":
    sys.exit(main())
