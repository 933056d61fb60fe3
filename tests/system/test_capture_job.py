"""shmemcap on several processes: choosing them, naming their dumps, and real Open MPI."""

import os
import re
import signal
import subprocess
import sys
import uuid

from support import ONE_LOOK, PROGRAMS, SHMEMCAP, needs, query, run, wait_for
from targets import TargetCase, children, statuses

HOST = os.uname().nodename

MPIRUN = [
    "mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1",
    "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
    "--mca", "mpi_yield_when_idle", "1",
]  # fmt: skip
MPI_ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

# Rank 0 joins the barrier only when it has read a line.
LATE_RANK = r"""
#include <mpi.h>
#include <stdio.h>
#include <sys/prctl.h>
int main(void)
{
    int rank;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    if (rank == 0)
        getchar();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""

PYTHON_RANK = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))
if "RANK" not in os.environ:
    ranks = [{**os.environ, "RANK": str(rank), "WORLD_SIZE": "2"} for rank in range(2)]
    words = [sys.executable, "-X", "utf8", *sys.argv]
    for child in [subprocess.Popen(words, env=env) for env in ranks]:
        child.wait()
else:
    os.write(1, b"ready\\n")
    sys.stdin.read()
"""


def pids_by_pe(*inputs):
    return {row["pe"]: row["pid"] for row in query("SELECT pe, pid FROM snapshots", *inputs)}


class Job(TargetCase):
    def setUp(self):
        super().setUp()
        self.program = self.unique_copy(PROGRAMS / "host_target")
        self.dumps = self.folder / "new" / "dumps"

    def start_ranks(self, count, **env):
        ranks = [{"PMI_RANK": str(rank), **env} for rank in range(count)]
        return [self.start_target(program=self.program, env=rank) for rank in ranks]

    def test_by_name(self):
        ranks = self.start_ranks(2)
        stray = self.start_target(program=self.program)
        self.start_target()
        done = run(SHMEMCAP, ONE_LOOK, "--name", self.program.name, "--directory", self.dumps)
        self.assertEqual(re.findall(r"^\w+", done.stdout, re.M), ["OK"] * 3)
        names = [f"pe{pe}_pid_{rank.pid}_{HOST}_1.zst" for pe, rank in enumerate(ranks)]
        names.append(f"peunknown_pid_{stray.pid}_{HOST}_1.zst")
        self.assertEqual(sorted(path.name for path in self.dumps.iterdir()), names)
        self.assertEqual(len(query("SELECT DISTINCT capture_id FROM snapshots", self.dumps)), 1)

    def test_no_match(self):
        done = run(SHMEMCAP, ONE_LOOK, "--name", self.program.name, "-o", self.dumps, status=1)
        self.assertIn("no process of this user", done.stderr)
        self.assertFalse(self.dumps.exists())

    def test_more_ranks_than_are_captured_at_once(self):
        ranks = self.start_ranks(35)
        run(SHMEMCAP, ONE_LOOK, "--name", self.program.name, "-o", self.dumps)
        self.assertEqual(pids_by_pe(self.dumps), {pe: rank.pid for pe, rank in enumerate(ranks)})

    def test_by_job(self):
        job = uuid.uuid4().hex
        ranks = self.start_ranks(2, SLURM_JOB_ID=job, SLURM_STEP_ID="0")
        self.start_ranks(1, SLURM_JOB_ID=job, SLURM_STEP_ID="1")
        run(SHMEMCAP, ONE_LOOK, "--job", f"{job}.0", "-o", self.dumps)
        self.assertEqual(pids_by_pe(self.dumps), {0: ranks[0].pid, 1: ranks[1].pid})

    def test_a_python_job_without_its_launcher(self):
        script = self.folder / f"train_{uuid.uuid4().hex}.py"
        script.write_text(PYTHON_RANK)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        launcher = self.start(sys.executable, script, "--epochs", "3", **pipes)
        self.assertEqual(launcher.stdout.read(12), b"ready\n" * 2)
        for option, value in (
            ("--name", script.name),
            ("--match", f"{script.stem}[.]py --epochs [0-9]"),
            ("--descendants", launcher.pid),
        ):
            with self.subTest(option):
                dumps = self.folder / option
                run(SHMEMCAP, ONE_LOOK, option, value, "-o", dumps)
                self.assertEqual(pids_by_pe(dumps), dict(enumerate(children(launcher.pid))))

    def test_one_failure_spares_the_others(self):
        gone, good = self.start_ranks(2)
        gone.kill()
        wait_for(lambda: statuses(gone.pid, "State") == ["Z"], "the exit")
        done = run(SHMEMCAP, ONE_LOOK, gone.pid, good.pid, "-o", self.dumps, status=1)
        self.assertRegex(done.stdout, rf"SKIP +pid {gone.pid}\nOK +PE 1")
        self.assertEqual(pids_by_pe(self.dumps), {1: good.pid})

    def test_samples_and_a_later_capture_keep_their_own_files(self):
        [rank] = self.start_ranks(1)
        run(SHMEMCAP, "--samples=2", "--interval=200ms", "-o", self.dumps, rank.pid)
        run(SHMEMCAP, ONE_LOOK, "-o", self.dumps, rank.pid)
        rows = query("SELECT source, sample, capture_id FROM snapshots ORDER BY source", self.dumps)
        self.assertEqual(
            [(row["source"][-5], row["sample"]) for row in rows], [("1", 1), ("2", 2), ("3", 1)]
        )
        self.assertEqual(
            [row["capture_id"] == rows[0]["capture_id"] for row in rows], [True, True, False]
        )


@needs("mpirun", "mpicc", "eu-stack")
class OpenMpi(TargetCase):
    def setUp(self):
        super().setUp()
        self.program = self.folder / f"late-rank-{uuid.uuid4().hex}"
        run("mpicc", "-O2", "-x", "c", "-", "-o", self.program, input=LATE_RANK)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.job = self.start(*MPIRUN, "-n", 3, self.program, env=MPI_ENVIRONMENT, **pipes)
        self.addCleanup(self.job.wait)
        self.addCleanup(self.job.terminate)
        self.assertEqual(self.job.stdout.read(18), b"ready\n" * 3)
        self.ranks = children(self.job.pid)

    def assert_job_finishes(self):
        self.job.communicate(b"\n", timeout=60)
        self.assertEqual(self.job.returncode, 0)

    def signal_ranks(self, sent):
        for pid in self.ranks:
            os.kill(pid, sent)

    def test_frames_match_eu_stack(self):
        dumps = self.folder / "dumps"
        capture = [SHMEMCAP, ONE_LOOK, "--name", self.program.name, "-o", dumps]
        # Ranks in a barrier spin, so they are held still for both tools.
        self.signal_ranks(signal.SIGSTOP)
        try:
            wait_for(
                lambda: all(set(statuses(pid, "State")) == {"T"} for pid in self.ranks), "stops"
            )
            run(*MPIRUN, "-pernode", *capture, env=MPI_ENVIRONMENT)
            listings = [
                run("eu-stack", "-p", pid, env={"DEBUGINFOD_URLS": ""}).stdout for pid in self.ranks
            ]
        finally:
            self.signal_ranks(signal.SIGCONT)
        self.assert_job_finishes()
        self.program.unlink()

        expected = {}
        for tid, frames in re.findall(r"TID (\d+):\n((?:#.*\n)*)", "".join(listings)):
            expected[int(tid)] = [int(pc, 16) for pc in re.findall(r"0x\w+", frames)]
        found = {}
        for row in query("SELECT * FROM thread_frames WHERE NOT inlined ORDER BY depth", dumps):
            found.setdefault(row["tid"], []).append(row["pc"])
        self.assertEqual(found, expected)
        names = query("SELECT tid FROM thread_frames WHERE function = 'main'", dumps)
        self.assertEqual(sorted(row["tid"] for row in names), sorted(self.ranks))
        [job] = query("SELECT DISTINCT job, launcher, rank_count FROM snapshots", dumps)
        self.assertEqual(
            (bool(job["job"]), job["launcher"], job["rank_count"]), (True, "openmpi", 3)
        )

    def test_without_a_shared_folder(self):
        capture = [SHMEMCAP, ONE_LOOK, "--stdout", "--descendants", self.job.pid]
        options = {"env": {**MPI_ENVIRONMENT, "TMPDIR": str(self.folder)}, "cwd": self.folder}
        done = run(
            *MPIRUN, "--tag-output", "-pernode", *capture, stderr=subprocess.STDOUT, **options
        )
        self.assert_job_finishes()
        self.assertEqual(list(self.folder.iterdir()), [self.program])
        log = self.folder / "job.log"
        log.write_text(done.stdout)
        self.assertEqual(pids_by_pe(log), dict(enumerate(self.ranks)))
