"""Saved databases whose rows are made to stop the checks, among good dumps."""

import random
import sqlite3
from contextlib import closing

from hostile import DEFAULT_LIMITS, TIGHT_LIMITS, HostileTestCase, capped


def copies(table, where, *numbered):
    """Adds 8,192 copies of some rows, with a number of its own for each in the NUMBERED columns."""
    numbers = ", ".join(f"{column} = rowid + 100" for column in numbered)
    return f"""CREATE TEMP TABLE copies AS SELECT t.*
          FROM {table} t, numbers a, numbers b, numbers c WHERE {where} AND a.n < 2;
        UPDATE copies SET {numbers}; INSERT INTO {table} SELECT * FROM copies; DROP TABLE copies;"""


# Each of many classes polls each of many locks.
MANY_LOCKS = (
    "UPDATE wait_runs SET is_lock = 1;"
    + copies("wait_runs", "1", "run")
    + copies("wave_classes", "state = 'waiting'", "class_id")
)

# Many groups share a stack with a long name. That takes few steps, and much memory.
LONG_NAMES = (
    "UPDATE stack_frames SET {column} = hex(zeroblob(100000)) WHERE depth = 0;"
    + copies("groups", "group_id = 1", "group_id", "hash")
    + copies("snapshot_groups", "group_id = 1", "group_id")
    + "UPDATE stacks SET hash = hash + 1"
)

NUMBERS = None, 0, 1, 2, -1, 64, 2**31 - 1, 2**32 - 1, 2**63 - 1, -(2**63)
TEXTS = None, "", "%s%n", "waiting", "running", "stopped", "sync", "lock", "==", "reduce"


class Rows(HostileTestCase):
    def demo_job(self, scenario="absent-pe"):
        return sorted(self.dumps_of(scenario).iterdir())

    def assert_costs_only_itself(self, changes, cause):
        *good, last = self.demo_job()
        bad = self.saved(last, changes=changes)
        rule = "INSERT INTO hint_rules (base_name, hint) VALUES ('*', 'Ask the site.')"
        done = capped(*TIGHT_LIMITS, "--rules=-", bad, *good, input=rule)
        self.assertRegex(done.stderr, rf"\A.*/{bad.name}: .*{cause}.*\n\Z")
        self.assertIn("PE 2 has not joined", done.stdout)
        self.assertIn("Ask the site.", done.stdout)
        self.assertIn(bad.name, done.stdout)

    def test_rows_that_join_to_no_end(self):
        self.assert_costs_only_itself(MANY_LOCKS, "past the limit")

    def test_text_that_the_checks_copy_many_times(self):
        self.assert_costs_only_itself(LONG_NAMES.format(column="function"), "past the limit")

    def test_text_that_the_report_copies_many_times(self):
        self.assert_costs_only_itself(LONG_NAMES.format(column="found_by"), "past the limit")

    def test_a_file_that_claims_the_most_pes_leaves_the_verdict(self):
        """The root of the barrier then lacks a signal from each of them."""
        *good, last = self.demo_job()
        large = self.saved(last, changes="UPDATE snapshots SET pe_count = 1 << 18")
        report = capped(*DEFAULT_LIMITS, large, *good, status=0).stdout
        self.assertIn("PE 2 has not joined", report)
        self.assertIn("PEs 4-262143", report)

    def test_a_file_that_is_given_alone_is_named(self):
        bad = self.saved(self.demo_job()[0], changes=LONG_NAMES.format(column="found_by"))
        self.assertRegex(
            capped(*TIGHT_LIMITS, "--rules=/dev/null", bad).stderr, f"{bad.name}: .*past the limit"
        )

    def test_no_values_cost_more_than_their_file(self):
        chance, statuses = random.Random(1), set()
        for scenario in "absent-pe", "qp-error-mlx5", "wave-argument":
            first, *others = self.demo_job(scenario)
            for _ in range(6):
                bad = self.saved(first)
                with self.subTest(changes=change_columns(bad, chance)):
                    done = capped("--format=html", "--stats", bad, *others, status=None)
                    self.assertIn("=== rocSHMEM Deadlock Analysis ===", done.stdout)
                    self.assertEqual(done.returncode, bad.name in done.stderr, done.stderr)
                    statuses.add(done.returncode)
                    capped("--format=html", "--stats", bad, status=None)
        self.assertEqual(statuses, {0, 1})


def change_columns(path, chance):
    """Gives some columns one value throughout, and says which."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        columns = database.execute(
            "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' ORDER BY 1, 2"
        ).fetchall()
        changes = [
            (table, column, chance.choice(TEXTS if kind == "TEXT" else NUMBERS))
            for table, column, kind in chance.sample(columns, 12)
        ]
        database.execute("PRAGMA synchronous = OFF")
        for table, column, value in changes:
            try:
                database.execute(f'UPDATE {table} SET "{column}" = ?', (value,))
            except sqlite3.IntegrityError:
                pass
    return changes
