"""The SQL reference is current, and the comments that it is made from are complete."""

import re

import sql_reference
from support import PROGRAMS, TestCase, query, run


class SqlReference(TestCase):
    def test_page_is_current(self):
        for page, text in sql_reference.pages().items():
            if page.read_text() != text:
                self.fail(f"{page.name} is out of date; run tests/system/sql_reference.py")

    def test_the_order_lists_every_file(self):
        files = sql_reference.SQL.rglob("*.sql")
        self.assertEqual(sorted(sql_reference.files_in_order()), sorted(files))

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
