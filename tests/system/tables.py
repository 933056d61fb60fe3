"""The contents of a database, for tests that compare two ways of loading one job."""

import json

from support import SHMEMANALYZE, query, run


def queries(statements, *inputs, status=0):
    """The rows of each of several queries, from one run."""
    script = ";\n".join(statements)
    text = run(SHMEMANALYZE, "sql", "--format=json", *inputs, input=script, status=status).stdout
    results, decoder = [], json.JSONDecoder()
    while text:
        rows, end = decoder.raw_decode(text)
        results.append(rows)
        text = text[end + 1 :]
    return results


def tables(*inputs, without=(), status=0):
    """Each table's rows in a fixed order, less the tables and `table.column`s in WITHOUT."""
    listed = query("SELECT name FROM sqlite_master WHERE type = 'table'", *inputs, status=status)
    names = [row["name"] for row in listed if row["name"] not in without]
    results = queries([f"SELECT * FROM {name}" for name in names], *inputs, status=status)
    return {
        name: sorted(
            ({k: v for k, v in row.items() if f"{name}.{k}" not in without} for row in rows),
            key=repr,
        )
        for name, rows in zip(names, results)
    }
