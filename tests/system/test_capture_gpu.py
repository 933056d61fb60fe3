"""shmemcap against the stand-in driver: what it keeps, and what it does when the driver fails."""

import os
import re
import shutil
import signal
import subprocess

from demo import FLAG_OFFSET, KERNELS, SHMEMDEMO, SHMEMGPU, DemoTestCase, driver, driver_state
from support import ONE_LOOK, SHMEMCAP, needs, query, run, wait_for
from targets import TargetCase, children, is_traced, plain_core

WAITS = """
    SELECT waves.state, op, awaited, value, lanes, address
    FROM waves LEFT JOIN waits USING (wave_id) ORDER BY 1, 2, 3, 4, 5, 6"""


def count(table, dump):
    return query(f"SELECT count(*) AS n FROM {table}", dump, status=None)[0]["n"]


class GpuCase(TargetCase, DemoTestCase):
    def capture(self, pid, *options, faults=(), status=0):
        self.dump = self.folder / "dump.zst"
        words = [SHMEMCAP, ONE_LOOK, "--force", "-o", self.dump, *options, pid]
        return run(*words, env=driver(*faults), status=status)

    def assert_released(self, pid):
        wait_for(lambda: not is_traced(pid), "the target to be let go")
        wait_for(lambda: not driver_state(pid)["session_open"], "the session's end")
        state = driver_state(pid)
        del state["sessions"]
        self.assertEqual(set(state.values()), {0}, state)


class KeptMemory(GpuCase):
    def test_minimal_gives_the_waits_that_all_gives(self):
        for scenario, *options in (
            ["loop-far"],
            ["loop-lanes", "--gpu", "gfx90a"],
            ["loop-calls", "--build", "O0"],
            ["loop-counter", "--build", "stripped", "--from-memory"],
            ["absent-pe", "--pes", "2", "--build", "O0"],
        ):
            with self.subTest(scenario):
                job = self.demo(scenario, *options)
                self.capture(job.pids[0], "--memory=all")
                expected = query(WAITS, self.dump)
                self.assertIn("waiting", [row["state"] for row in expected])
                self.capture(job.pids[0])
                self.assertEqual(query(WAITS, self.dump), expected)
                self.assertLess(self.dump.stat().st_size, 200_000)
                job.close()

    @needs("zstd")
    def test_pointers_into_the_host_bring_none_of_it(self):
        for memory, has_neighbours in (("vram", True), ("registered", False), ("plain", False)):
            with self.subTest(memory):
                target = self.start_gpu_target(memory)
                waits = "SELECT DISTINCT address FROM waits"
                self.capture(target.pid)
                self.assertEqual(query(waits, self.dump), [{"address": target.addresses[0]}])
                core = plain_core(self.dump)
                self.assertNotIn(b"heap-of-%d" % target.pid, core)
                self.assertEqual(b"neighbour-of-%d" % target.pid in core, has_neighbours)
                self.assert_ends_undisturbed(target)

    @needs("zstd")
    def test_no_secret_is_in_a_default_dump(self):
        secret = "hunter2-" * 4
        for options in ([], ["--from-memory"]):
            job = self.demo(
                "absent-pe", "--pes", 2, "--secret", secret, *options, env={"KEY": secret}
            )
            self.capture(job.pids[0])
            self.assertNotIn(b"hunter2", plain_core(self.dump))
            self.capture(job.pids[0], "--memory=all")
            self.assertIn(b"hunter2", plain_core(self.dump))

    @needs("eu-readelf", "zstd")
    def test_heap_level_and_inclusions(self):
        job = self.demo("absent-pe", "--pes", 2)
        far = job.heaps[0] + (1 << 20)

        def holds_far_word(*options):
            self.capture(job.pids[0], *options)
            (self.folder / "core").write_bytes(plain_core(self.dump))
            listing = run("eu-readelf", "-l", self.folder / "core").stdout
            loads = re.findall(r"LOAD +\w+ (\w+) \w+ (\w+)", listing)
            return any(0 <= far - int(start, 16) < int(size, 16) for start, size in loads)

        self.assertFalse(holds_far_word("--include=_ZN8rocshmem8constmemE"))
        self.assertEqual(
            query("SELECT side FROM included_symbols", self.dump), [{"side": "device"}]
        )
        self.assertTrue(holds_far_word("--memory=heap"))
        self.assertTrue(holds_far_word(f"--include={far:#x}+8"))

    @needs("gdb", "eu-readelf", "zstd")
    def test_other_tools_read_the_core(self):
        job = self.demo("absent-pe", "--pes", 2)
        core = self.folder / "core"
        self.capture(job.pids[0], "--memory=stacks")
        core.write_bytes(plain_core(self.dump))
        notes = run("eu-readelf", "-n", core)
        self.assertEqual(notes.stderr, "")
        self.assertRegex(notes.stdout, rf"(?s)PRSTATUS.*pid: {job.pids[0]},.*AMDGPU")
        commands = ["-ex", "set backtrace past-main", "-ex", "thread apply all bt"]
        listing = run("gdb", "-nx", "-batch", *commands, SHMEMDEMO, core).stdout
        ours = query(f"SELECT function FROM thread_frames WHERE tid = {job.pids[0]}", self.dump)
        for function in ("hipDeviceSynchronize", "main"):
            self.assertRegex(listing, rf"#\d+ .*\b{function} \(")
            self.assertIn({"function": function}, ours)
        # The C library names its own functions only with its debug package.
        self.assertNotRegex(listing, r"\?\?(?! \(\) from \S*/lib(c|pthread)[.-])")

    def test_a_changed_code_object_is_not_embedded(self):
        path = self.folder / "kernel.co"
        shutil.copy(KERNELS / "loops-gfx942-O2.co", path)
        target = self.start_gpu_target("vram", path)
        functions = "SELECT DISTINCT function FROM frames WHERE NOT inlined"
        self.capture(target.pid)
        self.assertEqual(query(functions, self.dump), [{"function": "loop_global"}])
        shutil.copy(KERNELS / "loops-gfx942-O0.co", path)
        self.assertIn("has changed since it was loaded", self.capture(target.pid).stderr)
        self.assertEqual(
            query("SELECT DISTINCT state FROM waves", self.dump), [{"state": "waiting"}]
        )
        self.assertEqual(query("SELECT 1 FROM frames WHERE line", self.dump), [])

    @needs("zstd")
    def test_a_freed_and_reused_image_brings_no_heap(self):
        target = self.start_gpu_target("vram", KERNELS / "loops-gfx942-O2.co", "reused")
        done = self.capture(target.pid)
        self.assertFalse(b"heap-of-%d" % target.pid in plain_core(self.dump))
        places = "SELECT DISTINCT state, function, line FROM waves JOIN frames USING (wave_id)"
        self.assertEqual(
            query(places, self.dump),
            [{"state": "waiting", "function": "loop_global", "line": None}],
        )
        remedy = re.search(r"may have been freed.*(--include=\S+)", done.stderr)[1]
        self.capture(target.pid, remedy)
        self.assertTrue(query("SELECT 1 FROM frames WHERE line", self.dump))
        self.assertNotIn("freed", self.capture(target.pid, "--memory=all").stderr)

    def test_an_image_that_is_still_held_gives_lines(self):
        job = self.demo("loop-global", "--from-memory")
        self.assertEqual(self.capture(job.pids[0]).stderr, "")
        self.assertTrue(
            query("SELECT 1 FROM frames WHERE function = 'loop_global' AND line", self.dump)
        )

    def test_a_program_that_was_rebuilt_since_it_started(self):
        shutil.copy(SHMEMGPU, self.folder)
        program = shutil.copy(SHMEMDEMO, self.folder)
        job = self.demo("loop-global", program=program)
        os.replace(shutil.copy(SHMEMCAP, self.folder), program)
        self.capture(job.pids[0])
        self.assertTrue(
            query("SELECT 1 FROM frames WHERE function = 'loop_global' AND line", self.dump)
        )

    def test_the_pe_comes_from_rocshmem_and_a_forked_child_is_marked(self):
        job = self.demo("forked", "--pes", 2)
        job.capture(self.folder)
        rows = query("SELECT * FROM snapshots", self.folder)
        found = {row["pid"]: (row["gpu_status"], row["forked_after_gpu_init"]) for row in rows}
        self.assertEqual([found[pid] for pid in job.pids], [("captured", 0)] * 2 + [("none", 1)])
        self.assertEqual([row["pe_source"] for row in rows if row["pe"] == 0], ["rocshmem"])


class DriverTrouble(GpuCase):
    def setUp(self):
        super().setUp()
        self.job = self.demo("loop-global")
        [self.pid] = self.job.pids

    def test_trouble_that_costs_nothing(self):
        waits = "SELECT DISTINCT address FROM waits"
        for fault in (
            "new-queue=2", "runtime-event", "device-entry=120", "version=13", "resume=EIO",
            "disable=EIO@1", "enable=EINTR@1", "queues=EINTR@1", "suspend=EINTR@1",
        ):  # fmt: skip
            with self.subTest(fault):
                self.capture(self.pid, faults=[fault])
                self.assertEqual(
                    query(waits, self.dump), [{"address": self.job.heaps[0] + FLAG_OFFSET}]
                )
                self.assert_released(self.pid)

    def test_the_host_part_is_still_written(self):
        for fault, remedy in {
            "open=EACCES": "join the group",
            "open=ENOENT": "--device=/dev/kfd",
            "get-version=EINTR": "for its version",
            "version=12": "install a current amdgpu driver",
            "session-taken": "HSA_TOOLS_LIB",
            "enable=EINVAL": "sched_policy",
            "runtime-state=2": "end that debugger",
            "runtime-state=3": "dmesg",
            "devices=EFAULT": "listing the GPUs",
            "suspend=EIO": "suspending the GPU queues",
        }.items():
            with self.subTest(fault):
                done = self.capture(self.pid, faults=[fault], status=1)
                self.assertIn("PARTIAL", done.stdout)
                self.assertIn(remedy, done.stderr)
                rows = query(
                    "SELECT gpu_status, message FROM snapshots, problems", self.dump, status=None
                )
                self.assertRegex(str(rows), f"failed.*{remedy}")
                self.assertGreater(count("thread_frames", self.dump), 0)
                self.assert_released(self.pid)

    def test_a_driver_without_its_scheduler_fails_no_host_process(self):
        self.capture(self.start_target().pid, faults=["queues=EINVAL", "enable=EINVAL"])
        self.assertEqual(
            query("SELECT gpu_status FROM snapshots", self.dump), [{"gpu_status": "none"}]
        )

    def test_a_queue_that_would_not_suspend_is_left_out(self):
        self.capture(self.pid)
        queues = count("queues", self.dump)
        [busy] = query("SELECT DISTINCT queue_id FROM waves", self.dump)
        for fault, left in ((f"stuck-queue={busy['queue_id']}", queues - 1), ("new-queue=1000", 0)):
            with self.subTest(fault):
                self.assertIn(
                    "would not suspend", self.capture(self.pid, faults=[fault], status=1).stderr
                )
                self.assertEqual((count("queues", self.dump), count("waves", self.dump)), (left, 0))
                self.assert_released(self.pid)

    def test_ranks_that_find_the_gpu_busy_are_tried_again_alone(self):
        job = self.demo("absent-pe", "--pes", 2)
        done = job.capture(self.folder, faults=["runtime-state=2"], status=1)
        self.assertEqual([job.driver_state(pe)["sessions"] for pe in range(2)], [2, 2])
        self.assertEqual((done.stdout.count("PARTIAL"), len(list(self.folder.iterdir()))), (2, 2))

    def test_check_opens_no_session(self):
        self.assertIn("would work", self.capture(self.pid, "--check").stdout)
        done = self.capture(self.pid, "--check", faults=["version=12"], status=1)
        self.assertIn("only the host part", done.stdout)
        self.assertEqual(self.job.driver_state()["sessions"], 0)

    def test_timeout_inside_the_driver(self):
        done = self.capture(self.pid, "--timeout=0.5", faults=["suspend=sleep:600000"], status=1)
        self.assertIn("TIMEOUT", done.stdout)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assert_released(self.pid)

    def start_slow_capture(self, milliseconds, *pids):
        words = [SHMEMCAP, ONE_LOOK, "-o", self.folder, *pids]
        env = driver(f"suspend=sleep:{milliseconds}")
        return self.start(*words, env=env, stdout=subprocess.PIPE, preexec_fn=os.setpgrp)

    def test_signals_to_shmemcap_while_the_queues_are_suspended(self):
        for sent in (signal.SIGINT, signal.SIGKILL, signal.SIGTSTP):
            with self.subTest(sent):
                capture = self.start_slow_capture(
                    1000 if sent == signal.SIGTSTP else 600000, self.pid
                )
                wait_for(lambda: self.job.driver_state()["suspended_queues"], "the suspension")
                os.killpg(capture.pid, sent)
                self.assert_released(self.pid)
                capture.send_signal(signal.SIGCONT)
                self.assertEqual(capture.wait(), 0 if sent == signal.SIGTSTP else -sent)
                self.assertEqual(len(list(self.folder.iterdir())), sent == signal.SIGTSTP)

    def test_a_stuck_rank_does_not_hold_up_the_rest(self):
        other = self.start_target()
        capture = self.start_slow_capture(600000, self.pid, other.pid)
        self.assertRegex(capture.stdout.readline(), b"OK +pid %d" % other.pid)
        self.assertEqual(len(children(capture.pid)), 1)
