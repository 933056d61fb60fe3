"""What the tests of damaged and hostile files share: changed copies, and runs under a cap."""

import json
import os
import resource
import sqlite3
import struct
from contextlib import closing

import made_core as made
from inspecting import InspectTestCase
from support import PROGRAMS, SANITIZED, SHMEMANALYZE, SOURCE, run, tuples

SAMPLES = SOURCE / "fixtures" / "dumps"
CPU_SECONDS_CAP = 120 if SANITIZED else 30
MEMORY_CAP = 2 << 30
# Bombs reach these sooner than the default limits.
TIGHT_LIMITS = (
    ("--cpu-limit=4", "--memory-limit=800")
    if SANITIZED
    else ("--cpu-limit=1", "--memory-limit=300")
)
# ASan takes five times the memory, and three times the time.
DEFAULT_LIMITS = ("--cpu-limit=100", "--memory-limit=8000") if SANITIZED else ()
FACT_INTEGER, FACT_TEXT, FACT_BLOB = 1, 2, 3
CODE = 0x7F0000100000
ADD = struct.pack("<I", 0x68000101)  # v_add_u32 v0, v1, v0


def set_caps():
    # Each thread has a stack, which counts as memory.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def capped(*words, status=1, **options):
    """Runs shmemanalyze with a cap on its memory and its processor time."""
    done = run(SHMEMANALYZE, *words, status=status, preexec_fn=set_caps, timeout=600, **options)
    if done.returncode not in (0, 1, status) or "out of memory" in str(done.stderr):
        raise AssertionError(f"{words} exited {done.returncode}:\n{done.stderr}")
    return done


def rows(sql, *inputs, status=1):
    done = capped("sql", "--format=json", "-e", sql, *inputs, status=status)
    return tuples(json.loads(done.stdout)), done.stderr


def frames(dump):
    """Where each compressed frame starts and ends, from the seek table."""
    (count,) = struct.unpack("<I", dump[-9:-5])
    start = 0
    for size, _ in struct.iter_unpack("<II", dump[-9 - 8 * count : -17]):
        yield start, start + size
        start += size


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


def integer_field(column, value, kind=FACT_INTEGER):
    return column.encode() + struct.pack("<BBIq", 0, kind, 8, value)


def replaced(data, old, new):
    """Nothing moves, so a plain core stays whole."""
    assert old in data and len(old) == len(new), (old, new)
    return data.replace(old, new)


class HostileTestCase(InspectTestCase):
    def job(self, pes=3, workgroups=2, pattern="one"):
        folder = self.folder / f"job{next(self.numbers)}"
        folder.mkdir()
        run(PROGRAMS / "write_waiting_job", folder, pes, workgroups, pattern)
        return sorted(folder.iterdir())

    def saved(self, *dumps, changes=""):
        path = self.folder / f"{next(self.numbers)}.db"
        capped("load", "-o", path, *dumps, status=0)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(changes)
        return path

    def slow_waves(self):
        """64,000 waves, which each replay to the limit."""
        memory = {CODE: ADD * 100_001, **made.queue_memory(waves=1000, pc=CODE)}
        return self.compressed(made.core(made.gpu_note(queues=64), memory))

    def assert_past_a_limit(self, bomb):
        self.assertRegex(capped(*TIGHT_LIMITS, bomb).stderr, f"{bomb.name}: past the limit of")

    def compressed(self, core):
        """As another program would, in one frame."""
        return self.file_of(run("zstd", "-c", input=core, text=False).stdout)

    def as_foreign(self, core):
        return self.compressed(replaced(core, b"SHMEMCAP\0", b"STRANGER\0"))
