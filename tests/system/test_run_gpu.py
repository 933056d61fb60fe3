"""`shmemcap run` on the simulated GPU: a fault, a stall, and a healthy job."""

import signal
import time

from demo import KERNELS, SHMEMDEMO, SHMEMGPU, STAND_IN, driver, driver_state
from support import PROGRAMS, needs, query, wait_for
from watching import MPIRUN, WatchTestCase

# The stand-in driver is for the watcher. The command has a runtime of its own.
NO_PRELOAD = ("env", "-u", "LD_PRELOAD")


class SimulatedGpu(WatchTestCase):
    def start_demo(self, scenario, *options):
        command = (*NO_PRELOAD, SHMEMDEMO, scenario)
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

    @needs("mpirun")
    def test_a_rank_with_no_gpu_work_is_dumped_before_the_job_is_killed(self):
        launcher = (*MPIRUN, "-n", "3", "-x", f"LD_PRELOAD={STAND_IN}")
        options = ["-l", "env", "--stall=1", "--then=kill"]
        command = (*launcher, *NO_PRELOAD, SHMEMDEMO, "never-launched")
        self.assertNotEqual(self.start_watched(*command, options=options).wait(timeout=120), 0)
        rows = query("SELECT pe, trigger, wave_count FROM snapshots ORDER BY pe", self.out)
        self.assertEqual(
            [(r["pe"], r["trigger"]) for r in rows], [(pe, "stall") for pe in range(3)]
        )
        self.assertEqual([row["wave_count"] for row in rows].count(0), 1)
        self.assertEqual(sorted(self.out.iterdir()), self.dumps())

    def test_a_healthy_job_is_neither_dumped_nor_preempted_again_and_again(self):
        """It launches kernels, then idles, and at last hangs, each for longer than the limit."""
        command = (PROGRAMS / "launch_kernels", SHMEMGPU, KERNELS / "loops-gfx942-O2.co")
        watcher = self.start_watched(*NO_PRELOAD, *command, options=["--stall=2"], env=driver())
        pid = self.read_pid(watcher)
        wait_for(lambda: driver_state(pid)["sessions"], "the listing of its queues")
        for _ in ("launching", "idle"):
            time.sleep(3)
            self.assertFalse(self.out.exists())
            self.assertEqual(driver_state(pid)["sessions"], 1)
            print(file=watcher.stdin, flush=True)
        self.wait_for_dumps(1)

    def test_a_runtime_that_ends_as_its_queues_are_listed_is_answered(self):
        command = (*NO_PRELOAD, PROGRAMS / "ending_runtime", SHMEMGPU)
        env = driver("late-runtime-event")
        watcher = self.start_watched(*command, options=["--stall=1"], env=env)
        self.finish(watcher)
        said = watcher.stdout.read()
        if said == "unsupported\n":
            self.skipTest("needs seccomp's user notifications")
        self.assertEqual((said, self.log.read_text()), ("answered\n", ""))
