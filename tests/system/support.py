"""What every system test shares: the built programs, a scratch folder and child processes."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHMEM_BUILD", SOURCE / "build")).resolve()
SHMEMCAP = BUILD / "shmemcap"
SHMEMANALYZE = BUILD / "shmemanalyze"
PROGRAMS = BUILD / "tests"
ONE_LOOK = "--samples=1"


def setting(name):
    """A variable of the build's CMake cache."""
    return re.search(f"^{name}:.*?=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


SANITIZED = setting("SHMEM_SANITIZE") == "ON"

# A sanitizer's report must not pass for the tools' own exit status of 1.
SANITIZER_EXIT = 99
os.environ["ASAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}:verify_asan_link_order=0"
os.environ["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}:print_stacktrace=1"


@functools.lru_cache(maxsize=None)
def is_installed(program):
    """Under MPI's plain names, the tests mean Open MPI."""
    if program in ("mpirun", "mpiexec") and shutil.which(program):
        return bool(re.search("Open MPI|OpenRTE", run(program, "--version", status=None).stdout))
    return bool(shutil.which(program))


def needs(*programs):
    """Skips a test when another project's program is missing. In CI the test fails instead."""
    missing = [name for name in programs if not is_installed(name)]
    return unittest.skipIf(missing and not os.environ.get("CI"), f"needs {', '.join(missing)}")


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(0.01)


def run(*command, status=0, env=None, timeout=120, text=True, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    if text:
        options.update(encoding="utf-8", errors="backslashreplace")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    words = [str(word) for word in command]
    done = subprocess.run(words, env={**os.environ, **(env or {})}, timeout=timeout, **options)
    if done.returncode == SANITIZER_EXIT or status not in (None, done.returncode):
        raise AssertionError(f"{words} exited {done.returncode}, not {status}:\n{done.stderr}")
    return done


def query(sql, *inputs, status=0):
    """The rows of a query, as dictionaries."""
    done = run(SHMEMANALYZE, "sql", "--format=json", "-e", sql, *inputs, status=status)
    return json.loads(done.stdout)


def tuples(rows):
    return [tuple(row.values()) for row in rows]


def end(process):
    if process.poll() is None:
        process.kill()
    process.wait()
    for stream in (process.stdin, process.stdout, process.stderr):
        if stream:
            stream.close()


class TestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="shmem-test-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)

    def own_mounts(self, *options):
        """The words that start a command with mounts of its own, as their root."""
        words = ["unshare", "--map-root-user", "--mount", *options]
        if not shutil.which("unshare") or run(*words, "true", status=None).returncode:
            self.skipTest("cannot make namespaces here")
        return words

    def start(self, *command, env=None, **options):
        """Starts a process that ends with the test."""
        options.setdefault("stdin", subprocess.DEVNULL)
        words = [str(word) for word in command]
        process = subprocess.Popen(words, env={**os.environ, **(env or {})}, **options)
        self.addCleanup(end, process)
        return process
