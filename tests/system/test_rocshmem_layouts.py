"""The object reader, on layouts of several ages and on builds without debug info."""

import functools
import subprocess
import tempfile
from pathlib import Path

from support import ONE_LOOK, SHMEMCAP, TestCase, needs, query, run, tuples

LAYOUTS = Path(__file__).parent / "layouts"
BUILDS = tempfile.TemporaryDirectory(prefix="shmem-layouts-")
RUNTIME = "SELECT initialized, pe, pe_count, backend, heap_size, source, counters FROM runtimes"
SLOTS = """SELECT name, owner_pe, is_peer, slot, value
    FROM sync_slots JOIN sync_arrays USING (snapshot_id, array_id) ORDER BY array_id"""
PAIRS = """SELECT context, peer, nic, posted, doorbell, completed, outstanding, locked, operation,
    remote_offset, error FROM queue_pairs ORDER BY pair_id"""
COUNTERS = "SELECT side, name, value, default_value, complete FROM counters ORDER BY side, position"
RETRIES = "transport retries exceeded"


def tearDownModule():
    BUILDS.cleanup()


@functools.lru_cache(maxsize=None)
def program(age, *flags):
    path = Path(BUILDS.name) / "".join((age, *flags))
    run("c++", "-std=gnu++17", f"-DAGE={age}", *flags, LAYOUTS / "main.cpp", "-o", path)
    return path


@needs("c++")
class Layouts(TestCase):
    def capture(self, age, state, flags=("-g", "-fno-eliminate-unused-debug-types")):
        process = self.start(program(age, *flags), state, stdout=subprocess.PIPE)
        self.pid = process.pid
        self.heaps = [int(word, 16) for word in process.stdout.readline().split()]
        self.dump = self.folder / f"{process.pid}.zst"
        run(SHMEMCAP, ONE_LOOK, "-o", self.dump, process.pid)

    def check(self, sql, *expected):
        self.assertEqual(tuples(query(sql, self.dump)), list(expected))

    def test_old_ipc(self):
        self.capture("BEFORE_GDA", "ipc")
        self.check(RUNTIME, (1, 2, 4, "ipc", 1 << 16, "host debug info", "no profile"))
        self.check("SELECT pe, pe_source FROM snapshots", (2, "rocshmem"))
        self.check(
            "SELECT name, address FROM regions WHERE name IN ('heap', 'heap@pe0') ORDER BY name",
            *zip(("heap", "heap@pe0"), self.heaps),
        )
        self.check(
            "SELECT name, pe_start, stride, size, member, pool_index, alltoall_sequence FROM teams",
            ("world", 0, 1, 4, 2, 0, None),
            ("team3", 2, 1, 2, 0, 3, None),
        )
        self.check(
            SLOTS,
            ("barrier_sync@pe0", 0, 1, 3, 1),
            ("world.reduce_pSync", 2, 0, 1, 1),
            ("team3.alltoall_pSync", 2, 0, 255, -2),
        )

    def test_new_ipc(self):
        self.capture("ONE_VENDOR", "ipc")
        self.check("SELECT slot FROM sync_slots WHERE value < 0", (512,))
        self.check("SELECT owner_pe FROM regions WHERE address = " + str(self.heaps[1]), (3,))
        self.check(
            "SELECT name, stride, member, alltoall_sequence FROM teams",
            ("world", 1, 2, 9),
            ("shared", 2, 1, 9),
            ("team3", 1, 0, 9),
        )
        self.check(
            COUNTERS,
            ("device", "NUM_PUT", 5, 0, 1),
            ("device", "NUM_WAIT_UNTIL", 67, 64, 1),
            ("host", "NUM_HOST_BARRIER_ALL", 12, 2, 1),
        )

    def test_an_unreadable_pool_costs_only_its_counts(self):
        self.capture("ONE_VENDOR", "unreadable")
        self.check(
            COUNTERS,
            ("device", "NUM_WAIT_UNTIL", 64, 64, 0),
            ("host", "NUM_HOST_BARRIER_ALL", 12, 2, 1),
        )

    def test_old_ro_whose_backend_number_is_todays_gda(self):
        self.capture("BEFORE_GDA", "ro", ("-g", "-gdwarf-4", "-fno-rtti"))
        self.check("SELECT backend FROM runtimes", ("ro",))
        self.check("SELECT ring_id, write_index, read_index, locked FROM ro_rings", (2, 5, 4, 1))
        self.check(
            "SELECT position, stage, command, target_pe, destination, source FROM ro_commands",
            (3, "taken", "BARRIER_ALL", None, None, None),
            (4, "queued", "P", 3, 0x5000, None),
        )
        self.check("SELECT position FROM pending_commands", (4,))

    def test_mlx5(self):
        for age, lock in (("FIRST_GDA", None), ("TWO_COMPLETIONS", 1), ("ONE_VENDOR", 1)):
            with self.subTest(age):
                self.capture(age, "mlx5")
                self.check(
                    PAIRS,
                    (0, 1, "mlx5", 3, 2, 0, 3, lock, "write", 0, None),
                    (2, 1, "mlx5", 3, 2, 0, 3, lock, "fetch and add", 56, RETRIES),
                )

    def test_bnxt(self):
        self.capture("FIRST_GDA", "bnxt")
        self.check(
            PAIRS,
            (0, 1, "bnxt", 0, None, 21, 1, 0, "write", 0x28, None),
            (2, 1, "bnxt", 0, None, 0, 0, 0, "fetch and add", 0x28, "remote access error"),
        )

    def test_ionic(self):
        self.capture("FIRST_GDA", "ionic")
        self.check(
            PAIRS,
            (0, 1, "ionic", 4, 3, 2, 2, 1, "read", None, None),
            (2, 1, "ionic", 4, 3, None, None, 1, None, None, RETRIES),
        )

    @needs("gcore")
    def test_another_tools_core(self):
        self.capture("ONE_VENDOR", "mlx5")
        ours = [query(sql, self.dump) for sql in (RUNTIME, PAIRS, COUNTERS)]
        run("gcore", "-o", self.folder / "core", self.pid)
        core = self.folder / f"core.{self.pid}"
        self.assertEqual([query(sql, core) for sql in (RUNTIME, PAIRS, COUNTERS)], ours)

    def test_before_initialisation(self):
        self.capture("BEFORE_GDA", "none")
        self.check(RUNTIME, (0, None, None, None, None, "symbols", "no profile"))

    def test_symbols_alone(self):
        self.capture("BEFORE_GDA", "ipc", ())
        self.check(RUNTIME, (1, 2, 4, "ipc", 1 << 16, "symbols", "no debug info"))
        self.check("SELECT heap_address FROM runtimes", (self.heaps[0],))
        self.check(
            SLOTS, ("world.reduce_pSync", 2, 0, 1, 1), ("team3.alltoall_pSync", 2, 0, 255, -2)
        )
        self.check("SELECT name, pe_start, size FROM teams", ("world", 0, 4), ("team3", 2, 2))

    def test_symbols_alone_with_a_vtable_in_the_context(self):
        self.capture("ONE_VENDOR", "ipc", ())
        self.check("SELECT pe, pe_count, source FROM runtimes", (2, 4, "symbols"))
        self.check("SELECT name, pe_start, size FROM teams", ("world", 0, 4), ("team3", 2, 2))

    def test_symbols_alone_give_no_team_that_does_not_add_up(self):
        self.capture("BEFORE_GDA", "foreign team", ())
        self.check("SELECT name FROM teams WHERE size OR pe_start", ("world",))

    def test_symbols_alone_give_no_pe_that_is_not_confirmed(self):
        self.capture("BEFORE_GDA", "disagreeing", ())
        self.check("SELECT pe, backend FROM runtimes", (None, "ipc"))
