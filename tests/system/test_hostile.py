"""Files that are made to do harm, through the command and under a cap on memory and time."""

import os
import sqlite3
import struct
from contextlib import closing

from hostile import (
    FACT_BLOB,
    FACT_TEXT,
    SAMPLES,
    HostileTestCase,
    capped,
    integer_field,
    replaced,
    rows,
)
from support import needs, run
from targets import plain_core
from test_dump_format import IMAGE_LIST_NOTE, PT_NOTE, documented, facts_of, notes_of, segments_of

JOB_PE_LIMIT = 1 << 18


def with_names(core, names):
    """Renames things throughout a plain dump, and mends the hashes of its code objects."""
    for old, new in names.items():
        core = core.replace(old, new.ljust(len(old), b"_")[: len(old)])
    notes = next(data for kind, _, data in segments_of(core) if kind == PT_NOTE)
    for image in facts_of(dict(notes_of(notes)).get(IMAGE_LIST_NOTE, b"")):
        fresh = documented("hash_bytes")(core[image["offset"] :][: image["size"]])
        core = core.replace(struct.pack("<Q", image["hash"]), struct.pack("<Q", fresh))
    return core


@needs("zstd")
class Dumps(HostileTestCase):
    def with_pe_count(self, dump, value, kind=1):
        field = integer_field("pe_count", value, kind)
        return self.file_of(replaced(plain_core(dump), integer_field("pe_count", 3), field))

    def test_a_count_that_is_huge_or_no_number_stays_unknown(self):
        first, *others = self.job()
        for value, kind in (
            (JOB_PE_LIMIT + 1, 1),
            (-5, 1),
            (0x616161_61616161, FACT_TEXT),
            (3, FACT_BLOB),
        ):
            with self.subTest(value):
                bad = self.with_pe_count(first, value, kind)
                found, warnings = rows("SELECT pe_count, missing_pes FROM rounds", bad, *others)
                self.assertEqual(found, [(3, None)])
                self.assertIn(f"{bad.name}: 1 of its facts", warnings)

    def test_a_count_at_the_limit_is_reported(self):
        report = capped(self.with_pe_count(self.job()[0], JOB_PE_LIMIT), status=0).stdout
        self.assertIn(f"PEs 1-{JOB_PE_LIMIT - 1}", report)

    def test_a_decompression_bomb_costs_only_its_file(self):
        dumps = self.job()
        # Each block is one byte, 131,072 times: 8 GiB in all.
        blocks = struct.pack("<I", 131072 << 3 | 2) * 1024
        zeros = bytes.fromhex("28b52ffd0038") + blocks + bytes.fromhex("010000")
        start = run("zstd", "-c", input=plain_core(dumps[0]), text=False).stdout
        bomb = self.file_of(start + zeros * 64)
        found, warnings = rows("SELECT pe FROM snapshots", bomb, *dumps[1:])
        self.assertEqual(found, [(1,), (2,)])
        self.assertIn(f"{bomb.name}: it expands past the limit", warnings)

    def test_one_bad_file_among_a_thousand(self):
        dumps = self.job(1000, 1)
        dumps[500].write_bytes(dumps[500].read_bytes()[:100])
        found, warnings = rows("SELECT process_count FROM rounds", dumps[0].parent)
        self.assertEqual(found, [(999,)])
        self.assertEqual([dumps[500].name in line for line in warnings.splitlines()], [True])

    def test_a_name_that_leads_to_a_fifo_is_not_opened(self):
        """Opening it without a writer would block, or would leave the writer here unblocked."""
        sample = self.dumps_of("loop-global")
        core = plain_core(sample)
        ((path,),), _ = rows("SELECT program FROM snapshots", sample, status=0)
        fifo = self.folder / "root" / path.lstrip("/")
        fifo.parent.mkdir(parents=True)
        os.mkfifo(fifo)
        writer = self.start("sh", "-c", ': >"$0"', fifo)
        foreign = self.file_of(replaced(core, b"SHMEMCAP\0", b"STRANGER\0"))
        for source in (sample, foreign):
            offers = "--sysroot", self.folder / "root", "--debug-dir", fifo.parent
            capped(*offers, source, status=None)
        self.assertIsNone(writer.poll())


class Databases(HostileTestCase):
    def test_a_value_that_its_column_cannot_hold_costs_only_that_file(self):
        first, *others = self.job()
        for table, column, value in (
            ("snapshots", "pe_count", 2**62),
            ("snapshots", "pe_count", "'many'"),
            ("snapshots", "host", "x'00'"),
            ("snapshot_groups", "wave_count", 2**63 - 1),
            ("snapshot_groups", "waiting", 2**63 - 1),
            ("wait_runs", "stride", 1e308),
        ):
            with self.subTest(column):
                bad = self.saved(first, changes=f"UPDATE {table} SET {column} = {value}")
                done = capped(bad, *others)
                self.assertIn(f"{bad.name}: table {table}: a row has a bad {column}", done.stderr)
                self.assertIn("PEs 1-2", done.stdout)

    def test_an_id_that_is_too_large_costs_only_that_file(self):
        first, *others = self.job()
        bad = self.saved(first, changes=f"UPDATE dispatches SET dispatch_id = {2**31}")
        found, warnings = rows("SELECT pe FROM snapshots", bad, *others)
        self.assertEqual(found, [(1,), (2,)])
        self.assertIn(f"{bad.name}: table dispatches", warnings)

    def test_a_virtual_table_in_place_of_a_table_is_refused(self):
        bad = self.saved(
            *self.job(),
            changes="""DROP TABLE environment; PRAGMA writable_schema = ON;
            INSERT INTO sqlite_master VALUES ('table', 'environment', 'environment', 0,
              'CREATE VIRTUAL TABLE environment USING dbstat')""",
        )
        self.assertIn("environment is not a plain table", capped(bad).stderr)

    def test_pages_that_give_rows_without_end(self):
        """Makes each of a chain of pages list the next one as all of its children."""
        path = self.saved(*self.job())
        with closing(sqlite3.connect(path)) as database:
            ((size,),) = database.execute("PRAGMA page_size")
            ((root,),) = database.execute(
                "SELECT rootpage FROM sqlite_master WHERE name = 'workgroups'"
            )
        data = bytearray(path.read_bytes())
        page = data[(root - 1) * size : root * size]
        for _ in range(6):
            data += page
            child, count = len(data) // size, 200
            cells = [size - 8 * (i + 1) for i in range(count)]
            page = bytearray(size)
            struct.pack_into(f">BHHHBI{count}H", page, 0, 5, 0, count, cells[-1], 0, child, *cells)
            for cell in cells:
                struct.pack_into(">IB", page, cell, child, 1)
        data[(root - 1) * size : root * size] = page
        struct.pack_into(">I", data, 28, len(data) // size)
        path.write_bytes(data)
        self.assertIn(f"{path.name}: the database is damaged", capped(path).stderr)
        self.assertIn("table workgroups", capped(path, self.saved(*self.job(1))).stderr)


@needs("zstd")
class Names(HostileTestCase):
    """The tests of each format go through every field. These go through every command."""

    # Names in the stored dumps, and what takes their place.
    NAMES = {
        b"node1\0": b"=\x1b[2J\0",
        b"shmemdemo": b"<i>\x1b]0;\x07\r",
        b"/tmp/demo/": b"/../\x9b'\"\n./",
        b"shmem.hip": b"@\x1b[31m\r<i",
        b"wait_until": b"+\xe2\x80\xae\x1b[A<i>",
        b"heap\0": b"-\x1b\r\x07\0",
    }

    def test_they_stay_text_in_every_command(self):
        job = self.folder / "job"
        job.mkdir()
        for number, dump in enumerate(sorted((SAMPLES / "format-1").iterdir())):
            (job / f"{number}\x1b[2J<i>.core").write_bytes(with_names(plain_core(dump), self.NAMES))
        (job / "cut\x1b[2J.zst").write_bytes(b"\x28\xb5\x2f\xfd")
        saved = self.folder / "job.db"
        everything = "SELECT * FROM snapshots; SELECT * FROM frames; SELECT * FROM code_objects"
        formats = "text", "markdown", "json", "dot", "html"
        commands = [
            ("load", "-o", saved),
            *[("report", "--all", f"--format={name}") for name in formats],
            *[("sql", f"--format={name}", "-e", everything) for name in ("table", "csv", "json")],
            ("wave", "--pe=1"),
            ("memory", "--list"),
            ("memory", "nothing"),
            ("compare", "--count=1", "0x10"),
            ("extract", "-o", self.folder / "out"),
            ("extract", "--core", "--pe=1", "-o", self.folder / "out" / "core"),
        ]
        for command in commands:
            with self.subTest(command):
                done = capped(*command, job, text=False)
                output = (done.stdout + done.stderr).decode().replace("\r\n", "\n")
                self.assertNotRegex(output, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
                self.assertIn("cut\\x1b[2J.zst", output)
                self.assertNotIn(".core: ", done.stderr.decode())
                if command[-1] == "--format=html":
                    self.assertNotIn(b"<i>", done.stdout)
        self.assertIn("+\\xe2\\x80\\xae\\x1b[A<i>", capped(saved, status=None).stdout)
        self.assertEqual(sorted(os.listdir(self.folder)), ["job", "job.db", "out"])
