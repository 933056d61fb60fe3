"""Starts shmemdemo's scenarios and captures them through the stand-in driver."""

import itertools
import os
import signal
import subprocess
from pathlib import Path

from support import BUILD, ONE_LOOK, SHMEMCAP, TestCase, end, run, wait_for

SHMEMDEMO = BUILD / "shmemdemo"
SHMEMGPU = BUILD / "shmemgpu"
STAND_IN = BUILD / "libshmemkfd.so"
KERNELS = BUILD / "kernels"

# Where most scenarios wait in their heap, and for what.
FLAG_OFFSET = 0x28
FLAG_VALUE = 7


def driver(*faults):
    """The environment for a debugger. fixtures/README.md lists the faults."""
    return {"LD_PRELOAD": str(STAND_IN), "SHMEM_KFD_FAULTS": ",".join(faults)}


def driver_state(pid):
    """session_open, sessions, suspended_queues, unanswered_events and spare_answers."""
    words = run(SHMEMGPU, "--status", pid).stdout.split()
    return {name: int(value) for name, value in (word.split("=") for word in words)}


def scenarios():
    """Maps each scenario's name to whether it has a near miss."""
    found = {}
    for line in run(SHMEMDEMO, "--list").stdout.splitlines():
        if not line.startswith(" "):
            name = line.split()[0]
        found[name] = line.startswith(" ")
    return found


def thread_names(pid):
    names = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        try:
            names.append((task / "comm").read_text().strip())
        except OSError:
            continue
    return names


class Job:
    """A scenario that is ready to be captured. Use it in `with`, or through DemoTestCase.demo().

    state is "hung", "finished" or "running". pids and heaps are by PE; a forked child's pid comes
    last. launcher is a command to put in front, such as mpirun's.
    """

    def __init__(self, scenario, *options, env=None, launcher=(), program=SHMEMDEMO, **popen):
        words = [str(word) for word in (*launcher, program, scenario, *options)]
        self.launched = bool(launcher)
        self.process = subprocess.Popen(
            words,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            **popen,
        )
        try:
            self.state, *pids = self.read_line().split()
            self.pids = [int(pid) for pid in pids]
            self.heaps = [int(heap, 16) for heap in self.read_line().split()[1:]]
            wait_for(lambda: "watcher" not in thread_names(self.pids[0]), "the watcher's end")
        except BaseException:
            self.close()
            raise

    def read_line(self):
        line = self.process.stdout.readline()
        if not line:
            raise AssertionError(f"{self.process.args} ended with {self.process.wait()}")
        return line

    def capture(self, output, *options, pes=None, faults=(), status=0, env=None):
        """Runs shmemcap. OUTPUT is a file for one process, and a folder for several.

        To save the wait, it looks once, unless the options give an interval.
        """
        if not any(str(option).startswith("--interval") for option in options):
            options = ONE_LOOK, *options
        pids = self.pids if pes is None else [self.pids[pe] for pe in pes]
        env = {**driver(*faults), **(env or {})}
        return run(SHMEMCAP, "-o", output, *options, *pids, env=env, status=status)

    def finish(self):
        """Asks the busy scenario to end, and gives its verdict on its own result."""
        os.kill(self.pids[0], signal.SIGUSR2)
        verdict = self.read_line()
        self.process.wait()
        return verdict

    def driver_state(self, pe=0):
        return driver_state(self.pids[pe])

    def close(self):
        """The other ranks end with the first. A launcher is asked to end them."""
        if self.launched and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(timeout=30)
            except subprocess.TimeoutExpired:
                self.process.kill()
        end(self.process)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class DemoTestCase(TestCase):
    numbers = itertools.count()

    def demo(self, scenario, *options, **settings):
        """Starts a job that ends with the test."""
        job = Job(scenario, *options, **settings)
        self.addCleanup(job.close)
        return job

    def dumps_of(self, scenario, *options, capture=(), **settings):
        """Starts, captures and ends a job. The result is an input for shmemanalyze."""
        with Job(scenario, *options, **settings) as job:
            name = f"{scenario}-{next(self.numbers)}"
            output = self.folder / (name if len(job.pids) > 1 else f"{name}.zst")
            job.capture(output, *capture)
        return output
