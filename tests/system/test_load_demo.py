"""Loads what shmemcap makes of the demo, in each form that an input can take."""

import re
import shutil
import struct

from demo import KERNELS, DemoTestCase, driver
from support import ONE_LOOK, SHMEMANALYZE, SHMEMCAP, SOURCE, needs, query, run, tuples
from tables import queries, tables
from targets import plain_core

WAVES = [
    "SELECT wave_id, workgroup_id, wg_x, wave_in_group, pc, exec, state, group_id FROM waves",
    "SELECT * FROM frames",
    "SELECT wave_id, address, size, value, op, awaited, lanes FROM waits",
    "SELECT * FROM arguments",
]
PT_LOAD, PT_NOTE, EM_AMDGPU, NT_FILE = 1, 4, 224, 0x46494C45


def segments_of(elf, wanted):
    """The flags, address and bytes of each segment of one type."""
    (table,) = struct.unpack_from("<Q", elf, 32)
    (count,) = struct.unpack_from("<H", elf, 56)
    for at in range(table, table + 56 * count, 56):
        kind, flags, offset, address, _, size = struct.unpack_from("<IIQQQQ", elf, at)
        if kind == wanted:
            yield flags, address, elf[offset : offset + size]


class Core:
    """Takes a dump apart, to write the cores that other programs would have."""

    def __init__(self, dump):
        self.bytes = plain_core(dump)
        self.segments = list(segments_of(self.bytes, PT_LOAD))
        self.notes = []
        for _, _, data in segments_of(self.bytes, PT_NOTE):
            self.read_notes(data)

    def load_whole(self, code, bias):
        """A dump keeps only the loaded code that it needs, but a core has all of it."""
        loaded = [(f, bias + at, data) for f, at, data in segments_of(code.read_bytes(), PT_LOAD)]
        end = loaded[-1][1] + len(loaded[-1][2])
        self.segments = sorted(
            [s for s in self.segments if not bias <= s[1] < end] + loaded, key=lambda s: s[1]
        )

    def map_the_driver(self):
        """Lists /dev/kfd as the one mapped file. The stand-in driver maps no device."""
        files = struct.pack("<5Q", 1, 4096, 4096, 8192, 0) + b"/dev/kfd\0\0\0\0"
        note = struct.pack("<III8s", 5, len(files), NT_FILE, b"CORE") + files
        self.notes = [(o, note if n[8:20] == note[8:20] else n) for o, n in self.notes]

    def read_notes(self, data):
        while data:
            name_size, size = struct.unpack_from("<II", data)
            length = 12 + (name_size + 3) // 4 * 4 + (size + 3) // 4 * 4
            self.notes.append((data[12 : 11 + name_size], data[:length]))
            data = data[length:]

    def write(self, path, owners, segments, machine=None):
        notes = b"".join(note for owner, note in self.notes if owner in owners)
        parts = [(PT_NOTE, 0, 0, notes)] + [(PT_LOAD, *segment) for segment in segments]
        header = bytearray(self.bytes[:64])
        struct.pack_into("<QQ", header, 32, 64, 0)
        struct.pack_into("<HHHH", header, 56, len(parts), 0, 0, 0)
        if machine:
            struct.pack_into("<H", header, 18, machine)
        offset = 64 + 56 * len(parts)
        for kind, flags, address, data in parts:
            size = len(data)
            header += struct.pack("<IIQQQQQQ", kind, flags, offset, address, 0, size, size, 1)
            offset += size
        path.write_bytes(header + b"".join(part[3] for part in parts))
        return path

    def write_unified(self, path):
        return self.write(path, (b"CORE", b"LINUX", b"AMDGPU"), self.segments)

    def write_halves(self, host, gpu, gpu_addresses):
        def on_gpu(segment):
            return any(0 <= address - segment[1] < len(segment[2]) for address in gpu_addresses)

        self.write(host, (b"CORE", b"LINUX"), [s for s in self.segments if not on_gpu(s)])
        self.write(gpu, (b"AMDGPU",), [s for s in self.segments if on_gpu(s)], EM_AMDGPU)


class Dumps(DemoTestCase):
    def test_each_documented_query_has_an_answer(self):
        page = (SOURCE / "docs" / "sql.md").read_text()
        statements = [text.rstrip(";\n") for text in re.findall(r"(?s)```sql\n(.*?)```", page)]
        inputs = self.dumps_of("absent-pe", "--build", "O0"), self.dumps_of("slot-off")
        results = queries(statements, *inputs)
        self.assertGreaterEqual(len(results), 9)
        self.assertEqual([text for text, rows in zip(statements, results) if not rows], [])

    def test_groups_span_pes_and_load_addresses(self):
        biases, groups, waits, launches = queries(
            [
                "SELECT DISTINCT load_bias FROM code_objects WHERE origin = 'dump'",
                "SELECT ranges(pe) AS pes FROM waves WHERE state = 'waiting' "
                "GROUP BY group_id ORDER BY 1",
                "SELECT DISTINCT name FROM waits JOIN waves USING (wave_id) ORDER BY pe",
                "SELECT DISTINCT kernel LIKE 'solver_step%' AS named, grid_workgroups, "
                "resident_waves, waves_per_workgroup FROM dispatches",
            ],
            self.dumps_of("absent-pe"),
        )
        self.assertEqual(len(biases), 4)
        self.assertEqual([row["pes"] for row in groups], ["0", "1,3", "2"])
        self.assertEqual(
            [row["name"] for row in waits], ["barrier_sync[2]", "barrier_sync[0]", "heap+0x28"]
        )
        self.assertEqual(tuples(launches), [(1, 1, 4, 4)])

    def test_minimal_memory_gives_the_waits_of_all(self):
        waits = "SELECT wave_id, address, size, value, op, awaited, lanes, name FROM waits"
        for scenario in ("loop-far", "loop-lanes", "loop-lds", "loop-calls", "silent-mlx5"):
            with self.subTest(scenario), self.demo(scenario) as job:
                minimal, everything = self.folder / f"{scenario}.zst", self.folder / "all.zst"
                job.capture(minimal, pes=[0])
                job.capture(everything, "--memory=all", pes=[0])
                self.assertTrue(query(waits, minimal))
                self.assertEqual(query(waits, minimal), query(waits, everything))
                everything.unlink()

    def test_addresses_outside_rocshmem_are_named(self):
        for scenario, build, name in (
            ("loop-flat", "O2", "words+0x28"),
            ("loop-flat", "stripped", "arg0+0x28"),
            ("loop-lds", "O2", "lds+0x28"),
        ):
            rows = query(
                "SELECT DISTINCT name FROM waits", self.dumps_of(scenario, "--build", build)
            )
            self.assertEqual(rows, [{"name": name}])

    def test_lanes_that_differ(self):
        nelems = "function LIKE '%rocshmem_putmem_wave%' AND name = 'nelems'"
        whole, lanes, shared = queries(
            [
                f"SELECT DISTINCT value, lanes_differ FROM arguments WHERE {nelems}",
                f"SELECT ranges(lane) AS lanes FROM lane_arguments WHERE {nelems} "
                "GROUP BY value ORDER BY 1",
                "SELECT name FROM group_arguments JOIN group_frames USING (group_id, level) "
                "WHERE base_name = 'rocshmem_putmem_wave' ORDER BY position",
            ],
            self.dumps_of("lane-argument", "--build", "O0"),
        )
        self.assertEqual(whole, [{"value": None, "lanes_differ": 1}])
        self.assertEqual([row["lanes"] for row in lanes], ["0-36,38-63", "37"])
        self.assertEqual([row["name"] for row in shared], ["dest", "source", "pe"])

    def test_a_group_shows_only_what_its_waves_share(self):
        dumps = self.dumps_of("wave-argument", "--build", "O0")
        values, shown = queries(
            [
                "SELECT group_id, count(DISTINCT value) AS n FROM waves JOIN arguments "
                "USING (wave_id) WHERE function LIKE '%putmem_signal_wg' AND name = 'nelems' "
                "GROUP BY group_id",
                "SELECT group_id FROM group_arguments JOIN group_frames USING (group_id, level) "
                "WHERE base_name LIKE '%putmem_signal_wg' AND name = 'nelems' ORDER BY 1",
            ],
            dumps,
        )
        self.assertGreater(max(row["n"] for row in values), 1)
        self.assertEqual(shown, [{"group_id": row["group_id"]} for row in values if row["n"] == 1])

    def test_what_limits_residency(self):
        (row,) = query("SELECT * FROM dispatches", self.dumps_of("grid-too-large"))
        self.assertEqual(row["limited_by"], "lds")
        self.assertEqual(row["residency_limit"], row["resident_workgroups"])
        self.assertEqual(row["grid_workgroups"], row["resident_workgroups"] + 8)

    def test_a_barrier_packet_shows_its_signal(self):
        rows = query(
            "SELECT type, value, resident_waves FROM dispatches "
            "LEFT JOIN dispatch_signals USING (dispatch_id) ORDER BY packet_id",
            self.dumps_of("barrier-packet"),
        )
        self.assertEqual(tuples(rows), [("barrier-and", 1, 0), ("kernel", None, 0)])

    def test_a_database_for_each_pe_gives_what_the_dumps_give(self):
        dumps, saved = self.dumps_of("unequal-count", "--build", "O0"), self.folder / "saved"
        saved.mkdir()
        for dump in dumps.iterdir():
            run(SHMEMANALYZE, "load", "-o", saved / f"{dump.stem}.db", dump)
        wanted = tables(dumps)
        self.assertTrue(wanted["findings"] and wanted["argument_values"] and wanted["threads"])
        self.assertEqual(tables(saved), wanted)

    def test_a_log_is_an_input(self):
        job, log = self.demo("slot-off"), self.folder / "job.out"
        lines = run(SHMEMCAP, ONE_LOOK, "--stdout", *job.pids, env=driver()).stdout.splitlines()
        log.write_text("starting\n" + "".join(f"3: {line}\r\n" for line in lines))
        rows = query(
            "SELECT pe, memory(snapshot_id, address + 8, 8) AS next FROM waits "
            "JOIN snapshots USING (snapshot_id) WHERE name = 'heap+0x28'",
            log,
        )
        self.assertEqual(rows, [{"pe": 1, "next": 7}])


@needs("zstd")
class Cores(DemoTestCase):
    def split(self, dump, folder, core=None):
        rows = query("SELECT address FROM waits UNION SELECT pc FROM waves", dump)
        pid = query("SELECT pid FROM snapshots", dump)[0]["pid"]
        host, gpu = folder / f"core.{pid}", folder / f"gpucore.{pid}"
        folder.mkdir(exist_ok=True)
        (core or Core(dump)).write_halves(host, gpu, [row["address"] for row in rows])
        return host, gpu

    def test_a_pair_gives_the_tables_of_the_unified_core(self):
        dump = self.dumps_of("loop-calls", "--build", "O0", capture=["--memory=stacks"])
        host, gpu = self.split(dump, self.folder)
        unified = Core(dump).write_unified(self.folder / "unified")
        without = ("snapshots.source", "snapshots.hash")
        wanted = tables(unified, without=without)
        self.assertTrue(wanted["thread_frames"] and wanted["wait_runs"])
        self.assertEqual(tables(gpu, host, without=without), wanted)
        self.assertEqual(queries(WAVES, host, gpu), queries(WAVES, dump))

    def test_each_pair_in_a_folder_is_joined(self):
        dumps = self.dumps_of("slot-off", capture=["--memory=stacks"])
        for dump in dumps.iterdir():
            self.split(dump, self.folder / "cores")
        listing = "SELECT pid, wave_count, missing_half FROM snapshots ORDER BY pid"
        self.assertEqual(query(listing, self.folder / "cores"), query(listing, dumps))

    def test_another_process_is_no_partner(self):
        host, gpu = self.split(self.dumps_of("loop-flat", capture=["--memory=stacks"]), self.folder)
        rows = query(
            "SELECT 1 FROM snapshots", host, gpu.rename(self.folder / "gpucore.1"), status=1
        )
        self.assertEqual(len(rows), 2)

    def test_half_a_pair_says_which_is_missing(self):
        dump = self.dumps_of("loop-flat", capture=["--memory=stacks"])
        core = Core(dump)
        core.map_the_driver()
        host, gpu = self.split(dump, self.folder, core)
        for given, missing in ((host, "GPU"), (gpu, "host")):
            half = "SELECT missing_half FROM snapshots"
            done = run(SHMEMANALYZE, "sql", "-e", half, given, status=1)
            self.assertIn(f"the {missing} half is missing", done.stderr)
            self.assertEqual(done.stdout.split()[-1], missing.lower())

    def test_a_code_object_is_matched_by_content(self):
        code = self.folder / "job" / "loops.co"
        code.parent.mkdir()
        shutil.copy(KERNELS / "loops-gfx942-O2.co", code)
        dump = self.dumps_of("loop-calls", "--code", code, capture=["--memory=stacks"])
        whole = Core(dump)
        (loaded,) = query("SELECT load_bias FROM code_objects WHERE origin = 'dump'", dump)
        whole.load_whole(code, loaded["load_bias"])
        core = whole.write_unified(self.folder / "core")
        moved = self.folder / "root" / code.relative_to("/")
        moved.parent.mkdir(parents=True)
        code.rename(moved)
        shutil.copy(KERNELS / "loops-gfx942-O0.co", code)

        origin = "SELECT origin FROM code_objects WHERE uri LIKE '%loops.co%'"
        self.assertEqual(query(origin, core), [{"origin": "loaded segments"}])
        self.assertEqual(query(WAVES[2], core), query(WAVES[2], dump))
        self.assertEqual(query("SELECT kernel FROM dispatches", core), [{"kernel": "loop_calls"}])
        self.assertEqual(
            queries(WAVES, "--sysroot", self.folder / "root", core), queries(WAVES, dump)
        )


class DebugFiles(DemoTestCase):
    def setUp(self):
        super().setUp()
        self.dump = self.dumps_of("loop-calls", "--build", "stripped")
        self.unstripped = KERNELS / "loops-gfx942-O2.co"

    def has_lines(self, *options, env=None):
        command = SHMEMANALYZE, "sql", "--format=csv", "-e", "SELECT count(line) > 0 FROM frames"
        return run(*command, *options, self.dump, env=env).stdout.endswith("\n1\n")

    def test_only_a_matching_copy_is_used(self):
        offered = self.folder / "debug"
        offered.mkdir()
        shutil.copy(KERNELS / "loops-gfx942-O0.co", offered / "loops-gfx942-stripped.co")
        self.assertFalse(self.has_lines("--debug-dir", offered))
        shutil.copy(self.unstripped, offered / "whatever")
        self.assertTrue(self.has_lines("--debug-dir", offered))
        self.assertFalse(self.has_lines())
