"""What the tests of `shmemcap run` share."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from host_frames import compile_program
from support import BUILD, SHMEMCAP, TestCase, query, run, tuples, wait_for

MPIRUN = ("mpirun", "--oversubscribe", *(["--allow-run-as-root"] if os.getuid() == 0 else []))

# Python runs a handler only in its main thread, which sleeps on if another takes the signal.
THREADED_PYTHON = """
import ctypes, os, signal, threading, time
PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))
signal.signal(signal.SIGTERM, lambda *_: os._exit(7))
for _ in range(1000):
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
print("ready", os.getpid(), flush=True)
time.sleep(600)
"""

# Where the watcher unpacks its library.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


def status_field(pid, name):
    """None if the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def end_group(leader):
    try:
        os.killpg(leader, signal.SIGKILL)
    except ProcessLookupError:
        pass


class WatchTestCase(TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="shmem-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        folder.chmod(0o755)
        cls.target = compile_program("signal_target", folder / "target")

    def setUp(self):
        super().setUp()
        self.out, self.log = self.folder / "dumps", self.folder / "log"

    def watch(self, *command, options=(), status=0, **settings):
        """Runs a command to its end, under a watcher."""
        words = (SHMEMCAP, "run", "-o", self.out, *options, "--", *command)
        return run(*words, status=status, **settings)

    def start_watched(self, *command, options=(), tool=SHMEMCAP, **settings):
        """The watcher leads a process group, which ends with the test."""
        with self.log.open("a") as log:
            watcher = self.start(
                *(tool, "run", "-o", self.out, *options, "--", *command),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                start_new_session=True,
                **settings,
            )
        self.addCleanup(end_group, watcher.pid)
        return watcher

    def start_target(self, way, *options, **settings):
        """Returns the watcher, and the pid of a signal_target that is waiting for input."""
        watcher = self.start_watched(self.target, way, options=options, **settings)
        pid = self.read_pid(watcher)
        wait_for(lambda: status_field(pid, "State") != "R", "the target to wait")
        return watcher, pid

    def read_pid(self, watcher):
        return int(watcher.stdout.readline().split()[1])

    def counts(self, watcher):
        watcher.stdin.write("\n")
        watcher.stdin.flush()
        words = watcher.stdout.readline().split()
        return {name: int(count) for name, count in (word.split("=") for word in words)}

    def wait_for_count(self, watcher, name, count):
        wait_for(lambda: self.counts(watcher)[name] >= count, f"signal {name}")
        self.assertEqual(self.counts(watcher)[name], count)

    def finish(self, watcher, status=0):
        watcher.stdin.close()
        self.assertEqual(watcher.wait(timeout=60), status, self.log.read_text())

    def dumps(self):
        return sorted(self.out.glob("*.zst"))

    def wait_for_dumps(self, count):
        wait_for(lambda: len(self.dumps()) >= count, f"{count} dumps")

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log.read_text(), text)

    def causes(self):
        sql = "SELECT program, trigger, signal FROM snapshots WHERE sample ORDER BY 1, 2, 3"
        return tuples(query(sql, self.out))

    def look_counts(self):
        sql = "SELECT count(*) FROM main.snapshots"
        return [tuples(query(sql, dump))[0][0] for dump in self.dumps()]
