"""`shmemcap run` on the simulated GPU: a fault, a stall, and a healthy job."""

import resource
import signal
import time

from demo import KERNELS, SHMEMDEMO, SHMEMGPU, STAND_IN, driver, driver_state
from support import PROGRAMS, SHMEMCAP, needs, query, wait_for
from watching import MPIRUN, WatchTestCase, end_group

# The stand-in driver is for the watcher. The command has a runtime of its own.
NO_PRELOAD = ("sh", "-c", 'LD_PRELOAD=${LD_PRELOAD##*:} exec "$@"', "sh")


class SimulatedGpu(WatchTestCase):
    def start_demo(self, scenario, *options, **variables):
        command = (*NO_PRELOAD, SHMEMDEMO, scenario)
        watcher = self.start_watched(*command, options=options, env={**driver(), **variables})
        return watcher, [int(pid) for pid in watcher.stdout.readline().split()[1:]]

    def test_a_gpu_fault_that_hip_survives_is_caught_at_the_programs_exit(self):
        def forbid_cores():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        command = (*NO_PRELOAD, SHMEMDEMO, "gpu-fault")
        watcher = self.start_watched(*command, env=driver(), preexec_fn=forbid_cores)
        self.assertEqual(watcher.wait(timeout=60), 1)
        self.assertEqual(self.causes(), [("shmemdemo", "exit", None)])
        self.assertTrue(query("SELECT * FROM waves WHERE state = 'stopped'", self.out))

    def test_a_gpu_fault_is_caught_at_the_runtimes_abort(self):
        watcher, _ = self.start_demo("gpu-fault", HIP_SKIP_ABORT_ON_GPU_ERROR="0")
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
        self.assertEqual(self.look_counts(), [2] * len(pids))
        self.assertTrue(query("SELECT * FROM waves WHERE state = 'waiting'", self.out))
        self.assertIsNone(watcher.poll())

    def test_the_watchdog_kills_a_hung_job(self):
        watcher, _ = self.start_demo("absent-pe", "--preset=watchdog", "--stall=1")
        self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGKILL)
        self.assertIn("since it is hung", self.log.read_text())
        self.assertIn("PE 2 has not joined", self.log.read_text())

    def test_the_watchdog_leaves_a_long_kernel_alone(self):
        """The driver sees a listing of the queues, and two sessions for each trial."""
        watcher, pids = self.start_demo("busy", "--preset=watchdog", "--stall=1")
        wait_for(lambda: watcher.poll() or driver_state(pids[0])["sessions"] > 7, "three trials")
        self.assertEqual((watcher.poll(), self.log.read_text()), (None, ""))
        self.assertFalse(self.out.exists())

    def test_the_watchdog_kills_no_job_whose_gpu_it_cannot_read(self):
        """From the host, a hung kernel and a long one look alike."""
        options, env = ("--preset=watchdog", "--stall=1"), driver("suspend=EIO")
        watcher, _ = self.start_demo("loop-flat", *options, **env)
        self.wait_for_log("so it runs on")
        self.assertIsNone(watcher.poll())

    def test_a_watchers_ranks_are_captured_at_once(self):
        """A batch system's SIGKILL follows its SIGTERM, however many ranks there are."""
        watcher, pids = self.start_demo("absent-pe", **driver("suspend=sleep:60000"))
        watcher.terminate()
        wait_for(lambda: all(driver_state(pid)["session_open"] for pid in pids), "all", seconds=50)

    def test_a_handler_does_not_wait_for_a_slow_first_look(self):
        """On a loaded machine any try may be slow."""
        script = 'trap "echo saved" TERM; "$@" & wait'
        command = ("sh", "-c", script, "sh", *NO_PRELOAD, SHMEMDEMO, "loop-flat")

        def is_prompt():
            watcher = self.start_watched(*command, env=driver("suspend=sleep:60000"))
            watcher.stdout.readline()
            start = time.monotonic()
            watcher.terminate()
            self.assertIn("saved\n", watcher.stdout)
            end_group(watcher.pid)
            return time.monotonic() - start < 2

        wait_for(is_prompt, "a prompt signal")

    @needs("mpirun")
    def test_a_rank_with_no_gpu_work_is_dumped_before_the_job_is_killed(self):
        launcher = (*MPIRUN, "-n", "3", "-x", f"LD_PRELOAD={STAND_IN}")
        options = ["-l", "sh", "--stall=1", "--then=kill"]
        command = (*launcher, *NO_PRELOAD, SHMEMDEMO, "never-launched")
        self.assertNotEqual(self.start_watched(*command, options=options).wait(timeout=120), 0)
        rows = query(
            "SELECT pe, trigger, wave_count FROM snapshots WHERE sample ORDER BY pe", self.out
        )
        self.assertEqual(
            [(r["pe"], r["trigger"]) for r in rows], [(pe, "stall") for pe in range(3)]
        )
        self.assertEqual([row["wave_count"] for row in rows].count(0), 1)
        self.assertEqual(sorted(self.out.iterdir()), self.dumps())

    @needs("mpirun")
    def test_a_job_is_not_killed_for_a_rank_that_nobody_has_looked_at(self):
        """It may be at work on a node that does not share the folder."""
        demo = (SHMEMDEMO, "never-launched")
        watcher = (SHMEMCAP, "run", "-o", self.out, "--stall=1", "--then=kill-hung", "--")
        watched = ("-n", 1, "env", f"LD_PRELOAD={STAND_IN}", *watcher, *NO_PRELOAD, *demo)
        with self.log.open("w") as log:
            job = self.start(*MPIRUN, *watched, ":", "-n", 1, *demo, stdout=log, stderr=log)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        wait_for(lambda: job.poll() or "so it runs on" in self.log.read_text(), "the decision")
        self.assertIsNone(job.poll(), self.log.read_text())

    def test_a_healthy_job_is_neither_dumped_nor_preempted_again_and_again(self):
        """It launches kernels, then idles, and at last hangs, each for longer than the limit."""
        command = (PROGRAMS / "launch_kernels", SHMEMGPU, KERNELS / "loops-gfx942-O2.co")
        watcher = self.start_watched(*NO_PRELOAD, *command, options=["--stall=2"], env=driver())
        pid = self.read_pid(watcher)
        wait_for(lambda: driver_state(pid)["sessions"], "the listing of its queues")
        for most_sessions in (1, 5):
            time.sleep(3)
            self.assertFalse(self.out.exists())
            self.assertLessEqual(driver_state(pid)["sessions"], most_sessions)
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
