"""Inputs, the rows that they give, and saved databases."""

import os
import random
import shutil
import sqlite3
import stat
from collections import defaultdict
from contextlib import closing

from support import PROGRAMS, SHMEMANALYZE, TestCase, needs, query, run, tuples
from tables import queries, tables

ALL_LANES = -1
PES = "SELECT pe FROM snapshots ORDER BY snapshot_id"


class JobTestCase(TestCase):
    def write_job(self, pes, workgroups, pattern):
        folder = self.folder / pattern
        folder.mkdir()
        self.printed = run(PROGRAMS / "write_waiting_job", folder, pes, workgroups, pattern).stdout
        self.dumps = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
        return folder

    def save(self, name, *inputs, status=0):
        run(SHMEMANALYZE, "load", "-o", self.folder / name, *inputs, status=status)
        return self.folder / name

    def assert_pes(self, wanted, *inputs, status=0):
        self.assertEqual([row["pe"] for row in query(PES, *inputs, status=status)], wanted)

    def complaint(self, *inputs):
        return run(SHMEMANALYZE, "sql", "-e", PES, *inputs, status=1).stderr


class Rows(JobTestCase):
    def test_waves_that_do_the_same_are_stored_once(self):
        job = self.write_job(3, 5, "one")
        stats, classes, members, waits, neighbours = queries(
            [
                "SELECT place, wave_count, workgroup_count, pe_count, waiting, barrier "
                "FROM groups JOIN group_stats USING (group_id) ORDER BY place",
                "SELECT state, wave_count FROM wave_classes WHERE snapshot_id = 2 ORDER BY state",
                "SELECT workgroup_count, m.wave_count, wave_mask FROM shapes "
                "JOIN shape_members m USING (shape_id) WHERE snapshot_id = 3 ORDER BY wave_mask",
                "SELECT name, value, op, awaited, lanes, count(*) FROM waits "
                "GROUP BY 1, 2, 3, 4, 5",
                "SELECT distance, value FROM neighbours WHERE wait_set_id = 1",
            ],
            job,
        )

        self.assertEqual(tuples(stats), [("barrier", 45, 15, 3, 0, 45), ("loop", 15, 15, 3, 15, 0)])
        self.assertEqual(tuples(classes), [("barrier", 15), ("waiting", 5)])
        self.assertEqual(tuples(members), [(5, 1, 0b0001), (5, 3, 0b1110)])
        self.assertEqual(tuples(waits), [("heap+0x28", 0, ">=", 7, ALL_LANES, 15)])
        self.assertEqual(tuples(neighbours), [(d, 7 * (d == 1)) for d in range(-4, 5) if d])

    def test_a_word_for_each_lane_is_one_run_unless_its_name_changes(self):
        job = self.write_job(1, 2, "own")
        runs, names = queries(
            [
                "SELECT word_count FROM wait_runs",
                "SELECT name FROM waits WHERE wave_id = 5 ORDER BY address",
            ],
            job,
        )
        self.assertEqual([row["word_count"] for row in runs], [64] * 4 + [32, 32] + [64] * 3)
        self.assertEqual(
            [row["name"] for row in names],
            [f"slots[{i}]" for i in range(32)] + [f"heap+{0x900 + 8 * i:#x}" for i in range(32)],
        )

    def test_random_waits_come_back_word_for_word(self):
        job = self.write_job(2, 80, "random")
        wanted = defaultdict(int)
        for line in self.printed.splitlines():
            pe, workgroup, wave, lane, address, value = map(int, line.split(","))
            wanted[pe, workgroup, wave, address, value] |= 1 << lane
        rows = query(
            "SELECT pe, wg_x, wave_in_group, address, value, lanes "
            "FROM waves JOIN waits USING (wave_id)",
            job,
        )
        got = {tuple(row.values())[:5]: row["lanes"] % 2**64 for row in rows}
        self.assertEqual(len(rows), len(wanted))
        self.assertTrue(got == wanted)

    @needs("taskset")
    def test_rows_do_not_depend_on_the_number_of_cores(self):
        job = self.write_job(2, 160, "own")
        one_core = self.folder / "one.db"
        core = min(os.sched_getaffinity(0))
        run("taskset", "-c", core, SHMEMANALYZE, "load", "-o", one_core, job)
        self.assertTrue(tables(one_core) == tables(job))


class Inputs(JobTestCase):
    def test_a_folder_gives_its_dumps_in_the_order_of_their_numbers(self):
        job = self.write_job(12, 1, "one")
        (job / "node").mkdir()
        self.dumps[11].rename(job / "node" / "dump")
        (job / "slurm-1.out").write_text("no dumps here\n")
        (job / "loop").symlink_to(job)
        shutil.copy("/bin/true", job / "program")
        os.mkfifo(job / "pipe")
        self.assert_pes([11, *range(11)], job)

    @needs("zstd")
    def test_the_same_snapshot_counts_once(self):
        job = self.write_job(2, 1, "one")
        shutil.copy(self.dumps[0], job / "copy.zst")
        run("zstd", "-qd", self.dumps[1], "-o", job / "plain")
        self.assert_pes([0, 1], self.dumps[0], job, job, self.dumps[1])

    def test_a_damaged_copy_gives_way_to_a_sound_one(self):
        self.write_job(1, 64, "one")
        sound, cut = self.dumps[0], self.folder / "cut.zst"
        cut.write_bytes(sound.read_bytes()[: sound.stat().st_size // 2])
        sound_db, cut_db = self.save("sound.db", sound), self.save("cut.db", cut, status=1)
        questions = [
            "SELECT state, count(*) FROM waves GROUP BY 1",
            "SELECT count(*) FROM groups",
            "SELECT source, (SELECT count(*) FROM problems) FROM snapshots",
        ]
        wanted = queries(questions, sound)
        for inputs in (cut, sound), (sound, cut), (cut, sound_db), (cut_db, sound_db):
            with self.subTest(inputs):
                self.assertEqual(queries(questions, *inputs, status=int(cut in inputs)), wanted)
        self.assert_pes([0], cut, cut_db, status=1)
        register = "SELECT DISTINCT sgpr(wave_id, 4) AS s4 FROM waves"
        self.assertEqual(query(register, cut, sound, status=1), [{"s4": 7}])

    def test_one_bad_file_costs_only_that_file(self):
        job = self.write_job(3, 1, "one")
        self.dumps[1].write_bytes(self.dumps[1].read_bytes()[:20])
        (job / "empty.zst").touch()
        inputs = job, self.folder / "absent"
        self.assert_pes([0, 2], *inputs, status=1)
        failed = query("SELECT source FROM failed_inputs", *inputs, status=1)
        names = sorted(os.path.basename(row["source"]) for row in failed)
        self.assertEqual(names, ["absent", "empty.zst", self.dumps[1].name])
        for name in names:
            self.assertIn(name, self.complaint(*inputs))

    def test_a_cut_dump_gives_what_it_has(self):
        self.write_job(1, 64, "one")
        whole = self.dumps[0].read_bytes()
        self.dumps[0].write_bytes(whole[: len(whole) // 2])
        states, problems = queries(
            ["SELECT state, pc IS NULL FROM waves GROUP BY 1, 2", "SELECT part FROM problems"],
            self.dumps[0],
            status=1,
        )
        self.assertEqual(
            tuples(states),
            [("barrier", 0), ("unknown", 1), ("waiting", 0)],
        )
        self.assertEqual(problems[0], {"part": "file"})

    def test_what_is_no_input_is_refused_by_name(self):
        os.mkfifo(self.folder / "pipe")
        (self.folder / "notes.txt").write_text("hello\n")
        (self.folder / "nothing").mkdir()
        self.assertIn("pipe: not a regular file", self.complaint(self.folder / "pipe"))
        self.assertIn("notes.txt: not a dump", self.complaint(self.folder / "notes.txt"))
        (self.folder / "wide.log").write_text("\ufeffhello\n", "utf-16-le")
        self.assertIn("wide.log: not UTF-8 text", self.complaint(self.folder / "wide.log"))
        self.assertIn("nothing: the folder holds no dumps", self.complaint(self.folder / "nothing"))


class SavedDatabases(JobTestCase):
    def setUp(self):
        super().setUp()
        self.job = self.write_job(4, 3, "random")
        self.saved = self.save("job.db", self.job)

    def tamper(self, script):
        with closing(sqlite3.connect(self.saved)) as database:
            database.executescript(script)

    def test_it_is_private_and_has_the_same_tables(self):
        self.assertEqual(stat.S_IMODE(self.saved.stat().st_mode), 0o600)
        self.assertEqual(tables(self.saved), tables(self.job))

    def test_it_is_queried_in_place(self):
        rows = query("SELECT file FROM pragma_database_list WHERE name = 'main'", self.saved)
        self.assertEqual(rows, [{"file": str(self.saved.resolve())}])

    def test_a_dump_is_never_replaced(self):
        whole = self.dumps[0].read_bytes()
        for command in (["load"], ["memory", "--pe=0", "--count=1", "heap+0x28"]):
            done = run(SHMEMANALYZE, *command, "--force", "-o", self.dumps[0], self.job, status=1)
            self.assertIn("holds a dump", done.stderr)
        self.assertEqual(self.dumps[0].read_bytes(), whole)

    def test_a_name_may_look_like_a_uri(self):
        self.assert_pes([0, 1, 2, 3], self.saved.rename(self.folder / "a?mode=rw#%41 .db"))

    def test_it_replaces_a_file_only_when_asked(self):
        done = run(SHMEMANALYZE, "load", "-o", self.saved, self.dumps[0], status=1)
        self.assertIn("--force", done.stderr)
        self.save("job.db", "--force", self.folder / "absent", status=1)
        self.assert_pes([0, 1, 2, 3], self.saved)
        self.assert_pes([0], self.save("job.db", "--force", self.dumps[0]))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["job.db", "random"])

    @needs("sqlite3")
    def test_every_view_works_in_the_stock_shell(self):
        views = query("SELECT name FROM sqlite_master WHERE type = 'view'", self.saved)
        script = [f"SELECT count(*) AS n FROM (SELECT * FROM {v['name']} LIMIT 99)" for v in views]
        counts = run("sqlite3", "-bail", self.saved, ";".join(script)).stdout.split()
        self.assertEqual(counts, [str(rows[0]["n"]) for rows in queries(script, self.job)])
        kinds = run("sqlite3", self.saved, "SELECT DISTINCT type FROM sqlite_master ORDER BY 1")
        self.assertEqual(kinds.stdout.split(), ["index", "table", "view"])

    def test_merging_gives_what_the_dumps_give(self):
        first, second = self.save("a.db", *self.dumps[:1]), self.save("b.db", *self.dumps[1:])
        wanted = tables(self.job)
        self.assertEqual(tables(first, second), wanted)
        self.assertEqual(tables(self.dumps[0], second), wanted)

    def test_a_snapshot_in_two_databases_counts_once(self):
        first, second = self.save("a.db", *self.dumps[:3]), self.save("b.db", *self.dumps[1:])
        self.assert_pes([0, 1, 2, 3], first, second)
        sizes = {name: len(rows) for name, rows in tables(self.job).items()}
        self.assertEqual({name: len(rows) for name, rows in tables(first, second).items()}, sizes)

    def test_a_database_that_fails_midway_leaves_nothing(self):
        other = self.save("a.db", self.dumps[3])
        self.tamper("UPDATE wave_rows SET stack_id = 999 WHERE wave_id = 40")
        without = ("failed_inputs", "findings", "verdicts")
        self.assertEqual(
            tables(self.saved, other, without=without, status=1), tables(other, without=without)
        )
        self.assertIn("job.db: table wave_rows", self.complaint(self.saved, other))

    def test_a_strangers_views_and_triggers_are_not_used(self):
        wanted = query("SELECT * FROM waves", self.saved)
        self.tamper(
            """DROP VIEW waves;
            CREATE VIEW waves AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r)
              SELECT * FROM r;
            CREATE VIEW extra AS SELECT 1;
            CREATE TRIGGER t AFTER INSERT ON numbers BEGIN DELETE FROM snapshots; END;"""
        )
        self.assertEqual(query("SELECT * FROM waves", self.saved), wanted)
        foreign = "SELECT name FROM sqlite_master WHERE name IN ('extra', 't')"
        self.assertEqual(query(foreign, self.saved), [])

    def test_a_view_in_place_of_a_table_is_refused(self):
        self.tamper("DROP TABLE environment; CREATE VIEW Environment AS SELECT 1 AS snapshot_id")
        self.assertIn("environment is not a plain table", self.complaint(self.saved))

    def test_other_databases_are_refused(self):
        whole = self.saved.read_bytes()
        self.tamper("PRAGMA user_version = 99")
        self.assertIn("job.db: database version 99", self.complaint(self.saved))
        self.tamper("PRAGMA application_id = 0")
        self.assertIn("job.db: not a database that shmemanalyze wrote", self.complaint(self.saved))
        self.saved.write_bytes(whole[: len(whole) // 2])
        self.assertIn("job.db: ", self.complaint(self.saved))

    def test_changed_bytes_never_crash_it(self):
        whole, seeded = self.saved.read_bytes(), random.Random(1)
        used = [at for at in range(100, len(whole)) if whole[at] and whole[at] < 32]
        statuses = set()
        for attempt in range(30):
            changed = bytearray(whole)
            for at in seeded.sample(used, 4):
                changed[at] = seeded.randrange(256)
            self.saved.write_bytes(changed)
            inputs = [self.saved] + self.dumps[:1] * (attempt % 2)
            done = run(SHMEMANALYZE, "sql", "-e", "SELECT * FROM waits", *inputs, status=None)
            statuses.add(done.returncode)
        self.assertLessEqual(statuses, {0, 1})

    def test_raw_state_needs_the_dumps(self):
        for call in ("sgpr(1, 4)", "memory(1, 0, 8)"):
            done = run(SHMEMANALYZE, "sql", "-e", f"SELECT {call}", self.saved, status=1)
            self.assertIn("needs the dumps", done.stderr)
        self.assertEqual(query("SELECT sgpr(1, 4) AS v", self.saved, self.job), [{"v": 7}])
