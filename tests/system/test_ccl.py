"""RCCL's and NCCL's reader and verdicts, on the look-alike in fixtures/kernels/ccl.hip."""

from ccl import ABSENT, ALL_REDUCE, SHMEMCCL, WAITS, CclTestCase
from demo import KERNELS
from support import ONE_LOOK, SHMEMANALYZE, query, run, tuples

CHAIN = [(0, "data", 3), (1, "data", 0), (2, "data", 1)]
SIMPLE = [*CHAIN[:2], (2, "room", 3)]
VERSIONS = run(SHMEMCCL, "--list").stdout.split()
NEW = "--version", "rccl-2.21"


class LookAlikeTestCase(CclTestCase):
    def dumps(self, fault, *options, gpu="gfx942", build="O2", **settings):
        code = KERNELS / f"ccl-{gpu}-{build}.co"
        return self.hang(code, fault, "--gpu", gpu, *options, **settings)

    def rows(self, sql, dumps):
        return tuples(query(sql, dumps))


class Waits(LookAlikeTestCase):
    def test_each_protocol_waits_for_its_neighbour_and_for_nothing_else(self):
        doubts = """SELECT state, reason FROM waves
            WHERE state NOT IN ('waiting', 'barrier') OR reason NOT NULL
            UNION SELECT region, op FROM wait_runs
            WHERE op IS NULL OR region_kind NOT IN ('nccl', 'lds')"""
        for gpu in "gfx90a", "gfx942", "gfx950":
            for protocol, waits in ("Simple", SIMPLE), ("LL", CHAIN), ("LL128", CHAIN):
                with self.subTest(gpu, protocol=protocol):
                    dumps = self.dumps("absent", "--protocol", protocol, gpu=gpu)
                    self.assertEqual(self.check(dumps, "absent_pe", "3")["summary"], ABSENT)
                    self.assertEqual(self.rows(WAITS, dumps), waits)
                    self.assertEqual(self.rows(doubts, dumps), [])

    def test_the_send_wait_and_the_lds_barrier_each_have_one_word_and_a_condition(self):
        waits = """SELECT DISTINCT op, awaited - value, reason FROM waits JOIN waves USING (wave_id)
            WHERE pe = 2 ORDER BY 2"""
        most = "SELECT max(n) FROM (SELECT count(*) AS n FROM waits GROUP BY wave_id)"
        for version in "rccl-2.21", "rccl-2.27":
            with self.subTest(version):
                dumps = self.dumps("absent", "--waves", "3", "--version", version)
                # The barrier needs one more wave, and the sender a slice of two steps.
                self.assertEqual(self.rows(waits, dumps), [(">=", 1, None), (">=", 2, None)])
                self.assertEqual(self.rows(most, dumps), [(1,)])

    def test_hints_need_no_debug_information(self):
        for build in "nocfi", "stripped":
            with self.subTest(build):
                report = run(SHMEMANALYZE, self.dumps("absent", *NEW, build=build)).stdout
                self.assertIn("[HINT] RCCL waits for a neighbour in its ring or tree", report)

    def test_dispatch_frames_are_folded(self):
        dumps = self.dumps("absent")
        self.assertTrue(query("SELECT 1 FROM frames WHERE function GLOB 'Caller<*'", dumps))
        report = run(SHMEMANALYZE, dumps).stdout
        self.assertIn("ncclDevFunc_AllReduce_RING_SIMPLE_Sum_float", report)
        self.assertNotIn("Caller<", report)

    def test_a_healthy_ring_is_no_hang(self):
        code = KERNELS / "ccl-gfx942-O2.co"
        for protocol in "Simple", "LL":
            with self.subTest(protocol):
                self.check_healthy(code, "--gpu", "gfx942", "--protocol", protocol, captures=2)


class Layouts(LookAlikeTestCase):
    def test_every_layout_gives_the_operation_the_peers_and_the_hosts_count(self):
        for version in (name for name in VERSIONS if not name.startswith("unknown")):
            with self.subTest(version):
                dumps = self.dumps("absent", "--version", version, capture=(ONE_LOOK,))
                verdict = self.check(dumps, "absent_pe", "3", "42 launches", "others up to 43")
                self.assertEqual(verdict["summary"], ABSENT)
                self.assertEqual(self.rows(WAITS, dumps), SIMPLE)

    def test_each_kind_of_layout_gives_sends_and_receives(self):
        transfers = """SELECT DISTINCT rank, direction, peer, bytes FROM nccl_transfers
            JOIN nccl_kernels USING (snapshot_id) ORDER BY 1"""
        expected = [(0, "send", 1, 1 << 20), (1, "receive", 2, 1 << 20), (2, "receive", 1, 1 << 20)]
        for version in "rccl-2.21", "rccl-2.27", "rccl-nan", "nccl-2.18", "nccl-2.26":
            with self.subTest(version):
                dumps = self.dumps("sendrecv", "--version", version)
                self.assertEqual(self.rows(transfers, dumps), expected)
                self.check(dumps, "nccl_send_recv_cycle", "1,2", "Recv from rank 2")

    def test_an_unknown_layout_is_said_to_be_unknown(self):
        for version in "unknown", "unknown-2":
            with self.subTest(version):
                dumps = self.dumps("absent", "--version", version)
                self.check(dumps, "absent_pe", "3", "AllReduce (float32, ring)")
                self.assertEqual(query("SELECT * FROM nccl_connections", dumps), [])
                self.assertIn("has an unknown layout", run(SHMEMANALYZE, dumps).stdout)

    def test_a_stripped_build_gives_the_functions_number(self):
        dumps = self.dumps("absent", *NEW, build="stripped")
        self.check(dumps, "absent_pe", "3", "collective number 2228 (8,192 elements)")


class Verdicts(LookAlikeTestCase):
    def test_a_rank_whose_kernel_is_queued(self):
        self.check(self.dumps("queued"), "absent_pe", "3", "is queued, and has not started")

    def test_a_rank_that_has_no_dump(self):
        dumps = self.dumps("absent", *NEW)
        next(dumps.glob("pe3_*")).unlink()
        verdict = self.check(dumps, "absent_pe", "3", ALL_REDUCE)
        self.assertEqual(verdict["outcome"], "suspected")

    def test_another_count(self):
        self.check(self.dumps("count"), "nccl_argument_mismatch", "3", "(512 float32", ALL_REDUCE)

    def test_another_operation(self):
        dumps = self.dumps("operation", "--protocol", "LL")
        self.check(dumps, "collective_mismatch", "3", "AllGather", ALL_REDUCE)

    def test_another_operation_that_has_finished(self):
        self.check(self.dumps("operation"), "nccl_left_early", "3", "load_batch")

    def test_another_communicator(self):
        self.check(self.dumps("order", *NEW), "team_mismatch", "3", "another communicator")
        self.check(self.dumps("order", "--no-host"), "nccl_other_communicator", "3")

    def test_a_stalled_link_shows_the_proxy_threads(self):
        for protocol in "Simple", "LL":
            with self.subTest(protocol):
                dumps = self.dumps("link", "--protocol", protocol)
                words = "from PE 3 to PE 0", "of PE 3 is in pause, called from ncclProxyProgress"
                self.check(dumps, "nccl_stalled_link", "0,3", *words)


class Ranks(LookAlikeTestCase):
    def test_a_communicators_rank_is_not_the_launchers(self):
        for host in NEW, ("--no-host",):
            with self.subTest(host):
                dumps = self.dumps("absent", "--ranks", "8", "--split", "4", "--reverse", *host)
                self.check(dumps, "absent_pe", "3", "PE 3 is rank 0 of the communicator")

    def test_a_peer_is_named_by_its_pe_where_that_is_not_its_rank(self):
        for fault, kind, blamed, words in (
            ("absent", "absent_pe", "3", "PE 3 is rank 0 of the communicator, and PE"),
            ("link", "nccl_stalled_link", "2,3", "PE 3 has sent up to step"),
            ("sendrecv", "nccl_send_recv_cycle", "1,2", "PE 1 is in Recv from rank 1 (PE 2)"),
        ):
            with self.subTest(fault):
                self.check(self.dumps(fault, *NEW, "--reverse"), kind, blamed, words)

    def test_the_host_lists_the_communicators_of_a_rank_with_no_kernel(self):
        known = """SELECT h.rank, h.rank_count, communicator, launches
            FROM nccl_host_communicators h JOIN snapshots USING (snapshot_id) WHERE pe = 3"""
        dumps = self.dumps("absent", *NEW, capture=(ONE_LOOK,))
        self.assertEqual(self.rows(known, dumps), [(3, 4, None, 42)])

    def test_without_a_launcher_the_communicator_gives_the_pes(self):
        verdict = self.check(self.dumps("absent", *NEW, "--no-launcher"), "absent_pe", "3")
        self.assertEqual(verdict["summary"], ABSENT)
