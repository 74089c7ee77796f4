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

from bench import chart, rows, tables
from bench.cases import CASES, TENFOLD, USUAL
from bench.peers import SHARED_PEER, OwnPeers, SharedPeers
from bench.rows import Row
from bench.running import Setup

# Imported by name because mypy already knows the file as the script `toolchain`.
CACHE_HOME: Path = import_module("tools.toolchain").cache_home()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def factor(text: str) -> float:
    if not 0.001 <= float(text) <= 100:
        raise argparse.ArgumentTypeError("must be from 0.001 to 100")
    return float(text)


def output_file(text: str) -> Path:
    """Checked now, and not after an hour of runs."""
    if Path(text).is_dir() or not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"cannot write a file at {text}")
    return Path(text)


def saved_rows(text: str) -> dict[str, Row]:
    try:
        return rows.load(Path(text))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise argparse.ArgumentTypeError(f"{text} holds no saved results: {error}") from error


def file_to_merge(text: str) -> Path:
    if output_file(text).exists():
        saved_rows(text)
    return Path(text)


def cases_named(name: str) -> list[str]:
    if cases := [case for case in CASES if f"{case}.".startswith(f"{name}.")]:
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
        help=f"{', '.join(CASES)}; or a group, such as plan. All but tenfold by default",
    )
    add("--data", type=Path, default=CACHE_HOME / "bench", help="where inputs are kept (%(default)s)")
    add("--runs", type=positive, default=3, help="of which the fastest counts (%(default)s)")
    add("--files", type=positive, help="in the planning table (a million; 50,000 beside PyIceberg)")
    add("--memory-limit", type=positive, default=200, metavar="MB", help="for load.sorted and load.wide")
    add("--own", action="store_true", help="do without ../shared/peers, even if it is there")
    add(
        "--tenfold-limit",
        type=positive,
        default=2000,
        metavar="MB",
        help="of memory in tenfold (%(default)s)",
    )
    add("--scale", type=factor, default=1, help="multiplies the sizes of lookup, open.snapshots and tenfold")
    add("--markdown", action="store_true", help="print the table as docs/performance.md has it")
    add("--chart", type=output_file, metavar="FILE.svg", help="draw the speed-ups")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--save",
        type=file_to_merge,
        metavar="FILE.json",
        help="add the results to it, and show all that it has",
    )
    add("--saved", type=saved_rows, metavar="FILE.json", help="show its results, and run nothing")
    return parser.parse_args()


def choose_peers(arguments: argparse.Namespace, data: Path) -> SharedPeers | OwnPeers:
    if SHARED_PEER.exists() and not arguments.own:
        return SharedPeers(data, arguments.files)
    print("Without ../shared/peers: on generated data, beside PyIceberg and DuckDB only.", file=sys.stderr)
    return OwnPeers(data, arguments.files, arguments.runs)


def run_case(case: str, setup: Setup) -> Row:
    print(f"==> {case}", file=sys.stderr)
    work, run = CASES[case]
    if case in TENFOLD and setup.scale != 1:
        work += f", scaled by {setup.scale:g}"
    try:
        return rows.row_of(work, run(setup))
    except subprocess.CalledProcessError as failure:
        print(f"{case} failed with exit code {failure.returncode}, as shown above", file=sys.stderr)
        return Row("", [f"failed with exit code {failure.returncode}"])


def run_cases(cases: list[str], arguments: argparse.Namespace) -> dict[str, Row]:
    os.environ.update(TZ="UTC", AWS_EC2_METADATA_DISABLED="true")
    os.environ.pop("BERGY_CATALOG", None)
    data = arguments.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    peers = choose_peers(arguments, data)
    setup = Setup(
        peers, data, arguments.runs, arguments.memory_limit, arguments.tenfold_limit, arguments.scale
    )
    done = {}
    for case in cases:
        if case == "deletes.eq" and isinstance(peers, OwnPeers):
            print("==> deletes.eq is skipped: its table comes from ../shared/peers", file=sys.stderr)
            continue
        done[case] = run_case(case, setup)
        if arguments.save:  # At once, so that an interrupted run keeps what it has.
            rows.save(arguments.save, {case: done[case]})
    return done


def show(found: dict[str, Row], arguments: argparse.Namespace) -> None:
    if ordered := {case: found[case] for case in CASES if case in found}:
        print(tables.markdown(ordered, tables.for_docs if arguments.markdown else tables.in_detail))
    if arguments.chart:
        arguments.chart.write_text(chart.svg(ordered))


def main() -> int:
    arguments = parse_arguments()
    named = list(dict.fromkeys(case for group in arguments.cases for case in group))
    if arguments.saved is not None:
        show({case: row for case, row in arguments.saved.items() if case in (named or CASES)}, arguments)
        return 0
    done = run_cases(named or list(USUAL), arguments)
    show(rows.load(arguments.save) if arguments.save and done else done, arguments)
    return int(any(row.faults for row in done.values()))


if __name__ == "__main__":
    sys.exit(main())
