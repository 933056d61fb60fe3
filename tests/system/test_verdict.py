"""The verdict on whole jobs: with dumps missing, over several captures, and when all is well."""

import shutil
import sqlite3
from contextlib import closing

from demo import DemoTestCase
from support import SHMEMANALYZE, query, run

TWO_SAMPLES = ("--samples", "2", "--interval", "0.1")

# One scenario for each class of hang that users report.
HANG_CLASSES = [
    ("absent-pe", "shown", "absent_pe"),
    ("never-launched", "shown", "absent_pe"),
    ("different-collectives", "shown", "collective_mismatch"),
    ("qp-error-mlx5", "shown", "queue_pair_error"),
    ("lost-deliveries", "suspected", "silent_nic"),
    ("slot-off", "suspected", "misplaced_write"),
    ("overshoot", "suspected", "value_passed"),
    ("stale-flag", "cannot tell", None),
    ("barrier-callers", "shown", "concurrent_callers"),
    ("split-workgroup", "suspected", "split_workgroup"),
    ("leaked-lock", "shown", "leaked_lock"),
    ("grid-too-large", "suspected", "grid_not_resident"),
    ("slow", "none", None),
    ("barrier-packet", "cannot tell", None),
    ("unmapped-word", "cannot tell", None),
]


def verdicts(*inputs):
    return query("SELECT * FROM verdicts JOIN rounds USING (round_id)", *inputs)


def dumps_but(folder, *pes):
    return [p for p in sorted(folder.iterdir()) if int(p.name.split("_")[0][2:]) not in pes]


class VerdictTest(DemoTestCase):
    def verdict(self, *inputs):
        (verdict,) = verdicts(*inputs)
        return verdict

    def edited(self, dumps, sql):
        """Saved databases of the dumps, changed as no fixture on one machine could be."""
        first, *rest = dumps
        databases = []
        for part in ([first], rest):
            databases.append(self.folder / f"part{next(self.numbers)}.db")
            run(SHMEMANALYZE, "load", "-o", databases[-1], *part)
            with closing(sqlite3.connect(databases[-1])) as database:
                database.executescript(sql)
        return databases

    def test_each_class_of_hang(self):
        for scenario, outcome, kind in HANG_CLASSES:
            with self.subTest(scenario):
                verdict = self.verdict(self.dumps_of(scenario))
                self.assertEqual((verdict["outcome"], verdict["kind"]), (outcome, kind))
                self.assertEqual(", because " in verdict["summary"], outcome == "cannot tell")

    def test_the_culprit_is_named_with_what_it_does_instead(self):
        verdict = self.verdict(self.dumps_of("absent-pe"))
        self.assertEqual(
            verdict["summary"],
            "PE 2 has not joined rocshmem_barrier_all_wg; PEs 0-1,3 are waiting for it.",
        )
        self.assertRegex(
            verdict["detail"],
            r"^PE 2 is in rocshmem_long_wait_until \(shmem.hip:\d+\), "
            r"waiting for heap\+0x28 >= 7. It holds 0.",
        )
        detail = self.verdict(self.dumps_of("never-launched"))["detail"]
        self.assertRegex(detail, "^PE 1 has no waves on a GPU. On the host .* wait_for_input")

    def test_the_graph_leads_with_its_root(self):
        dumps = self.dumps_of("absent-pe", "--pes", 8)
        nodes = query("SELECT label, is_root FROM graph_nodes ORDER BY node_id", dumps)
        self.assertEqual(
            [tuple(node.values()) for node in nodes],
            [("PE 4", 1), ("PEs 0-3,5-7", 0), ("rocshmem_barrier_all_wg", 0)],
        )
        edges = query("SELECT waiter, awaited FROM graph_edges ORDER BY 1", dumps)
        self.assertEqual([tuple(edge.values()) for edge in edges], [(2, 3), (3, 1)])

    def test_a_busy_job_gets_no_verdict(self):
        job = self.demo("busy")
        for number in range(12):
            job.capture(self.folder / f"busy{number}")
            verdict = self.verdict(self.folder / f"busy{number}")
            self.assertIsNone(verdict["kind"], verdict)

    def test_a_pe_is_not_blamed_for_having_no_dump(self):
        dumps = self.dumps_of("absent-pe")
        verdict = self.verdict(*dumps_but(dumps, 3))
        self.assertEqual((verdict["outcome"], verdict["missing_pes"]), ("shown", "PE 3"))
        self.assertIn("PE 2 has not joined", verdict["summary"])

        verdict = self.verdict(*dumps_but(dumps, 0, 2))
        self.assertEqual(verdict["outcome"], "cannot tell")
        self.assertIn("no dump of PEs 0,2", verdict["summary"])

    def test_the_roots_slots_can_name_a_pe_with_no_dump(self):
        verdict = self.verdict(*dumps_but(self.dumps_of("absent-pe"), 2))
        self.assertEqual(verdict["outcome"], "suspected")
        self.assertIn("The signal of PE 2 has not reached", verdict["summary"])
        self.assertIn("barrier_sync[2]", verdict["detail"])

    def test_a_gpu_that_was_not_captured_is_not_taken_for_idle(self):
        job = self.demo("ring-reduction")
        job.capture(self.folder / "rest", pes=[0, 2, 3])
        job.capture(self.folder / "one.zst", pes=[1], faults=["suspend=EIO"], status=1)
        (verdict,) = query("SELECT * FROM verdicts", self.folder, self.folder / "rest", status=None)
        self.assertEqual(verdict["outcome"], "cannot tell")
        self.assertIn("GPU state of PE 1", verdict["summary"])

    def test_two_jobs_in_one_folder_stay_apart(self):
        both = self.dumps_of("absent-pe")
        for path in self.dumps_of("never-launched").iterdir():
            shutil.move(str(path), both)
        summaries = [verdict["summary"][:19] for verdict in verdicts(both)]
        self.assertEqual(summaries, ["PE 2 has not joined", "PE 1 has not joined"])

    def test_two_runs_that_lack_each_others_pes_stay_apart(self):
        earlier, later = self.dumps_of("host-barrier"), self.dumps_of("never-launched")
        mixed = (*dumps_but(earlier, 0, 2, 3), *dumps_but(later, 1))
        # Both still run, and the older is captured last.
        older = """
            UPDATE snapshots SET start_time_ms = start_time_ms - 1200000, time_ms = time_ms + 60000
            WHERE pe = 1
        """
        for inputs in (mixed, self.edited(mixed, older)):
            found = verdicts(*inputs)
            self.assertEqual([v["missing_pes"] for v in found], ["PEs 0,2-3", "PE 1"])
            self.assertNotIn("host_device_barrier", [v["kind"] for v in found])
            newest = run(SHMEMANALYZE, *inputs).stdout.partition("\n")[0]
            self.assertIn("PEs 0,2-3 are waiting", newest)

    def test_hosts_whose_clocks_differ_make_one_run(self):
        skewed = """
            UPDATE snapshots SET host = 'n' || pe, capture_id = pe + 1,
                start_time_ms = start_time_ms + 20000 * pe, time_ms = time_ms + 20000 * pe
        """
        inputs = self.edited(dumps_but(self.dumps_of("absent-pe")), skewed)
        self.assertEqual(self.verdict(*inputs)["kind"], "absent_pe")

    def test_an_alltoall_wider_than_its_workgroup_names_every_late_pe(self):
        dumps = self.dumps_of("alltoall", "--pes", 68)
        blamed = query("SELECT pe FROM blamed", dumps)
        self.assertEqual([row["pe"] for row in blamed], list(range(1, 68, 2)))

    def test_captures_one_by_one_make_one_round(self):
        job = self.demo("absent-pe")
        for turn in range(2):
            for pe in range(4):
                job.capture(self.folder / f"{turn}-{pe}.zst", pes=[pe])
        rounds = query("SELECT process_count, is_latest FROM rounds", self.folder)
        self.assertEqual([tuple(row.values()) for row in rounds], [(4, 0), (4, 1)])
        self.assertEqual(self.verdict(self.folder)["kind"], "absent_pe")

    def test_samples_tell_stuck_from_slow(self):
        moved = "SELECT DISTINCT subject FROM movements WHERE moved AND subject <> 'main thread'"
        stuck = self.dumps_of("absent-pe", capture=TWO_SAMPLES)
        self.assertEqual(query(moved, stuck), [])
        self.assertEqual(len(query("SELECT * FROM findings", stuck)), 1)

        slow = self.folder / "slow"
        self.demo("slow").capture(slow, *TWO_SAMPLES)
        self.assertIn({"subject": "polled words"}, query(moved, slow))
        self.assertEqual(self.verdict(slow)["outcome"], "none")

    def test_samples_make_a_condition_that_holds_a_suspicion(self):
        verdict = self.verdict(self.dumps_of("stale-flag", capture=TWO_SAMPLES))
        self.assertEqual((verdict["outcome"], verdict["kind"]), ("suspected", "condition_holds"))

    def test_the_signature_follows_the_hang_and_not_the_run(self):
        def signature(*words):
            return self.verdict(self.dumps_of(*words))["signature"]

        expected = signature("absent-pe")
        self.assertRegex(expected, "^[0-9a-f]{16}$")
        self.assertEqual(signature("absent-pe", "--pes", 7, "--gpu", "gfx90a"), expected)
        self.assertEqual(signature("atomic-barrier"), expected)
        self.assertNotEqual(signature("never-launched"), expected)

    def test_losses_that_all_cross_between_hosts(self):
        dumps = self.dumps_of("lost-deliveries")
        verdict = self.verdict(
            *self.edited(dumps_but(dumps), "UPDATE snapshots SET host = 'n' || (pe / 2)")
        )
        self.assertEqual(verdict["kind"], "unreachable_host")
        self.assertIn("n0 (PEs 0-1) and n1 (PEs 2-3)", verdict["summary"])
        verdict = self.verdict(
            *self.edited(dumps_but(dumps), "UPDATE snapshots SET host = 'n' || (pe % 2)")
        )
        self.assertEqual(verdict["kind"], "silent_nic")

    def test_absent_pes_that_share_a_host(self):
        inputs = self.edited(
            dumps_but(self.dumps_of("alltoall")), "UPDATE snapshots SET host = 'n' || (pe % 2)"
        )
        self.assertIn("PEs 1,3, all on n1, have not joined", self.verdict(*inputs)["summary"])

    def test_a_barrier_with_no_names_is_recognised_by_its_pattern(self):
        no_names = """
            DELETE FROM sync_arrays;
            UPDATE wait_runs SET region_kind = NULL, region = NULL WHERE region_kind = 'sync';
        """
        dumps = self.dumps_of("absent-pe", "--build", "stripped")
        verdict = self.verdict(*self.edited(dumps_but(dumps), no_names))
        self.assertEqual(verdict["outcome"], "suspected")
        self.assertIn("PE 2 has not joined what looks like a rocSHMEM barrier", verdict["summary"])
        shifted = no_names + "UPDATE wait_runs SET address = address + 8 * snapshot_id"
        self.assertNotEqual(
            self.verdict(*self.edited(dumps_but(dumps), shifted))["kind"], "absent_pe"
        )
