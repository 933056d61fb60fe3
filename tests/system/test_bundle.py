"""shmemanalyze bundle."""

import json
import random
import tarfile
import zipfile

from demo import KERNELS, Job
from hostile import HostileTestCase, capped, rows
from support import SOURCE, needs, run
from targets import plain_core

NAMES = ["README.txt", "dumps.tar.zst", "report.html", "report.md"]


def verdict_of(*inputs):
    return json.loads(capped("--format=json", *inputs, status=0).stdout)["reports"][0]["verdict"]


@needs("zstd", "unzip")
class Bundle(HostileTestCase):
    def bundle(self, *words):
        path = self.folder / f"hang{next(self.numbers)}.zip"
        self.said = capped("bundle", "-o", path, *words, status=0).stdout
        return path

    def unpacked(self, bundle):
        """With the stock tools."""
        folder = bundle.with_suffix("")
        run("unzip", "-q", bundle, "-d", folder)
        self.assertEqual(sorted(path.name for path in folder.iterdir()), NAMES)
        run("zstd", "-dq", folder / "dumps.tar.zst", "-o", self.folder / "dumps.tar", "-f")
        with tarfile.open(self.folder / "dumps.tar") as archive:
            return folder, {m.name: archive.extractfile(m).read() for m in archive}

    def test_it_holds_the_reports_and_the_very_dumps(self):
        job = self.dumps_of("absent-pe")
        bundle = self.bundle(job)
        folder, members = self.unpacked(bundle)
        self.assertEqual(members, {f"dumps/{p.name}": p.read_bytes() for p in job.iterdir()})
        for name, kind in ("report.md", "markdown"), ("report.html", "html"):
            expected = capped(f"--format={kind}", job, status=0).stdout
            self.assertEqual((folder / name).read_text(encoding="utf-8"), expected)
        for text in self.said, (folder / "README.txt").read_text():
            self.assertRegex(text, "(?s)all 4 dumps.*host names.*GPU code.*no host stacks")
        self.assertEqual(bundle.stat().st_mode & 0o777, 0o600)
        for words in ["report"], ["wave", "--show=scalar"], ["memory", "heap+0x28"]:
            outputs = {capped(*words, source, status=0).stdout for source in (job, bundle, folder)}
            self.assertEqual(len(outputs), 1, words)

    def test_shared_code_is_stored_once(self):
        noise = random.Random(1).getrandbits(8 << 21).to_bytes(1 << 21, "little")
        code = self.file_of((KERNELS / "shmem-gfx942-O2.co").read_bytes() + noise)
        with Job("absent-pe", "--frozen", "--code", code) as job:
            job.capture(self.folder / "job", "--directory", self.folder / "job")
        self.assertGreater(min(p.stat().st_size for p in (self.folder / "job").iterdir()), 2e6)
        self.assertLess(self.bundle(self.folder / "job").stat().st_size, 2.6e6)

        larger = self.bundle("--max-size=1", self.folder / "job")
        self.assertRegex(self.said, r"(?s)1 of its 4 dumps.*: PE 2\..*larger than 1 MB")
        self.assertEqual(verdict_of(larger), verdict_of(self.folder / "job"))

    def test_past_the_size_it_keeps_the_culprit_and_one_of_each_kind(self):
        """Each core is followed by noise of its own, which no segment holds."""
        dumps = sorted(self.dumps_of("absent-pe", "--pes", "8").iterdir())
        chance, job = random.Random(1), self.folder / "job"
        job.mkdir()
        for dump in dumps:
            noise = chance.getrandbits(8 * 150_000).to_bytes(150_000, "little")
            (job / dump.name).write_bytes(plain_core(dump) + noise)
        bundle = self.bundle("--max-size=1", job)
        self.assertLess(bundle.stat().st_size, 1e6)
        self.assertRegex(self.said, r"of its 8 dumps.*\n.*one process of each kind: PE 4, PE 0")
        kept = [name.split("_")[0] for name in self.unpacked(bundle)[1]]
        self.assertEqual(kept[:3], ["dumps/job.db", "dumps/pe4", "dumps/pe0"])
        self.assertLessEqual(len(kept), 4)
        self.assertEqual(verdict_of(bundle), verdict_of(job))
        self.assertIn("needs the dumps", capped("memory", "--list", "--pe=7", bundle).stderr)
        capped("memory", "--list", "--pe=4", bundle, status=0)

    def test_it_can_be_sent_in_another_archive(self):
        dumps = self.job()
        with zipfile.ZipFile(self.folder / "artifacts.zip", "w") as archive:
            archive.write(self.bundle(*dumps), "logs/hang.zip")
        self.assertEqual(verdict_of(self.folder / "artifacts.zip"), verdict_of(*dumps))

    def test_it_takes_no_name_of_another_format(self):
        done = capped("bundle", "-o", self.folder / "hang.tar.gz", *self.job(), status=2)
        self.assertIn("a bundle is a zip file", done.stderr)

    def test_a_report_does_not_pass_for_one(self):
        done = capped("-o", self.folder / "hang.zip", *self.job(), status=2)
        self.assertIn("`shmemanalyze bundle` makes one", done.stderr)

    def test_names_from_debug_files_reach_a_reader_who_lacks_them(self):
        dump, offered = self.folder / "a.zst", self.folder / "offered"
        with Job("loop-global", "--code", KERNELS / "loops-gfx942-stripped.co") as job:
            job.capture(dump)
        offered.mkdir()
        (offered / "a.co").symlink_to(KERNELS / "loops-gfx942-O2.co")
        bundle = self.bundle("--debug-dir", offered, dump)
        self.assertIn("poorer stacks", self.said)
        members = self.unpacked(bundle)[1]
        self.assertEqual(list(members), ["dumps/job.db", "dumps/a.zst"])
        lines = "SELECT max(line) > 0 FROM frames"
        self.assertEqual(rows(lines, self.file_of(members["dumps/job.db"]), status=0)[0], [(1,)])
        self.assertNotEqual(rows(lines, dump, status=0)[0], [(1,)])

    def test_it_quotes_source_only_if_offered_and_says_so(self):
        for words in [], ["--source-dir", SOURCE]:
            folder = self.unpacked(self.bundle(*words, self.dumps_of("absent-pe")))[0]
            for name in "report.html", "report.md":
                self.assertEqual(b"HEAP_FLAG" in (folder / name).read_bytes(), bool(words))
            self.assertEqual("lines of source" in (folder / "README.txt").read_text(), bool(words))

    def test_without_dumps(self):
        job = self.dumps_of("absent-pe")
        bundle = self.bundle("--no-dumps", job)
        self.assertEqual(list(self.unpacked(bundle)[1]), ["dumps/job.db"])
        self.assertNotIn("GPU code", self.said)
        self.assertEqual(verdict_of(bundle), verdict_of(job))

    def test_it_says_that_another_tools_core_holds_everything(self):
        self.bundle(self.as_foreign(plain_core(self.job(1)[0])))
        self.assertIn("ALL of a process's MEMORY", self.said)

    def test_a_core_with_host_threads_gets_a_database(self):
        self.bundle(self.as_foreign(plain_core(min(self.dumps_of("absent-pe").iterdir()))))
        self.assertRegex(self.said, "(?s)1 dump and a database.*poorer stacks")

    def test_files_of_one_name_and_databases_all_arrive(self):
        *dumps, last = self.job()
        for number, dump in enumerate(dumps):
            (self.folder / f"node{number}").mkdir()
            dump.rename(self.folder / f"node{number}" / "dump.zst")
        bundle = self.bundle(*self.folder.glob("node?"), self.saved(last))
        self.assertEqual(len(self.unpacked(bundle)[1]), 3)
        found, _ = rows("SELECT pe FROM snapshots ORDER BY 1", bundle, status=0)
        self.assertEqual(found, [(0,), (1,), (2,)])

    def test_it_replaces_only_an_older_bundle_that_is_no_input(self):
        dumps = self.job()
        bundle = self.bundle(*dumps)
        before = bundle.read_bytes()
        for words, message in (
            (("-o", bundle, *dumps), "pass --force"),
            (("--force", "--no-dumps", "-o", bundle, self.folder), "is an input"),
            (("--force", "-o", dumps[0], dumps[1]), "holds a dump"),
        ):
            self.assertIn(message, capped("bundle", *words).stderr)
        self.assertEqual(bundle.read_bytes(), before)
        capped("bundle", "--force", "-o", bundle, dumps[0], status=0)
        self.assertIn("1 dump.", zipfile.ZipFile(bundle).read("README.txt").decode())
