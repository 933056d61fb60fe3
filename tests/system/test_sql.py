"""The sql command: its formats, its sources of queries, its functions, and --rules."""

import csv
import io
import os
import pty
import select

from demo import DemoTestCase, Job
from support import PROGRAMS, SHMEMANALYZE, TestCase, query, run, tuples, wait_for

HOSTILE = '=cmd|"x",\x1b[2J\n\u202e<b>\\é'


class SqlTestCase(TestCase):
    def setUp(self):
        super().setUp()
        run(PROGRAMS / "write_waiting_job", self.folder, 1, 2, "one", HOSTILE)
        (self.dump,) = self.folder.iterdir()

    def sql(self, *arguments, **options):
        return run(SHMEMANALYZE, "sql", *arguments, self.dump, **options)

    def value(self, expression):
        return query(f"SELECT {expression} AS v", self.dump)[0]["v"]


class Names(SqlTestCase):
    def error(self, sql):
        return self.sql("-e", sql, status=1).stderr

    def test_implied_columns_agree_with_joins(self):
        job = self.folder / "job"
        job.mkdir()
        run(PROGRAMS / "write_waiting_job", job, 3, 2, "own")
        joined = "SELECT pe, count(*) AS n FROM {} JOIN waves USING (wave_id) GROUP BY pe"
        for sql, same in (
            ("SELECT pe, count(*) AS n FROM waits GROUP BY pe", joined.format("waits")),
            ("select f.PE, count(*) n from FRAMES f group by 1", joined.format("frames")),
            (
                "/* select */ WITH RECURSIVE w AS (SELECT pe FROM waits JOIN frames USING (wave_id)"
                " WHERE depth = 0) SELECT pe, count(*) AS n FROM w GROUP BY pe",
                joined.format("waits"),
            ),
            (
                "SELECT pe, count(*) AS n FROM waits JOIN dispatches USING (pe) GROUP BY pe",
                joined.format("waits"),
            ),
            (
                "CREATE TEMP TABLE t AS SELECT pe FROM dispatches; SELECT pe FROM t ORDER BY pe",
                "SELECT pe FROM snapshots ORDER BY pe",
            ),
        ):
            rows = tuples(query(sql, job))
            self.assertEqual([row[0] for row in rows], [0, 1, 2], sql)
            self.assertEqual(rows, tuples(query(same, job)))

    def test_released_joins_are_not_ambiguous(self):
        for sql in (
            "SELECT DISTINCT pe, name FROM waits JOIN waves USING (wave_id) ORDER BY pe",
            "SELECT pe FROM waves JOIN frames USING (wave_id, pc)",
            "SELECT kernel FROM waves JOIN dispatches USING (dispatch_id)",
        ):
            self.assertTrue(query(sql, self.dump), sql)

    def test_a_wrong_name_gets_a_suggestion(self):
        for sql, advice in (
            ("SELECT * FROM wave", "no such table: wave; did you mean waves?"),
            ("SELECT * FROM Thread_frame", "did you mean thread_frames?"),
            ("SELECT w.adress FROM waits w", "no such column: w.adress; did you mean address?"),
            ("SELECT * FROM warps", "did you mean waves?"),
            ("SELECT func FROM frames", "did you mean function?"),
            ("SELECT hex65(pc) FROM waves", "no such function: hex65; did you mean hex64?"),
            ("SELECT host FROM waves", "snapshots"),
            ("SELECT pe, qqqqqqqq FROM waits", "qqqqqqqq; .schema waits lists the columns"),
            ("SELECT * FROM qqqqqqqq", ".tables lists them"),
            (".schema wates", "did you mean wa"),
        ):
            self.assertIn(advice, self.error(sql))

    def test_schema_gives_the_meaning_of_every_column(self):
        for relation in ("waits", "waves", "frames", "threads", "findings"):
            text = self.sql("-e", f".schema {relation}").stdout
            self.assertRegex(text, r"^-- \w")
            for row in query(f"SELECT name FROM pragma_table_info('{relation}')", self.dump):
                self.assertRegex(text, rf"(?m)\b{row['name']}\b.*-- \S", relation)
        self.assertIn("`kernel`", self.sql("-e", ".schema waves").stdout)


class TwoLooks(DemoTestCase):
    def test_counts_are_those_of_one_look(self):
        with Job("absent-pe") as job:
            job.capture(self.folder / "one")
            job.capture(self.folder / "two", "--interval=0")
        saved = self.folder / "two.db"
        run(SHMEMANALYZE, "load", "-o", saved, self.folder / "two")
        relations = (
            "snapshots waves waits threads thread_frames dispatches kernel_arguments workgroups "
            "wave_rows shape_members neighbours rounds groups"
        )
        counts = [f"(SELECT count(*) FROM {name})" for name in relations.split()]
        counts += [
            "(SELECT count(*) FROM frames WHERE depth = 0 AND pe = 2)",
            "(SELECT count(*) FROM threads WHERE pe = 2)",
            "(SELECT count(*) FROM waves WHERE kernel = 'solver_step')",
            "(SELECT sum(wave_count) FROM group_stats)",
        ]
        sql = "SELECT " + ", ".join(counts)
        (expected,) = query(sql, self.folder / "one")
        self.assertEqual(list(expected.values())[-4:], [4, 2, 16, 16])
        for source in (self.folder / "two", saved):
            self.assertEqual(query(sql, source), [expected])
            self.assertEqual(query("SELECT count(*) AS n FROM main.waves", source), [{"n": 32}])


class Formats(SqlTestCase):
    def test_table(self):
        done = self.sql("-e", "SELECT wave_id, pc, state, reason FROM waves LIMIT 2")
        self.assertEqual(
            done.stdout,
            "wave_id  pc              state    reason\n"
            "-------  --------------  -------  ------\n"
            "      1  0x7f0000001000  waiting  NULL\n"
            "      2  0x7f000000101c  barrier  NULL\n",
        )

    def test_a_long_table_has_every_row(self):
        done = self.sql("-e", "SELECT a.n * 64 + b.n FROM numbers a, numbers b ORDER BY 1")
        self.assertEqual(done.stdout.split("\n", 2)[2].split(), [str(n) for n in range(4096)])

    def test_json_types(self):
        rows = query("SELECT -1 AS a, 0.5 AS b, NULL AS c, x'00ff' AS d, 9e999 AS e", self.dump)
        self.assertEqual(rows, [{"a": -1, "b": 0.5, "c": None, "d": "00ff", "e": float("inf")}])
        self.assertEqual(query("SELECT 1 WHERE 0", self.dump), [])

    def test_csv_keeps_numbers_and_disarms_formulas(self):
        done = self.sql(
            "--format=CSV", "-e", "SELECT -1 AS \"@a\", '-1', ' +x', NULL, host FROM snapshots"
        )
        header, row = csv.reader(io.StringIO(done.stdout))
        self.assertEqual(header[0], "'@a")
        self.assertEqual(row[:4], ["-1", "'-1", "' +x", ""])
        self.assertTrue(row[4].startswith('\'=cmd|"x",'))

    def test_text_from_a_dump_cannot_steer_a_terminal(self):
        for format_ in ("table", "csv", "json"):
            text = self.sql("--format", format_, "-e", "SELECT host FROM snapshots").stdout
            self.assertIn("é", text)
            self.assertTrue(text.replace("\n", "").isprintable(), format_)
        host = query("SELECT host FROM snapshots", self.dump)[0]["host"]
        self.assertEqual(host, HOSTILE.replace("\u202e", r"\xe2\x80\xae"))


class Scripts(SqlTestCase):
    SCRIPT = "-- a comment\n\nSELECT ';\n' || 1 AS a;\n.format csv\nSELECT\n2 AS b"
    OUTPUT = '[{"a":";\\u000a1"}]\nb\n2\n'

    def test_file_stdin_and_argument_agree(self):
        path = self.folder / "query.sql"
        path.write_bytes(b"\xef\xbb\xbf" + self.SCRIPT.replace("\n", "\r\n").encode())
        self.assertEqual(self.sql("--format=json", "-f", path).stdout, self.OUTPUT)
        self.assertEqual(self.sql("--format=json", "-e", self.SCRIPT).stdout, self.OUTPUT)
        self.assertEqual(self.sql("--format=json", input=self.SCRIPT).stdout, self.OUTPUT)

    def test_a_dot_command_may_follow_a_comment(self):
        script = (
            "/* one */\n.format json\nSELECT 1 /* two */\nAS a; /* three\n.quit\n*/\n.format csv"
        )
        self.assertEqual(self.sql(input=script + "\nSELECT 2 AS b").stdout, '[{"a":1}]\nb\n2\n')

    def test_an_error_stops_the_script_and_names_it(self):
        path = self.folder / "query.sql"
        path.write_text("SELECT 1 AS a; SELECT nothing_here; SELECT 3;")
        done = self.sql("--format=csv", "-f", path, status=1)
        self.assertEqual(done.stdout, "a\n1\n")
        self.assertIn("query.sql: no such column: nothing_here", done.stderr)

    def test_tables_and_schema(self):
        self.assertLessEqual({"waves", "snapshots"}, set(self.sql("-e", ".tables").stdout.split()))
        self.assertIn("-- the mask of active lanes", self.sql("-e", ".schema WAVES").stdout)
        self.assertIn("no table or view", self.sql("-e", ".schema none", status=1).stderr)

    def test_bad_usage(self):
        self.assertIn("not xml", self.sql("--format=xml", status=2).stderr)
        self.assertIn("sql --help", self.sql("--no-such-option", status=2).stderr)
        self.assertIn("no INPUT", run(SHMEMANALYZE, "sql", status=2).stderr)
        self.assertIn("-o FILE", run(SHMEMANALYZE, "load", self.dump, status=2).stderr)
        self.assertIn("--debug-dir", run(SHMEMANALYZE, "sql", "--help").stdout)

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assertIn("stdout", self.sql("-e", "SELECT 1", stdout=full, status=1).stderr)

    def test_the_prompt_outlives_errors_and_keeps_history(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        environment = {"HOME": str(self.folder), "TERM": "dumb"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = self.start(SHMEMANALYZE, "sql", self.dump, env=environment, **streams)

        def expect(*texts):
            seen = bytearray()

            def has_come():
                if select.select([ours], [], [], 0.1)[0]:
                    seen.extend(os.read(ours, 4096))
                return all(text.encode() in seen for text in texts)

            wait_for(has_come, texts)

        expect("shmem> ")
        for line, answer in (
            ("SELECT wrong;", ("no such column", "shmem> ")),
            ("SELECT 1000 +", ("...> ",)),
            ("234;", ("1234", "shmem> ")),
        ):
            os.write(ours, line.encode() + b"\n")
            expect(*answer)
        os.write(ours, b".quit\n")
        self.assertEqual(process.wait(60), 0)
        if b"libedit.so" in SHMEMANALYZE.read_bytes():
            history = self.folder / ".shmemanalyze_history"
            self.assertIn("wrong", history.read_text())
            self.assertEqual(history.stat().st_mode & 0o077, 0)


class Functions(SqlTestCase):
    def test_lists_of_numbers(self):
        some = "FROM (SELECT n FROM numbers WHERE n <> 3 UNION ALL SELECT NULL UNION ALL SELECT 1)"
        self.assertEqual(self.value(f"(SELECT ranges(n) {some})"), "0-2,4-63")
        self.assertEqual(self.value("(SELECT ranges(-2 * n + 126, 2) FROM numbers)"), "0,2,...")
        self.assertEqual(self.value("(SELECT ranges(n) FROM numbers WHERE 0)"), None)
        self.assertEqual(self.value("bit_ranges(0x800000000000008f)"), "0-3,7,63")
        self.assertEqual(self.value("coalesce(bit_ranges(0), bit_ranges(NULL))"), None)
        self.assertEqual(self.value("pe_list(2)"), "PE 2")
        self.assertEqual(
            self.value("(SELECT pe_list(2 * n) FROM numbers)"),
            "PEs 0,2,4,6,8,10,12,14,... (64 in all)",
        )

    def test_words_as_text(self):
        self.assertEqual(self.value("hex64(-1)"), "0xffffffffffffffff")
        self.assertEqual(self.value("word_text(-1, 1) || word_text(7, 0)"), "-17")
        self.assertEqual(self.value("word_text(1 << 32, 0)"), "0x100000000")
        self.assertEqual(self.value("coalesce(hex64(NULL), word_text(NULL, 0))"), None)

    def test_raw_state(self):
        flag = 0x7F1000000028
        for expression, wanted in {
            "sgpr(5, 4)": 7,
            "vgpr(5, 1, 63) << 32 | vgpr(5, 0, 63)": flag,
            "system_register(2, 'PC')": 0x7F000000101C,
            "lds(2, 12, 4)": 0xC0FFEE,
            f"memory(1, {flag + 8}, 8)": 7,
            f"memory(1, {flag + 7}, 9)": "000700000000000000",
        }.items():
            self.assertEqual(self.value(expression), wanted, expression)

    def test_absent_is_not_zero(self):
        absent = (
            "memory(1, 8, 8), sgpr(1, 999), vgpr(1, 0, 64), agpr(1, 200, 0), lds(1, 1 << 20, 4)"
        )
        self.assertEqual(
            self.value(f"coalesce({absent}, scratch(1, 0, 0, 4), sgpr(NULL, 0))"), None
        )
        self.assertIn("there is no wave 9", self.sql("-e", "SELECT sgpr(9, 0)", status=1).stderr)


class Rules(SqlTestCase):
    def with_rules(self, text, status=0):
        path = self.folder / "site.sql"
        path.write_bytes(text.encode())
        mine = "SELECT hint FROM hint_rules WHERE base_name = 'spin'"
        return self.sql("--rules", path, "--format=csv", "-e", mine, status=status)

    def test_a_site_adds_rows(self):
        insert = "INSERT INTO hint_rules (base_name, hint)\r\nVALUES ('spin', 'ours');"
        self.assertEqual(self.with_rules("\ufeff" + insert).stdout, "hint\nours\n")
        self.assertEqual(self.with_rules(f"BEGIN; {insert} COMMIT;").stdout, "hint\nours\n")

    def test_rules_can_do_nothing_else(self):
        target = self.folder / "written.db"
        for text in (
            f"ATTACH '{target}' AS other",
            "DELETE FROM snapshots",
            "DROP TABLE hint_rules",
            "CREATE TEMP VIEW waves AS SELECT 1",
            "PRAGMA writable_schema = ON",
            "ROLLBACK",
        ):
            self.assertIn("site.sql: rules may only", self.with_rules(text, status=1).stderr, text)
        self.with_rules(f"COMMIT; VACUUM INTO '{target}'", status=1)
        self.assertFalse(target.exists())

    def test_endless_rules_are_stopped(self):
        endless = (
            "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
        )
        self.assertIn("past the limit", self.with_rules(endless, status=1).stderr)
