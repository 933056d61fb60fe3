"""The report on a real Python rank that waits for its helper process."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from browser import Browser
from reports import ReportTestCase, report
from support import SHMEMCAP, needs, run, wait_for

JOB = """import os


def load_shard():
    print(os.getpid(), flush=True)
    os.read(os.pipe()[0], 1)


def train():
    if os.fork():
        os.wait()
    load_shard()


train()
"""


@needs("py-spy")
class PythonRank(ReportTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.hang = cls.kept / "hang"
        (cls.kept / "job.py").write_text(JOB)
        with subprocess.Popen(
            [sys.executable, cls.kept / "job.py"],
            env={**os.environ, "RANK": "0", "WORLD_SIZE": "1"},
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as rank:
            try:
                cls.helper = int(rank.stdout.readline())
                states = [Path(f"/proc/{pid}/stat") for pid in (rank.pid, cls.helper)]
                wait_for(lambda: all(") S " in state.read_text() for state in states), "both waits")
                run(SHMEMCAP, "--interval=0.1", "-o", cls.hang, rank.pid, cls.helper)
            finally:
                os.killpg(rank.pid, signal.SIGKILL)

    def test_the_helper_comes_first_with_its_own_frames_and_source(self):
        text = report(self.hang)
        self.assertRegex(
            text,
            rf"=== Start Here ===\n.*\n  UNIQUE: process {self.helper} helping PE 0\n"
            r"  Python:\n    #0  load_shard at .*job.py:6\n",
        )
        self.assertIn("->     6      os.read(os.pipe()[0], 1)\n", text)
        self.assertRegex(text, rf"PE 0: waiting for the end of process {self.helper}")
        self.assertIn(f"  PE 0 -> process {self.helper}, a helper of PE 0  (", text)
        self.assertNotRegex(text, "(?i)gpu|wave|rocshmem")

    def test_the_interpreter_is_folded(self):
        self.assertEqual(len(re.findall(r"\(\d+ frames in .*CPython", report(self.hang))), 2)
        self.assertNotIn("_PyEval_", report(self.hang))
        self.assertIn("_PyEval_", report("--all", self.hang))

    @needs("chromium")
    def test_the_page_leads_to_the_helper(self):
        report("-o", self.folder / "hang.html", self.hang)
        page = Browser()
        self.addCleanup(page.close)
        page.open(self.folder / "hang.html")
        self.assertEqual(
            page.texts(".node b span"), [f"process {self.helper}, a helper of PE 0", "PE 0"]
        )
        self.assertEqual(page.texts(".tiles i"), ["0", "+0"])
        self.assertIn(f"process {self.helper}", page.texts(".process h3")[0])
        page.press("/")
        page.type(page.texts(".node small")[0][len("in ") :])
        self.assertEqual(page.texts(".end header b"), ["Host group 1"])
        page.open(self.folder / "hang.html")
        page.press("/")
        page.type("PE 0 _PyEval_")
        self.assertEqual(len(page.texts(".end")), 2)
        self.assertTrue(page.evaluate("document.querySelector('.match').checkVisibility()"))
