"""Files that released versions wrote must give the same answers in every later one."""

import json
import lzma
import sqlite3
import struct
import tarfile
from contextlib import closing

from hostile import SAMPLES, replaced
from support import SHMEMANALYZE, SOURCE, TestCase, needs, query, run, tuples
from tables import queries
from targets import plain_core

DUMPS = SAMPLES / "format-1"
ANSWERS = json.loads((SAMPLES / "answers.json").read_text(encoding="utf-8"))


class Compatibility(TestCase):
    def database(self, changes=""):
        path = self.unpacked("database-1.db").rename(self.folder / "job.db")
        with closing(sqlite3.connect(path)) as database:
            database.executescript(changes)
        return path

    def assert_stored_answers(self, source):
        found = [[list(row.values()) for row in rows] for rows in queries(ANSWERS, source)]
        self.assertEqual(dict(zip(ANSWERS, found)), ANSWERS)
        self.assertIn("transport retries exceeded", run(SHMEMANALYZE, source).stdout)

    def test_the_stored_dumps(self):
        self.assert_stored_answers(DUMPS)

    def test_the_stored_database(self):
        self.assert_stored_answers(self.database())

    def unpacked(self, name):
        path = self.folder / name
        path.write_bytes(lzma.decompress((SAMPLES / f"{name}.xz").read_bytes()))
        return path

    def assert_same_hang(self, source, samples):
        """The other samples are of the same scenario, at other addresses and times."""
        expected = {
            "SELECT pe, sample FROM main.snapshots ORDER BY 1, 2": [
                (pe, sample) for pe in (0, 1) for sample in samples
            ],
            "SELECT outcome, kind FROM verdicts": [("shown", "queue_pair_error")],
            "SELECT name, value, op, awaited FROM main.waits": [("heap+0x28", 0, ">=", 7)]
            * len(samples),
            "SELECT count(*) FROM main.frames WHERE function = 'post_flag'": [(len(samples),)],
            "SELECT count(*) FROM thread_frames WHERE function = 'main'": [(2,)],
            "SELECT * FROM problems": [],
        }
        self.assertEqual(dict(zip(expected, map(tuples, queries(expected, source)))), expected)

    def test_the_stored_log(self):
        self.assert_same_hang(self.unpacked("log-1.txt"), [1])

    def test_the_stored_dumps_of_two_looks(self):
        self.assert_same_hang(SAMPLES / "two-looks", [0, 1])

    def test_the_stored_database_of_version_2(self):
        self.assert_same_hang(self.unpacked("database-2.db"), [0, 1])

    def test_a_database_from_before_some_tables_columns_and_checks(self):
        older = self.database(
            """UPDATE database_info SET schema_hash = 0;
            DROP TABLE mappings; DELETE FROM findings; DELETE FROM verdicts;
            PRAGMA legacy_alter_table = ON;
            ALTER TABLE snapshots RENAME COLUMN pause_ns TO forgotten"""
        )
        self.assert_stored_answers(older)
        self.assertEqual(
            query("SELECT DISTINCT pause_ns AS n FROM snapshots", older), [{"n": None}]
        )

    def test_a_database_with_more_tables_and_columns(self):
        self.assert_stored_answers(
            self.database(
                """ALTER TABLE wave_rows ADD COLUMN later REAL DEFAULT 0.5;
                CREATE TABLE later (snapshot_id); INSERT INTO later VALUES (1)"""
            )
        )

    def test_columns_added_to_loaded_tables_allow_null_or_have_a_default(self):
        """Older files lack them. The samples leave some tables empty, and so would not show it."""
        required = query(
            "SELECT t.name AS table_name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.\"notnull\" AND c.dflt_value IS NULL",
            DUMPS,
        )
        self.assertTrue(required)
        loaded = "".join(
            path.read_text(encoding="utf-8")
            for path in (SOURCE / "schema" / "sql" / "tables").glob("*.sql")
        )
        with closing(sqlite3.connect(self.database())) as database:
            for row in required:
                stored = [c[1] for c in database.execute(f"PRAGMA table_info({row['table_name']})")]
                if stored and f"CREATE TABLE {row['table_name']} (" in loaded:
                    self.assertIn(row["name"], stored, row["table_name"])

    def test_a_newer_database_is_refused(self):
        done = run(SHMEMANALYZE, self.database("PRAGMA user_version = 3"), status=1)
        self.assertRegex(done.stderr, "job.db: database version 3, but .* reads versions 1 to 2")

    @needs("zstd")
    def test_a_newer_dump_is_refused(self):
        header = struct.pack("<I", 0x53480001) + b"SHMEMCAP\0\0\0\0"
        newer = self.folder / "newer.core"
        newer.write_bytes(
            replaced(plain_core(min(DUMPS.iterdir())), header + b"\1", header + b"\2")
        )
        self.assertRegex(
            run(SHMEMANALYZE, newer, status=1).stderr, "newer.core: it has dump format 2"
        )


def columns_of(database):
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    return {
        name: [column[1] for column in database.execute(f"PRAGMA table_info({name})")]
        for (name,) in database.execute(listing).fetchall()
    }


class Migration(TestCase):
    """Version 1's databases of many hangs, beside what this version makes of each."""

    # What inputs fill, and the views that people query.
    KEPT = """snapshots environment mappings problems devices queues dispatches kernel_arguments
        dispatch_signals code_objects modules threads thread_frames python_frames runtimes teams
        regions sync_arrays sync_slots counters queue_pairs ro_rings ro_commands workgroups groups
        neighbours waves frames waits arguments lane_arguments included_symbols""".split()

    def pairs(self):
        with tarfile.open(SAMPLES / "databases-1.tar.xz") as archive:
            samples = {member.name: archive.extractfile(member).read() for member in archive}
        self.assertEqual(len(samples), 14)
        for name, data in samples.items():
            old, new = self.folder / name, self.folder / f"new-{name}"
            old.write_bytes(data)
            self.assertEqual(run(SHMEMANALYZE, "load", "-o", new, old).stderr, "")
            with closing(sqlite3.connect(old)) as before, closing(sqlite3.connect(new)) as after:
                yield name, before, after

    def test_every_row_arrives(self):
        for name, before, after in self.pairs():
            old, new = columns_of(before), columns_of(after)
            for table in self.KEPT:
                with self.subTest(name, table=table):
                    self.assertEqual(new[table][: len(old[table])], old[table])
                    rows = "SELECT " + ", ".join(f'"{c}"' for c in old[table]) + f" FROM {table}"
                    self.assertCountEqual(after.execute(rows), before.execute(rows))
            added = "SELECT vendor FROM devices UNION SELECT lane_count FROM waves"
            self.assertLessEqual(set(after.execute(added)), {("amd",), (64,)})

    def test_every_finding_is_made_again(self):
        for name, before, after in self.pairs():
            with self.subTest(name):
                for rows in "SELECT kind, pe FROM findings", "SELECT outcome FROM verdicts":
                    self.assertLessEqual(set(before.execute(rows)), set(after.execute(rows)))
