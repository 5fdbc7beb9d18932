"""Kill a write before its first change to the disk, then its second, and so on until one gets through.

Each attempt runs on a copy of the warehouse, `<warehouse>-<n>`, left as the kill left it.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import losslake

CHANGES = {"os.link", "os.rename", "os.symlink", "os.mkdir", "os.remove", "os.rmdir"}


def die_at(count):
    changes = itertools.count()

    def hook(event, arguments):
        is_change = event in CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
        if is_change and next(changes) == count:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def work(place):
    """Without logs, it is a rebuild."""
    return losslake.ingest(logs, place) if logs else losslake.rebuild(place)


logs, house, stride = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
if not logs:
    shutil.copytree(house, f"{house}-once", symlinks=True)
work(f"{house}-once")
for count in itertools.count(0, stride):
    if house.exists():
        shutil.copytree(house, f"{house}-{count}", symlinks=True)
    if (child := os.fork()) == 0:
        die_at(count)
        work(f"{house}-{count}")
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        print(count)
        break
