"""What the tests of wave, memory, compare and extract share."""

import functools
import os
import shutil
import sys
import unittest

from demo import DemoTestCase
from support import PROGRAMS, SHMEMANALYZE, run

HEAP = 0x7F1000000000


def analyze(*words, **options):
    return run(SHMEMANALYZE, *words, **options)


@functools.lru_cache(maxsize=None)
def numpy_python():
    for python in (sys.executable, shutil.which("python3"), "/usr/bin/python3"):
        if python and os.path.exists(python):
            if run(python, "-c", "import numpy", status=None).returncode == 0:
                return python
    return None


def needs_numpy(test):
    return unittest.skipIf(not numpy_python() and not os.environ.get("CI"), "needs NumPy")(test)


class InspectTestCase(DemoTestCase):
    def file_of(self, data):
        path = self.folder / f"bytes-{next(self.numbers)}"
        path.write_bytes(data)
        return path

    def snapshot(self, *parts, pe=0):
        """PARTS are those of write_snapshot.c, with bytes in place of a file's name."""
        words = [word for part in parts for word in part]
        words = [self.file_of(word) if isinstance(word, bytes) else word for word in words]
        path = self.folder / f"dump-{next(self.numbers)}.zst"
        run(PROGRAMS / "write_snapshot", path, pe, *words)
        return path

    def heaps(self, *contents):
        """A dump for each, whose heap is at an address of its own."""
        return [
            self.snapshot(("memory", HEAP + (pe << 32), data, "heap"), pe=pe)
            for pe, data in enumerate(contents)
        ]
