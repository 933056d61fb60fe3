"""--checks, and the tables that a site's engineer reads."""

from made_job import MadeJob, word
from sql_reference import SQL
from support import SHMEMANALYZE, TestCase, query, run

CHECK = """\ufeffCREATE TEMP VIEW servers AS SELECT * FROM places WHERE state = 'waiting';\r
INSERT INTO site_findings (pe, message)
SELECT pe, 'PE ' || pe || ' serves.' FROM servers WHERE pe = 1;\r
"""


class Checks(TestCase):
    def setUp(self):
        super().setUp()
        self.job = MadeJob(2).kernel([0, 1], "serve", word(8)).save(self.folder / "job.db")
        self.file = self.folder / "site.sql"
        self.file.write_text(CHECK, encoding="utf-8")

    def test_a_check_adds_a_finding_and_may_give_the_verdict(self):
        sql = "SELECT pe, message, outcome FROM blamed JOIN findings USING (pe), verdicts"
        self.assertEqual(
            query(sql, "--checks", self.file, self.job),
            [{"pe": 1, "message": "PE 1 serves.", "outcome": "suspected"}],
        )
        self.assertIn("PE 1 serves.", run(SHMEMANALYZE, "--checks", self.file, self.job).stdout)

    def test_it_is_only_listed_while_the_job_moves(self):
        job = MadeJob(2).kernel([1], "serve", word(8), looks=[1])
        job.kernel([1], "serve", word(8, awaited=2), looks=[2])
        sql = "SELECT f.kind, outcome FROM findings f, verdicts"
        found = query(sql, "--checks", self.file, job.save(self.folder / "moving.db"))
        self.assertEqual(found, [{"kind": "site", "outcome": "none"}])

    def test_a_saved_database_keeps_it_and_what_it_read(self):
        saved = self.folder / "saved.db"
        run(SHMEMANALYZE, "load", "--checks", self.file, "-o", saved, self.job)
        sql = "SELECT kind, (SELECT count(*) FROM places) AS places FROM findings"
        self.assertEqual(query(sql, saved), [{"kind": "site", "places": 2}])

    def test_a_finding_of_ours_runs_as_a_check(self):
        text = (SQL / "findings" / "missing_kernel.sql").read_text()
        self.file.write_text(text.replace("missing_kernel", "ours").replace("730", "1"))
        job = MadeJob(2).kernel([0], "ring", word(8)).save(self.folder / "late.db")
        found = query("SELECT kind, pe FROM verdicts, blamed", "--checks", self.file, job)
        self.assertEqual(found, [{"kind": "ours", "pe": 1}])

    def test_a_check_reads_the_tables_as_the_sql_command_does(self):
        job = MadeJob(2).kernel([1], "serve", word(8), looks=[0, 1])
        job = job.save(self.folder / "looks.db", looks=[0, 1])
        select = "SELECT pe, count(*) || ' waits' AS message FROM waits GROUP BY pe"
        self.file.write_text(f"INSERT INTO site_findings (pe, message) {select};\n-- the end")
        expected = [{"pe": 1, "message": "1 waits"}]
        self.assertEqual(query(select, job), expected)
        found = "SELECT pe, message FROM findings WHERE kind = 'site'"
        self.assertEqual(query(found, "--checks", self.file, job), expected)

    def test_a_check_whose_findings_would_be_lost_fails(self):
        columns = "kind, snapshot_id, message, evidence, certainty, fault_key"
        for text, error in (
            ("SELECT pe, 'bad node' FROM activities", "INSERT INTO site_findings"),
            (f"INSERT INTO findings ({columns}) VALUES ('our', 1, '', '', '', '')", "kind our"),
            ("INSERT INTO site_findings (pe, message) VALUES ('node1', '')", "CHECK"),
            ("INSERT INTO site_findings (message) SELECT hosst FROM snapshots", "mean host?"),
        ):
            self.file.write_text(text)
            done = run(SHMEMANALYZE, "--checks", self.file, self.job, status=1)
            self.assertIn(error, done.stderr)

    def test_rules_that_read_derived_tables_are_refused(self):
        self.file.write_text("INSERT INTO cull_patterns SELECT label FROM activities")
        done = run(SHMEMANALYZE, "--rules", self.file, self.job, status=1)
        self.assertRegex(done.stderr, "site.sql: .*use --checks.*activities")

    def test_a_check_can_do_nothing_else(self):
        target = self.folder / "written.db"
        implied = "DELETE FROM threads WHERE 1 IN (SELECT pe FROM waits)"
        attach = f"ATTACH '{target}' AS other"
        for text in (attach, implied, "DELETE FROM snapshots", "DROP TABLE findings"):
            self.file.write_text(text)
            done = run(SHMEMANALYZE, "--checks", self.file, self.job, status=1)
            self.assertIn("site.sql: checks may only", done.stderr)
        self.assertFalse(target.exists())
