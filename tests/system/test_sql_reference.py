"""The SQL reference is current, and the comments that it is made from are complete."""

import re
import sqlite3
from contextlib import closing

import sql_reference
from support import PROGRAMS, SOURCE, TestCase, query, run

SQL_FILES = [*sql_reference.SQL.rglob("*.sql"), *(SOURCE / "analyze").rglob("*.sql")]


class SqlReference(TestCase):
    def test_page_is_current(self):
        for page, text in sql_reference.pages().items():
            if page.read_text() != text:
                self.fail(f"{page.name} is out of date; run tests/system/sql_reference.py")

    def test_the_order_lists_every_file(self):
        files = sql_reference.SQL.rglob("*.sql")
        self.assertEqual(sorted(sql_reference.files_in_order()), sorted(files))

    def test_keys_have_types(self):
        """SQLite cannot look up a typed value in a key without a type, and scans the table."""
        untyped = []
        for path in SQL_FILES:
            text = re.sub(r"--.*", "", path.read_text())
            for create, name in re.findall(r"(CREATE (?:TEMP )?TABLE (\w+) \([^;]*);", text):
                with closing(sqlite3.connect(":memory:")) as database:
                    database.execute(create)
                    keys = "SELECT name FROM pragma_table_info(?) WHERE pk AND type = ''"
                    untyped += [f"{name}.{key}" for (key,) in database.execute(keys, [name])]
        self.assertEqual(untyped, [])

    def test_no_row_is_tested_with_not_in(self):
        """For each row that is not in the set, SQLite scans the set for NULLs."""
        slow = re.compile(r"\([\w.]+(, [\w.]+)+\) NOT IN")
        self.assertEqual([path.name for path in SQL_FILES if slow.search(path.read_text())], [])

    def test_everything_has_its_comment(self):
        missing = []
        for relation in sql_reference.relations():
            missing += [] if relation.comment else [relation.name]
            missing += [f"{relation.name}.{c.name}" for c in relation.columns if not c.comment]
        self.assertEqual(missing, [])

    def test_tables_say_what_null_means(self):
        silent = [
            f"{relation.name}.{column.name}"
            for relation in sql_reference.relations()
            for column in relation.columns
            if relation.kind == "table"
            and column.may_be_null
            and not re.search(r"NULL|^as `", column.comment)
        ]
        self.assertEqual(silent, [])

    def test_page_lists_what_the_program_has(self):
        run(PROGRAMS / "write_waiting_job", self.folder, 1, 1, "one")
        rows = query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')", self.folder)
        listed = [relation.name for relation in sql_reference.relations()]
        self.assertEqual(sorted(row["name"] for row in rows), listed)
        self.assertEqual(
            query("SELECT name FROM sqlite_temp_master WHERE type = 'table'", self.folder), []
        )
