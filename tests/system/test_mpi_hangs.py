"""Verdicts on real Open MPI, MPICH and OpenSHMEM jobs. None of the libraries is a debug build."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from host_jobs import JOBS, JobCase, line_of, verdict_of
from support import PROGRAMS, SHMEMANALYZE, needs, query, run, tuples
from targets import plain_core

# Ranks talk through shared memory, and launchers through the loopback interface.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "PAYLOAD": "swordfish" * 4,
}
OPEN_MPI = ("--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader")
SOURCE = "mpi_job.c"
WOKEN = """
    UPDATE threads SET in_system_call = 0
    WHERE (snapshot_id, tid) IN (SELECT snapshot_id, tid FROM thread_waits WHERE kind = 'sleep');
    DELETE FROM thread_waits WHERE kind = 'sleep';
"""


class MpiCases:
    """What must hold with every library."""

    @classmethod
    def setUpClass(cls):
        cls.built = Path(tempfile.mkdtemp(prefix="shmem-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.built)

    def job(self, fault, flags=("-g", "-O2"), ranks=4, niceness=10):
        program = self.built / "".join(("job", *flags))
        if not program.exists():
            run(self.compiler, *flags, JOBS / SOURCE, "-o", program)
        command = (*self.launcher, "-n", ranks, "nice", "-n", niceness, program, fault)
        return self.running(*command, ranks=ranks, env=ENVIRONMENT)

    def hang(self, fault, **options):
        with self.job(fault, **options) as job:
            return self.capture_stuck(job)

    def test_only_the_root_is_blamed_across_communicators(self):
        dumps = self.hang("late-in-half")
        mesh = f"load_mesh ({line_of(SOURCE, 'mesh')}), blocked on a pipe"
        self.assert_verdict(dumps, "absent_pe", "PE 1", mesh)
        waits = "SELECT pes, size FROM collectives ORDER BY size"
        self.assertEqual(tuples(query(waits, dumps)), [("PE 3", 2), ("PEs 0,2", 4)])

    def test_ranks_on_one_line_are_one_group(self):
        dumps = self.hang("other-collective")
        summary = "PE 1 is in MPI_Barrier, while PEs 0,2-3 are in MPI_Allreduce"
        self.assert_verdict(dumps, "collective_mismatch", "PE 1", summary)
        groups = """SELECT pe_list(pe), place FROM thread_places JOIN snapshots USING (snapshot_id)
            WHERE call = 'MPI_Allreduce' GROUP BY place_hash"""
        place = f"MPI_Allreduce, called from add_up ({line_of(SOURCE, 'add up')})"
        self.assertEqual(tuples(query(groups, dumps)), [("PEs 0,2-3", place)])

    def test_peer_tag_and_members_need_no_debug_information(self):
        receive = """SELECT pe, peer, world_peer, tag, size FROM mpi_messages
            JOIN snapshots USING (snapshot_id)
            JOIN mpi_communicators USING (snapshot_id, communicator) WHERE tid NOT NULL"""
        for flags in (("-O0",), ("-O3", "-s")):
            with self.subTest(flags=flags):
                dumps = self.hang("wrong-tag", flags=flags)
                self.assertEqual(tuples(query(receive, dumps)), [(1, 3, 0, 42, 4)])
                self.assert_verdict(dumps, self.wrong_tag, "PEs 0-1", "receive tag 42 from PE 0")

    def test_a_ring_of_blocking_sends(self):
        self.assert_verdict(
            self.hang("all-send", ranks=3), "wait_cycle", "PEs 0-2", "to send tag 5 to PE 1"
        )

    def test_a_halo_exchange_blames_only_the_late_rank(self):
        dumps = self.hang("halo")
        self.assert_verdict(dumps, "absent_pe", "PE 1", "load_mesh")
        neighbour = query("SELECT description FROM activities WHERE pe = 2", dumps)[0]
        self.assertRegex(neighbour["description"], self.halo_wait)

    def test_a_broadcast_with_two_roots_blames_no_bystander(self):
        verdict = verdict_of(self.hang("two-roots", ranks=3))
        self.assertEqual(verdict["kind"], "collective_mismatch", verdict)
        self.assertIn("PE 1 is in MPI_Bcast with root 1, while", verdict["text"])
        self.assertIn(verdict["blamed"], ("PE 1", "PEs 0-1"))

    def test_a_receive_from_any_source_waits_for_the_rank_outside_the_library(self):
        dumps = self.hang("any-source", ranks=3)
        self.assert_verdict(dumps, "awaited_pe", "PE 1", "load_mesh", "from any rank")

    def test_ranks_that_all_wait_before_they_send(self):
        wait = f"MPI_Wait, called from wait_before_send ({line_of(SOURCE, 'wait')})"
        self.assert_verdict(self.hang("wait-before-send", ranks=2), *self.all_wait, wait)

    def test_an_error_path_that_closes_a_file(self):
        """After https://github.com/HDFGroup/hdf5/issues/118."""
        close = f"MPI_File_close, called from close_on_error ({line_of(SOURCE, 'close')})"
        dumps = self.hang("close-on-error", ranks=3)
        self.assert_verdict(dumps, "collective_mismatch", "PE 0", close, "MPI_Bcast")

    def test_a_skipped_gather_does_not_blame_the_root(self):
        for fault, expected in self.gathers.items():
            with self.subTest(fault):
                self.assert_verdict(self.hang(fault), "collective_mismatch", *expected)

    def test_what_a_rank_starts_through_a_shell_is_part_of_it(self):
        dumps = self.hang("shell-command", ranks=2)
        self.assert_verdict(dumps, "absent_pe", "PE 1", "is in system", "a helper of PE 1")

    def test_different_bugs_have_different_signatures(self):
        early = self.assert_verdict(
            self.hang("early-finalize", ranks=3), "collective_mismatch", "PE 1", "MPI_Finalize"
        )
        other = [verdict_of(self.hang("other-collective", ranks=n))["signature"] for n in (2, 3)]
        self.assertEqual(other[0], other[1])
        self.assertNotIn(early["signature"], (None, other[0]))

    @needs("zstd")
    def test_a_dump_holds_no_message(self):
        dumps = self.hang("secret", ranks=2)
        self.assertIn("receive tag 42", verdict_of(dumps)["text"])
        for dump in dumps.iterdir():
            self.assertNotIn(b"swordfishswordfish", plain_core(dump))

    def test_ranks_that_poll_for_a_slow_one_are_not_hung(self):
        with self.job("uneven-polling", ranks=2) as job:
            verdict = verdict_of(self.capture(job, interval=1))
        self.assertIsNone(verdict["kind"], verdict)

    def test_an_uneven_job_is_not_hung(self):
        with self.job("uneven", ranks=3) as job:
            watched = self.capture(job, interval=1)
            unwatched = self.capture(job, interval=1, prefix=[PROGRAMS / "without_perf"])
        for dumps in (watched, unwatched):
            self.assertIn(verdict_of(dumps)["outcome"], self.uneven, verdict_of(dumps))
        if verdict_of(watched)["outcome"] == "none":
            self.assertIsNone(verdict_of(watched)["signature"])


@needs("mpicc.openmpi", "mpirun.openmpi")
class OpenMpi(MpiCases, JobCase):
    compiler, launcher = "mpicc.openmpi", ("mpirun.openmpi", *OPEN_MPI, "--mca", "pml", "ob1")
    wrong_tag, uneven = "unmatched_message", ["none"]
    halo_wait = "is in MPI_Waitall, .* waiting to receive tag 9 from PE 1"
    all_wait = "wait_cycle", "PEs 0-1"
    gathers = {
        "skipped-gather": ("PE 1", "PE 1 has skipped MPI_Gather"),
        "lone-gather": ("PE 0", "PE 0 is in MPI_Gather"),
    }

    def test_a_skipped_nonblocking_collective(self):
        dumps = self.hang("skipped-nonblocking", ranks=3)
        self.assert_verdict(dumps, "collective_mismatch", "PE 1", "in a nonblocking collective")

    def test_a_rank_that_keeps_waking_is_only_suspected(self):
        dumps = self.hang("naps", ranks=2)
        verdict = self.assert_verdict(dumps, "absent_pe", "PE 1", "It keeps waking")
        self.assertEqual(verdict["outcome"], "suspected")

        # The same, had each look found it woken but not yet scheduled.
        saved = self.folder / "saved"
        saved.mkdir()
        for dump in dumps.iterdir():
            path = saved / f"{dump.stem}.db"
            run(SHMEMANALYZE, "load", "-o", path, dump)
            with closing(sqlite3.connect(path)) as database:
                database.executescript(WOKEN)
        self.assertEqual(
            query("SELECT outcome FROM verdicts", *saved.iterdir()), [{"outcome": "suspected"}]
        )

    def test_a_rank_that_works_between_sleeps_is_not_hung(self):
        asleep = """SELECT 1 FROM thread_waits JOIN thread_progress USING (snapshot_id, tid)
            WHERE kind = 'sleep' AND cpu_ms * 10 > watched_ms"""

        with self.job("throttled", ranks=2, niceness=0) as job:
            captures = (self.capture(job, interval=0.5) for _ in range(10))
            dumps = next((each for each in captures if query(asleep, each)), None)
        if not dumps:
            self.skipTest("the rank gets too little processor time here")
        self.assertIsNone(verdict_of(dumps)["kind"], verdict_of(dumps))

    def test_a_suspended_rank(self):
        self.assert_verdict(self.hang("suspended", ranks=2), "absent_pe", "PE 1", "SIGSTOP")

    def test_a_forked_helper_is_no_second_rank(self):
        dumps = self.hang("forked-helper", ranks=2)
        self.assert_verdict(dumps, "absent_pe", "PE 1", "load_mesh")
        owners = "SELECT pe FROM helpers h JOIN snapshots s ON s.snapshot_id = h.owner_id"
        self.assertEqual(tuples(query(owners, dumps)), [(0,)])

    def test_a_copy_of_the_world_is_another_communicator(self):
        dumps = self.hang("other-communicator")
        self.assert_verdict(dumps, "team_mismatch", "PE 1", "on communicator", "on MPI_COMM_WORLD")

    def test_ranks_that_poll_are_victims(self):
        with self.job("polling", ranks=3) as job:
            dumps = self.capture_stuck(job, interval=0.5)
        self.assert_verdict(dumps, "awaited_pe", "PE 1", "is polling in", "tag 3 from PE 1")


@needs("mpicc.mpich", "mpiexec.mpich")
class Mpich(MpiCases, JobCase):
    compiler, launcher = "mpicc.mpich", ("mpiexec.mpich", "-hosts", "127.0.0.1", "-iface", "lo")
    wrong_tag, uneven = "wait_cycle", ["none", "cannot tell"]
    halo_wait = "is in MPI_Waitall, called from halo"
    all_wait = "unanswered_wait", None
    gathers = {"skipped-gather": (None, "either one of the others skipped it, or PE 0")}


@needs("oshcc", "oshrun")
class OpenShmem(JobCase):
    def hang(self, *fault):
        program = self.folder / "job"
        run("oshcc", "-g", "-O2", JOBS / "shmem_job.c", "-o", program)
        command = ("oshrun", *OPEN_MPI, "-n", 3, "nice", program, *fault)
        with self.running(*command, ranks=3, env=ENVIRONMENT) as job:
            return self.capture_stuck(job)

    def test_the_holder_of_a_lock_is_blamed_and_not_its_waiters(self):
        self.assert_verdict(self.hang("lock"), "held_lock", "PE 1", "PEs 0,2 cannot get the lock")

    def test_a_wait_names_its_variable(self):
        dumps = self.hang()
        self.assertEqual(query("SELECT * FROM mpi_messages", dumps), [])
        wait = "waiting for arrivals == 3. It holds 2."
        self.assert_verdict(dumps, "absent_pe", "PE 1", "not joined shmem_barrier_all", wait)
