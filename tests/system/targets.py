"""Processes to capture, and what /proc says about them."""

import shutil
import subprocess
import uuid
from pathlib import Path

from demo import SHMEMGPU
from support import PROGRAMS, TestCase, run, wait_for

UNDISTURBED = "lost 0 signals and 0 threads; 0 calls interrupted\n"


def statuses(pid, field):
    """One field of each thread's status."""
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        try:
            found.append(path.read_text().split(f"\n{field}:\t")[1].split()[0])
        except (OSError, IndexError):
            continue  # The thread has just exited.
    return found


def is_traced(pid):
    return any(tracer != "0" for tracer in statuses(pid, "TracerPid"))


def is_frozen(pid):
    return "t" in statuses(pid, "State")


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(word) for path in lists for word in path.read_text().split()]


def plain_core(dump):
    return run("zstd", "-dc", dump, text=False).stdout


class TargetCase(TestCase):
    def unique_copy(self, program):
        """A copy under a name that no other process has."""
        return Path(shutil.copy(program, self.folder / f"rank-of-job-{uuid.uuid4().hex}"))

    def start_target(self, *traits, program=PROGRAMS / "host_target", prefix=(), **options):
        """Starts a program that prints "ready" and some addresses, and then answers lines."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        target = self.start(*prefix, program, *traits, **pipes, **options)
        words = target.stdout.readline().split()
        self.assertEqual(words[:1], ["ready"])
        target.addresses = [int(word, 16) for word in words[1:]]
        return target

    def assert_runs(self, target):
        wait_for(lambda: not is_traced(target.pid), "the target to be let go")
        target.stdin.write("\n")
        target.stdin.flush()
        self.assertEqual(target.stdout.readline(), "alive\n")

    def assert_ends_undisturbed(self, target):
        self.assertEqual(target.communicate(timeout=60)[0], UNDISTURBED)
        self.assertEqual(target.returncode, 0)

    def start_gpu_target(self, memory, *more):
        """Four waves that wait on a word in MEMORY until the input ends."""
        words = [SHMEMGPU, "loop_global", 2, memory, *more]
        return self.start_target(*words, program=PROGRAMS / "gpu_target")
