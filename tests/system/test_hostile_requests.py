"""Files and options that the user gives, past their limits and under a cap on memory and time."""

import os

from hostile import HostileTestCase, capped, rows, set_caps
from inspecting import HEAP
from made_code import TEXT, code_object, u32
from made_core import logged
from support import SHMEMCAP, run

ROWS_WITHOUT_END = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
    INSERT INTO hint_rules (base_name, hint) SELECT i, hex(zeroblob({})) FROM n"""


class Requests(HostileTestCase):
    def test_text_files_that_are_too_large(self):
        (dump,) = self.job(1)
        large = self.file_of(b" " * ((16 << 20) + 1))
        config = run(SHMEMCAP, "run", f"--preset={large}", "true", status=2, preexec_fn=set_caps)
        for done in (capped("sql", "-f", large, dump), capped("--rules", large, dump), config):
            self.assertIn(f"{large.name}: larger than the limit of 16 MiB", done.stderr)

    def test_rules_that_make_too_much(self):
        (dump,) = self.job(1)
        for size, message in ((1 << 20, "too big"), (1 << 16, "full")):
            rules = self.file_of(ROWS_WITHOUT_END.format(size).encode())
            self.assertRegex(capped("--rules", rules, dump).stderr, f"{rules.name}: .*{message}")

    def test_folders_nested_too_deep(self):
        folder = self.job()[0].parent
        folder.joinpath(*"x" * 100).mkdir(parents=True)
        found, warnings = rows("SELECT count(*) FROM snapshots", folder)
        self.assertEqual(found, [(3,)])
        self.assertIn("past the limit of 8 nested folders", warnings)

    def test_a_large_binary_file_in_a_folder_is_not_searched(self):
        first, second = self.job(2)
        folder, log = first.parent, first.parent / "job.out"
        (folder / "checkpoint").touch()
        os.truncate(folder / "checkpoint", 1 << 38)
        text = logged(1, second.read_bytes())
        second.unlink()
        for start, size, named in (
            (bytes(100), 1 << 20, []),
            (b"step 1\n", 65 << 20, []),
            (bytes(100), 65 << 20, [log]),
        ):
            log.write_bytes(start + text)
            os.truncate(log, size)
            found, _ = rows("SELECT pe FROM snapshots ORDER BY pe", *named, folder, status=0)
            self.assertEqual(found, [(0,), (1,)])

    def test_the_holes_of_a_log_are_not_read(self):
        first, second = self.job(2)
        log = self.file_of(logged(1, first.read_bytes()))
        os.truncate(log, 1 << 38)
        with log.open("ab") as end:
            end.write(logged(2, second.read_bytes()))
        found, _ = rows("SELECT pe FROM snapshots ORDER BY pe", log, status=0)
        self.assertEqual(found, [(0,), (1,)])

    def test_rules_that_stop_the_checks_are_named(self):
        rules = self.file_of(b"INSERT INTO rounds (round_id) VALUES (1)")
        dumps = self.job(2)
        for inputs in dumps, dumps[:1]:
            complaint = capped("--rules", rules, *inputs).stderr
            self.assertIn(f"{rules.name}: ", complaint)
            self.assertNotIn(dumps[0].name, complaint)

    def test_long_lists_shapes_and_listings(self):
        (dump,) = self.heaps(bytes(64))
        for words, message in (
            (("memory", "heap", "--pe=" + ",".join("0" * 257)), "256"),
            (("memory", "heap", "--shape=" + ",".join("1" * 17)), "16"),
            (("wave", "--context=4097"), "0 to 4096"),
        ):
            self.assertIn(message, capped(*words, dump, status=2).stderr)

    def test_a_path_with_too_many_parts(self):
        dump = self.snapshot(("code", HEAP, code_object(), "file://" + "/x" * 100))
        self.assertIn(
            "is left out", capped("extract", "--core", "-o", self.folder / "out", dump).stderr
        )


class Replay(HostileTestCase):
    POLL = [
        0xBE800000 | 0xFF,  # s_mov_b32 s0, the address's low half
        HEAP & 0xFFFFFFFF,
        0xBE810000 | 0xFF,  # s_mov_b32 s1, its high half
        HEAP >> 32,
        0xC0020080,  # s_load_dword s2, s[0:1], 0
        0,
        0xBF8CC07F,  # s_waitcnt
        0xBF068002,  # s_cmp_eq_u32 s2, 0
        0xBF85FFFB,  # s_cbranch_scc1 to the load
        0xBF810000,  # s_endpgm
    ]

    def ask(self, sql, words, region="heap"):
        code = "memory", TEXT, b"".join(map(u32, words)), "-"
        dump = self.snapshot(
            code, ("memory", HEAP, bytes(1 << 16), region), ("waves", TEXT, 90402, 64)
        )
        return rows(sql, dump, status=0)[0]

    def test_a_region_whose_name_is_too_long(self):
        for length, kept in ((1024, 1024), (1025, None)):
            found = self.ask(
                "SELECT address, length(region) FROM wait_runs", self.POLL, "r" * length
            )
            self.assertEqual(found, [(HEAP, kept)])

    def test_too_many_polled_words(self):
        for count, state in ((100, "waiting"), (20_000, "unknown")):
            # Each is a load of the next word with glc, a wait, and s_or_b32 s3, s3, s2.
            loads = [w for i in range(count) for w in (0xC0030080, 4 * i, 0xBF8CC07F, 0x87030203)]
            start = [*self.POLL[:4], 0xBE830080, 0xBE841C00]  # s3 = 0; s[4:5] = the first load
            end = [0xBF068003, 0xBF840001, 0xBE801D04, 0xBF810000]  # While s3 is 0, go back there.
            sql = "SELECT DISTINCT state FROM waves WHERE state <> 'stopped'"
            self.assertEqual(self.ask(sql, start + loads + end), [(state,)])

    def test_calls_without_end(self):
        itself = 0xBA80FFFF  # s_call_b64 s[0:1]
        found = self.ask("SELECT DISTINCT state FROM waves ORDER BY 1", [itself])
        self.assertEqual(found, [("stopped",), ("unknown",)])
