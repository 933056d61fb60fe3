"""Verdicts on real PyTorch jobs, with gloo."""

import shutil
from pathlib import Path

from host_jobs import JOBS, JobCase, line_of, verdict_of
from support import PROGRAMS, SHMEMANALYZE, needs, query, run, tuples

# Ranks meet through files, and talk through the loopback interface.
ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
}
SOURCE = "torch_job.py"


@needs("torchrun", "py-spy")
class PyTorch(JobCase):
    def forked(self, fault, **variables):
        """One process imports torch and forks the ranks, which saves most of the time."""
        python = Path(shutil.which("torchrun")).resolve().with_name("python")
        command = (python, JOBS / SOURCE, fault, self.folder / "store")
        return self.running(*command, ranks=3, env={**ENVIRONMENT, **variables})

    def hang(self, fault, **variables):
        with self.forked(fault, **variables) as job:
            return self.capture_stuck(job)

    def test_a_worker_of_the_data_loader_is_part_of_its_rank(self):
        meeting = ("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1")
        launcher = ("torchrun", "--nproc-per-node=2", *meeting, "--rdzv-endpoint=agents")
        command = (*launcher, JOBS / SOURCE, "loader", self.folder / "store")
        with self.running(*command, ranks=2, env=ENVIRONMENT) as job:
            dumps = self.capture_stuck(job)
        sample = f"called from __getitem__ ({line_of(SOURCE, 'sample')})"
        self.assert_verdict(dumps, "absent_pe", "PE 1", "a helper of PE 1", sample)
        helpers = """SELECT pe, count(*) FROM helpers h
            JOIN snapshots s ON s.snapshot_id = h.owner_id GROUP BY pe"""
        self.assertEqual(tuples(query(helpers, dumps)), [(0, 2), (1, 2)])

    def test_a_collective_against_ddps_own(self):
        """PE 0 stays in the broadcast of buffers, and PE 2 goes on to the backward pass."""
        self.assert_verdict(
            self.hang("lone-gather"),
            "collective_mismatch",
            "PE 1",
            f"ward pass, called from train ({line_of(SOURCE, 'backward')})",
            f"torch.distributed.all_gather, called from evaluate ({line_of(SOURCE, 'gather')})",
        )

    def test_the_members_of_a_process_group(self):
        dumps = self.hang("skipped-group")
        group = "PE 0 is in all_gather on process group 1 (PEs 0-1)"
        self.assert_verdict(dumps, "collective_mismatch", "PEs 0-1", group)

    def test_the_holder_of_the_gil(self):
        holder = f"holds the GIL in pause, called from hold_gil ({line_of(SOURCE, 'hold')})"
        self.assert_verdict(self.hang("gil"), "absent_pe", "PE 1", "waiting for the GIL", holder)

    def test_a_broadcast_that_no_rank_sends(self):
        call = f"broadcast, called from misbehave ({line_of(SOURCE, 'broadcast')})"
        self.assert_verdict(self.hang("no-source"), "unanswered_wait", None, call)

    def test_a_skipped_broadcast_and_a_lone_one_leave_the_same_stacks(self):
        """PE 0 is in the broadcast, and the others in the barrier after it."""
        call = f"broadcast, called from misbehave ({line_of(SOURCE, 'share')})"
        skipped = self.hang("skipped-broadcast")
        phrases = "PE 1 has skipped", "PE 1 has begun", call
        self.assert_verdict(skipped, "collective_mismatch", "PE 1", *phrases)
        (self.folder / "store").unlink(missing_ok=True)
        self.assert_verdict(self.hang("lone-broadcast"), "collective_mismatch", "PE 0", call)

    def test_a_skipped_broadcast_before_another_groups_call(self):
        dumps = self.hang("skipped-before-group")
        self.assert_verdict(dumps, "collective_mismatch", "PE 1", "PE 1 has skipped broadcast")

    def test_without_counts_of_calls_a_broadcast_blames_nobody(self):
        saved = self.folder / "job.db"
        run(SHMEMANALYZE, "load", "-o", saved, self.hang("skipped-broadcast"))
        run("sqlite3", saved, "UPDATE torch_groups SET calls = NULL")
        run(SHMEMANALYZE, "load", "--rules=/dev/null", "-o", self.folder / "again.db", saved)
        both = "either one of the others skipped it, or PE 0"
        self.assert_verdict(self.folder / "again.db", "collective_mismatch", None, both)

    def test_a_process_that_is_late_for_the_rendezvous(self):
        late = f"start_rank ({line_of(SOURCE, 'download')})"
        summary = "has not reached torch.distributed.init_process_group"
        self.assert_verdict(self.hang("late-start"), "unanswered_wait", None, summary, late)

    def test_validation_on_one_rank_broadcasts_buffers(self):
        """After https://github.com/pytorch/pytorch/issues/54059."""
        forward = f"DDP's forward pass, called from validate ({line_of(SOURCE, 'validate')})"
        self.assert_verdict(self.hang("lone-validation"), "collective_mismatch", "PE 0", forward)

    def test_a_lock_file_that_a_killed_build_left(self):
        """After https://github.com/pytorch/pytorch/issues/189245."""
        build = f"build_extension ({line_of(SOURCE, 'build')})"
        self.assert_verdict(self.hang("stale-lock"), "stale_lock_file", None, build)

    def test_openmp_in_a_forked_worker(self):
        """After https://github.com/pytorch/pytorch/issues/45198."""
        self.build_extension()
        # conda's libgomp is LLVM's runtime, which does survive a fork.
        gnu = run("cc", "-print-file-name=libgomp.so.1").stdout.strip()
        dumps = self.hang("openmp", LD_PRELOAD=gnu)
        resize = f"under __getitem__ ({line_of(SOURCE, 'resize')})"
        self.assert_verdict(dumps, "absent_pe", "PE 1", resize, "does not survive a fork")

    def test_an_uneven_job_is_not_hung(self):
        with self.forked("uneven") as job:
            watched = self.capture(job, interval=1)
            unwatched = self.capture(job, interval=1, prefix=[PROGRAMS / "without_perf"])
        for dumps in (watched, unwatched):
            self.assertEqual(verdict_of(dumps)["outcome"], "none", verdict_of(dumps))
