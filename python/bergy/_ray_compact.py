"""A compaction's tasks as Ray's."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import ray

from bergy import tasks
from bergy._ray_job import TableTicket, commit_or_discard, discard_after, own_errors
from bergy.maintenance import Rewritten
from bergy.table import Table


def _rewrite(ticket: TableTicket, task: tasks.Parcel) -> tasks.Parcel:
    return tasks.rewrite(ticket.table(), task)


def run(
    table: Table, compaction: tasks.Compaction, concurrency: int | None, remote_args: dict[str, Any]
) -> Rewritten:
    rewrite = ray.remote(_rewrite).options(**{"name": "bergy.compact"} | remote_args)
    ticket = TableTicket.of(table)
    outputs: list[tasks.Parcel] = []
    running: list[Any] = []

    def wait_until(most: int) -> None:
        while len(running) > most:
            done, running[:] = ray.wait(running)
            outputs.extend(ray.get(done))

    try:
        with own_errors():
            most = concurrency or 1
            for task in compaction.tasks:
                running.append(rewrite.remote(ticket, task))
                # Asked again whenever it binds, since a cluster grows for the tasks that wait.
                if concurrency is None and len(running) >= most:
                    most = max(2 * int(ray.cluster_resources().get("CPU", 0)), 2)
                wait_until(most - 1)
            wait_until(0)
    except BaseException as error:
        discard_after(error, table, outputs + _stop(running))
        raise
    return commit_or_discard(table, outputs, lambda: compaction.commit(outputs))


def _stop(running: list[Any]) -> list[tasks.Parcel]:
    """The outputs of those that finished all the same. An interrupted task deletes its own files."""
    outputs = []
    with suppress(ray.exceptions.RayError):
        for each in running:
            ray.cancel(each)
    for each in ray.wait(running, num_returns=len(running), timeout=30)[0] if running else ():
        with suppress(ray.exceptions.RayError):
            outputs.append(ray.get(each))
    return outputs
