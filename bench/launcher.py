"""Runs a command, then writes its seconds and peak memory in bytes to a file: launcher.py FILE COMMAND...

A child's peak memory starts from that of the process that forked it, so this process stays tiny.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - start
    with open(sys.argv[1], "w") as report:
        print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=report)
    sys.exit(os.waitstatus_to_exitcode(status))
