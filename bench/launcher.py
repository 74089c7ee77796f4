"""Runs a command, and writes what it cost to a file: launcher.py FILE TIMEOUT COMMAND...

The costs are seconds, peak memory in bytes, and bytes read. A TIMEOUT of 0 seconds is none.
A child's peak memory starts from that of the process that forked it, so this process stays tiny.
"""

import os
import signal
import sys
import time


def bytes_read() -> int:
    """Linux adds a child's count to its parent's when it is reaped. Other systems give 0."""
    try:
        with open("/proc/self/io") as counters:
            return int(counters.read().partition("rchar:")[2].split()[0])
    except OSError:
        return 0


if __name__ == "__main__":
    before, start = bytes_read(), time.perf_counter()
    child = os.posix_spawn(sys.argv[3], sys.argv[3:], os.environ)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(int(sys.argv[2]))
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    signal.alarm(0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(sys.argv[1], "w") as report:
        print(seconds, peak, bytes_read() - before, file=report)
    if 0 < int(sys.argv[2]) <= seconds:
        print(f"Stopped after {sys.argv[2]} s", file=sys.stderr)
    sys.exit(os.waitstatus_to_exitcode(status))
