"""rocSHMEM's state in the demo's dumps, as its kernels left it."""

from demo import FLAG_OFFSET, SHMEMDEMO, DemoTestCase
from support import BUILD, needs, query, run, tuples

PAIRS = """SELECT pe, peer, nic, outstanding, operation, remote_offset, failed
    FROM queue_pairs JOIN snapshots USING (snapshot_id) WHERE outstanding OR failed"""
WAITS = "SELECT DISTINCT pe, name FROM waits JOIN snapshots USING (snapshot_id) ORDER BY pe"
BARRIER_WAITS = [
    (0, "barrier_sync[2]"),
    (1, "barrier_sync[0]"),
    (2, "heap+0x28"),
    (3, "barrier_sync[0]"),
]


def rows(sql, dumps):
    return tuples(query(sql, dumps))


class State(DemoTestCase):
    def test_barrier(self):
        dumps = self.dumps_of("absent-pe")
        self.assertEqual(rows(WAITS, dumps), BARRIER_WAITS)
        arrivals = """SELECT pe, name, slot FROM sync_slots
            JOIN sync_arrays USING (snapshot_id, array_id) JOIN snapshots USING (snapshot_id)
            WHERE pe < 2 ORDER BY pe"""
        self.assertEqual(
            rows(arrivals, dumps), [(0, "barrier_sync", 3), (1, "barrier_sync@pe0", 3)]
        )
        counted = """SELECT pe FROM counters JOIN snapshots USING (snapshot_id)
            WHERE name = 'NUM_BARRIER_ALL_WG' ORDER BY pe"""
        self.assertEqual(rows(counted, dumps), [(0,), (1,), (3,)])

    @needs("strip")
    def test_a_stripped_program_is_read_from_its_code_object(self):
        program = self.folder / "shmemdemo"
        run("strip", SHMEMDEMO, "-o", program)
        (self.folder / "shmemgpu").symlink_to(BUILD / "shmemgpu")
        for build in ("O2", "stripped"):
            with self.subTest(build):
                dumps = self.dumps_of("absent-pe", "--build", build, program=program)
                runtimes = rows("SELECT pe, backend, source FROM runtimes ORDER BY pe", dumps)
                self.assertEqual(runtimes, [(pe, "ipc", "constmem") for pe in range(4)])
                self.assertEqual(rows(WAITS, dumps), BARRIER_WAITS)

    def test_silent_nics(self):
        for nic in ("mlx5", "bnxt", "ionic"):
            with self.subTest(nic):
                pairs = rows(PAIRS, self.dumps_of(f"silent-{nic}"))
                self.assertEqual(pairs, [(0, 1, nic, 1, "write", FLAG_OFFSET, 0)])

    def test_an_error_that_no_wave_polls(self):
        pairs = rows(PAIRS, self.dumps_of("qp-error-mlx5"))
        self.assertEqual(pairs, [(0, 1, "mlx5", 0, "write", FLAG_OFFSET, 1)])

    def test_pending_commands(self):
        pending = "SELECT stage, command, target_pe FROM pending_commands"
        for scenario, stage in (("ro-poller", "queued"), ("ro-transport", "taken")):
            with self.subTest(scenario):
                self.assertEqual(rows(pending, self.dumps_of(scenario)), [(stage, "PUT", 1)])
