"""Times bergy's whole process beside a peer's warm seconds, checks both answers, and prints a table.

$BERGY names another build than build/bin/bergy. The exit code is 1 if a run fails or an answer is
wrong. A missed goal only shows in the table, since timings depend on the machine.
"""

import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from bench.cases import CASES, Setup
from bench.peers import SHARED_PEER, OwnPeers, SharedPeers
from bench.report import Result, markdown

# Imported by name because mypy already knows the file as the script `toolchain`.
CACHE_HOME: Path = import_module("tools.toolchain").cache_home()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def cases_named(name: str) -> list[str]:
    if cases := [case for case in CASES if name in (case, case.partition(".")[0])]:
        return cases
    raise argparse.ArgumentTypeError(f"no case {name}; there are {', '.join(CASES)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add(
        "cases",
        nargs="*",
        metavar="CASE",
        type=cases_named,
        help=f"{', '.join(CASES)}; or plan, load, store, serve or python",
    )
    add("--data", type=Path, default=CACHE_HOME / "bench", help="where inputs are kept (%(default)s)")
    add("--runs", type=positive, default=3, help="of which the fastest counts (%(default)s)")
    add("--files", type=positive, help="in the planning table (a million; 50,000 beside PyIceberg)")
    add("--memory-limit", type=positive, default=200, metavar="MB", help="for load.sorted and load.wide")
    add("--own", action="store_true", help="do without ../shared/peers, even if it is there")
    return parser.parse_args()


def choose_peers(arguments: argparse.Namespace, data: Path) -> SharedPeers | OwnPeers:
    if SHARED_PEER.exists() and not arguments.own:
        return SharedPeers(data, arguments.files)
    print("Without ../shared/peers: on generated data, beside PyIceberg and DuckDB only.", file=sys.stderr)
    return OwnPeers(data, arguments.files, arguments.runs)


def main() -> int:
    arguments = parse_arguments()
    os.environ.update(TZ="UTC", AWS_EC2_METADATA_DISABLED="true")
    os.environ.pop("BERGY_CATALOG", None)
    data = arguments.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    setup = Setup(choose_peers(arguments, data), data, arguments.runs, arguments.memory_limit)

    results: dict[str, Result] = {}
    failed = False
    for case in [case for named in arguments.cases for case in named] or CASES:
        if case == "deletes.eq" and isinstance(setup.peers, OwnPeers):
            print("==> deletes.eq is skipped: its table comes from ../shared/peers", file=sys.stderr)
            continue
        print(f"==> {case}", file=sys.stderr)
        try:
            results[case] = CASES[case](setup)
        except subprocess.CalledProcessError as failure:
            print(f"{case} failed with exit code {failure.returncode}, as shown above", file=sys.stderr)
            failed = True
    if results:
        print(markdown(results))
    return int(failed or any(result.wrong_answers() for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
