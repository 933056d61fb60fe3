#!/usr/bin/env python3
"""Writes docs/sql-reference.md from the comments in schema/sql."""

import re
import sqlite3
from collections import namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGE = SOURCE / "docs" / "sql-reference.md"
INTRODUCTION = """\
# SQL reference

Every table and view of `shmemanalyze sql`. [Querying with SQL](sql.md) has examples and the
functions. This page is generated from the comments in `schema/sql/`: after a change there, run
`tests/system/sql_reference.py`.
"""

Relation = namedtuple("Relation", "name kind file comment columns")
Column = namedtuple("Column", "name type comment may_be_null")


def declarations(path):
    """Each lasting table or view in a file: its kind, its name, the comment above, its text."""
    statement = ""
    for line in path.read_text().splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            match = re.search(r"(?m)((?:^--.*\n)*)^(CREATE (TABLE|VIEW) (\w+)[\s\S]*)", statement)
            if match:
                comment = " ".join(line[2:].strip() for line in match[1].splitlines())
                yield match[3].lower(), match[4], comment, match[2]
            statement = ""


def commented_lines(text):
    """The code and comment of each line. A comment may go on below, indented further."""
    lines = []
    for line in text.splitlines():
        code, _, comment = line.partition("--")
        if code.strip():
            lines.append([code.strip(), comment.strip()])
        elif lines and len(code) > 4:
            lines[-1][1] += " " + comment.strip()
    return lines


def column_comment(kind, text, name):
    pattern = rf'^"?{name}"?(\s|,|$)' if kind == "table" else rf'(^|[ .])"?{name}"?,?$'
    lines = commented_lines(text)
    return next((comment for code, comment in lines if comment and re.search(pattern, code)), "")


def relations():
    database = sqlite3.connect(":memory:")
    found = []
    for folder in ("tables", "views", "hints", "checks"):
        for path in sorted((SOURCE / "schema" / "sql" / folder).glob("*.sql")):
            for kind, name, comment, text in declarations(path):
                database.execute(text)
                found.append((name, kind, f"{folder}/{path.name}", comment, text))
    result = {}
    for name, kind, file, comment, text in found:
        copied = re.search(r"AS SELECT \* FROM (\w+)", text)
        columns = [
            Column(column, type_, column_comment(kind, text, column), not (required or key))
            for _, column, type_, required, _, key in database.execute(f"PRAGMA table_info({name})")
        ]
        result[name] = Relation(name, kind, file, comment, [] if copied else columns)
    database.close()
    return sorted(result.values())


def page():
    listed = relations()
    lines = [INTRODUCTION, "| Declared in | Tables and views |", "|---|---|"]
    for file in sorted({relation.file for relation in listed}):
        links = ", ".join(f"[`{r.name}`](#{r.name})" for r in listed if r.file == file)
        lines.append(f"| `{file}` | {links} |")
    for relation in listed:
        lines += ["", f"## {relation.name}", "", f"{relation.kind.title()}. {relation.comment}"]
        if relation.columns:
            lines += ["", "| Column | Meaning |", "|---|---|"]
        for column in relation.columns:
            meaning = column.comment.replace("|", r"\|")
            lines.append(f"| `{column.name}` | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
