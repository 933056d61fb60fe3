"""`shmemcap --report` captures and prints the verdict."""

import shutil

from demo import DemoTestCase, driver
from support import SHMEMCAP, run


class Report(DemoTestCase):
    def test_the_verdict_is_on_the_new_dumps_alone(self):
        job = self.demo("absent-pe")
        (self.folder / "dumps").mkdir()
        (self.folder / "dumps" / "older.zst").write_text("no dump")
        done = run(SHMEMCAP, "--report", *job.pids, env=driver(), cwd=self.folder)
        self.assertRegex(done.stdout, r"(?s)^(OK [^\n]*\n){4}\n.*PE 2 has not joined")
        self.assertEqual(done.stderr, "")

    def test_without_the_analyzer_the_dump_is_kept(self):
        tool, target = shutil.copy(SHMEMCAP, self.folder), self.start("sleep", "600")
        words = (tool, "--report", "--interval=0", target.pid)
        done = run(*words, env={"PATH": "/nowhere"}, cwd=self.folder, status=1)
        self.assertIn("there is no report: cannot start shmemanalyze", done.stderr)
        self.assertTrue((self.folder / "dump.zst").exists())

    def test_it_needs_files(self):
        for option in ("--check", "--stdout", "--output=-"):
            self.assertIn("needs dumps", run(SHMEMCAP, "--report", option, 1, status=2).stderr)
