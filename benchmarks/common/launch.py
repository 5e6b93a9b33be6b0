"""Run a command, and write its CPU seconds and peak memory to a file.

python launch.py FILE COMMAND...

A child's peak memory starts at its parent's, so a measured process needs a parent this small.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    _, path, *command = sys.argv
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    Path(path).write_text(f"{usage.ru_utime + usage.ru_stime} {peak_mib}")
    sys.exit(os.waitstatus_to_exitcode(status))
