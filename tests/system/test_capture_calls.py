"""A capture changes what no call of the process returns."""

import os
import re
import select
import subprocess
import sys
import unittest

from host_frames import compile_program, functions, gdb_stacks, our_stacks, thread_states
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, needs, query, run, tuples, wait_for
from targets import TargetCase
from watching import THREADED_PYTHON

KERNEL_VERSION = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


class Calls(TargetCase):
    def capture(self, pid, *options):
        self.dump = self.folder / "dump.zst"
        return run(SHMEMCAP, ONE_LOOK, "-f", "-o", self.dump, *options, pid)

    def start_awkward(self, way, *flags):
        program = compile_program("awkward_calls", self.folder / "awkward", *flags)
        return self.start(program, way, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def test_blocked_transfers_are_not_cut_short(self):
        target = self.start_target("blocked")
        self.assertEqual(self.capture(target.pid).stderr, "")
        rows = query("SELECT DISTINCT stopped, kernel_wait, end_reason FROM threads", self.dump)
        self.assertEqual(tuples(rows), [(1, None, None)])
        self.assert_ends_undisturbed(target)

    def test_transfers_that_are_caught_running_are_finished(self):
        target = self.start_target("flowing")
        for _ in range(30):
            self.capture(target.pid)
        self.assert_ends_undisturbed(target)

    def assert_counts_stay(self, way):
        target = self.start_awkward(way)
        target.stdout.readline()
        for _ in range(20):
            self.capture(target.pid)
        self.assertEqual(target.communicate(timeout=60)[0], "0\n")

    def test_long_calls_that_never_block_are_finished(self):
        self.assert_counts_stay("copy")

    def test_a_write_that_meets_the_file_size_limit_stays_short(self):
        self.assert_counts_stay("limit")

    @unittest.skipIf(KERNEL_VERSION < (5, 12), "sendfile waits for room in the pipe")
    def test_a_sendfile_that_fills_a_pipe_stays_short(self):
        self.assert_counts_stay("pipe")

    def test_a_signal_that_comes_in_the_pause_goes_to_the_main_thread(self):
        """A pipe that nobody reads draws the pause out."""
        target = self.start(sys.executable, "-c", THREADED_PYTHON, stdout=subprocess.PIPE)
        target.stdout.readline()
        wait_for(lambda: thread_states(target.pid) == {"S"}, "the threads to wait")
        words = SHMEMCAP, ONE_LOOK, "--memory=all", "-o", "-", target.pid
        self.start(*words, stdout=subprocess.PIPE)
        wait_for(lambda: thread_states(target.pid) == {"t"}, "the pause")
        target.terminate()
        self.assertEqual(target.wait(timeout=30), 7)

    def test_a_timeout_does_not_begin_again(self):
        target = self.start_awkward("timeout")
        target.stdout.readline()

        def has_returned():
            run(SHMEMCAP, ONE_LOOK, "-f", "-o", self.folder / "dump.zst", target.pid, status=None)
            return select.select([target.stdout], [], [], 0.1)[0]

        wait_for(has_returned, "the timeout", seconds=20)
        self.assertEqual(target.stdout.read(), "0\n")

    @needs("gdb")
    def test_a_thread_that_is_left_blocked_has_the_stack_that_gdb_shows(self):
        """gdb stops it, and so has the frame pointer that we must find among stale frames."""
        for flags in (["-O0"], ["-O2"], ["-fno-omit-frame-pointer", "-fstack-clash-protection"]):
            with self.subTest(flags=flags):
                target = self.start_awkward("frames", *flags)
                target.stdout.readline()
                wait_for(lambda pid=target.pid: thread_states(pid) == {"S"}, "the writes")
                self.capture(target.pid)
                ours, theirs = our_stacks(self.dump), gdb_stacks("-p", target.pid)
                for tid, stack in theirs.items():
                    self.assertIn("with_locals", functions(ours[tid]))
                    self.assertEqual({f["pc"] for f in ours[tid]}, {f["pc"] for f in stack})

    def test_a_process_that_keeps_calling_exec(self):
        target = self.start_awkward("exec")
        for _ in range(150):
            self.capture(target.pid, "--timeout=20")

    def test_refusals_that_pass_are_not_called_denials(self):
        """An exec causes them, but too seldom for the test above to be sure of meeting one."""
        target = self.start_target()
        for refused in "memory", "seize":
            env = {"LD_PRELOAD": str(PROGRAMS / "libbrief_refusals.so"), "REFUSED": refused}
            done = run(SHMEMCAP, ONE_LOOK, "-o", self.folder / refused, target.pid, env=env)
            self.assertEqual(done.stderr, "refused\n" * 8)

    def test_two_captures_at_once_take_turns(self):
        target = self.start_target("calls", "blocked", "noise")
        words = (SHMEMCAP, "--interval=0", "--memory=all", "-d", self.folder, target.pid)
        captures = [self.start(*words, stdout=subprocess.DEVNULL) for _ in range(4)]
        self.assertEqual([capture.wait(timeout=120) for capture in captures], [0] * 4)
        self.assertEqual(len(list(self.folder.glob("*.zst"))), 4)
        self.assert_ends_undisturbed(target)
