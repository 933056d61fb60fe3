"""The command under `shmemcap run` behaves as it would alone, and other tools can reach it."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import unittest

from host_frames import functions, our_stacks
from support import PROGRAMS, SHMEMCAP, needs, query, run, wait_for
from targets import children, is_traced, statuses
from watching import WatchTestCase, end_group, status_field

QUIET = "--signals=none"

SMALL_PYTHON_JOB = """
import ctypes, signal, subprocess, sys, threading
PR_SET_PDEATHSIG = 1
assert ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_long(signal.SIGKILL)) == 0
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
threading.Thread(target=signal.pause, daemon=True).start()
subprocess.Popen(["sleep", "600"])
print("ready", flush=True)
sys.stdin.read()
"""


def tracing_process(pid):
    return int(status_field(status_field(pid, "TracerPid"), "Tgid"))


class Transparency(WatchTestCase):
    def test_exit_status_and_streams(self):
        script = 'cat; echo "$HSA_ENABLE_DEBUG" "$@" >&2; exit 42'
        done = self.watch("sh", "-c", script, "sh", "-v", "a b", input="in", status=42)
        self.assertEqual((done.stdout, done.stderr), ("in", "1 -v a b\n"))
        self.watch("sh", "-c", "kill -9 $$", status=128 + signal.SIGKILL)
        for program in ("/no/such/program", self.folder):
            self.assertIn(f"cannot start {program}", self.watch(program, status=127).stderr)

    def test_the_command_inherits_what_it_would_have(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        for command in (("grep", "^Sig[BI]", "/proc/self/status"), ("ls", "/proc/self/fd")):
            alone = run(*command, preexec_fn=prepare).stdout
            self.assertEqual(self.watch(*command, preexec_fn=prepare).stdout, alone)

    def test_a_closed_output_is_seen_to_close(self):
        watcher = self.start_watched("sh", "-c", "exec >&-; read line; exit 0")
        self.assertEqual(watcher.stdout.read(), "")
        self.finish(watcher)

    def test_each_signal_arrives_once(self):
        """Real-time signals queue, so a doubled one cannot merge with its twin."""
        for way in ("handle", "sigwait"):
            with self.subTest(way=way):
                watcher, pid = self.start_target(way, QUIET)
                targets = [
                    [watcher.pid],
                    [pid],
                    [-watcher.pid],
                    [watcher.pid, *children(watcher.pid)],
                ]
                for number, pids in enumerate(targets, 1):
                    run("sh", "-c", f'kill -{signal.SIGRTMIN:d} "$@"', "sh", *pids)
                    self.wait_for_count(watcher, "rt", number)
                watcher.send_signal(signal.SIGHUP)
                self.wait_for_count(watcher, "hup", 1)
                self.assertEqual(self.counts(watcher)["rt"], len(targets))

    @needs("setsid")
    def test_a_command_outside_the_group_gets_the_groups_signals(self):
        watcher = self.start_watched("setsid", self.target, "handle", options=[QUIET])
        self.read_pid(watcher)
        os.killpg(watcher.pid, signal.SIGTERM)
        self.wait_for_count(watcher, "term", 1)
        self.finish(watcher)

    def test_ignored_signals_interrupt_no_call(self):
        watcher, pid = self.start_target("wait")
        for number in (signal.SIGWINCH, signal.SIGCHLD, signal.SIGURG):
            os.kill(pid, number)
            self.assertEqual(self.counts(watcher)["eintr"], 0)

    def test_a_busy_job_is_undisturbed_by_dumps_and_by_the_watchers_death(self):
        program = PROGRAMS / "host_target"
        undisturbed = run(program, "busy").stdout.splitlines()[-1]
        watcher = self.start_watched(program, "busy")
        watcher.stdout.readline()
        pid, witness = children(watcher.pid)
        for number in range(10):
            run(SHMEMCAP, "-o", self.folder / f"{number}.zst", pid)
        watcher.kill()
        watcher.wait()
        wait_for(lambda: status_field(witness, "State") in (None, "Z"), "the witness's end")
        watcher.stdin.close()
        self.assertEqual(watcher.stdout.read().splitlines(), [undisturbed])

    def test_a_signal_outlives_the_watcher(self):
        watcher, pid = self.start_target("handle")
        watcher.send_signal(signal.SIGSTOP)
        wait_for(lambda: status_field(watcher.pid, "State") == "T", "the watcher's stop")
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: status_field(pid, "State") == "t", "the signal's arrival")
        watcher.kill()
        self.assertEqual(self.counts(watcher)["term"], 1)

    def start_slow_to_capture(self, *options):
        """This py-spy never answers, and does not outlive the test."""
        stuck = self.folder / "py-spy"
        stuck.write_text("#!/bin/sh\nexec sleep 60\n")
        stuck.chmod(0o755)
        watcher = self.start_watched(
            *(sys.executable, "-c", SMALL_PYTHON_JOB),
            options=options,
            env={"PATH": f"{self.folder}:{os.environ['PATH']}"},
        )
        watcher.stdout.readline()
        return watcher, children(watcher.pid)[0]

    def test_a_capture_that_runs_out_of_time_lets_the_job_go(self):
        for is_direct in (True, False):
            watcher, pid = self.start_slow_to_capture("--timeout=200ms")
            os.kill(pid if is_direct else watcher.pid, signal.SIGTERM)
            self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGTERM)
        self.assertIn("ran out of time", self.log.read_text())

    def test_a_request_is_bounded_from_its_start(self):
        _, pid = self.start_slow_to_capture()
        run(SHMEMCAP, "--timeout=2", pid, cwd=self.folder, status=1)
        self.wait_for_log("ran out of time")

    def test_the_watch_outlives_one_timeout_but_not_two(self):
        """The command has asked to die with its parent, which must not seem to end."""
        preset = self.folder / "site.conf"
        preset.write_text("--timeout=1\n")
        watcher, pid = self.start_slow_to_capture(f"--preset={preset}")
        preset.unlink()
        watcher.send_signal(signal.SIGUSR1)
        self.wait_for_log("was given up")
        [child] = children(pid)
        for each in (pid, child):
            wait_for(lambda each=each: "0" not in statuses(each, "TracerPid"), "the watch to go on")
        watcher.send_signal(signal.SIGUSR1)
        self.wait_for_log("runs on unwatched")
        self.assertFalse(is_traced(pid))
        self.finish(watcher)

    def test_a_full_stderr_does_not_keep_a_signal_from_the_job(self):
        reader, writer = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        os.write(writer, bytes(16 << 20))
        os.set_blocking(writer, True)
        words = (SHMEMCAP, "run", "-o", self.out, "--timeout=1", "--", self.target, "wait")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": writer}
        watcher = self.start(*words, **pipes, start_new_session=True)
        self.addCleanup(end_group, watcher.pid)
        os.close(writer)
        pid = self.read_pid(watcher)
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: status_field(pid, "State") in ("Z", None), "the command's end")

    def test_what_outlives_the_command_runs_on(self):
        watcher = self.start_watched("sh", "-c", "sleep 600 & echo ready $!")
        pid = self.read_pid(watcher)
        self.finish(watcher)
        wait_for(lambda: status_field(pid, "State") == "S", "its sleep")
        self.assertEqual(status_field(pid, "TracerPid"), "0")


class Terminal(WatchTestCase):
    def expect(self, text):
        while text not in self.screen:
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], self.screen)
            self.screen += os.read(self.terminal, 4096).decode()
        seen, _, self.screen = self.screen.partition(text)
        return seen

    def type(self, keys, reply):
        os.write(self.terminal, keys.encode())
        return self.expect(reply)

    @needs("bash")
    def test_job_control(self):
        shell, self.terminal = pty.fork()
        if shell == 0:
            os.execvpe(
                "bash", ["bash", "--norc", "-ib"], {**os.environ, "PS1": "% ", "HISTFILE": ""}
            )
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, self.terminal)
        self.screen = ""
        self.type(f"{SHMEMCAP} run -o {self.out} -- {self.target} handle\n", "ready ")
        pid = int(self.expect("\n"))
        self.addCleanup(end_group, os.getpgid(pid))
        for _ in range(2):
            self.type("\x1a", "Stopped")
            self.assertIn(status_field(pid, "State"), "tT")
            self.type("fg\n", "handle")
            wait_for(lambda: os.tcgetpgrp(self.terminal) == os.getpgid(pid), "the foreground")
            self.type("\n", "int=0 ")
        self.type("\x03", "wrote ")
        self.type("\n", "int=1 ")
        self.type("\x04", "% ")
        self.type("echo status=$?\n", "status=0")
        self.type(f"{SHMEMCAP} run --signals=none -- sed s/in/out/ &\n", "Stopped")
        self.expect("s/in/out/")
        self.type("fg\n", "s/in/out/")
        self.type("input\n", "output")


class Serving(WatchTestCase):
    def test_shmemcap_works_on_a_watched_process(self):
        watcher, pid = self.start_target("wait")
        dump = self.folder / "asked.zst"
        run(SHMEMCAP, "--check", pid)
        run(SHMEMCAP, "--memory=stacks", "-o", dump, pid)
        self.assertIn("answer", functions(our_stacks(dump)[pid]))
        self.assertEqual(
            query("SELECT trigger, memory_level FROM snapshots", dump),
            [{"trigger": "request", "memory_level": "stacks"}],
        )
        self.assertEqual(self.counts(watcher)["eintr"], 0)
        self.assertEqual(tracing_process(pid), watcher.pid)

    def test_a_stopped_process_stays_stopped(self):
        watcher, pid = self.start_target("wait")
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status_field(pid, "State") == "t", "the stop")
        run(SHMEMCAP, "-o", self.folder / "asked.zst", pid)
        run(SHMEMCAP, "run", "--release", pid)
        wait_for(lambda: status_field(pid, "State") == "T", "the stop to last")
        os.kill(pid, signal.SIGCONT)
        self.finish(watcher)

    def test_a_client_that_blocks_holds_nothing_up(self):
        watcher, pid = self.start_target("handle")
        client = self.start(SHMEMCAP, "--memory=all", "-o", "-", pid, stdout=subprocess.PIPE)
        client.stdout.read(1)
        os.kill(pid, signal.SIGHUP)
        self.wait_for_count(watcher, "hup", 1)

    def test_release(self):
        watcher, pid = self.start_target("wait")
        run(SHMEMCAP, "run", "--release", pid)
        self.assertEqual(status_field(pid, "TracerPid"), "0")
        self.assertIn(
            "nothing is watching", run(SHMEMCAP, "run", "--release", pid, status=1).stderr
        )
        watcher.send_signal(signal.SIGUSR1)
        watcher.send_signal(signal.SIGTERM)
        self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGTERM)

    @unittest.skipUnless(os.getuid() == 0, "needs two users")
    def test_only_its_own_user_is_served(self):
        def as_user(uid):
            return {"preexec_fn": lambda: os.setuid(uid), "cwd": self.folder}

        self.folder.chmod(0o777)
        tool = shutil.copy(SHMEMCAP, self.folder)
        watcher, pid = self.start_target("wait", tool=tool, **as_user(65534))
        run(tool, "-o", "other.zst", pid, status=1, **as_user(65533))
        run(tool, "run", "--release", pid, status=1, **as_user(65533))
        run(tool, "-o", "own.zst", pid, **as_user(65534))
        self.assertEqual([path.name for path in self.folder.glob("*.zst")], ["own.zst"])
        self.assertEqual(tracing_process(pid), watcher.pid)
