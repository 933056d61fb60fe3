"""Runs the programs of jobs/, captures them with all their descendants, and reads the verdict."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from support import SHMEMCAP, TestCase, query, run, wait_for
from targets import children, statuses

JOBS = Path(__file__).parent / "jobs"


def line_of(source, comment):
    """Such as "mpi_job.c:41", for the line that ends with a comment."""
    lines = (JOBS / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.rstrip("*/ ").endswith(f" {comment}")]
    return f"{source}:{number}"


def family(pid):
    with contextlib.suppress(OSError):
        return [pid] + [each for child in children(pid) for each in family(child)]
    return []


def end_family(process):
    members = family(process.pid)
    process.terminate()  # A launcher then removes its shared memory.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(timeout=5)
    for pid in members:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def verdict_of(dumps):
    [verdict] = query(
        """SELECT outcome, kind, summary || ' ' || detail AS text, signature,
        (SELECT pe_list(pe) FROM blamed) AS blamed FROM verdicts""",
        dumps,
    )
    return verdict


class JobCase(TestCase):
    @contextlib.contextmanager
    def running(self, *command, ranks=1, env=None):
        """A job whose ranks have all printed "ready"."""
        log = self.folder / "log"
        with log.open("w") as output:
            job = self.start(*command, stdout=output, stderr=output, env=env, cwd=self.folder)
        job.is_launcher = ranks > 1
        try:
            wait_for(
                lambda: log.read_text().count("ready") >= ranks or job.poll() is not None,
                "the job to start",
                seconds=300,
            )
            self.assertIsNone(job.poll(), log.read_text())
            yield job
        finally:
            end_family(job)

    def build_extension(self):
        flags = "-g", "-O2", "-shared", "-fPIC", "-fopenmp"
        run("cc", *flags, JOBS / "extension.c", "-o", self.folder / "extension.so")

    def wait_until_blocked(self, job):
        def is_blocked():
            return all(set(statuses(pid, "State")) == {"S"} for pid in family(job.pid))

        wait_for(is_blocked, "every thread to block")

    def capture(self, job, prefix=(), interval=0.2):
        dumps = self.folder / f"dumps-{len(list(self.folder.iterdir()))}"
        pids = ["--descendants", job.pid] if job.is_launcher else family(job.pid)
        run(*prefix, SHMEMCAP, f"--interval={interval}", "-d", dumps, *pids)
        return dumps

    def capture_stuck(self, job, **options):
        """A rank that was still on its way to its last call is moving, so this tries again."""
        moving = """SELECT 1 FROM movements WHERE moved UNION ALL
            SELECT 1 FROM roots WHERE state = 'running' UNION ALL
            SELECT 1 FROM activities WHERE host_state = 'running' AND pe IS NOT NULL"""

        def capture_if_still():
            dumps = self.capture(job, **options)
            return not query(moving, dumps) and dumps

        return wait_for(capture_if_still, "the job to stand still")

    def assert_verdict(self, dumps, kind, blamed, *phrases):
        verdict = verdict_of(dumps)
        self.assertEqual((verdict["kind"], verdict["blamed"]), (kind, blamed), verdict)
        for phrase in phrases:
            self.assertIn(phrase, verdict["text"])
        return verdict
