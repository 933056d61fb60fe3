"""The command under `shmemcap run` behaves as it would alone, and other tools can reach it."""

import contextlib
import ctypes
import os
import pty
import select
import shutil
import signal
import struct
import subprocess
import sys
import unittest

from host_frames import compile_program, functions, our_stacks
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, needs, query, run, wait_for
from targets import children, is_traced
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

RAISING = """
import resource, signal
signal.signal(signal.SIGALRM, lambda *_: None)
before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
for _ in range(1000):
    signal.raise_signal(signal.SIGALRM)
print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
"""


def deny_ptrace():
    """For the calling process, as Yama does for all but a process's ancestors. It denies only
    PTRACE_SEIZE, since LeakSanitizer needs PTRACE_ATTACH for the process's own threads."""
    load, jump_if_equal, give, ptrace, deny, allow = 0x20, 0x15, 6, 101, 0x50001, 0x7FFF0000
    first_argument, seize = 16, 0x4206
    rules = [(load, 0, 0, 0), (jump_if_equal, 0, 3, ptrace)]
    rules += [(load, 0, 0, first_argument), (jump_if_equal, 0, 1, seize)]
    rules += [(give, 0, 0, deny), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    set_no_new_privs, set_seccomp, use_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(set_no_new_privs, *map(ctypes.c_long, (1, 0, 0, 0))) == 0
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    assert prctl(set_seccomp, use_filter, program) == 0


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

    def test_the_command_is_not_traced_and_sees_only_its_own_handlers(self):
        self.assertRegex(self.watch("cat", "/proc/self/status").stdout, r"TracerPid:\s+0\n")
        alone = run(self.target, "actions").stdout
        self.assertEqual(self.watch(self.target, "actions").stdout, alone)

    def test_a_static_program_may_call_or_restore_the_handler_that_it_replaced(self):
        static = compile_program("signal_target", self.folder / "static", "-static", "-O2")
        self.assertEqual(self.watch(static, "chain").stdout, "handled 2\n")
        self.assertEqual(self.dumps(), [])
        ways = {"restored-term": 15, "restored-fault": 11, "chained-fault": 11}
        for way, number in ways.items():
            self.watch(static, way, status=128 + number)
        self.assertEqual([row[2] for row in self.causes()], sorted(ways.values()))

    def test_closed_streams_stay_closed_and_a_crash_is_still_dumped(self):
        script = 'for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 1; done; exec "$0" fault'
        closed = {"preexec_fn": lambda: os.closerange(0, 3)}
        self.watch("sh", "-c", script, self.target, status=128 + signal.SIGSEGV, **closed)
        self.assertEqual(self.causes(), [("target", "signal", signal.SIGSEGV)])

    def test_children_that_end_cut_no_transfer_short(self):
        for flags in ((), ("-static",)):
            program = compile_program("awkward_calls", self.folder / "awkward", *flags)
            for way in ("write", "recv"):
                self.assertEqual(self.watch(program, way).stdout, f"{1 << 20}\n")

    def test_an_ignored_signal_restarts_no_timeout(self):
        program = compile_program("awkward_calls", self.folder / "awkward")
        watcher = self.start_watched(program, "timeout")
        pid = self.read_pid(watcher)

        def has_returned():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCHLD)
            return select.select([watcher.stdout], [], [], 0.1)[0]

        wait_for(has_returned, "the timeout", seconds=20)
        self.assertEqual(watcher.stdout.read(), "0\n")

    def test_a_handled_signal_stops_no_thread(self):
        """A tracer would cost a context switch for each, and more the more threads there are."""
        self.assertLess(int(self.watch(sys.executable, "-c", RAISING).stdout), 100)

    def test_a_program_under_asan_passes(self):
        """LeakSanitizer traces its own threads, and ASan minds which library is loaded first."""
        program = compile_program("signal_target", self.folder / "asan", "-fsanitize=address")
        for prefix in ((), ("env", "ASAN_OPTIONS=detect_leaks=1")):
            done = self.watch(
                *prefix, program, "wait", "thread", input="", env={"ASAN_OPTIONS": ""}
            )
            self.assertEqual(done.stderr, "")

    @unittest.skipUnless(os.getuid() == 0, "needs two users")
    def test_privileges_are_gained(self):
        self.folder.chmod(0o777)
        tool, capability = shutil.copy(SHMEMCAP, self.folder), 1 << 7  # CAP_SETUID
        as_nobody = {"preexec_fn": lambda: (os.setgid(65534), os.setuid(65534))}
        for flags in ((), ("-static",)):
            program = compile_program("signal_target", self.folder / "privileged", *flags)
            os.chown(program, 0, 4711)
            program.chmod(0o2755)
            effective = struct.pack("5I", 0x2000001, capability, 0, 0, 0)
            os.setxattr(program, "security.capability", effective)
            if run(program, "privileges", **as_nobody).stdout != "egid=4711 may_set_uid=1\n":
                self.skipTest("the file system grants no privileges")
            done = run(tool, "run", "--", program, "privileges", **as_nobody)
            self.assertEqual((done.stdout, done.stderr), ("egid=4711 may_set_uid=1\n", ""))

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
        wait_for(lambda: len(children(watcher.pid)) == 2, "the witness")
        pid, witness = children(watcher.pid)
        for number in range(10):
            words = (SHMEMCAP, ONE_LOOK, "-o", self.folder / f"{number}.zst", pid)
            run(*words, preexec_fn=deny_ptrace)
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
        watcher.kill()
        self.wait_for_count(watcher, "term", 1)

    def test_a_signal_that_is_put_off_outlives_the_watcher(self):
        watcher, pid = self.start_slow_to_capture()
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: children(watcher.pid)[2:], "the capture's py-spy")
        watcher.kill()
        wait_for(lambda: status_field(pid, "State") in (None, "Z"), "the command's end")

    def test_without_the_watcher_programs_start_and_crash_as_usual(self):
        script = 'echo ready; read line; "$0" fault; echo $?'
        watcher = self.start_watched("sh", "-c", script, self.target)
        watcher.stdout.readline()
        watcher.kill()
        watcher.wait()
        watcher.stdin.close()
        self.assertEqual(watcher.stdout.read(), f"{128 + signal.SIGSEGV}\n")
        self.assertNotIn("preload", self.log.read_text())

    def test_a_temporary_library_is_removed_unless_a_process_still_needs_it(self):
        env = {"XDG_CACHE_HOME": "/dev/null", "HOME": "/dev/null", "TMPDIR": str(self.folder)}
        user = {"preexec_fn": lambda: os.setuid(os.getuid() or 65534), "env": env}
        self.folder.chmod(0o777)
        words = (shutil.copy(SHMEMCAP, self.folder), "run", "-o", self.out, "--")
        run(*words, self.target, "fault", status=128 + signal.SIGSEGV, **user)
        self.assertEqual((len(self.dumps()), list(self.folder.glob("*.so"))), (1, []))
        orphan = run(*words, "sh", "-c", "sleep 60 >&- 2>&- & echo $!", **user).stdout
        os.kill(int(orphan), signal.SIGKILL)
        self.assertEqual(len(list(self.folder.glob("*.so"))), 1)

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

    def test_slow_symbols_do_not_keep_a_termination_signal_from_the_job(self):
        """The job ends, and has its dump, while py-spy is still at work."""
        watcher, pid = self.start_slow_to_capture()
        watcher.terminate()
        wait_for(lambda: status_field(pid, "State") == "Z", "the command's end")
        self.wait_for_dumps(2)
        programs = [status_field(child, "Name") for child in children(watcher.pid)]
        self.assertIn("sleep", programs)
        self.assertIn("Py_BytesMain", functions(our_stacks(self.out)[pid]))

    def test_a_request_is_bounded_from_its_start(self):
        _, pid = self.start_slow_to_capture()
        run(SHMEMCAP, "--timeout=2", pid, cwd=self.folder, status=1, preexec_fn=deny_ptrace)
        self.wait_for_log("ran out of time")

    def test_the_watch_outlives_one_timeout_but_not_two(self):
        """The command has asked to die with its parent, which must not seem to end."""
        preset = self.folder / "site.conf"
        preset.write_text("--timeout=1\n")
        watcher, pid = self.start_slow_to_capture(f"--preset={preset}")
        preset.unlink()
        watcher.send_signal(signal.SIGUSR1)
        self.wait_for_log("was given up")
        sleepers = [each for each in children(pid) if status_field(each, "Name") == "sleep"]
        wait_for(lambda: len(children(watcher.pid)) > 2, "the watch to go on")
        os.kill(sleepers[0], signal.SIGSEGV)
        self.wait_for_log("SIGSEGV")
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

    def start_bash(self, *words):
        shell, self.terminal = pty.fork()
        if shell == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvpe("bash", ["bash", *words], {**os.environ, "PS1": "% ", "HISTFILE": ""})
        self.addCleanup(os.waitpid, shell, 0)
        self.addCleanup(os.close, self.terminal)
        self.screen = ""

    @needs("bash")
    def test_ctrl_c_ends_a_loop(self):
        watched = f"{SHMEMCAP} run -o {self.out} -- {self.target} wait"
        self.start_bash("-c", f"trap 'echo ended' EXIT; for i in 1 2; do {watched}; echo on; done")
        self.expect("ready ")
        self.type("\x03", "wrote ")
        self.expect("\n")
        self.assertEqual(self.expect("\n").strip(), "ended")

    @needs("bash")
    def test_job_control(self):
        self.start_bash("--norc", "-ib")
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
        run(SHMEMCAP, "--check", pid, preexec_fn=deny_ptrace)
        run(SHMEMCAP, "--memory=stacks", "-o", dump, pid, preexec_fn=deny_ptrace)
        self.assertIn("answer", functions(our_stacks(dump)[pid]))
        self.assertEqual(
            query("SELECT trigger, memory_level FROM snapshots WHERE sample", dump),
            [{"trigger": "request", "memory_level": "stacks"}],
        )
        self.assertEqual(self.counts(watcher)["eintr"], 0)

    def test_an_orphan_stays_within_reach(self):
        watcher = self.start_watched("sh", "-c", "(sleep 600 & echo ready $!); read line")
        pid = self.read_pid(watcher)
        wait_for(lambda: pid in children(watcher.pid), "its adoption")
        run(SHMEMCAP, ONE_LOOK, "-o", self.folder / "asked.zst", pid, preexec_fn=deny_ptrace)

    def test_a_stopped_process_stays_stopped(self):
        watcher, pid = self.start_target("wait")
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status_field(pid, "State") == "T", "the stop")
        run(SHMEMCAP, "-o", self.folder / "asked.zst", pid, preexec_fn=deny_ptrace)
        wait_for(lambda: status_field(pid, "State") == "T", "the stop to last")
        os.kill(pid, signal.SIGCONT)
        self.finish(watcher)

    def test_a_client_that_blocks_holds_nothing_up(self):
        watcher, pid = self.start_target("handle")
        words = (SHMEMCAP, "--memory=all", "-o", "-", pid)
        client = self.start(*words, stdout=subprocess.PIPE, preexec_fn=deny_ptrace)
        client.stdout.read(1)
        os.kill(pid, signal.SIGHUP)
        self.wait_for_count(watcher, "hup", 1)

    def test_the_job_is_free_for_a_debugger(self):
        watcher, pid = self.start_target("wait")
        self.assertEqual(status_field(pid, "TracerPid"), "0")
        self.finish(watcher)

    @unittest.skipUnless(os.getuid() == 0, "needs two users")
    def test_only_its_own_user_is_served(self):
        def as_user(uid, denial=deny_ptrace):
            return {"preexec_fn": lambda: (os.setuid(uid), denial and denial()), "cwd": self.folder}

        self.folder.chmod(0o777)
        tool = shutil.copy(SHMEMCAP, self.folder)
        watcher, pid = self.start_target("wait", tool=tool, **as_user(65534, None))
        run(tool, "-o", "other.zst", pid, status=1, **as_user(65533))
        run(tool, "-o", "own.zst", pid, **as_user(65534))
        self.assertEqual([path.name for path in self.folder.glob("*.zst")], ["own.zst"])
        self.finish(watcher)
