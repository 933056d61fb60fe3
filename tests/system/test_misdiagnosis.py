"""Jobs that could be taken for another hang, or for a hang at all, beside ones that have the fault.

Each case edits the saved tables of a fixture, and then has the checks run on them again.
"""

import shutil
import sqlite3
from contextlib import closing

from demo import DemoTestCase
from support import SHMEMANALYZE, query, run

TWO_SAMPLES = ("--samples", "2", "--interval", "0.05")


def of(*pes):
    """A condition for the rows of these PEs."""
    listed = ", ".join(map(str, pes))
    return f"snapshot_id IN (SELECT snapshot_id FROM snapshots WHERE pe IN ({listed}))"


def without_waves(*pes):
    tables = ("snapshot_groups", "wave_classes", "dispatches")
    edits = [f"DELETE FROM {table} WHERE {of(*pes)};" for table in tables]
    return "".join(edits) + f"UPDATE snapshots SET wave_count = 0 WHERE {of(*pes)};"


def on_the_host(function, module, *pes):
    """Leaves each PE one thread, with one frame."""
    return f"""
        DELETE FROM threads WHERE {of(*pes)} AND NOT is_main;
        DELETE FROM thread_frames WHERE {of(*pes)} AND depth > 0;
        DELETE FROM thread_waits WHERE {of(*pes)};
        DELETE FROM thread_progress WHERE {of(*pes)};
        UPDATE threads SET stack_hash = {sum(function.encode())}, in_system_call = NULL
            WHERE {of(*pes)};
        UPDATE thread_frames SET function = '{function}', base_name = '{function}', scope = '',
            module = '{module}' WHERE {of(*pes)};
    """


def unfollowed(*pes):
    """As on a GPU that replay does not cover."""
    return f"""
        UPDATE snapshot_groups SET unknown = waiting, waiting = 0 WHERE {of(*pes)};
        UPDATE wave_classes SET state = 'unknown', reason = 'test', wait_set_id = NULL
        WHERE {of(*pes)} AND state = 'waiting';
    """


OUTSIDE_ROCSHMEM = """
    UPDATE stack_frames SET function = 'compute', base_name = 'compute', scope = ''
    WHERE stack_id IN (
        SELECT stack_id FROM stack_frames WHERE base_name = 'rocshmem_long_wait_until');
"""


class MisdiagnosisTest(DemoTestCase):
    def job(self, *words, **options):
        """A function that gives the verdicts on the job after some SQL."""
        first, *rest = sorted(self.dumps_of(*words, **options).iterdir())
        saved = [self.folder / f"{next(self.numbers)}.db" for _ in range(2)]
        run(SHMEMANALYZE, "load", "-o", saved[0], first)
        run(SHMEMANALYZE, "load", "-o", saved[1], *rest)

        def verdicts(*edits, sql="SELECT * FROM verdicts"):
            copies = [shutil.copy(path, path.with_suffix(".copy.db")) for path in saved]
            for path in copies:
                with closing(sqlite3.connect(path)) as database:
                    database.executescript("PRAGMA synchronous = OFF;" + ";".join(edits))
            return query(sql, *copies)

        return verdicts

    def check(self, verdicts, outcome, kind, words=""):
        (verdict,) = verdicts
        self.assertEqual((verdict["outcome"], verdict["kind"]), (outcome, kind), verdict)
        self.assertIn(words, verdict["summary"] + " " + verdict["detail"])

    def test_waves_that_replay_cannot_follow_may_be_at_work(self):
        job = self.job("absent-pe")
        self.check(
            job(unfollowed(2), OUTSIDE_ROCSHMEM), "cannot tell", None, "PE 2 may only be slow"
        )
        self.check(job(unfollowed(2)), "shown", "absent_pe", "PE 2 has not")
        self.check(job(unfollowed(0, 1, 2, 3)), "suspected", "absent_pe", "PE 2 has not")
        twice = self.job("absent-pe", capture=TWO_SAMPLES)
        self.check(twice(unfollowed(2), OUTSIDE_ROCSHMEM), "suspected", "absent_pe")

    def test_a_wait_that_replay_doubts_may_be_work(self):
        doubted = (
            f"UPDATE wave_classes SET reason = 'it counts' WHERE {of(2)} AND state = 'waiting'"
        )
        job = self.job("absent-pe")
        self.check(job(doubted, OUTSIDE_ROCSHMEM), "cannot tell", None, "But it counts.")
        self.check(job(doubted), "shown", "absent_pe")
        twice = self.job("absent-pe", capture=TWO_SAMPLES)
        self.check(twice(doubted, OUTSIDE_ROCSHMEM), "suspected", "absent_pe", "But it counts.")

    def test_a_host_that_computes_or_copies_may_be_at_work(self):
        job = self.job("never-launched")
        self.check(job(on_the_host("hipStreamSynchronize", "hip.so", 1)), "cannot tell", None)
        self.check(job(on_the_host("multiply", "app", 1)), "cannot tell", None, "only be slow")
        self.check(job(on_the_host("read", "libc.so.6", 1)), "shown", "absent_pe")
        twice = self.job("never-launched", capture=TWO_SAMPLES)
        self.check(twice(on_the_host("multiply", "app", 1)), "cannot tell", None, "PE 1 holds up")

    def test_one_snapshot_of_mpi_calls_shows_no_hang(self):
        in_mpi = without_waves(0, 2, 3) + on_the_host("MPI_Allreduce", "libmpi.so", 0, 2, 3)
        job = self.job("never-launched")
        twice = self.job("never-launched", capture=TWO_SAMPLES)
        self.check(job(in_mpi), "suspected", "absent_pe", "PE 1 has not")
        for call, kind in (("MPI_Waitall", "absent_pe"), ("MPI_Bcast", "collective_mismatch")):
            other = on_the_host(call, "libmpi.so", 1)
            self.check(job(in_mpi, other), "cannot tell", None, "one look")
            self.check(twice(in_mpi, other), "suspected", kind)

    def test_a_wait_on_the_host_is_not_called_healthy(self):
        job = self.job("never-launched", capture=TWO_SAMPLES)
        idle = without_waves(0, 2, 3) + on_the_host("read", "libc.so.6", 0, 1, 2, 3)
        self.check(job(idle), "none", None)
        self.check(job(idle, on_the_host("MPI_Recv", "libmpi.so", 2)), "cannot tell", None, "PE 2")

    def test_a_second_sample_settles_whether_work_is_in_flight(self):
        self.check(self.job("silent-mlx5")(), "suspected", "silent_nic", "One look cannot")
        (verdict,) = self.job("silent-mlx5", capture=TWO_SAMPLES)()
        self.assertEqual(verdict["kind"], "silent_nic")
        self.assertNotIn("One look", verdict["detail"])

    def test_only_members_of_a_strided_team_can_be_absent(self):
        job = self.job("different-teams", "--pes", 6)
        asleep = without_waves(0, 2, 3, 4, 5) + on_the_host("read", "libc.so.6", 0, 2, 3, 4, 5)
        absent = "SELECT ranges(pe) AS pes FROM findings WHERE kind = 'absent_pe'"
        for start, stride, expected in ((3, -2, "3"), (5, -2, "3,5"), (0, "NULL", "0,2-5")):
            team = f"""
                UPDATE teams SET pe_start = {start}, stride = {stride}, size = ({start} + 1) / 2
                WHERE team_id > 0;
                UPDATE sync_arrays SET readable = 0
            """
            self.assertEqual(job(asleep, team, sql=absent), [{"pes": expected}])

    def test_a_byte_beside_its_awaited_value_in_scratch_keeps_its_operator(self):
        dump = self.dumps_of("loop-comparisons", "--build", "O0", "--workgroups", 6)
        waits = query(
            "SELECT op, awaited FROM waits JOIN waves USING (wave_id) ORDER BY wg_x", dump
        )
        expected = [{"op": op, "awaited": -7} for op in ("==", "!=", ">", ">=", "<", "<=")]
        self.assertEqual(waits, expected)

    def test_a_host_barrier_holds_up_no_kernel_that_is_already_running(self):
        barrier = on_the_host("MPI_Barrier", "libmpi.so", 2)
        self.check(self.job("absent-pe")(barrier), "shown", "absent_pe", "PE 2 is in rocshmem_long")

    def test_a_kernel_holds_up_only_a_host_that_waits_for_it(self):
        job = self.job("host-barrier")
        self.check(job(), "shown", "host_device_barrier")
        self.check(job(on_the_host("multiply", "app", 0, 2, 3)), "cannot tell", None)
        self.check(
            job(on_the_host("read", "libc.so.6", 0, 2, 3)), "suspected", "host_device_barrier"
        )

    def test_slots_that_other_waves_of_a_gda_root_cleared_are_not_lost(self):
        job = self.job("never-launched")
        cleared = "DELETE FROM sync_slots"
        kinds = "SELECT kind FROM findings ORDER BY kind"
        self.assertEqual([f["kind"] for f in job(cleared, sql=kinds)], ["absent_pe", "lost_signal"])
        gda = "UPDATE runtimes SET backend = 'gda'"
        self.assertEqual([f["kind"] for f in job(cleared, gda, sql=kinds)], ["absent_pe"])

    def test_a_root_has_left_only_if_it_is_seen_outside_with_no_arrival(self):
        job = self.job("never-launched")
        empty = without_waves(0) + "DELETE FROM sync_slots"
        failed = f"UPDATE snapshots SET gpu_status = 'failed' WHERE {of(0)}"
        self.check(job(empty, failed), "suspected", "absent_pe", "PE 1 has not")
        asleep = on_the_host("read", "libc.so.6", 0)
        self.check(job(empty, asleep), "suspected", "lost_signal")
        self.check(job(without_waves(0), asleep), "shown", "absent_pe")

    def test_a_pe_that_has_finished_an_alltoall_is_not_absent(self):
        job = self.job("alltoall")
        self.check(job(), "shown", "absent_pe")
        ahead = f"UPDATE teams SET alltoall_sequence = 1 WHERE {of(1, 3)}"
        self.check(job(ahead), "suspected", "lost_signal", "from PEs 1,3")
        self.check(job("UPDATE teams SET alltoall_sequence = NULL"), "suspected", "absent_pe")

    def test_every_pe_that_a_reduction_lacks_is_named(self):
        job = self.job("reduction")
        asleep = without_waves(3) + on_the_host("read", "libc.so.6", 3)
        found = job(asleep, sql="SELECT pe FROM findings WHERE kind = 'absent_pe' ORDER BY pe")
        self.assertEqual([f["pe"] for f in found], [1, 3])

    def test_a_helper_neither_stands_for_a_pe_nor_counts_as_progress(self):
        job = self.job("never-launched")
        helper = f"""
            DELETE FROM runtimes WHERE {of(1)};
            UPDATE snapshots SET pe_source = 'launcher', gpu_status = 'none' WHERE pe = 1;
        """
        for host in ("", on_the_host("decode_images", "python", 1)):
            self.check(job(host, helper), "suspected", "absent_pe", "PE 1 has no dump")

    def test_two_worlds_of_one_job_stay_apart(self):
        job = self.job("never-launched")
        rounds = "SELECT process_count, repeated_pes FROM rounds"
        # Each rank is captured by its own command, in an order that suggests the wrong pairs.
        two_worlds = """
            UPDATE snapshots SET job = '7', rank = pe, rank_count = 4, pe_count = 2,
                capture_id = pe + 1, time_ms = instr('{}', pe), parent_pid = 1, pe = {}
        """
        pairs = """
            SELECT group_concat(rank) AS ranks FROM (
                SELECT * FROM round_members JOIN snapshots USING (snapshot_id) ORDER BY rank)
            GROUP BY round_id ORDER BY 1
        """
        for order, pe, expected in (
            ("0321", "pe % 2", ["0,1", "2,3"]),
            ("0312", "pe / 2", ["0,2", "1,3"]),
        ):
            found = job(two_worlds.format(order, pe), sql=pairs)
            self.assertEqual([row["ranks"] for row in found], expected)
        (mixed,) = job(two_worlds.format("0123", "pe IN (1, 2)"), sql=rounds)
        self.assertEqual(tuple(mixed.values()), (4, "PEs 0-1"))

    def test_waits_outside_the_heap_make_no_cycle(self):
        job = self.job("flag-cycle")
        self.check(job(), "suspected", "wait_cycle")
        elsewhere = "UPDATE wait_runs SET region_kind = 'argument', address = address + 8"
        self.check(job(elsewhere, OUTSIDE_ROCSHMEM), "cannot tell", None)

    def test_a_set_neighbour_in_an_array_of_flags_is_not_misplaced(self):
        job = self.job("slot-off")
        self.check(job(), "suspected", "misplaced_write")
        self.check(
            job("UPDATE wait_runs SET word_count = 2, stride = 64"), "suspected", "missing_kernel"
        )

    def test_a_lock_may_be_held_by_a_wave_that_was_not_captured(self):
        job = self.job("leaked-lock")
        self.check(job(), "shown", "leaked_lock")
        self.check(job("UPDATE queues SET waves_known = 0"), "cannot tell", None, "GPU state")

    def test_one_satisfied_wave_among_waiting_ones_is_a_doubt(self):
        satisfied = f"UPDATE snapshot_groups SET running = 1 WHERE waiting AND {of(2)}"
        self.check(self.job("absent-pe")(satisfied), "cannot tell", None, "may not be a hang")

    def test_a_fatal_signal_gives_the_verdict(self):
        job = self.job("never-launched")
        signal = f"""
            UPDATE snapshots SET signal = {{}}, signalled_tid = pid WHERE pe = 1;
            UPDATE threads SET fault_address = 16 WHERE {of(1)};
        """
        crashed = job(on_the_host("multiply", "app", 1), signal.format(11))
        self.check(crashed, "shown", "fatal_signal", "PE 1 got SIGSEGV in multiply.")
        self.assertIn("for the address 0x10", crashed[0]["detail"])
        self.check(job(signal.format(10)), "shown", "absent_pe")

    def test_several_waves_or_lanes_in_one_barrier(self):
        def renamed(name):
            return f"""
                UPDATE stack_frames SET function = replace(function, 'barrier_all_wg', '{name}'),
                    base_name = replace(base_name, 'barrier_all_wg', '{name}')
            """

        job = self.job("never-launched")
        wave, thread = renamed("barrier_all_wave"), renamed("barrier_all")
        two_waves = f"UPDATE snapshot_groups SET wave_count = 2, waiting = 2 WHERE {of(2)}"
        lanes = f"UPDATE wait_runs SET lanes = -1 WHERE {of(2)}"
        many_pes = "UPDATE snapshots SET pe_count = 64"
        self.check(job(wave, two_waves), "shown", "concurrent_callers", "PE 2, several waves")
        self.check(job(thread, two_waves), "shown", "concurrent_callers", "several waves")
        self.check(job(thread, lanes, many_pes), "shown", "concurrent_callers", "several lanes")
        for edits in ([two_waves], [wave, lanes], [thread], [thread, lanes]):
            self.check(job(*edits), "shown", "absent_pe")
