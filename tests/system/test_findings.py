"""Each finding on a job that has the fault, and on a near miss that does not."""

from demo import DemoTestCase
from support import query

DEBUG = ("--build", "O0")

# The scenario, its options, the finding's kind, PEs and argument, and words of its message.
FINDINGS = [
    ("absent-pe", (), "absent_pe", [2], None, "PEs 0-1,3 are waiting for it"),
    ("absent-pe", ("--gpu", "gfx90a", *DEBUG), "absent_pe", [2], None, "rocshmem_barrier_all_wg"),
    ("absent-pe", ("--build", "stripped"), "absent_pe", [2], None, "barrier_sync"),
    ("atomic-barrier", (), "absent_pe", [32], None, "PEs 0-31,33-63"),
    ("never-launched", (), "absent_pe", [1], None, "PE 1 has not joined"),
    ("zero-count", (), "absent_pe", [1], None, "broadcast_wg on the world team"),
    ("reduction", (), "absent_pe", [1], None, "reduce_wg"),
    ("ring-reduction", (), "absent_pe", [1], None, "reduce_wg"),
    ("alltoall", (), "absent_pe", [1, 3], None, "alltoall_wg"),
    ("host-barrier", (), "host_device_barrier", [1], None, "on the host"),
    ("different-collectives", (), "collective_mismatch", [1], None, "PEs 0,2-3 are in"),
    ("different-teams", (), "team_mismatch", [1], None, "on the world team"),
    ("unequal-count", DEBUG, "collective_argument_mismatch", [1], "nelems", "PE 1 passes 16"),
    ("unequal-root", DEBUG, "collective_argument_mismatch", [1], "pe_root", "PE 1 passes 1"),
    ("unequal-offset", DEBUG, "collective_argument_mismatch", [1], "dest", "heap+0x1040"),
    ("team-cycle", (), "wait_cycle", [None], None, "PEs 0-3 wait for each other"),
    ("flag-cycle", (), "wait_cycle", [None], None, "PEs 0-3 all wait"),
    ("barrier-callers", (), "concurrent_callers", [0, 1, 2], None, "several workgroups"),
    ("lost-deliveries", (), "lost_signal", [None], None, "PEs 0-1 to PEs 2-3 and from"),
    ("qp-error-mlx5", (), "queue_pair_error", [0], None, "from PE 0 to PE 1"),
    ("qp-error-bnxt", (), "queue_pair_error", [0], None, "from PE 0 to PE 1"),
    ("qp-error-ionic", (), "queue_pair_error", [0], None, "from PE 0 to PE 1"),
    ("silent-mlx5", (), "silent_nic", [0], None, "its work for PE 1"),
    ("silent-bnxt", (), "silent_nic", [0], None, "its work for PE 1"),
    ("silent-ionic", (), "silent_nic", [0], None, "its work for PE 1"),
    ("doorbell", (), "doorbell_not_rung", [0], None, "without telling the NIC"),
    ("ro-poller", (), "pending_command", [0], None, "not taken from the ring"),
    ("ro-transport", (), "pending_command", [0], None, "not finished"),
    ("leaked-lock", (), "leaked_lock", [0], None, "qp[1].sq.lock"),
    ("slot-off", (), "misplaced_write", [1], None, "one word too high"),
    ("overshoot", (), "value_passed", [1], None, "heap+0x28 has gone past"),
    ("stale-flag", (), "condition_holds", [1], None, "already holds"),
    ("split-workgroup", (), "split_workgroup", [0], None, "workgroup (1,0,0)"),
    ("wave-argument", DEBUG, "wave_argument_mismatch", [0], "nelems", "workgroup (1,0,0)"),
    ("wave-pointer", DEBUG, "wave_argument_mismatch", [0], "dest", "workgroup (1,0,0)"),
    ("lane-argument", DEBUG, "lane_argument_mismatch", [0], "nelems", "rocshmem_putmem_wave"),
    ("grid-too-large", (), "grid_not_resident", [0], None, "cannot start"),
    ("forked", (), "forked_after_gpu_init", [0], None, "cannot use the GPU"),
]


def findings_of(dumps):
    return query("SELECT * FROM findings ORDER BY pe", dumps)


class FindingsTest(DemoTestCase):
    def test_each_fault_is_found(self):
        for scenario, options, kind, pes, argument, words in FINDINGS:
            with self.subTest(scenario, options=options):
                found = [
                    f for f in findings_of(self.dumps_of(scenario, *options)) if f["kind"] == kind
                ]
                self.assertEqual(
                    [(f["pe"], f["argument"]) for f in found], [(pe, argument) for pe in pes]
                )
                self.assertIn(words, found[0]["message"])
                self.assertTrue(found[0]["evidence"])

    def test_no_near_miss_is(self):
        for scenario, options, kind, *_ in FINDINGS:
            with self.subTest(scenario, options=options):
                found = findings_of(self.dumps_of(scenario, "--near-miss", *options))
                self.assertNotIn(kind, [f["kind"] for f in found])

    def test_correct_use_behind_a_silent_nic_blames_only_the_nic(self):
        for scenario in ("waves-run-on", "two-streams", "contended-lock"):
            for options in ((), DEBUG):
                with self.subTest(scenario, options=options):
                    found = findings_of(self.dumps_of(scenario, *options))
                    self.assertEqual([f["kind"] for f in found], ["silent_nic"])

    def test_a_stopped_wave_is_a_fault(self):
        for scenario, reason in (("gpu-fault", "page fault"), ("trap", "abort")):
            (found,) = findings_of(self.dumps_of(scenario, "--survive-faults"))
            self.assertEqual(found["kind"], "gpu_fault")
            self.assertIn(reason, found["message"])

    def test_a_build_without_values_says_so(self):
        for build, words in (("O2", "nelems"), ("stripped", "no debug information")):
            dumps = self.dumps_of("wave-argument", "--build", build)
            self.assertNotIn("wave_argument_mismatch", [f["kind"] for f in findings_of(dumps)])
            (unmade,) = query("SELECT message FROM unmade_checks", dumps)
            self.assertIn(words, unmade["message"])
