"""Host frames of live processes, beside gdb's and eu-stack's."""

import os
import shutil
import sys

from host_frames import HostTestCase, compile_program, eu_stacks, functions, gdb_stacks, our_stacks
from support import ONE_LOOK, SHMEMCAP, needs, query, run, tuples
from targets import plain_core

DEADLOCK = """
import threading
first, second, both = threading.Lock(), threading.Lock(), threading.Barrier(3)
def forwards():
    secret_local = "hidden-" + "value"
    with first:
        both.wait()
        second.acquire()
def rückwärts():
    with second:
        both.wait()
        first.acquire()
threads = [threading.Thread(target=f, name=f'the "{f.__name__}"') for f in (forwards, rückwärts)]
for thread in threads:
    thread.start()
both.wait()
print("ready", flush=True)
threads[0].join()
"""

CXX = """
#include <cstdio>
#include <unistd.h>
namespace ring { template <class T> struct Queue {
    __attribute__((always_inline)) void poll() { std::puts("ready"); std::fflush(0); pause(); }
    __attribute__((noinline)) int quiet(T value) { poll(); return value; }
}; }
int main(int count, char **) { return ring::Queue<int>().quiet(count) + 1; }
"""


class LiveStacks(HostTestCase):
    def capture(self, process, *options, **settings):
        dump = self.folder / f"{len(list(self.folder.iterdir()))}.zst"
        self.messages = run(
            SHMEMCAP, ONE_LOOK, "-o", dump, *options, process.pid, **settings
        ).stderr
        return dump

    def app(self, *flags):
        return compile_program("host_stacks", self.folder / "app", *flags)

    @needs("gdb", "eu-stack")
    def test_frames_are_those_of_gdb_and_eu_stack(self):
        for flags in (("-O2",), ("-O0", "-no-pie"), ("-fno-asynchronous-unwind-tables",)):
            with self.subTest(flags=flags):
                process = self.start_parked(self.app(*flags))
                ours = our_stacks(self.capture(process))
                self.assertEqual(len(ours), 7)
                self.assert_same_as_gdb(ours, gdb_stacks("-p", process.pid), "app")
                theirs = eu_stacks("-p", process.pid)
                for tid, stack in ours.items():
                    real = [(f["pc"], f["function"]) for f in stack if not f["inlined"]]
                    # eu-stack follows a stale frame pointer out of a coroutine.
                    end = len(real) if "coroutine" in functions(stack) else None
                    self.assertEqual(real, theirs[tid][:end])

    @needs("gdb", "zstd")
    def test_gdb_reads_a_dump_with_stacks(self):
        app = self.app()
        process = self.start_parked(app, "1", "argument-secret", env={"A": "variable-secret"})
        dump = self.capture(process, "--memory=stacks")
        core = self.folder / "core"
        run("zstd", "-d", dump, "-o", core)
        self.assert_same_as_gdb(our_stacks(dump), gdb_stacks(app, core), "app")
        for secret in ("argument-secret", "variable-secret", f"beside-a-stack-of-{process.pid}"):
            self.assertNotIn(secret.encode(), core.read_bytes())

    def test_threads_are_described(self):
        process = self.start_parked(self.app(), "300")
        dump = self.capture(process)
        threads = query("SELECT * FROM threads", dump)
        self.assertEqual(len(threads), 306)
        self.assertEqual([t["tid"] for t in threads if t["is_main"]], [process.pid])
        self.assertEqual(sorted({t["name"] for t in threads}), ["app", "inlined"])
        self.assertEqual(len({t["stack_hash"] for t in threads}), 6)
        (named,) = (t["tid"] for t in threads if t["name"] == "inlined")
        self.assertEqual(
            functions(our_stacks(dump)[named], "app"),
            ["park", "inner_inlined", "outer_inlined", "through_inlined"],
        )

    @needs("strip", "addr2line")
    def test_a_stripped_program_gives_offsets(self):
        app, stripped = self.app(), self.folder / "stripped"
        run("strip", app, "-o", stripped)
        process = self.start_parked(stripped)
        stack = our_stacks(self.capture(process))[process.pid]
        own = [frame for frame in stack if frame["module"] == "stripped"]
        self.assertEqual(functions(own), [None] * 3)
        names = run("addr2line", "-f", "-e", app, *(hex(f["offset"] - 1) for f in own)).stdout
        self.assertEqual(names.splitlines()[::2], ["park", "main", "_start"])

    def test_deleted_and_replaced_files_are_still_read(self):
        """Root has /proc/PID/map_files. Others get a library's exported names from memory."""
        library = self.folder / "libapp.so"
        compile_program("host_stacks", library, "-shared", "-fPIC", "-Dmain=library_main")
        source = "int library_main(); int main() { return 1 + library_main(1, 0); }"
        app, tool = self.folder / "app", shutil.copy(SHMEMCAP, self.folder)
        run("cc", "-x", "c", "-", "-x", "none", library, "-o", app, input=source)
        self.folder.chmod(0o777)
        user = {"preexec_fn": lambda: os.setuid(65534)} if os.getuid() == 0 else {}
        process = self.start_parked(app, **user)
        app.unlink()
        library.unlink()
        compile_program("signal_target", library)
        run(tool, "-o", self.folder / "user.zst", process.pid, **user)
        names = functions(our_stacks(self.folder / "user.zst")[process.pid])
        self.assertEqual(names[1:4], [None, "library_main", "main"])
        if user:
            self.assertIn("park", functions(our_stacks(self.capture(process))[process.pid]))

    @needs("c++")
    def test_cxx_names_are_split(self):
        app = self.folder / "app"
        run("c++", "-g", "-O1", "-x", "c++", "-", "-o", app, input=CXX)
        stack = next(iter(our_stacks(self.capture(self.start_parked(app))).values()))
        self.assertEqual(
            [(f["scope"], f["base_name"], f["line"], f["inlined"]) for f in stack[1:4]],
            [
                ("ring::Queue<int>", "poll", 5, 1),
                ("ring::Queue<int>", "quiet", 6, 0),
                ("", "main", 8, 0),
            ],
        )

    def deadlocked_python(self):
        script = self.folder / "deadlock.py"
        script.write_text(DEADLOCK, encoding="utf-8")
        return self.start_parked(sys.executable, script)

    @needs("py-spy", "zstd")
    def test_a_deadlocked_python_program_shows_its_lines(self):
        process = self.deadlocked_python()
        dump = self.capture(process)
        rows = query(
            "SELECT thread_name, function, line, is_main FROM python_frames JOIN threads"
            " USING (snapshot_id, tid) WHERE file LIKE '%deadlock.py' ORDER BY line",
            dump,
        )
        self.assertEqual(
            tuples(rows),
            [
                ('the "forwards"', "forwards", 8, 0),
                ('the "rückwärts"', "rückwärts", 12, 0),
                ("MainThread", "<module>", 18, 1),
            ],
        )
        self.assertNotIn("py-spy", self.messages)
        self.assertNotIn(b"hidden-value", plain_core(dump))

    def test_without_py_spy_it_is_suggested_once(self):
        pids = [self.deadlocked_python().pid for _ in range(2)]
        done = run(
            SHMEMCAP, ONE_LOOK, "-o", self.folder / "dumps", *pids, env={"PATH": str(self.folder)}
        )
        self.assertEqual((done.stdout + done.stderr).count("py-spy on the PATH"), 1)
        self.assertEqual(query("SELECT * FROM python_frames", self.folder / "dumps"), [])
