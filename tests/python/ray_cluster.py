"""A Ray cluster of two nodes on loopback, with a driver that runs tests.

The driver is a process of its own, since it listens too and so needs the preloaded library from its start.
"""

import importlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

HERE = Path(__file__).parent
TOOLCHAIN = HERE.parents[1] / "build/env/toolchain/bin"
PATIENCE = 240
SITE = """import sys
if any(word.endswith("default_worker.py") for word in sys.orig_argv):
    import ray_cluster
    ray_cluster.watch_tasks()
"""


@contextmanager
def started():
    """Gives a function that runs `module.name(folder)` in the driver, and returns its failure or None."""
    # Short, since it holds sockets.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as name, socket.socket() as deaf:
        folder = Path(name)
        deaf.bind(("127.0.0.1", 0))
        ours, theirs = socket.socketpair()
        with theirs, open(folder / "log", "w") as log:
            driver = subprocess.Popen(
                [sys.executable, __file__, str(theirs.fileno())],
                env=os.environ | prepare(folder, deaf.getsockname()[1]),
                cwd=folder,
                pass_fds=[theirs.fileno()],
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        line = Connection(ours.detach())

        def run(*request):
            with suppress(EOFError, OSError):
                line.send(request)
                if line.poll(PATIENCE):
                    return line.recv()
            line.close()
            return "the driver gave no answer:\n" + (folder / "log").read_text()[-4000:]

        try:
            yield run
        finally:
            line.close()
            with suppress(subprocess.TimeoutExpired):
                driver.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)
            driver.wait()


def prepare(folder, deaf_port):
    """The variables without which Ray calls out."""
    compiler = shutil.which("cc") or next(TOOLCHAIN.glob("*-cc"))
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-o", folder / "loopback.so", HERE / "loopback.c"], check=True
    )
    (folder / "home").mkdir()
    # Without this file Ray asks the cloud's metadata addresses where it runs.
    (folder / "home/ray_bootstrap_config.yaml").write_text("{}\n")
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(SITE)
    return {
        "HOME": str(folder / "home"),
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        # It posts one report even so.
        "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{deaf_port}/",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "LD_PRELOAD": str(folder / "loopback.so"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "PYTHONPATH": os.pathsep.join(map(str, [folder / "site", HERE])),
    }


def serve(line):
    import ray
    import ray.cluster_utils

    node = dict(
        num_cpus=1,
        num_gpus=0,
        resources={"TPU": 0},
        object_store_memory=300 << 20,
        node_ip_address="127.0.0.1",
    )
    cluster = ray.cluster_utils.Cluster(
        initialize_head=True, head_node_args=dict(node, include_dashboard=False)
    )
    try:
        cluster.add_node(**node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
        with suppress(EOFError):
            while True:
                line.send(failure_of(*line.recv()))
    finally:
        ray.shutdown()
        cluster.shutdown()


def failure_of(module, name, folder):
    forget_runs()
    try:
        getattr(importlib.import_module(module), name).job(folder)
    except BaseException as error:  # As pytest's own failures are.
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        values = [
            f"{key} = {value!r:.300}"
            for frame in frames
            if frame.f_globals["__name__"] == module
            for key, value in frame.f_locals.items()
            if isinstance(value, str | int | list | set | dict)
        ]
        return "\n".join([traceback.format_exc(), *values])
    return None


def shared(name):
    return Path(os.environ["RAY_TMPDIR"]) / name


def watch_tasks():
    """In a worker: records each task that ran, and then commits the fault that is planned for it."""
    from bergy import tasks

    def watched(function):
        def call(table, *arguments, **named):
            import ray

            outcome = function(table, *arguments, **named)
            run = {
                "kind": function.__name__,
                "node": ray.get_runtime_context().get_node_id(),
                "limits": table.catalog._limits[1:],
                "files": getattr(arguments[0], "files", None),
                "columns": getattr(outcome, "column_names", None),
            }
            with open(shared("runs"), "a") as runs:
                runs.write(json.dumps(run) + "\n")
            commit_fault(take_fault(), table, run)
            return outcome

        return call

    tasks.read, tasks.write, tasks.rewrite = map(watched, (tasks.read, tasks.write, tasks.rewrite))


def plan_faults(*faults):
    """For the next tasks, once each has done its work: see `commit_fault`."""
    for number, fault in enumerate(faults):
        shared(f"fault-{number}").write_text(fault)


def take_fault():
    for path in sorted(shared("").glob("fault-*")):
        with suppress(FileNotFoundError):
            fault = path.read_text()
            path.unlink()  # Only one worker can.
            return fault
    return "none"


def commit_fault(fault, table, run):
    import ray

    import bergy

    if fault == "raise":
        raise bergy.StorageError("planned fault")
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "kill after the receipt":
        get = ray.get
        ray.get = lambda receipt: (get(receipt), os.kill(os.getpid(), signal.SIGKILL))
    elif fault == "stall":
        # Until the other node has a task too: else one may do them all while the other starts a worker.
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not any(
            other["kind"] == run["kind"] and other["node"] != run["node"] for other in runs()
        ):
            time.sleep(0.05)
    elif fault != "none":
        table.catalog.sql(fault)


def runs():
    return [json.loads(line) for line in shared("runs").read_text().splitlines()]


def forget_runs():
    shared("runs").write_text("")
    for path in shared("").glob("fault-*"):
        path.unlink()


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
