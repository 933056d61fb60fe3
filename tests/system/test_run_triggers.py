"""What makes `shmemcap run` write a dump, what does not, and what happens afterwards."""

import os
import re
import resource
import shutil
import signal
import sys
from signal import SIGABRT, SIGINT, SIGSEGV, SIGTERM, SIGUSR1

from host_frames import compile_program, functions, gdb_stacks, our_stacks, thread_states
from support import needs, query, run, wait_for
from watching import MPIRUN, THREADED_PYTHON, WatchTestCase, status_field

MPI_CRASH = """#include <mpi.h>
int main(int argc, char **argv) { MPI_Init(&argc, &argv); return *(volatile int *)8; }
"""

CHECKPOINTING = """
import os, signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("saved")))
subprocess.run([sys.executable, "-c", "import os; os.abort()"])
print("ready", os.getpid(), flush=True)
sys.stdin.read()
"""


def usual_stack_size():
    resource.setrlimit(
        resource.RLIMIT_STACK, (8 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1])
    )


class Crashes(WatchTestCase):
    def crash(self, *command, by=SIGSEGV, **settings):
        """Returns the functions of the thread that crashed."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.messages = self.watch(*command, status=128 + by, **settings).stderr
        (dump,) = self.dumps()
        self.assertEqual(self.look_counts(), [1])
        (self.thread,) = query(
            "SELECT threads.* FROM threads JOIN snapshots USING (snapshot_id, signal)"
            f" WHERE tid = signalled_tid AND signal = {by:d} AND trigger = 'signal'",
            dump,
        )
        return functions(our_stacks(dump)[self.thread["tid"]])

    def test_a_segfault_in_a_second_thread(self):
        self.assertEqual(self.crash(self.target, "fault", "thread")[0], "fault")
        self.assertEqual((self.thread["is_main"], self.thread["fault_address"]), (0, 0x18))
        self.assertRegex(self.messages, r"faulted at address 0x18:\n  #0  fault at .*target.c:\d+")

    def test_a_stack_overflow(self):
        for where in ((), ("thread",)):
            stack = self.crash(self.target, "overflow", *where, preexec_fn=usual_stack_size)
            self.assertEqual(set(stack), {"overflow"})
            self.assertEqual(self.thread["end_reason"], "it reached the limit of 1024 frames")
            self.assertLess(self.messages.count("\n"), 100)

    def test_a_call_through_a_null_pointer(self):
        self.assertEqual(self.crash(self.target, "null-call")[:3], [None, "call_nothing", "main"])

    def test_abort(self):
        self.assertIn("abort", self.crash(self.target, "abort", by=SIGABRT))

    def test_handlers_that_return(self):
        self.assertEqual(self.crash(self.target, "fault-twice")[0], "fault")
        self.assertIn("abort", self.crash(self.target, "handled-abort", by=SIGABRT))

    def test_in_a_thread_that_blocks_all_signals(self):
        self.assertEqual(self.crash(self.target, "blocked", "thread")[0], "fault")

    def test_with_no_descriptor_to_spare(self):
        self.assertEqual(self.crash(self.target, "no-descriptor")[0], "fault")

    def test_a_static_program(self):
        static = compile_program("signal_target", self.folder / "static", "-static")
        for prefix in ((), ("env",), ("sh", "-c", '"$@"; exit $?', "sh")):
            self.assertEqual(self.crash(*prefix, static, "fault")[:2], ["fault", "main"])
        self.assertIn("abort", self.crash(static, "abort", "thread", by=SIGABRT))

    @needs("mpirun", "mpicc")
    def test_a_rank_of_open_mpi_keeps_its_own_handler(self):
        source, rank = self.folder / "rank.c", self.folder / "rank"
        source.write_text(MPI_CRASH)
        run("mpicc", "-g", source, "-o", rank)
        for options in ((), ("-l", "rank")):
            stack = self.crash(*MPIRUN, "-n", "1", rank, options=options)
            self.assertEqual(stack[0], "main")
            self.assertIn("*** Process received signal ***", self.messages)

    def test_after_an_exec_from_a_second_thread(self):
        self.assertEqual(self.crash(self.target, "exec", "thread")[:2], ["fault", "main"])

    def test_under_a_script(self):
        script = '"$0" fault; exit $?'
        self.assertEqual(self.crash("sh", "-c", script, self.target)[0], "fault")

    @needs("strip")
    def test_without_symbols_the_backtrace_has_offsets(self):
        stripped = self.folder / "stripped"
        self.watch("strip", self.target, "-o", stripped)
        self.crash(stripped, "fault")
        self.assertRegex(self.messages, r"#0  \?\? in stripped\+0x[0-9a-f]+\n")

    def test_a_handler_that_raises_it_again_gives_one_dump(self):
        """The handler has a stack of its own, and the dump goes on into the interrupted one."""
        script = "import ctypes; ctypes.string_at(0)"
        stack = self.crash(sys.executable, "-X", "faulthandler", "-c", script)
        self.assertIn("Fatal Python error", self.messages)
        self.assertIn("Py_BytesMain", stack)

    def test_routine_signals_write_nothing(self):
        self.assertEqual(self.watch(self.target, "recover").stdout, "recovered 100 times\n")
        self.watch(
            "sh", "-c", "yes | head -1; sleep 60 & kill $!; wait; trap : USR1; kill -USR1 $$"
        )
        self.assertFalse(self.out.exists())

    def test_ending_a_worker_that_inherited_the_gpu_is_routine(self):
        """A plain file stands for the device, which a data loader's workers hold open."""
        pool = (
            "import multiprocessing, time; device = open('/dev/kfd')\n"
            "worker = multiprocessing.get_context('fork').Process(target=time.sleep, args=[60])\n"
            "worker.start(); worker.terminate(); worker.join()"
        )
        script = 'mount -t tmpfs none /dev && touch /dev/kfd /dev/null && exec "$@"'
        command = (*self.own_mounts(), "sh", "-c", script, "sh", sys.executable, "-c", pool)
        self.watch(*command, options=["--then=kill"])
        self.assertFalse(self.out.exists())

    def test_a_programs_own_sigusr1_may_be_fatal(self):
        self.crash("sh", "-c", "kill -USR1 $$", by=SIGUSR1)

    def test_dumps_are_bounded(self):
        script = 'for i in 1 2 3 4 5; do "$0" fault; done; exit 0'
        done = self.watch("sh", "-c", script, self.target, options=["--max-dumps=2"])
        self.assertEqual(len(self.dumps()), 2)
        self.assertEqual(done.stderr.count("no more dumps"), 1)

    def test_signals_can_be_turned_off(self):
        self.watch(self.target, "fault", options=["--signals=term"], status=128 + SIGSEGV)
        self.assertFalse(self.out.exists())


class Signals(WatchTestCase):
    def test_termination_leaves_a_dump_however_it_is_sent(self):
        senders = {
            "watcher": lambda watcher, _, number: watcher.send_signal(number),
            "command": lambda _, pid, number: os.kill(pid, number),
            "group": lambda watcher, _, number: os.killpg(watcher.pid, number),
        }
        for name, send in senders.items():
            for number, ending in ((SIGINT, -SIGINT), (SIGTERM, 128 + SIGTERM)):
                with self.subTest(to=name, signal=number):
                    shutil.rmtree(self.out, ignore_errors=True)
                    watcher, pid = self.start_target(
                        "wait", preexec_fn=lambda: signal.signal(SIGINT, signal.SIG_DFL)
                    )
                    send(watcher, pid, number)
                    self.assertEqual(watcher.wait(timeout=60), ending)
                    self.assertEqual(self.causes(), [("target", "signal", number)])

    def test_termination_looks_twice_unless_time_runs_out(self):
        """On a loaded machine the signal cannot always wait for the second look."""

        def looks_twice():
            shutil.rmtree(self.out, ignore_errors=True)
            watcher, _ = self.start_target("wait")
            watcher.terminate()
            watcher.wait(timeout=60)
            return self.look_counts() == [2]

        wait_for(looks_twice, "a dump of two looks")

    def test_a_handler_runs_once_and_only_after_the_looks(self):
        watcher, pid = self.start_target("handle")
        os.killpg(watcher.pid, SIGTERM)
        self.wait_for_count(watcher, "term", 1)
        self.finish(watcher)
        self.assertEqual(functions(our_stacks(self.out)[pid])[:2], ["epoll_wait", "answer"])

    def test_a_python_handler_runs_although_other_threads_could_take_the_signal(self):
        for send in os.killpg, os.kill, os.killpg, os.kill:
            watcher = self.start_watched(sys.executable, "-c", THREADED_PYTHON)
            pid = self.read_pid(watcher)
            wait_for(lambda pid=pid: thread_states(pid) == {"S"}, "the threads to wait")
            send(watcher.pid, SIGTERM)
            self.assertEqual(watcher.wait(timeout=30), 7)

    def test_a_signal_that_comes_again_at_once_still_interrupts_the_call(self):
        """On a loaded machine the signals may merge, or miss the call."""

        def interrupts_twice():
            shutil.rmtree(self.out, ignore_errors=True)
            watcher, pid = self.start_target("handle")
            watcher.send_signal(signal.SIGSTOP)
            os.kill(pid, SIGTERM)
            wait_for(lambda: int(status_field(pid, "SigBlk"), 16), "the catcher")
            os.kill(pid, SIGTERM)
            watcher.send_signal(signal.SIGCONT)
            self.wait_for_dumps(1)
            return self.counts(watcher)["eintr"] == 2

        wait_for(interrupts_twice, "two failed calls", seconds=30)

    def test_a_time_limit_dumps_the_ranks_and_not_their_script(self):
        script = 'exec 3<&0; for r in 0 1; do PMI_RANK=$r PMI_SIZE=2 "$0" wait <&3 & done; wait'
        watcher = self.start_watched("sh", "-c", script, self.target)
        pids = {self.read_pid(watcher) for _ in range(2)}
        os.killpg(watcher.pid, SIGTERM)
        self.assertEqual(watcher.wait(timeout=60), 128 + SIGTERM)
        rows = query("SELECT pid, pe FROM snapshots WHERE sample ORDER BY pe", self.out)
        self.assertEqual(({row["pid"] for row in rows}, len(rows)), (pids, 2))

    def test_sigusr1_dumps_and_the_job_goes_on(self):
        watcher, pid = self.start_target("wait", "--then=kill")
        watcher.send_signal(SIGUSR1)
        self.wait_for_dumps(1)
        os.kill(pid, SIGUSR1)
        self.wait_for_dumps(2)
        os.killpg(watcher.pid, SIGUSR1)
        self.wait_for_dumps(3)
        self.assertEqual(self.counts(watcher)["eintr"], 0)
        self.finish(watcher)
        self.assertEqual(self.causes(), [("target", "request", None)] * 3)
        self.assertEqual(self.look_counts(), [2] * 3)

    def test_a_handled_sigusr1_writes_nothing(self):
        watcher, pid = self.start_target("handle")
        os.kill(pid, SIGUSR1)
        self.wait_for_count(watcher, "usr1", 1)
        os.killpg(watcher.pid, SIGUSR1)
        self.wait_for_count(watcher, "usr1", 2)
        watcher.send_signal(signal.SIGHUP)
        self.wait_for_count(watcher, "hup", 1)
        self.finish(watcher)
        self.assertFalse(self.out.exists())


class Afterwards(WatchTestCase):
    def test_continue(self):
        watcher, _ = self.start_target("wait", "--after=100ms")
        self.wait_for_dumps(1)
        self.assertEqual(self.counts(watcher)["eintr"], 0)
        self.finish(watcher)
        self.assertEqual(self.causes(), [("target", "after", None)])
        self.assertEqual(self.look_counts(), [2])

    def test_the_watchdog_leaves_a_job_its_helpers_crash_and_its_termination(self):
        for send in (os.kill, os.killpg):
            command = (sys.executable, "-c", CHECKPOINTING)
            watcher = self.start_watched(*command, options=["--preset=watchdog", "--no-report"])
            self.read_pid(watcher)
            send(watcher.pid, SIGTERM)
            self.assertEqual((watcher.stdout.read(), watcher.wait(timeout=60)), ("saved\n", 0))
        self.assertEqual([row[2] for row in self.causes()], [SIGABRT] * 2 + [SIGTERM] * 2)

    def test_kill_ends_the_whole_job(self):
        script = 'sleep 600 & echo ready $!; "$0" fault; sleep 600'
        watcher = self.start_watched("sh", "-c", script, self.target, options=["--then=kill"])
        helper = self.read_pid(watcher)
        self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGKILL)
        wait_for(lambda: status_field(helper, "State") in (None, "Z"), "the helper's end")
        self.assertEqual(self.causes(), [("target", "signal", SIGSEGV)])

    def paused(self, *command, options=()):
        self.log.write_text("")
        watcher = self.start_watched(*command, options=["--then=pause", *options])
        self.wait_for_log("kill -CONT")
        pid = int(re.search(r"gdb -p (\d+)", self.log.read_text())[1])
        wait_for(lambda: status_field(pid, "State") == "T", "the stop")
        self.assertEqual(status_field(pid, "TracerPid"), "0")
        return watcher, pid

    @needs("gdb")
    def test_pause_lets_a_debugger_in_and_keeps_the_signal(self):
        for way, number, function in (("fault", SIGSEGV, "fault"), ("abort", SIGABRT, "give_up")):
            watcher, pid = self.paused(self.target, way, "thread")
            stacks = gdb_stacks("-p", pid).values()
            self.assertIn(function, [frame["function"] for stack in stacks for frame in stack])
            os.kill(pid, signal.SIGCONT)
            self.assertEqual(watcher.wait(timeout=60), 128 + number)

    def test_pause_without_a_signal_can_be_resumed(self):
        watcher, pid = self.paused(self.target, "wait", options=["--after=100ms"])
        os.kill(pid, signal.SIGCONT)
        self.finish(watcher)

    def test_report_goes_to_stderr(self):
        done = self.watch(self.target, "fault", options=["--report"], status=128 + SIGSEGV)
        self.assertEqual(done.stdout, "")
        self.assertIn("signal_target.c", done.stderr.partition("wrote ")[2])
        self.assertNotRegex(done.stderr, "--samples|[Cc]apture again|another sample")
