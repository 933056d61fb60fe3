"""shmemanalyze extract, and what all the commands of docs/inspect.md share."""

import os
import re
import shlex

from demo import KERNELS, SHMEMDEMO
from inspecting import InspectTestCase, analyze
from support import needs, query, run

CODE = KERNELS / "loops-gfx90a-O2.co"
OTHER_CODE = KERNELS / "loops-gfx942-O2.co"
BIAS = 0x7F0000000000


class ExtractTest(InspectTestCase):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "deep" / "out"
        self.out.parent.mkdir()

    def with_code(self, *uris):
        files = (CODE, OTHER_CODE)
        parts = [("code", BIAS + (n << 24), files[n % 2], uri) for n, uri in enumerate(uris)]
        return self.snapshot(*parts)

    def written(self):
        return sorted(path for path in self.out.parent.rglob("*") if not path.is_dir())

    def test_each_code_object_is_written_once(self):
        for options in ([], ["--from-memory"]):
            dumps = self.dumps_of("absent-pe", *options)
            out = self.folder / f"code{len(options)}"
            self.assertEqual(len(analyze("extract", "-o", out, dumps).stdout.splitlines()), 4)
            (file,) = out.iterdir()
            self.assertEqual(file.read_bytes(), (KERNELS / "shmem-gfx942-O2.co").read_bytes())
            self.assertEqual(file.stat().st_mode & 0o777, 0o600)

    def test_nothing_is_replaced_unasked(self):
        dump = self.with_code("file:///lib/a.co")
        for options in ([], ["--core"]):
            analyze("extract", "-o", self.out, *options, dump)
        for path in self.written():
            path.write_text("mine")
        for options in ([], ["--core"]):
            done = analyze("extract", "-o", self.out, *options, dump, status=1)
            self.assertIn("--force", done.stderr)
        self.assertEqual([path.read_bytes() for path in self.written()], [b"mine"] * 3)
        for options in ([], ["--core"]):
            analyze("extract", "-o", self.out, "--force", *options, dump)
        self.assertEqual([path.read_bytes()[:4] for path in self.written()], [b"\x7fELF"] * 3)

    def test_the_sysroot_has_each_object_at_its_offset(self):
        first, second = CODE.read_bytes(), OTHER_CODE.read_bytes()
        dump = self.with_code(
            f"file:///opt/bin/../my%20lib/a.so#offset=4096&size={len(first)}",
            f"file:///opt/bin/../my%20lib/a.so#offset=0x100000&size={len(second)}",
        )
        originals = self.folder / "originals"
        (originals / "opt/bin").mkdir(parents=True)
        (originals / "opt/my lib").mkdir()
        (originals / "opt/my lib/a.so").write_bytes(b"another build" * 200000)
        analyze("extract", "--core", "-o", self.out, "--sysroot", originals, dump)
        held = (self.out / "sysroot/opt/bin/../my lib/a.so").read_bytes()
        self.assertEqual(held, (bytes(4096) + first).ljust(0x100000, b"\0") + second)

    def test_names_in_a_dump_stay_inside_the_folder(self):
        dump = self.with_code(
            "file:///../../escaped",
            "file:///a/%2e%2e/%2e%2e/%2e%2e/escaped",
            "file://../core",
            "file:///far#offset=0x4000000000000000",
            "file:///link/escaped",
            "file:///fifo",
            "file:///-$(x)%1b[2J",
        )
        (self.out / "sysroot").mkdir(parents=True)
        (self.out / "sysroot/link").symlink_to(self.out.parent)
        os.mkfifo(self.out / "sysroot/fifo")
        done = analyze("extract", "--core", "--force", "-o", self.out, dump, status=1)
        self.assertEqual(done.stderr.count("is left out"), 6)
        done = analyze("extract", "-o", self.out, self.with_code("file:///-$(x)\x1b[2J", "x:\n"))
        self.assertEqual((done.stdout.count("\n"), done.stdout.count("\x1b")), (2, 0))
        names = [re.sub("-[0-9a-f]{16}", "", str(p.relative_to(self.out))) for p in self.written()]
        self.assertEqual(
            names, ["___x___2J.co", "core", "memory.co", "sysroot/-$(x)\x1b[2J", "sysroot/fifo"]
        )

    @needs("gdb")
    def test_gdb_reads_the_core_with_the_printed_command(self):
        dumps = self.dumps_of("slot-off", capture=["--memory=stacks"])
        out = self.folder / "it's here"
        done = analyze("extract", "--core", "-o", out, dumps, status=1)
        self.assertIn("needs one snapshot", done.stderr)
        command = shlex.split(analyze("extract", "--core", "--pe=1", "-o", out, dumps).stdout)
        self.assertEqual(command[0], "rocgdb")
        self.assertEqual((out / f"sysroot{SHMEMDEMO}").read_bytes(), SHMEMDEMO.read_bytes())
        script = [
            "-nx",
            "-batch",
            "-iex",
            "set debuginfod enabled off",
            "-ex",
            "thread apply all bt",
        ]
        text = run("gdb", *script, *command[1:], "-ex", "info sharedlibrary").stdout
        self.assertRegex(text, r" main \(")
        self.assertRegex(text, r"Yes.*/libc[.-]")
        sql = "SELECT pc, exec, state FROM waves WHERE pe = 1"
        self.assertEqual(query(sql, out / "core"), query(sql, dumps))


class SharedTest(InspectTestCase):
    def test_a_saved_database_is_not_enough(self):
        database = self.folder / "saved.db"
        analyze("load", "-o", database, self.dumps_of("slot-off"))
        for words in (
            ["wave"],
            ["memory", "heap"],
            ["memory", "--list"],
            ["compare", "heap"],
            ["extract", "-o", self.folder / "out"],
        ):
            done = analyze(*words, database, status=1)
            self.assertEqual(done.stdout, "")
            self.assertIn("this needs the dumps", done.stderr)
