"""What Ray jobs share: the table in a worker, and what follows a failure in the driver."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, TypeVar

import ray

from bergy import tasks
from bergy.catalog import Catalog
from bergy.errors import BergyError, CommitStateUnknownException
from bergy.table import Table

T = TypeVar("T")

_LEAST_MEMORY = 64 << 20


@dataclass(frozen=True)
class TableTicket:
    """Gets a worker the table. To be made after planning, so that no worker has an older state."""

    settings: dict[str, str] = field(compare=False, repr=False)
    limits: tuple[dict[str, str], int, int] = field(compare=False)
    load: Callable[..., Table] = field(compare=False)
    arguments: tuple[Any, ...] = field(compare=False)
    job: uuid.UUID = field(default_factory=uuid.uuid4)

    @staticmethod
    def of(table: Table) -> TableTicket:
        load, (catalog, *arguments) = table.__reduce__()
        return TableTicket(catalog._native.settings(), catalog._limits, load, tuple(arguments))

    def table(self) -> Table:
        """Loaded once for each job and worker, and held to this task's share of the machine."""
        _, threads, memory = self.limits
        given = ray.get_runtime_context().get_assigned_resources()
        cpus = given.get("CPU") or 1
        # Reserved memory is no ceiling: unasked, Ray Data reserves just the size of a task's output.
        share = max(given.get("memory", 0), cpus * _memory_per_cpu())
        # Half, as on one machine: the rest is for Python, and for blocks on their way in or out.
        return _load(self, threads or math.ceil(cpus), memory or max(int(share / 2), _LEAST_MEMORY))


@lru_cache(maxsize=4)
def _load(ticket: TableTicket, threads: int, memory: int) -> Table:
    return ticket.load(Catalog("", "", ticket.settings, ticket.limits[0], threads, memory), *ticket.arguments)


@cache
def _memory_per_cpu() -> float:
    here = ray.get_runtime_context().get_node_id()
    resources = next(node["Resources"] for node in ray.nodes() if node["NodeID"] == here)
    return float(resources.get("memory", 0) / max(resources.get("CPU", 1), 1))


class Receipts:
    """An actor that hears of each output, since Ray Data tells a failed write of none."""

    def __init__(self) -> None:
        self._outputs: list[tasks.Parcel] = []
        self._is_open = True

    def add(self, output: tasks.Parcel) -> bool:
        """False once the job has ended."""
        self._outputs.append(output)
        return self._is_open

    def close(self) -> list[tasks.Parcel]:
        self._is_open = False
        return self._outputs


@contextmanager
def own_errors() -> Iterator[None]:
    """Takes Ray's wrapping off bergy's exceptions. The worker's traceback stays, as the cause."""
    try:
        yield
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, BergyError):
            raise type(error.cause)(*error.cause.args) from error
        raise


def discard_after(error: BaseException, table: Table, outputs: Iterable[tasks.Parcel]) -> None:
    """Never hides `error` behind a failure of its own."""
    try:
        tasks.discard(table, outputs)
    except BergyError as failure:
        error.add_note(f"The job's files are left for remove_orphan_files: {failure}")


def commit_or_discard(table: Table, outputs: list[tasks.Parcel], commit: Callable[[], T]) -> T:
    """Files stay wherever the commit may have landed, which includes Ctrl-C."""
    try:
        return commit()
    except CommitStateUnknownException:
        raise
    except BergyError as error:
        discard_after(error, table, outputs)
        raise
