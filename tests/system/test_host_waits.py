"""What a process's threads wait for, and whether they left their calls, on real processes."""

import os
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from demo import SHMEMDEMO, driver
from host_jobs import JOBS, JobCase, family, line_of, verdict_of
from support import PROGRAMS, SHMEMCAP, needs, query, run, tuples, wait_for
from targets import statuses
from watching import WatchTestCase

WITHOUT_PERF = [PROGRAMS / "without_perf"]

# What became of the main thread's call out of the program.
CALL = """SELECT new_depth >= entry_depth AS is_new, stayed_depth <= entry_depth AS stayed,
    evidence, wakeups, cpu_ms FROM thread_progress JOIN thread_places USING (snapshot_id, tid)"""


class WaitsCase(JobCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="shmem-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        folder.chmod(0o755)
        cls.program = folder / "waits"
        flags = ["-g", "-O2", "-fno-optimize-sibling-calls", "-pthread"]
        run("cc", *flags, JOBS / "waits.c", "-o", cls.program)

    def blocked(self, *arguments, prefix=()):
        with self.running(*prefix, self.program, *arguments) as job:
            self.wait_until_blocked(job)
            self.pids = family(job.pid)
            return self.capture(job, interval=0.05)


class Waits(WaitsCase):
    def assert_lock_order(self, dumps):
        self.assert_verdict(
            dumps,
            "thread_deadlock",
            None,
            "called from update_table (waits.c:",
            "waiting for the mutex index_lock, which thread",
            "waiting for the read-write lock table_lock, which thread",
        )
        holders = """SELECT w.kind, holder.own_function FROM thread_waits w
            JOIN thread_places holder
            ON holder.snapshot_id = w.snapshot_id AND holder.tid = w.holder_tid ORDER BY 1"""
        self.assertEqual(
            tuples(query(holders, dumps)),
            [("join", "update_table"), ("mutex", "update_index"), ("rwlock", "update_table")],
        )

    def test_threads_that_take_locks_in_opposite_orders(self):
        self.assert_lock_order(self.blocked("lock-order"))

    def test_owners_in_a_container_are_known_by_their_inner_ids(self):
        container = self.own_mounts("--pid", "--fork", "--kill-child")
        dumps = self.blocked("lock-order", prefix=container)
        self.assert_lock_order(dumps)

    def test_a_lock_that_nobody_can_release(self):
        abandoned = self.assert_verdict(
            self.blocked("abandoned"), "abandoned_lock", None, "index_lock, whose owner has exited"
        )
        relocked = self.assert_verdict(
            self.blocked("relock"), "thread_deadlock", None, "which this very thread holds"
        )
        self.assertIn("it waits for itself", relocked["text"])
        self.assertNotEqual(abandoned["signature"], relocked["signature"])

    def test_a_parent_that_awaits_a_child_whose_pipe_is_full(self):
        dumps = self.blocked("full-pipe")
        parent, child = self.pids
        self.assert_verdict(
            dumps,
            "wait_cycle",
            None,
            f"waiting for the end of process {child} (waits)",
            f"blocked on a pipe that process {parent} (waits) could read",
        )

    def test_the_holder_of_a_file_lock(self):
        lock = self.folder / "cache.lock"
        lock.touch()
        dumps = self.blocked("file-lock", lock)
        held = f"waiting for a lock on {lock}, which process {self.pids[0]} (waits) holds"
        self.assert_verdict(dumps, "wait_cycle", None, held)

    def test_the_two_ends_of_a_connection(self):
        verdict = self.assert_verdict(self.blocked("connection"), "wait_cycle", None)
        peers = re.findall(r"socket \(127\.0\.0\.1:\d+\) to process (\d+)", verdict["text"])
        self.assertEqual(sorted(map(int, peers)), sorted(self.pids))
        self.assertEqual(verdict["outcome"], "suspected")

    def test_a_blocked_open_names_its_file_and_is_not_called_healthy(self):
        os.mkfifo(self.folder / "input")
        verdict = verdict_of(self.blocked("open-fifo", self.folder / "input"))
        self.assertEqual(verdict["outcome"], "cannot tell")
        self.assertIn(f"blocked on the file {self.folder}/input", verdict["text"])

    def test_a_condition_is_hopeless_only_if_no_thread_could_signal_it(self):
        lost = self.blocked("lost-wakeup")
        self.assert_verdict(lost, "endless_wait", None, "from lost_wakeup", "No thread is left")
        self.assertEqual(verdict_of(self.blocked("late-wakeup"))["outcome"], "cannot tell")

    def test_a_loop_that_only_polls_is_not_called_healthy(self):
        def verdict(way):
            with self.running(self.program, way) as job:
                return verdict_of(self.capture(job, interval=0.3))

        for way in "spin-on-flag", "spin":
            spin = verdict(way)
            self.assertEqual(spin["outcome"], "cannot tell", spin)
            self.assertIn("is spinning in", spin["text"])
        self.assertIn("is polling in usleep, called from wait_for_file", verdict("poll")["text"])
        for way in "count", "delegate", "naps":
            self.assertEqual(verdict(way)["outcome"], "none")


class Watched(WatchTestCase):
    def test_the_wait_for_the_watcher_is_not_the_programs(self):
        command = ("sh", "-c", 'ulimit -c 0; LD_PRELOAD=${LD_PRELOAD##*:} exec "$0" gpu-fault')
        self.watch(*command, SHMEMDEMO, env=driver(), status=1)
        [thread] = query("SELECT description FROM actors WHERE is_lead", self.out)
        self.assertEqual(thread["description"], "is in exit.")


@needs("py-spy")
class Python(JobCase):
    source = "python_waits.py"

    def blocked(self, way):
        with self.running(sys.executable, JOBS / self.source, way) as job:
            self.wait_until_blocked(job)
            return self.capture_stuck(job, interval=0.05)

    def test_locks_have_no_owner_but_no_thread_is_left(self):
        lines = [line_of(self.source, comment) for comment in ("lookup", "refresh")]
        self.assert_verdict(self.blocked("lock_order"), "endless_wait", None, *lines)

    def test_a_lock_that_was_held_at_a_fork(self):
        log = f"called from log ({line_of(self.source, 'log')})"
        dumps = self.blocked("lock_across_fork")
        self.assert_verdict(dumps, "endless_wait", None, "it was forked", log)

    def test_a_join_with_the_gil_held(self):
        """After https://github.com/pytorch/pytorch/issues/56297."""
        self.build_extension()
        with self.running(sys.executable, JOBS / self.source, "join_with_gil") as job:
            wait_for(lambda: len(statuses(job.pid, "State")) == 2, "the second thread")
            dumps = self.capture(job)
        free = f"PyGILState_Ensure, called from free_tensors ({line_of('extension.c', 'free')})"
        close = line_of(self.source, "close")
        self.assert_verdict(dumps, "thread_deadlock", None, "holds the GIL", free, close)

    def test_an_idle_worker_beside_a_busy_one_is_no_cycle(self):
        verdict = verdict_of(self.blocked("busy_pool"))
        self.assertEqual(verdict["outcome"], "cannot tell", verdict)
        self.assertIn("long_task", verdict["text"])

    def test_a_parent_whose_worker_computes_may_not_be_hung(self):
        with self.running(sys.executable, JOBS / self.source, "computing_pool") as job:
            wait_for(lambda: set(statuses(job.pid, "State")) == {"S"}, "the parent to block")
            verdict = verdict_of(self.capture(job, interval=0.3))
        self.assertIn("the waits lead to a thread that is computing", verdict["text"])


class Progress(WaitsCase):
    def call(self, way, prefix=()):
        with self.running(self.program, way) as job:
            [row] = query(CALL, self.capture(job, prefix=prefix, interval=0.3))
            self.assertIsNone(job.poll())
            return row

    def need_watchpoints(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2 or re.search(
            r"Seccomp:\s2", Path("/proc/self/status").read_text()
        ):
            self.skipTest("perf events may be forbidden here")

    def test_a_watchpoint_tells_a_call_that_returns_from_one_that_spins(self):
        self.need_watchpoints()
        naps, spin = self.call("naps"), self.call("spin")
        self.assertEqual((naps["is_new"], naps["evidence"]), (1, "watchpoint"))
        self.assertGreater(naps["wakeups"], 0)
        self.assertEqual((spin["is_new"], spin["stayed"], spin["wakeups"]), (None, 1, 0))

    @unittest.skipUnless(Path("/proc/self/io").exists(), "the kernel does not count bytes")
    def test_a_timed_wait_that_gets_data_is_at_work(self):
        self.need_watchpoints()
        for way, outcome in ("fed-pipe", "none"), ("dry-pipe", "cannot tell"):
            with self.running(self.program, way) as job:
                verdict = verdict_of(self.capture(job, interval=0.5))
            self.assertEqual(verdict["outcome"], outcome, verdict)

    def test_without_watchpoints_what_is_not_proved_is_unknown(self):
        spin = self.call("spin", WITHOUT_PERF)
        self.assertEqual((spin["is_new"], spin["stayed"]), (None, None))
        self.assertIsNone(self.call("naps", WITHOUT_PERF)["stayed"])
        self.assertEqual(self.call("counted-naps", WITHOUT_PERF)["is_new"], 1)
        with self.running(self.program, "relock") as job:
            self.wait_until_blocked(job)
            [row] = query(CALL, self.capture(job, prefix=WITHOUT_PERF))
        self.assertEqual((row["stayed"], row["wakeups"]), (1, 0))

    @needs("setpriv")
    def test_an_ordinary_user_may_watch(self):
        self.need_watchpoints()
        if os.getuid():
            self.skipTest("every other test runs as an ordinary user")
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=-all"]
        self.folder.chmod(0o777)
        tool = shutil.copy(SHMEMCAP, self.folder)
        with self.running(*nobody, "env", self.program, "naps") as job:
            run(*nobody, tool, "--interval=0.3", "-o", self.folder / "dump.zst", job.pid)
        self.assertEqual(query(CALL, self.folder / "dump.zst")[0]["evidence"], "watchpoint")


@needs("objdump", "objcopy")
class MachineCode(JobCase):
    def test_instructions_begin_where_objdump_says(self):
        # The C library has hand-written SSE, AVX and AVX-512 code too.
        library = run("cc", "-print-file-name=libc.so.6").stdout.strip()
        code = self.folder / "text"
        run("objcopy", "-O", "binary", "-j", ".text", library, code)
        options = ["-D", "-z", "-bbinary", "-mi386:x86-64", "--no-show-raw-insn"]
        listing = run("objdump", *options, code).stdout
        # objdump joins `fwait` to the instruction after it.
        expected = set(re.findall(r"^ *(\w+):\t", listing, re.M))
        joined = {f"{int(at, 16) + 1:x}" for at in re.findall(r"(\w+):\tfst[ces][wn]", listing)}
        with code.open("rb") as text:
            found = set(run(PROGRAMS / "print_x86_offsets", stdin=text).stdout.split())
        self.assertGreater(len(expected), 100000)
        self.assertEqual(found - joined, expected)
