"""Captures of a busy process, with driver failures and kill -9. SHMEM_CAPTURES sets how many."""

import collections
import contextlib
import os
import random
import signal
import subprocess
import time

from demo import driver, driver_state
from support import ONE_LOOK, SHMEMCAP, query, wait_for
from targets import TargetCase, children, is_traced

CAPTURES = int(os.environ.get("SHMEM_CAPTURES", "60"))
CALLS = [
    "open", "get-version", "queues@1", "queues@2", "queues@3", "enable", "devices", "suspend",
    "query-event", "resume", "disable",
]  # fmt: skip
ACTIONS = ["EIO", "EINTR", "EPERM", "ENOMEM", "ESRCH", "kill"]


class Stress(TargetCase):
    def start_capture(self, target, *faults):
        words = [SHMEMCAP, ONE_LOOK, "--force", "-o", self.folder / "dump.zst", target.pid]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(map(str, words), env={**os.environ, **driver(*faults)}, **quiet)

    def kill_with_worker(self, capture):
        """While the command is stopped it reaps no worker, so a worker's pid is still its own."""
        capture.send_signal(signal.SIGSTOP)
        if capture.returncode is None:
            os.waitid(os.P_PID, capture.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            for pid in children(capture.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        capture.kill()

    def test_the_process_finishes_with_the_right_result(self):
        target = self.start_gpu_target("vram", "busy")
        seeded = random.Random(1)
        statuses = collections.Counter()
        start = time.monotonic()
        self.assertEqual(self.start_capture(target).wait(), 0)
        duration = time.monotonic() - start

        for number in range(CAPTURES):
            if number % 2:
                call, at, nth = CALLS[number // 2 % len(CALLS)].partition("@")
                capture = self.start_capture(target, f"{call}={seeded.choice(ACTIONS)}{at}{nth}")
            else:
                capture = self.start_capture(target)
                time.sleep(seeded.uniform(0, duration))
                self.kill_with_worker(capture) if number % 4 else capture.kill()
            statuses[capture.wait()] += 1
            self.assert_runs(target)
            wait_for(lambda: not driver_state(target.pid)["session_open"], "the session's end")

        self.assertLessEqual(set(statuses), {0, 1, -signal.SIGKILL})
        self.assertGreater(statuses[1], 0)
        wait_for(lambda: not is_traced(target.pid), "the last worker")
        self.assertEqual(
            query("SELECT pid FROM snapshots", self.folder / "dump.zst", status=None),
            [{"pid": target.pid}],
        )
        self.assert_ends_undisturbed(target)
        print(f"exit statuses: {dict(statuses)}")
