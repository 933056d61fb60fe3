"""shmemcap on one process with no GPU: its output, its obstacles, and the target's safety."""

import os
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from host_frames import compile_program, gdb
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, needs, query, run, wait_for
from targets import TargetCase, children, is_frozen, is_traced, plain_core, statuses

NOBODY = 65534


class Output(TargetCase):
    def test_default_dump(self):
        target = self.start_target("calls", env={"PMI_RANK": "3", "PMI_SIZE": "4"})
        done = run(SHMEMCAP, target.pid, cwd=self.folder)
        dump = self.folder / "dump.zst"
        self.assertRegex(
            done.stdout,
            rf"^OK +PE 3, pid {target.pid} on \S+: dump.zst \(.*B, 5 threads, 0 waves, paused for",
        )
        self.assertEqual(list(self.folder.iterdir()), [dump])
        self.assertEqual(dump.stat().st_mode & 0o777, 0o600)
        [row] = query("SELECT * FROM snapshots WHERE sample > 0", dump)
        expected = {
            "pid": target.pid, "inner_pid": target.pid, "parent_pid": os.getpid(), "pe": 3,
            "pe_source": "launcher", "launcher": "pmi", "rank_count": 4, "program": "host_target",
            "host": os.uname().nodename, "memory_level": "minimal", "trigger": "request",
            "gpu_status": "none", "sample": 1, "signal": None,
        }  # fmt: skip
        self.assertEqual({name: row[name] for name in expected}, expected)
        self.assertGreater(row["pause_ns"], 0)
        frames = query(f"SELECT function FROM thread_frames WHERE tid = {target.pid}", dump)
        self.assertIn({"function": "main"}, frames)
        self.assert_ends_undisturbed(target)

    def test_a_file_is_replaced_only_when_asked(self):
        target = self.start_target()
        dump = self.folder / "dump.zst"
        dump.write_text("precious")
        self.assertIn("--force", run(SHMEMCAP, ONE_LOOK, "-o", dump, target.pid, status=1).stderr)
        self.assertEqual(dump.read_text(), "precious")
        run(SHMEMCAP, ONE_LOOK, "--force", "-o", dump, target.pid)
        self.assertEqual(query("SELECT pid FROM snapshots", dump), [{"pid": target.pid}])

    def test_a_slow_dump_shows_its_progress_on_a_terminal(self):
        target = self.start_target()
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        words = (SHMEMCAP, ONE_LOOK, "--memory=all", "-o-", target.pid)
        capture = self.start(*words, stdout=subprocess.PIPE, stderr=terminal)
        capture.stdout.read(1)
        time.sleep(1.1)
        capture.communicate()
        os.write(terminal, b"end")
        os.close(terminal)
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"Writing the dump of pid \d+: \d+%.*\r\x1b\[KOK ")

    def test_dump_on_stdout(self):
        target = self.start_target()
        done = run(SHMEMCAP, ONE_LOOK, "-o", "-", target.pid, text=False)
        self.assertIn(b"OK", done.stderr)
        (self.folder / "piped").write_bytes(done.stdout)
        self.assertEqual(
            query("SELECT pid FROM snapshots", self.folder / "piped"), [{"pid": target.pid}]
        )

    @needs("zstd")
    def test_what_each_level_holds(self):
        # Lazy binding saves vector registers on the stack, and strcmp leaves arguments in them.
        environment = {"TOKEN": "environment-secret", "LD_BIND_NOW": "1"}
        target = self.start_target("argument-secret", env=environment)
        texts = {name: f"{name}-of-{target.pid}" for name in ("stack", "heap", "table")}
        texts.update(argument="argument-secret", environment="environment-secret")
        for options, expected in (
            ([], set()),
            (["--memory=stacks"], {"stack", "table"}),
            (["--memory=heap"], {"stack", "table"}),
            (["--memory=all"], set(texts)),
            (["--include=included_table"], {"table"}),
            ([f"--include={target.addresses[0]:#x}+20"], {"heap"}),
        ):
            with self.subTest(options):
                run(SHMEMCAP, ONE_LOOK, *options, "-fo", self.folder / "dump.zst", target.pid)
                core = plain_core(self.folder / "dump.zst")
                self.assertEqual({name for name in texts if texts[name].encode() in core}, expected)

    @needs("gdb", "zstd")
    def test_gdb_prints_the_current_value_of_a_global(self):
        target, core = self.start_target(), self.folder / "core"
        run(SHMEMCAP, ONE_LOOK, "--memory=stacks", target.pid, cwd=self.folder)
        core.write_bytes(plain_core(self.folder / "dump.zst"))
        prints = "-ex", "print included_table", "-ex", "print/x (long)on_heap"
        shown = gdb(*prints, PROGRAMS / "host_target", core)
        self.assertIn(f'$1 = "table-of-{target.pid}"', shown)
        self.assertIn(f"$2 = {target.addresses[0]:#x}", shown)

    def test_a_handlers_callers_are_found_in_a_large_stack(self):
        """A signal's frame also holds pointers to the far end of the thread's own stack."""
        large = (256 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1])
        if 0 <= large[1] < large[0]:
            self.skipTest("needs large stacks")
        target = self.start_target(
            program=compile_program("host_stacks", self.folder / "app"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, large),
        )
        run(SHMEMCAP, ONE_LOOK, target.pid, cwd=self.folder)
        callers = "SELECT tid FROM thread_frames WHERE function = 'through_handler'"
        self.assertEqual(len(query(callers, self.folder / "dump.zst")), 2)

    def test_a_missing_inclusion_costs_only_itself(self):
        target = self.start_target()
        options = ["--include=no_such_table", "--include=0x1000+8"]
        done = run(SHMEMCAP, ONE_LOOK, *options, target.pid, cwd=self.folder, status=1)
        self.assertIn("no symbol no_such_table", done.stderr)
        self.assertIn("0x1000-0x1008", done.stderr)
        self.assertEqual(
            len(query("SELECT * FROM problems", self.folder / "dump.zst", status=None)), 2
        )

    def test_bad_usage(self):
        own = os.getpid()
        for words in (
            [],
            ["my_app"],
            ["--name=x", own],
            ["--samples=2", "-o-", own],
            ["--match=("],
        ):
            with self.subTest(words):
                self.assertIn("--help", run(SHMEMCAP, *words, cwd=self.folder, status=2).stderr)
        self.assertIn("--memory=LEVEL", run(SHMEMCAP, "--help").stdout)


class Obstacles(TargetCase):
    def refusal(self, *words, **options):
        before = set(self.folder.iterdir())
        done = run(*words, cwd=self.folder, status=1, **options)
        self.assertEqual(set(self.folder.iterdir()), before)
        return done.stdout + done.stderr

    def test_a_process_that_has_exited(self):
        target = self.start_target()
        target.kill()
        wait_for(lambda: statuses(target.pid, "State") == ["Z"], "the exit")
        self.assertRegex(self.refusal(SHMEMCAP, target.pid), "SKIP.*\n.*has exited")

    def test_full_disk(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        target = self.start_target()
        self.assertIn("free some space", self.refusal(SHMEMCAP, "-o", "/dev/full", target.pid))
        self.assertIn("free some", self.refusal(SHMEMCAP, target.pid, preexec_fn=limit_files))
        self.assert_runs(target)

    @needs("gdb")
    def test_a_debugger_is_attached(self):
        target = self.start_target()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        gdb = self.start("gdb", "-nx", "-p", target.pid, stdin=subprocess.PIPE, **quiet)
        wait_for(lambda: is_traced(target.pid), "gdb")
        for options in ([], ["--check"]):
            self.assertIn(f"gdb (pid {gdb.pid})", self.refusal(SHMEMCAP, *options, target.pid))

    @unittest.skipIf(os.geteuid(), "only root can be two users")
    def test_another_user_and_a_protected_process(self):
        def become_nobody():
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)

        self.folder.chmod(0o777)
        shmemcap = shutil.copy(SHMEMCAP, self.folder)
        program = self.unique_copy(PROGRAMS / "host_target")
        as_nobody = {"preexec_fn": become_nobody}
        roots = self.start_target(program=program)
        self.assertIn("another user (uid 0)", self.refusal(shmemcap, roots.pid, **as_nobody))
        self.assertIn("no process", self.refusal(shmemcap, "--name", program.name, **as_nobody))
        protected = self.start_target("protected", program=program, **as_nobody)
        self.assertIn("protected from", self.refusal(shmemcap, protected.pid, **as_nobody))
        own = self.start_target(program=program, **as_nobody)
        run(shmemcap, own.pid, cwd=self.folder, **as_nobody)

        def matched(sudo_uid, **user):
            words = (shmemcap, "--check", "--name", program.name)
            done = run(*words, env={"SUDO_UID": str(sudo_uid)}, status=None, **user)
            return {job for job in (roots, own) if f"pid {job.pid} " in done.stdout}

        self.assertEqual(matched(NOBODY), {roots, own})
        self.assertEqual(matched(""), {roots})
        self.assertEqual(matched(0, **as_nobody), {own})

    @unittest.skipUnless(os.getuid() == 0, "needs two users")
    def test_sudo_finds_the_users_job_and_gives_them_its_dump(self):
        self.folder.chmod(0o755)
        program, dumps = self.unique_copy(PROGRAMS / "host_target"), self.folder / "dumps"
        self.start_target(program=program, preexec_fn=lambda: os.setuid(NOBODY))
        self.start_target(program=program, preexec_fn=lambda: os.setuid(NOBODY - 1))
        self.start_target(program=program)
        run(SHMEMCAP, ONE_LOOK, "--name", program.name, "-o", dumps, env={"SUDO_UID": str(NOBODY)})
        self.assertEqual(sorted(path.stat().st_uid for path in dumps.iterdir()), [0, NOBODY])

    def test_check_and_capture_agree_about_the_output(self):
        target = self.start_target()
        (self.folder / "taken.zst").touch()
        for output, cause in {
            "taken.zst": "--force",
            "taken.zst/below/": "folder|directory",
            "missing/dump.zst": "writing in missing/: .*another place",
            "missing/below/": None,
            "free.zst": None,
        }.items():
            for options in (["--check"], []):
                with self.subTest(output, options=options):
                    words = [SHMEMCAP, ONE_LOOK, *options, "-o", output, target.pid]
                    done = run(*words, cwd=self.folder, status=1 if cause else 0)
                    self.assertRegex(done.stderr, cause or "^$")

    def test_check_changes_nothing(self):
        target = self.start_target()
        wait_for(lambda: statuses(target.pid, "State") == ["S"], "the target to sleep")
        switches = statuses(target.pid, "voluntary_ctxt_switches")
        self.assertIn("would work", run(SHMEMCAP, "--check", target.pid, cwd=self.folder).stdout)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertEqual(statuses(target.pid, "voluntary_ctxt_switches"), switches)
        self.assertFalse(is_traced(target.pid))


class Safety(TargetCase):
    def start_blocked_stream(self, target, *options):
        """Returns a shmemcap whose output is full, and so cannot end."""
        words = [SHMEMCAP, ONE_LOOK, "--memory=all", *options, "-o-", target.pid]
        capture = self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        capture.stdout.peek(1)
        return capture

    def test_signals_threads_and_calls_are_undisturbed(self):
        target = self.start_target("calls", "busy")
        run(SHMEMCAP, "--samples=20", "--interval=0", "-o", self.folder, target.pid)
        self.assert_ends_undisturbed(target)

    def test_a_stopped_process_stays_stopped(self):
        target = self.start_target("busy")
        target.send_signal(signal.SIGSTOP)
        os.waitpid(target.pid, os.WUNTRACED)
        run(SHMEMCAP, ONE_LOOK, target.pid, cwd=self.folder)
        wait_for(lambda: set(statuses(target.pid, "State")) == {"T"}, "it to be stopped")
        target.send_signal(signal.SIGCONT)
        self.assert_runs(target)

    def test_blocked_output_lets_the_target_go(self):
        target = self.start_target("noise")
        capture = self.start_blocked_stream(target)
        self.assert_runs(target)
        (self.folder / "dump.zst").write_bytes(capture.stdout.read())
        self.assertEqual(capture.wait(), 0)
        self.assertIn(b"resumed early", capture.stderr.read())
        rows = query("SELECT message FROM problems", self.folder / "dump.zst", status=None)
        self.assertIn("resumed early", str(rows))

    def test_no_signal_to_shmemcap_leaves_the_target_frozen(self):
        for sent in (signal.SIGINT, signal.SIGKILL, signal.SIGSTOP):
            with self.subTest(sent):
                target = self.start_target("noise", "calls")
                capture = self.start_blocked_stream(target)
                capture.send_signal(sent)
                self.assert_runs(target)
                self.assert_ends_undisturbed(target)
                if sent != signal.SIGSTOP:
                    self.assertEqual(capture.wait(), -sent)

    def test_timeout(self):
        target = self.start_target("noise")
        words = [SHMEMCAP, ONE_LOOK, "--memory=all", "-o-", target.pid]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        capture = self.start(*words, env={"ROCSHMEM_GDB_TIMEOUT": "0.3"}, **pipes)
        self.assertEqual(capture.wait(), 1)
        self.assertRegex(capture.stderr.read(), b"TIMEOUT.*\n.*--timeout")
        self.assert_runs(target)

    def test_the_target_is_killed_midway(self):
        target = self.start_target("noise", "noise", "noise", "noise")
        capture = self.start_blocked_stream(target)
        target.kill()
        target.wait()
        capture.stdout.read()
        self.assertEqual(capture.wait(), 1)
        self.assertIn(b"exited while", capture.stderr.read())

    def test_a_thread_that_cannot_stop(self):
        target = self.start_target("unstoppable", "noise")
        [child] = wait_for(lambda: children(target.pid), "the child that the thread waits for")
        self.start_blocked_stream(target)
        self.assert_runs(target)
        os.kill(child, signal.SIGKILL)
        self.assertEqual(target.stdout.readline(), "woken\n")
        self.assertFalse(is_frozen(target.pid))

    def test_the_main_thread_has_exited(self):
        target = self.start_target("leaderless")
        wait_for(lambda: "Z" in statuses(target.pid, "State"), "the main thread's exit")
        run(SHMEMCAP, ONE_LOOK, target.pid, cwd=self.folder)
        frames = query("SELECT function FROM thread_frames", self.folder / "dump.zst")
        self.assertIn({"function": "answer_lines"}, frames)
        self.assert_runs(target)

    def test_a_target_in_a_container(self):
        unshare = self.own_mounts("--pid", "--fork", "--kill-child")
        script = 'mount -t tmpfs none "$0" && cp "$1" "$0/inside" && exec "$0/inside"'
        private = self.folder / "private"
        private.mkdir()
        outer = self.start_target(prefix=[*unshare, "sh", "-c", script, private])
        [pid] = children(outer.pid)
        self.assertFalse(Path(private / "inside").exists())
        run(SHMEMCAP, ONE_LOOK, pid, cwd=self.folder)
        dump = self.folder / "dump.zst"
        self.assertEqual(
            query("SELECT pid, inner_pid FROM snapshots", dump), [{"pid": pid, "inner_pid": 1}]
        )
        self.assertIn(
            {"function": "answer_lines"}, query("SELECT function FROM thread_frames", dump)
        )
