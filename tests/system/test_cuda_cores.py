"""Cores of a real H100; fixtures/dumps/README.md says what each kernel does."""

import json
import shutil
import struct
import sys

from cuda_cores import (
    BANKS,
    BLOCKS,
    CONVERGENCE,
    GLOBAL,
    GRIDS,
    LANES,
    PARAMETERS,
    SHARED,
    SMS,
    WARPS,
    Core,
    core_of,
    stored,
)
from reports import only_report
from support import SHMEMANALYZE, SOURCE, TestCase, needs, query, run, tuples

sys.path.insert(0, str(SOURCE / "tests/sass"))
import compare_cuda_gdb

WAITS = """SELECT DISTINCT address - (SELECT value FROM kernel_arguments), size, value, op,
  awaited FROM waits WHERE address >> 32 ORDER BY 1"""
STATES = """SELECT DISTINCT wave_in_group, exec, state FROM waves ORDER BY 1, 2"""
ALL = 0xFFFFFFFF
FLAG = [(40, 8, 3, ">=", 7)]
LANE_WORDS = [(512 + 8 * i, 8, i % 4, ">", 6) for i in range(64) if i % 4]


def rows(sql, *inputs, **options):
    return tuples(query(sql, *inputs, **options))


def verdict(*inputs):
    found = only_report(*inputs)["verdict"]
    return found["outcome"], f"{found['summary']} {found['detail']}"


class Waits(TestCase):
    def test_each_loop_gives_its_words(self):
        for case, waits in {
            "flag": FLAG,
            "flag-debug": FLAG,
            "flag-release": FLAG,
            "shared-flag": FLAG,
            "lanes": LANE_WORDS,
            "two-streams": FLAG + LANE_WORDS,
            "cas-lock": [(64, 4, 1, "==", 0)],
            "backoff": [(40, 4, 3, "==", 7)],
            "deadline": [(40, 8, 3, "==", 7)],
            "divergent": [(40, 8, 3, ">", 6)],
            "busy": [],
        }.items():
            with self.subTest(case):
                self.assertEqual(rows(WAITS, core_of(case)), waits)

    def test_stepping_from_the_start_comes_to_what_the_hardware_did(self):
        every_word = "SELECT DISTINCT address, size, op, awaited FROM waits ORDER BY 1"
        for case in "flag", "flag-release", "lanes", "cas-lock", "backoff", "deadline", "divergent":
            with self.subTest(case):
                core = Core(case)
                core.restart()
                restarted = core.save(self.folder / f"{case}.nvcudmp")
                self.assertEqual(rows(every_word, restarted), rows(every_word, core_of(case)))

    def test_a_diverged_warp_is_a_wave_for_each_pc(self):
        halves = [
            (w, *half)
            for w in (0, 1)
            for half in ((0x55555555, "barrier"), (0xAAAAAAAA, "waiting"))
        ]
        self.assertEqual(rows(STATES, core_of("divergent")), halves)
        self.assertEqual(
            rows("SELECT resident_waves FROM dispatches", core_of("divergent")), [(2,)]
        )

    def test_a_warp_that_was_saved_past_a_barrier_waits_at_it(self):
        states = [
            (0, 1, "waiting"),
            (0, ALL - 1, "barrier"),
            *((w, ALL, "barrier") for w in (1, 2, 3)),
        ]
        for case in "flag", "flag-debug", "flag-release":
            self.assertEqual(rows(STATES, core_of(case)), states)

    def test_warps_that_have_all_passed_a_barrier_do_not_wait(self):
        core = Core("barrier-mismatch")
        (after_barrier_2,) = core.of_type(LANES)[-1].get("Q")
        third = core.sections.index(core.of_type(LANES)[2])
        for lanes in core.of_type(LANES):
            for at in lanes.entries():
                lanes.set("Q", at, after_barrier_2)
        # Every lane gets the predicates of warp 2, which guard that barrier.
        predicates = [s for s in core.sections if s.type == 0x80000011]
        for section in predicates:
            section.data = next(s.data for s in predicates if s.link == third)
        path = core.save(self.folder / "passed.nvcudmp")
        self.assertEqual(rows("SELECT DISTINCT state FROM waves", path), [("running",)])

    def test_a_word_of_shared_memory(self):
        found = rows(
            "SELECT DISTINCT value, op, awaited FROM waits WHERE size = 4", core_of("shared-flag")
        )
        self.assertEqual(found, [(2, "==", 9)])

    def test_memory_that_a_core_lacks_is_unknown(self):
        core = Core("backoff")
        core.drop(GLOBAL, SHARED)
        path = core.save(self.folder / "bare.nvcudmp")
        reason = f"the memory at {core.words + 40:#x} was not saved"
        self.assertEqual(
            rows("SELECT DISTINCT state, reason FROM waves", path), [("unknown", reason)]
        )
        self.assertEqual(
            rows(f"SELECT memory(1, {core.words}, 8), lds(1, 0, 4)", path), [(None, None)]
        )
        self.assertEqual(verdict(path)[0], "cannot tell")

    def test_the_shorter_entries_of_an_older_driver(self):
        core = Core("divergent")
        core.drop(BANKS, CONVERGENCE)
        for kind, size in {GRIDS: 104, SMS: 8, BLOCKS: 24, WARPS: 32, LANES: 48}.items():
            for table in core.of_type(kind):
                table.data = bytearray(
                    b"".join(table.data[at : at + size] for at in table.entries())
                )
                table.entry_size = size
        path = core.save(self.folder / "old.nvcudmp")
        for sql in STATES, WAITS:
            self.assertEqual(rows(sql, path), rows(sql, core_of("divergent")))


class Stacks(TestCase):
    def test_they_are_those_of_cuda_gdb(self):
        answers = json.loads((stored() / "cuda-gdb.json").read_text())
        self.assertGreater(len(answers), 10)
        for name, theirs in answers.items():
            with self.subTest(name):
                ours = compare_cuda_gdb.our_stacks(SHMEMANALYZE, stored() / name)
                self.assertEqual(compare_cuda_gdb.differences(ours, theirs), ([], []))
        self.assertNotEqual(compare_cuda_gdb.differences(ours, answers[min(answers)]), ([], []))

    def test_inlined_calls(self):
        frames = (
            "SELECT base_name, line, inlined FROM group_frames WHERE group_id = 1 ORDER BY depth"
        )
        for case in "flag", "flag-debug":
            self.assertEqual(
                rows(frames, core_of(case)),
                [
                    ("load_acquire", 19, 1),
                    ("wait_at_least", 23, 0),
                    ("wait_for_halo", 27, 0),
                    ("flag", 32, 0),
                ],
            )

    def test_processes_share_groups_wherever_their_code_lies(self):
        groups = (
            "SELECT count(DISTINCT pc), count(DISTINCT group_id) FROM snapshot_groups WHERE waiting"
        )
        self.assertEqual(rows(groups, core_of("flag"), core_of("pinned")), [(2, 1)])


class Verdicts(TestCase):
    def assert_verdict(self, source, outcome, *parts):
        found, text = verdict(source)
        self.assertEqual(found, outcome, text)
        for part in parts:
            self.assertIn(part, text)

    def test_faults(self):
        self.assert_verdict(
            stored() / "bad-address", "shown", "store_row", "hangs.cu:160", "illegal address"
        )
        self.assert_verdict(stored() / "failed-assert", "shown", "hangs.cu:162", "failed assertion")
        frames = "SELECT function FROM frames ORDER BY depth"
        self.assertEqual(
            rows(frames, stored() / "bad-address"),
            [("store_row(long*, long)",), ("bad_address(long*, long)",)],
        )

    def test_a_fault_of_a_warp_that_has_exited(self):
        core = Core("bad-address")
        core.drop(BLOCKS)
        self.assert_verdict(
            core.save(self.folder / "gone.nvcudmp"), "shown", "hangs.cu:160", "illegal address"
        )

    def test_named_barriers(self):
        self.assert_verdict(
            stored() / "barrier-mismatch",
            "suspected",
            "barrier 1 and barrier 2",
            "has 64 of its 128 threads",
        )

    def test_mbarriers(self):
        self.assert_verdict(
            stored() / "mbarriers",
            "suspected",
            "lacks 2 of 5 arrivals",
            "lacks 3072 bytes",
            "lacks 1 of 2 arrivals",
        )

    def test_barriers_that_await_a_polling_warp_are_no_finding(self):
        for case in "flag", "shared-flag", "divergent":
            self.assertEqual(
                rows("SELECT kind FROM findings WHERE kind GLOB '*barrier*'", stored() / case), []
            )

    def test_a_healthy_kernel(self):
        self.assert_verdict(stored() / "busy", "none")

    def nvshmem_pe(self, pe, function):
        """Gives the `flag` kernel NVSHMEM's names and state. Its word is then a barrier's slot."""
        core = Core("flag-release")
        state = core.words + 2048
        core.rename("wait_for_haloPll", function)
        core.add_symbol("nvshmemi_device_state_d", 1, state, 776)
        pool = core.words + (0 if "barrier" in function else 4096)
        core.write_memory(
            state, struct.pack("<HHii28xQQ48xQ", 776, 1, pe, 6, core.words, 1 << 20, pool)
        )
        core.save(self.folder / f"core_{100 + pe}.nvcudmp")

    def test_an_nvshmem_barrier_names_the_absent_pe(self):
        for pe in range(5):
            self.nvshmem_pe(pe, "nvshmemx_barrier_all_block")
        self.nvshmem_pe(5, "nvshmem_long_wait_until")
        self.assert_verdict(
            self.folder,
            "shown",
            "PE 5 has not joined nvshmemx_barrier_all_block",
            "heap+0x28 >= 7",
            "world_sync[5]",
        )
        self.assertEqual(rows("SELECT pe FROM blamed", self.folder), [(5,)])


class Inputs(TestCase):
    def test_a_core_joins_the_dump_of_its_name(self):
        snapshots = """SELECT pe, pid, gpu_status, (SELECT count(*) FROM waves w
            WHERE w.snapshot_id = s.snapshot_id) FROM main.snapshots s"""
        self.assertEqual(rows(snapshots, stored() / "flag"), [(0, 1403, "captured", 10)] * 2)

    def test_it_joins_no_other(self):
        shutil.copy(core_of("flag"), self.folder / "other.nvcudmp")
        shutil.copy(core_of("flag").with_suffix(".zst"), self.folder)
        self.assertEqual(rows("SELECT count(*) FROM snapshots", self.folder), [(2,)])

    @needs("zstd")
    def test_a_compressed_core(self):
        run("zstd", "-q", core_of("flag"), "-o", self.folder / f"{core_of('flag').name}.zst")
        shutil.copy(core_of("flag").with_suffix(".zst"), self.folder)
        self.assertEqual(rows(WAITS, self.folder), FLAG)
        self.assertEqual(rows("SELECT count(*) FROM snapshots", self.folder), [(1,)])

    def test_a_cut_core_says_so(self):
        (self.folder / "cut.nvcudmp").write_bytes(core_of("flag").read_bytes()[:500000])
        done = run(SHMEMANALYZE, self.folder, status=None)
        self.assertRegex(done.stdout + done.stderr, "cut.nvcudmp.*the CUDA core is cut short")
        self.assertNotIn("No hang", done.stdout)

    def test_tables(self):
        self.assertEqual(
            rows("SELECT vendor, target, xcc_count, can_replay FROM devices", core_of("flag")),
            [("nvidia", "sm_90", None, 1)],
        )
        launch = """SELECT kernel, grid_x, workgroup_x, residency_limit, lane_count
            FROM dispatches JOIN waves USING (dispatch_id) LIMIT 1"""
        self.assertEqual(
            rows(launch, core_of("flag")), [("flag(long*, long)", 256, 128, 132 * 16, 32)]
        )

    def test_registers(self):
        core = Core("flag")
        low, high = rows("SELECT vgpr(1, 4, 0), vgpr(1, 5, 0)", core_of("flag"))[0]
        self.assertEqual(high << 32 | low, core.words + 40)
        self.assertEqual(core.of_type(PARAMETERS)[0].get("QQ")[1], 6)
        shown = run(SHMEMANALYZE, "wave", "--wave", "1", "--all", core_of("flag")).stdout
        for part in "UR8 ", "R4 ", "P0 ", "LDG.STRONG.64 R2, [R4.64]", "hangs.cu:19":
            self.assertIn(part, shown)

    def test_calls_go_where_relocation_says(self):
        core = Core("flag-debug")
        callee = core.cubin.named(".text._Z13wait_at_leastPKll").address
        shown = run(SHMEMANALYZE, "wave", "--wave", "2", "--all", core_of("flag-debug")).stdout
        self.assertIn(f"CALL.ABS {callee:#x}", shown)

    def test_extract_gives_the_core_and_the_cubin(self):
        run(SHMEMANALYZE, "extract", "--core", "-o", self.folder / "core", stored() / "mbarriers")
        self.assertEqual(
            (self.folder / "core/core").read_bytes(), core_of("mbarriers").read_bytes()
        )
        run(SHMEMANALYZE, "extract", "-o", self.folder / "code", core_of("flag"))
        (cubin,) = (self.folder / "code").iterdir()
        self.assertEqual(cubin.read_bytes(), Core("flag").image.data)
