"""What amdgpu does that would mislead a capture, or harm the node."""

import shutil
import subprocess
from pathlib import Path

from demo import KERNELS, SHMEMGPU, driver
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, query, run, tuples
from test_capture_gpu import GpuCase

# As in fixtures/kernels/patterns.h.
WORKGROUPS, WORDS = 256, 32768


class SharedStagingPage(GpuCase):
    def test_threads_and_workers_that_read_at_once_get_their_own_pages(self):
        words = SHMEMGPU, KERNELS / "patterns-gfx942-O2.co"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs = [self.start(PROGRAMS / "simulated_patterns", *words, **pipes) for _ in range(2)]
        for job in jobs:
            job.stdout.readline()
        pids = [job.pid for job in jobs]
        for level, pages in ("minimal", 1), ("all", 4 * WORDS // 4096):
            with self.subTest(level):
                dumps = self.folder / level
                options = ONE_LOOK, f"--memory={level}", "-o", dumps
                run(SHMEMCAP, *options, *pids, env=driver("staging=1"))
                right = f"""SELECT count(*) FROM waves JOIN waits USING (wave_id), numbers
                    WHERE value AND n < {pages} AND memory(waves.snapshot_id, address + 4096 * n, 4)
                      = wg_x * {WORDS} + 1024 * n + 1"""
                self.assertEqual(tuples(query(right, dumps)), [(2 * WORKGROUPS * pages,)])


class SlowVram(GpuCase):
    def test_buffers_that_would_outlast_the_timeout_are_left_out(self):
        target = self.start_gpu_target("vram")
        options = "--memory=all", "--timeout=15"
        done = self.capture(target.pid, *options, faults=["staging=20000"], status=1)
        self.assertRegex(done.stderr, r"GPU buffers were left out.* --timeout=\d+")
        self.assertTrue(query("SELECT * FROM waits", self.dump, status=None))

    def test_scratch_has_a_time_limit(self):
        job = self.demo("loop-calls", "--build=O0", "--workgroups=512", "--frozen")
        done = self.capture(job.pids[0], faults=["staging=2000"])
        self.assertIn("some stacks are cut short", done.stderr)
        self.assertTrue(query("SELECT * FROM waits", self.dump, status=None))


class Settings(GpuCase):
    def test_without_wave_saving_no_session_begins(self):
        job = self.demo("loop-global")
        for options in [], ["--check"]:
            done = self.capture(job.pids[0], *options, faults=["cwsr=0"], status=1)
            self.assertIn("cwsr_enable=1", done.stderr)
        self.assertEqual(job.driver_state()["sessions"], 0)
        self.assert_released(job.pids[0])

    def test_old_firmware_is_named(self):
        job = self.demo("loop-global")
        self.assertNotIn("firmware", self.capture(job.pids[0]).stderr)
        self.assertIn("firmware", self.capture(job.pids[0], faults=["old-firmware"]).stderr)

    def test_a_cooperative_launch_is_not_blamed_on_firmware_alone(self):
        done = self.capture(self.demo("loop-global").pids[0], faults=["enable=EBUSY"], status=1)
        self.assertIn("avoid that launch", done.stderr)

    def test_the_kernel_logs_no_error(self):
        job = self.demo("loop-global")
        for options in [], ["--check"]:
            self.capture(job.pids[0], *options)
        self.assertEqual(job.driver_state()["logged_errors"], 0)

    def test_the_debug_agents_session_is_not_touched(self):
        maps = Path("/proc/self/maps").read_text().split()
        library = next(word for word in maps if "/libm.so" in word or "/libm-" in word)
        agent = shutil.copy(library, self.folder / "librocm-debug-agent.so.2")
        job = self.demo("loop-global", env={"LD_PRELOAD": str(agent)})
        for options in [], ["--check"]:
            faults = ["session-taken", "enable=kill"]
            done = self.capture(job.pids[0], *options, faults=faults, status=1)
            self.assertIn("PARTIAL", done.stdout)
            self.assertIn("HSA_TOOLS_LIB", done.stderr)
