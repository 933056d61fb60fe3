"""`shmemcap run` on the simulated GPU: a fault, a stall, and a healthy job."""

import os
import signal
import time

from demo import SHMEMDEMO, driver, driver_state
from support import query
from watching import WatchTestCase


class SimulatedGpu(WatchTestCase):
    def start_demo(self, scenario, *options):
        """The stand-in driver is for the watcher. The demo has a runtime of its own."""
        command = ("env", "-u", "LD_PRELOAD", SHMEMDEMO, scenario)
        watcher = self.start_watched(*command, options=options, env=driver())
        return watcher, [int(pid) for pid in watcher.stdout.readline().split()[1:]]

    def test_a_gpu_fault_is_caught_at_the_runtimes_abort(self):
        watcher, _ = self.start_demo("gpu-fault")
        self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGABRT)
        self.assertEqual(self.causes(), [("shmemdemo", "signal", signal.SIGABRT)])
        self.assertTrue(query("SELECT * FROM waves WHERE state = 'stopped'", self.out))

    def test_a_stall_dumps_every_rank_once(self):
        watcher, pids = self.start_demo("absent-pe", "--stall=1")
        self.wait_for_dumps(len(pids))
        sessions = driver_state(pids[0])["sessions"]
        time.sleep(2)
        self.assertEqual(driver_state(pids[0])["sessions"], sessions)
        self.assertEqual(self.causes(), [("shmemdemo", "stall", None)] * len(pids))
        self.assertTrue(query("SELECT * FROM waves WHERE state = 'waiting'", self.out))
        self.assertIsNone(watcher.poll())

    def test_a_healthy_job_is_neither_dumped_nor_preempted_again_and_again(self):
        watcher, pids = self.start_demo("busy", "--stall=3")
        time.sleep(5)
        self.assertIn(driver_state(pids[0])["sessions"], (1, 2))
        os.kill(pids[0], signal.SIGUSR2)
        self.finish(watcher)
        self.assertFalse(self.out.exists())
