"""shmemcap on a CUDA process, through a stand-in for NVIDIA's library."""

import os
import shutil
import signal
import sys
import time
import unittest
from pathlib import Path

from cuda_cores import Core, core_of, stored
from cuda_target import CUDA_TARGET, CudaCase
from reports import only_report
from support import (
    ONE_LOOK,
    SHMEMANALYZE,
    SHMEMCAP,
    SOURCE,
    needs,
    query,
    run,
    tuples,
    wait_for,
)
from targets import children, statuses

sys.path.insert(0, str(SOURCE / "tests/sass"))
import compare_cuda_gdb

ATTACH = "--attach-cuda"
ANSWERS = (
    "SELECT wg_x, wave_in_group, exec, pc, state, reason FROM waves ORDER BY 1, 2, 3",
    "SELECT DISTINCT address, size, value, op, awaited, lanes FROM waits ORDER BY 1, 6",
    "SELECT DISTINCT depth, pc, function, file, line, inlined FROM frames ORDER BY 2, 1, 3",
    "SELECT kernel, grid_x, workgroup_x, residency_limit FROM dispatches ORDER BY 1",
    "SELECT kind FROM findings ORDER BY 1",
)


def rows(sql, *inputs):
    return tuples(query(sql, *inputs))


def cuda_include():
    """The folder with NVIDIA's cudadebugger.h, which comes with cuda-gdb."""
    root = Path(shutil.which("cuda-gdb")).resolve().parents[1]
    for folder in "targets/x86_64-linux/include", "extras/Debugger/include":
        if (root / folder / "cudadebugger.h").exists():
            return root / folder
    raise unittest.SkipTest("cuda-gdb came without its headers")


class Default(CudaCase):
    def test_it_does_not_attach_and_says_so(self):
        job = self.start_job(core_of("flag"))
        self.assertIn("its NVIDIA GPU was not read; --attach-cuda", self.capture(job))
        self.assertEqual(self.state()["attaches"], 0)
        self.assert_unharmed(job)
        self.assertEqual(
            rows("SELECT DISTINCT gpu_status FROM snapshots", self.dump), [("unread",)]
        )
        self.assertEqual(only_report(self.dump)["verdict"]["outcome"], "cannot tell")
        self.assertIn("--attach-cuda", run(SHMEMANALYZE, self.dump).stdout.split("===")[0])

    def test_a_host_that_polls_an_unread_gpu_is_not_called_healthy(self):
        self.capture(self.start_job(core_of("flag"), "copy"))
        verdict = only_report(self.dump)["verdict"]
        self.assertEqual(verdict["outcome"], "cannot tell")
        self.assertIn("activity on the host", verdict["summary"])
        self.assertIn("--attach-cuda", run(SHMEMANALYZE, self.dump).stdout.split("===")[0])

    def test_nvidias_core_fills_the_gap(self):
        self.capture(self.start_job(core_of("flag")), ONE_LOOK)
        core = shutil.copy(core_of("flag"), self.dump.with_suffix(".nvcudmp"))
        found = "SELECT gpu_status, (SELECT count(*) FROM problems) FROM snapshots"
        self.assertEqual(rows(found, self.dump, core), [("captured", 0)])

    def test_dumps_of_the_first_release(self):
        dumps = sorted((stored() / "flag").glob("*.zst"))
        self.assertEqual(rows("SELECT gpu_status FROM snapshots", *dumps), [("unread",)] * 2)
        self.assertEqual(only_report(*dumps)["verdict"]["outcome"], "cannot tell")


class Attach(CudaCase):
    def test_a_dump_answers_as_the_whole_core_does(self):
        for case in sorted(path.name for path in stored().iterdir() if path.is_dir()):
            with self.subTest(case):
                job = self.start_job(core_of(case))
                self.capture(job, ATTACH, ONE_LOOK, name=f"{case}.zst")
                self.assert_unharmed(job)
                for sql in ANSWERS:
                    self.assertEqual(rows(sql, self.dump), rows(sql, core_of(case)), sql)

    def test_two_looks(self):
        job = self.start_job(core_of("flag"))
        self.assertIn("10 waves", self.capture(job, ATTACH))
        self.assertEqual((self.state()["attaches"], self.state()["detaches"]), (2, 2))
        self.assert_unharmed(job)
        looks = "SELECT gpu_status, wave_count FROM main.snapshots"
        self.assertEqual(rows(looks, self.dump), [("captured", 10)] * 2)
        self.assertEqual(rows("SELECT is_still FROM activities", self.dump), [(1,)])

    def test_a_dump_that_is_streamed(self):
        self.capture(self.start_job(core_of("flag")), ATTACH, ONE_LOOK, "--memory=all")
        self.assertEqual(rows(ANSWERS[1], self.dump), rows(ANSWERS[1], core_of("flag")))

    def test_only_functions_in_use_are_kept(self):
        self.capture(self.start_job(core_of("flag")), ATTACH, ONE_LOOK)
        run(SHMEMANALYZE, "extract", "-o", self.folder / "code", self.dump)
        cubin = next((self.folder / "code").iterdir()).read_bytes()
        core = Core("flag")
        self.assertIn(core.kernel().data, cubin)
        unused = core.cubin.named(".text._Z4busyPll").data
        self.assertTrue(unused and unused not in cubin)

    def test_of_pinned_host_memory_only_the_polled_word_is_kept(self):
        words = Core("pinned").words
        sql = f"SELECT memory(1, {words + 40}, 8), memory(1, {words + 48}, 8) IS NULL"
        for mode, lacks_neighbour in ("spin", 0), (f"pinned={words - words % 4096}", 1):
            job = self.start_job(core_of("pinned"), mode)
            self.capture(job, ATTACH, ONE_LOOK, name=f"{lacks_neighbour}.zst")
            self.assertEqual(rows(sql, self.dump), [(3, lacks_neighbour)])

    def test_the_borrowed_thread_finishes_its_own_call(self):
        for mode in "sleep", "epoll":
            job = self.start_job(core_of("flag"), mode)
            self.capture(job, ATTACH, name=f"{mode}.zst")
            self.assertEqual({int(mask, 16) for mask in statuses(job.pid, "SigBlk")}, {0})
            self.assert_unharmed(job)

    def test_the_borrowed_thread_is_not_in_malloc_and_keeps_its_errno(self):
        job = self.start_job(core_of("flag"), "allocate")
        for number in range(5):
            self.capture(job, ATTACH, ONE_LOOK, "--timeout=60", name=f"{number}.zst")
        self.assert_unharmed(job)

    def test_captures_take_turns(self):
        job = self.start_job(core_of("flag"))
        words = SHMEMCAP, ATTACH, ONE_LOOK, job.pid, "-o"
        captures = [self.start(*words, self.folder / f"{n}.zst", env=self.env) for n in range(3)]
        self.assertEqual([each.wait(timeout=120) for each in captures], [0] * 3)
        self.assert_unharmed(job)

    @needs("cuda-gdb")
    def test_cuda_gdb_reads_the_extracted_core(self):
        self.capture(self.start_job(core_of("flag")), ATTACH, ONE_LOOK)
        run(SHMEMANALYZE, "extract", "--core", "-o", self.folder / "core", self.dump)
        ours, whole = map(
            compare_cuda_gdb.cuda_gdb_stacks, (self.folder / "core/core", core_of("flag"))
        )
        self.assertEqual((len(ours), ours), (10, whole))

    @needs("cuda-gdb")
    def test_our_declarations_are_nvidias(self):
        source = SOURCE / "tests/sass/check_debugger_api.c"
        run("cc", "-fsyntax-only", f"-I{SOURCE}", f"-I{cuda_include()}", source)


class Failures(CudaCase):
    def assert_host_only(self):
        found = "SELECT gpu_status, (SELECT count(*) FROM threads) FROM snapshots"
        self.assertEqual(tuples(query(found, self.dump, status=None)), [("failed", 2)])

    def test_the_gpu_is_resumed_if_the_library_crashes(self):
        job = self.start_job(core_of("flag"))
        self.set_state("crashes", 1)
        self.assertIn("library ended its process", self.capture(job, ATTACH, ONE_LOOK, status=1))
        self.assert_unharmed(job)
        self.assert_host_only()

    def test_a_crash_while_the_job_waits_for_the_library(self):
        job = self.start_job(core_of("flag"))
        self.set_state("crashes", 2)
        self.assertIn("library ended its process", self.capture(job, ATTACH, ONE_LOOK, status=1))
        self.assert_unharmed(job)
        self.assertEqual(query("SELECT count(*) n FROM waves", self.dump, status=None), [{"n": 10}])

    def test_the_gpu_is_resumed_if_shmemcap_is_killed(self):
        job = self.start_job(core_of("flag"))
        self.set_state("holds", 1)
        self.addCleanup(self.set_state, "holds", 0)
        capture = self.start(SHMEMCAP, ATTACH, "-o", self.folder / "x.zst", job.pid, env=self.env)
        wait_for(lambda: self.state()["is_suspended"], "the GPU to be suspended")
        (worker,) = children(capture.pid)
        self.assertEqual(Path(f"/proc/{children(worker)[0]}/comm").read_text(), "gpu-guard\n")
        for pid in worker, capture.pid:
            os.kill(pid, signal.SIGKILL)
        capture.wait()
        self.set_state("holds", 0)
        wait_for(lambda: self.state()["detaches"], "the detach")
        self.assert_unharmed(job)

    def test_a_stopped_process_stays_stopped(self):
        job = self.start_job(core_of("flag"))
        job.send_signal(signal.SIGSTOP)
        wait_for(lambda: set(statuses(job.pid, "State")) == {"T"}, "it to stop")
        self.assertIn("it is stopped", self.capture(job, ATTACH, ONE_LOOK, status=1))
        self.assert_host_only()
        job.send_signal(signal.SIGCONT)
        self.assert_unharmed(job)

    def test_the_driver_declines(self):
        job = self.start_job(core_of("flag"))
        self.set_state("declines", 1)
        self.assertIn("under MPS", self.capture(job, ATTACH, ONE_LOOK, status=1))
        self.assert_unharmed(job)
        self.assert_host_only()

    def test_a_library_that_was_replaced_is_not_used(self):
        library = Path(shutil.copy(CUDA_TARGET.parent / "libcuda.so", self.folder))
        job = self.start_job(core_of("flag"), LD_LIBRARY_PATH=str(self.folder))
        library.unlink()
        shutil.copy(CUDA_TARGET, library)
        self.assertIn("has been replaced", self.capture(job, ATTACH, ONE_LOOK, status=1))
        self.assert_unharmed(job)


class Run(CudaCase):
    def watcher(self, *options):
        self.dump = self.folder / "dump.zst"
        return SHMEMCAP, "run", *options, "-o", self.dump, "--"

    def test_a_fault(self):
        self.serve(core_of("bad-address"))
        words = *self.watcher(ATTACH), CUDA_TARGET, "fault", "ready"
        run(*words, env=self.env, status=128 + signal.SIGABRT)
        self.assertIn("store_row", only_report(self.dump)["verdict"]["summary"])
        self.assertEqual(list(self.folder.glob("shmemcap-cuda-*")), [])

    def test_the_driver_is_left_as_it_is_by_default_or_as_the_user_set_it(self):
        show = "sh", "-c", "echo $CUDA_COREDUMP_FILE"
        self.assertEqual(run(*self.watcher(), *show).stdout, "\n")
        own = {"CUDA_COREDUMP_FILE": "mine"}
        self.assertEqual(run(*self.watcher(ATTACH), *show, env=own).stdout, "mine\n")

    def test_a_stall_attaches_only_for_its_dump(self):
        job = self.start_job(
            core_of("flag"), prefix=self.watcher(ATTACH, "--stall=0.4", "--max-dumps=1")
        )
        wait_for(self.dump.exists, "the dump")
        self.assert_unharmed(job)
        self.assertEqual(self.state()["attaches"], 2)
        self.assertEqual(rows(ANSWERS[1], self.dump), rows(ANSWERS[1], core_of("flag")))

    def test_a_host_whose_gpu_calls_return_has_not_stalled(self):
        job = self.start_job(core_of("flag"), "copy", prefix=self.watcher("--stall=0.4"))
        time.sleep(4)
        self.assert_unharmed(job)
        self.assertFalse(self.dump.exists())

    def test_termination(self):
        job = self.start_job(core_of("flag"), prefix=self.watcher(ATTACH))
        job.terminate()
        self.assertEqual(job.wait(timeout=60), 128 + signal.SIGTERM)
        self.assertNotEqual(
            tuples(query("SELECT gpu_status FROM snapshots", self.dump, status=None))[-1],
            ("unread",),
        )
