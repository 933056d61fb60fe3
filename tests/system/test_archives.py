"""Dumps in the forms in which people send them, as zip, tar and gzip write those."""

import gzip
import io
import random
import tarfile
import zipfile

import made_core as made
from hostile import TIGHT_LIMITS, HostileTestCase, capped, flipped, rows
from support import PROGRAMS, SHMEMANALYZE, needs, run
from targets import plain_core

WAVES = "SELECT pe, state, count(*) FROM waves GROUP BY 1, 2"


def zip_of(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


def tar_of(members, compression):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return data.getvalue()


class Archives(HostileTestCase):
    def setUp(self):
        super().setUp()
        self.dumps = self.job()
        self.members = {dump.name: dump.read_bytes() for dump in self.dumps}
        self.expected = rows(WAVES, *self.dumps, status=0)

    def named(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def assert_whole(self, *inputs):
        self.assertEqual(rows(WAVES, *inputs, status=0), self.expected)

    @needs("zip", "tar", "xz", "zstd")
    def test_each_format_gives_the_same_report(self):
        job = self.dumps[0].parent
        (job / "notes.txt").write_text("It hung again.\n")
        (job / "._pe0.zst").write_bytes(b"\0\5\26\7")  # as macOS adds
        report = capped(job, status=0).stdout
        run("zip", "-qr", "job.zip", job.name, cwd=self.folder)
        for name in "job.tar", "job.tar.gz", "job.tar.xz", "job.tar.zst":
            run("tar", "-caf", name, job.name, cwd=self.folder)
        for archive in self.folder.glob("job.*"):
            with self.subTest(archive.name):
                self.assertEqual(capped(archive, status=0).stdout, report)

    def test_one_gzipped_dump_in_a_folder(self):
        self.dumps[1].with_suffix(".zst.gz").write_bytes(gzip.compress(self.dumps[1].read_bytes()))
        self.dumps[1].unlink()
        self.assert_whole(self.dumps[0].parent)

    @needs("zstd")
    def test_cores_logs_and_databases_inside(self):
        members = {
            "core": plain_core(self.dumps[0]),
            "job.log.gz": gzip.compress(made.logged(1, self.dumps[1].read_bytes())),
            "a/b/saved": self.saved(self.dumps[2]).read_bytes(),
        }
        self.assert_whole(self.file_of(zip_of(members)))

    def test_archives_nest_once(self):
        twice = zip_of({"node1.zip": zip_of(self.members)})
        self.assert_whole(self.file_of(twice))
        done = capped(self.named("all.zip", zip_of({"more.zip": twice})))
        self.assertIn("all.zip/more.zip/node1.zip: archives may be nested only once", done.stderr)

    def test_stdin(self):
        words = "sql", "--format=csv", "-e", WAVES
        expected = capped(*words, *self.dumps, status=0, text=False).stdout
        log = b"".join(made.logged(n, data) for n, data in enumerate(self.members.values()))
        for data, others in (
            (zip_of(self.members), ()),
            (gzip.compress(log), ()),
            (log, ()),
            (self.dumps[0].read_bytes(), self.dumps[1:]),
            (self.saved(*self.dumps).read_bytes(), ()),
        ):
            done = capped(*words, "-", *others, input=data, text=False, status=0)
            self.assertEqual(done.stdout, expected)
        self.assertIn("stdin: the file is empty", capped("-", input="").stderr)
        self.assertIn("-e or -f", capped("sql", "-", input="", status=2).stderr)

    @needs("bash", "tar", "zstd")
    def test_a_tar_in_zstd_needs_no_name_and_may_come_through_any_pipe(self):
        report = capped(self.dumps[0].parent, status=0).stdout
        for line in ('$1 | "$0" -', '$1 | "$0" /dev/stdin', '"$0" <($1)', '$1 >../x && "$0" ../x'):
            words = "bash", "-c", line, SHMEMANALYZE, "tar --zstd -c ."
            self.assertEqual(run(*words, cwd=self.dumps[0].parent).stdout, report, line)

    def test_a_program_in_place_of_a_core_is_refused_by_name(self):
        members = {"app.core": (PROGRAMS / "write_ranks").read_bytes(), **self.members}
        found, warnings = rows(WAVES, self.named("a.zip", zip_of(members)))
        self.assertEqual(found, self.expected[0])
        self.assertRegex(warnings, r"\A.*a.zip/app.core: .*not a core.*\n\Z")

    def test_names_outside_ascii_are_kept(self):
        archive = self.named("a.zip", zip_of({"日本/a.zst": self.dumps[0].read_bytes()}))
        done = capped("sql", "-e", "SELECT source FROM snapshots", archive, status=0)
        self.assertIn("a.zip/日本/a.zst", done.stdout)

    def test_an_archive_of_another_kind_is_not_passed_over(self):
        (self.dumps[0].parent / "rest.7z").write_bytes(b"7z\xbc\xaf\x27\x1c\0\4" + bytes(24))
        self.assertRegex(capped(self.dumps[0].parent).stderr, "rest.7z: .* is not zip, tar")

    def test_raw_state_comes_from_an_archive(self):
        archive = self.file_of(zip_of(self.members))
        words = "wave", "--pe=1", "--show=scalar"
        self.assertEqual(*(capped(*words, *x, status=0).stdout for x in ([archive], self.dumps)))

    def test_no_members_path_is_written_or_followed(self):
        scratch, path = self.folder / "a" / "scratch", self.folder / "odd.tar"
        scratch.mkdir(parents=True)
        names = "../escaped.zst", str(self.folder / "absolute.zst"), "\x1b[2J.zst"
        with tarfile.open(path, "w") as archive:
            for name, data in zip(names, self.members.values()):
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
            for kind in tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE:
                member = tarfile.TarInfo("link.zst")
                member.type, member.linkname = kind, str(self.job(5)[4])
                archive.addfile(member)
        before = sorted(self.folder.rglob("*"))
        words = "sql", "-e", "SELECT source FROM snapshots", path
        done = capped(*words, cwd=scratch, env={"TMPDIR": str(scratch)}, status=0)
        self.assertEqual(done.stdout.count("odd.tar/"), 3)
        self.assertNotIn("\x1b", done.stdout)
        self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_other_archives_in_a_folder_are_passed_over(self):
        job, checkpoint = self.dumps[0].parent, zip_of({"data/0": bytes(1000), "version": b"3\n"})
        (job / "model.pt").write_bytes(checkpoint)
        (job / "unfinished.pt").write_bytes(checkpoint[:45])
        (job / "notes.txt.gz").write_bytes(gzip.compress(b"nothing\n"))
        self.assert_whole(job)
        self.assertIn("model.pt: the archive holds no dumps", capped(job / "model.pt").stderr)

    def test_a_cut_archive_gives_what_is_intact(self):
        whole = zip_of(self.members)
        cut = self.named("cut.zip", whole[: whole.rindex(b"PK\3\4") + 60])
        found, warnings = rows("SELECT pe FROM snapshots", cut)
        self.assertEqual(found, [(0,), (1,)])
        self.assertIn("cut.zip: the archive is damaged", warnings)

    def test_no_cut_or_changed_byte_gives_another_answer_in_silence(self):
        chance, words = random.Random(1), ("sql", "-e", WAVES)
        expected = capped(*words, *self.dumps, status=0).stdout
        bundle = capped("bundle", "-o", "-", *self.dumps, text=False, status=0).stdout
        for whole in zip_of(self.members), tar_of(self.members, "xz"), bundle:
            for turn in range(12):
                at = chance.randrange(len(whole))
                damaged = flipped(whole, at) if turn % 3 else whole[:at]
                done = capped(*words, self.file_of(damaged), status=None)
                self.assertTrue(done.stderr if done.returncode else done.stdout == expected, at)

    def test_a_bomb_costs_only_itself(self):
        zeros = gzip.compress(bytes(16 << 20)) * 100
        bomb = self.named("bomb.gz", gzip.compress(gzip.compress(made.core()) + zeros))
        found, warnings = rows(WAVES, bomb, *self.dumps)
        self.assertEqual(found, self.expected[0])
        self.assertIn("bomb.gz: it expands past the limit", warnings)

    @needs("zstd")
    def test_a_member_past_a_limit_costs_only_itself(self):
        members = {"slow.zst": self.slow_waves().read_bytes(), **self.members}
        found, warnings = rows(WAVES, *TIGHT_LIMITS, self.named("job.zip", zip_of(members)))
        self.assertEqual(found, self.expected[0])
        self.assertIn("job.zip/slow.zst: past the limit", warnings)
