"""What the tests of the report share: demo jobs that are captured once, and changed copies."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from demo import Job
from support import SHMEMANALYZE, TestCase, run

for name in ("CULL", "STATS", "COLOR"):
    os.environ.pop(f"ROCSHMEM_DEADLOCK_{name}", None)

# Escape codes, a direction override, markup of each format, a formula and a byte that is not UTF-8.
HOSTILE = (
    "\x1b[31m\x1b]0;title\x07\r\n\u202e</script></noscript></pre><img src=x onerror=alert(1)>"
    ' "\' ``` `a` {name} «x» <red> &amp; \\N \\" ]; @user #1 [a](http://x.invalid) **b** =SUM(A1)'
).encode() + b" \xff"
# How that reads in a report.
PRINTABLE = (
    "\\x1b[31m\\x1b]0;title\\x07\\x0d\\x0a\\xe2\\x80\\xae"
    + HOSTILE[HOSTILE.index(b"</script>") : -1].decode()
    + "\\xff"
)
FREE_TEXT = {
    "activities": "label host_place description",
    "counters": "name",
    "dispatches": "kernel",
    "finding_kinds": "advice",
    "finding_summaries": "message evidence",
    "graph_edges": "reason",
    "graph_nodes": "label",
    "group_calls": "call",
    "group_hints": "hint",
    "group_places": "name place kernel",
    "kernel_arguments": "name",
    "rounds": "job missing_pes",
    "snapshots": "host",
    "stack_frames": "function file",
    "stack_parameters": "name",
    "stacks": "end_reason",
    "thread_frames": "function module file",
    "thread_places": "place",
    "threads": "name",
    "verdicts": "summary detail signed",
    "wait_runs": "region",
}


def report(*arguments, **options):
    return run(SHMEMANALYZE, *arguments, **options).stdout


def document(*arguments, **options):
    return json.loads(report("--format=json", *arguments, **options))


def only_report(*arguments, **options):
    (found,) = document(*arguments, **options)["reports"]
    return found


class ReportTestCase(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kept = Path(tempfile.mkdtemp(prefix="shmem-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.kept, ignore_errors=True)

    def dumps(self, scenario, *options, capture=()):
        """A folder of dumps, shared by the tests of a class, which must not change it."""
        folder = self.kept / "".join((scenario, *options, *capture))
        if not folder.exists():
            folder.mkdir()
            with Job(scenario, *options) as job:
                is_one_file = len(job.pids) == 1 and not capture
                job.capture(folder / "dump.zst" if is_one_file else folder, *capture)
        return folder

    def database(self, dumps, changes=""):
        """A saved database, whose tables the SQL in CHANGES has then altered."""
        path = self.folder / f"{len(list(self.folder.iterdir()))}.db"
        run(SHMEMANALYZE, "load", "-o", path, dumps)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(changes)
        return path

    def chained_database(self):
        """absent-pe, but the culprit's waves wait for its thread, which is the root."""
        return self.database(
            self.dumps("absent-pe"),
            """INSERT INTO awaits (actor_id, awaited_id, certainty, reason)
              SELECT waves_id, thread_id, 'shown', 'host flag' FROM activities WHERE pe = 2;
            UPDATE actors SET role = 'victim',
              next_id = (SELECT thread_id FROM activities WHERE pe = 2)
              WHERE actor_id = (SELECT waves_id FROM activities WHERE pe = 2);
            UPDATE actors SET role = 'root', next_id = NULL, label = 'thread 7'
              WHERE actor_id = (SELECT thread_id FROM activities WHERE pe = 2)""",
        )

    def hostile_database(self):
        text = f"CAST(x'{HOSTILE.hex()}' AS TEXT)"
        changes = [
            f"UPDATE {table} SET {column} = {text}"
            for table, columns in FREE_TEXT.items()
            for column in columns.split()
        ]
        changes += [
            f"INSERT INTO problems VALUES (1, {text}, {text})",
            "INSERT INTO mpi_messages (snapshot_id, direction, is_any_source, is_any_tag)"
            f" VALUES (1, {text}, 0, 0)",
            "INSERT INTO nccl_communicators (round_id, size) VALUES (1, 1)",
            "INSERT INTO nccl_members (communicator_id, rank, pe, is_certain) VALUES (1, 0, 0, 1)",
            "INSERT INTO nccl_operations (round_id, snapshot_id, queue_id, packet_id,"
            f" communicator_id, rank, rank_count, name) VALUES (1, 1, 0, 0, 1, 0, 1, {text})",
            f"INSERT INTO failed_inputs VALUES ({text}, {text})",
            f"INSERT INTO python_frames SELECT snapshot_id, 1, tid, {text}, 1, 0, {text}, {text}, 1"
            " FROM threads",
        ]
        return self.database(self.dumps("absent-pe"), ";".join(changes))
