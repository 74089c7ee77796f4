"""Runs the bergy command for the tests. $BERGY names another build than build/bin/bergy."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BERGY = Path(os.environ.get("BERGY") or ROOT / "build/bin/bergy")


def environment(**more):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BERGY_")}
    return inherited | {"TZ": "UTC", "AWS_EC2_METADATA_DISABLED": "true"} | more


class Bergy:
    """The command, pointed at one warehouse."""

    def __init__(self, warehouse):
        self.warehouse = Path(warehouse)

    def command(self, *arguments):
        return [str(word) for word in (BERGY, "--warehouse", self.warehouse, *arguments)]

    def run(self, *arguments, code=0, env=None, **options):
        done = subprocess.run(
            self.command(*arguments),
            capture_output=True,
            text=True,
            env=environment(**(env or {})),
            check=False,
            timeout=600,
            **options,
        )
        assert done.returncode == code, f"exit {done.returncode}: {done.stderr}"
        return done

    def measure(self, *arguments):
        """Runs a command that may fail. Also gives the most memory that it had, in bytes."""
        # A child's peak starts at its parent's size, so a small process stands between.
        between = (
            "import resource, subprocess, sys; code = subprocess.run(sys.argv[1:]).returncode;"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
        )
        command = [sys.executable, "-c", between, *self.command(*arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment(), check=False, timeout=600
        )
        return done, 1024 * int(done.stdout.splitlines()[-1])

    def rows(self, *arguments, **options):
        """The output as dictionaries. Numbers with a point are Decimals, so that no digit is lost."""
        lines = self.run("--format", "jsonl", *arguments, **options).stdout.split("\n")
        return [json.loads(line, parse_float=Decimal) for line in lines if line]

    def sql(self, statements, **options):
        return self.rows("sql", "-c", statements, **options)

    def column(self, query, **options):
        return [next(iter(row.values())) for row in self.sql(query, **options)]

    def value(self, query, **options):
        (only,) = self.column(query, **options)
        return only

    def plan(self, table, where, *more):
        (summary,) = self.rows("plan", table, "--where", where, *more)
        return summary

    def contents(self):
        """Every file and folder, the catalog aside."""
        return sorted(path for path in self.warehouse.rglob("*") if path.name != "catalog.db")

    def refuses(self, *arguments, code=1, **options):
        """The message of a command that must fail and leave nothing behind."""
        before = self.contents()
        message = self.run(*arguments, code=code, **options).stderr
        assert self.contents() == before
        return message

    def refuses_sql(self, statements, **options):
        return self.refuses("sql", "-c", statements, **options)
