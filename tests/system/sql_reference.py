#!/usr/bin/env python3
"""Writes the SQL reference and the table of findings from the comments in schema/sql."""

import re
import sqlite3
from collections import Counter, namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SQL = SOURCE / "schema" / "sql"
GENERATED = "`tests/system/sql_reference.py` generates this page from `schema/sql/`.\n"
REFERENCE = f"""\
# SQL reference

The tables and views that most queries need. Their names and columns stay from release to release.
[Querying with SQL](sql.md) has examples and the functions. `.schema NAME` explains
[the other tables](internals/tables.md).
{GENERATED}"""
INTERNALS = f"""\
# Internal tables

These are the tables and views that the [SQL reference](../sql-reference.md) leaves out. A saved
database has them all. Each is explained where it is declared, column by column, and
`shmemanalyze sql -e '.schema NAME' INPUT` prints that text.

Those of `tables/` and `views/` hold what the dumps do, and only gain columns. The others are the
steps towards a [verdict](../findings.md), and are free to change in any release.
{GENERATED}"""
PUBLIC = (
    "verdicts blamed findings activities rounds snapshots waves frames waits arguments dispatches "
    "threads thread_frames python_frames hint_rules site_findings"
).split()

Relation = namedtuple("Relation", "name kind file comment columns copies")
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


def files_in_order():
    patterns = re.findall(r"(?m)^[^#\n]*\.sql$", (SQL / "order.txt").read_text())
    return list(dict.fromkeys(path for pattern in patterns for path in sorted(SQL.glob(pattern))))


def relations():
    database = sqlite3.connect(":memory:")
    found = []
    for path in files_in_order():
        for kind, name, comment, text in declarations(path):
            database.execute(text)
            found.append((name, kind, str(path.relative_to(SQL)), comment, text))
    result = {}
    for name, kind, file, comment, text in found:
        copied = re.search(r"AS SELECT \* FROM (\w+)", text)
        columns = [
            Column(column, type_, column_comment(kind, text, column), not (required or key))
            for _, column, type_, required, _, key in database.execute(f"PRAGMA table_info({name})")
        ]
        result[name] = Relation(
            name, kind, file, comment, [] if copied else columns, copied and copied[1]
        )
    database.close()
    return sorted(result.values())


def sections(listed):
    lines = []
    for relation in listed:
        lines += ["", f"## {relation.name}", "", relation.comment, ""]
        meanings = {}
        for column in relation.columns:
            # A column whose comment is "as `other`" shares that one's line.
            other = re.fullmatch(r"as `(\w+)`", column.comment)
            key = other[1] if other and other[1] in meanings else column.name
            meanings.setdefault(key, ([], column.comment))[0].append(f"`{column.name}`")
        lines += [f"- {', '.join(names)}: {meaning}" for names, meaning in meanings.values()]
    return lines


def links(listed):
    return ", ".join(f"[`{relation.name}`](#{relation.name})" for relation in listed)


def first_sentence(text):
    return text.split(". ")[0].rstrip(".")


def findings_page():
    """Each kind is explained by the first sentence of its file."""
    kinds = []
    for path in files_in_order():
        text = path.read_text()
        if kind := re.search(r"INTO finding_kinds [^;]*?VALUES\s*\('(\w+)', (\d+)", text):
            comment = " ".join(re.match(r"(?:--.*\n)*", text)[0].replace("--", "").split())
            kinds.append((int(kind[2]), kind[1], first_sentence(comment)))
    rows = "".join(f"| {rank} | `{kind}` | {when} |\n" for rank, kind, when in sorted(kinds))
    before, header, after = re.split(
        r"(\| Rank \|.*\n.*\n)(?:\|.*\n)*", (SOURCE / "docs" / "findings.md").read_text()
    )
    return (before + header + rows + after).splitlines()


def internals_page(internal):
    files = files_in_order()
    findings = "".join(path.read_text() for path in files if path.parent.name == "findings")
    readers = Counter(re.findall(r"(?:FROM|JOIN) (\w+)", findings))
    lines = [INTERNALS, "## What findings read most", ""]
    lines += [
        f"- `{relation.name}`: {first_sentence(relation.comment)}."
        for relation in internal
        if readers[relation.name] > 2 and not relation.file.startswith("libraries")
    ]
    lines += ["", "## All of them, by folder", ""]
    for folder in dict.fromkeys(str(path.parent.relative_to(SQL)) for path in files):
        if names := [f"`{r.name}`" for r in internal if r.file.rpartition("/")[0] == folder]:
            lines.append(f"- {folder}: {', '.join(names)}")
    return lines


def pages():
    """The text of each page, by its path."""
    named = {relation.name: relation for relation in relations()}
    public = [named.pop(name) for name in PUBLIC]
    # A view that copies an internal table lists that table's columns.
    public = [r if r.columns else r._replace(columns=named[r.copies].columns) for r in public]
    return {
        SOURCE / "docs" / name: "\n".join(lines) + "\n"
        for name, lines in (
            ("sql-reference.md", [REFERENCE, links(public), *sections(public)]),
            ("findings.md", findings_page()),
            ("internals/tables.md", internals_page(named.values())),
        )
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
