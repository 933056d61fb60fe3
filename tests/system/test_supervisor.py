"""Inputs that pass a limit or crash the loader cost only themselves."""

import os
import signal
import subprocess
from pathlib import Path

import made_core as made
from hostile import TIGHT_LIMITS, HostileTestCase, capped, rows
from support import SHMEMANALYZE, needs, wait_for


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[0] == "Z"
    except OSError:
        return True


@needs("zstd")
class Supervisor(HostileTestCase):
    def start_analyzer(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(SHMEMANALYZE, *words, text=True, **pipes)
        return process, self.next_child(process)

    def next_child(self, process, after=None):
        seen = set()
        wait_for(lambda: seen.update(children_of(process.pid)) or seen - {after}, "a child")
        return (seen - {after}).pop()

    def test_a_slow_file_is_left_out_and_each_warning_is_given_once(self):
        bomb, missing = self.slow_waves(), self.folder / "missing.zst"
        done = capped(*TIGHT_LIMITS, bomb, missing, *self.job())
        first, second = done.stderr.splitlines()
        self.assertIn("missing.zst: No such file", first)
        self.assertRegex(second, f"{bomb.name}: past the limit of processor time.*--cpu-limit")
        self.assertIn("PEs 1-2", done.stdout)
        self.assertIn(bomb.name, done.stdout)

    def test_the_default_limit_of_memory(self):
        facts = made.fact("problems", part=b"host", message=b"x" * (1 << 20)) * 60
        files = (made.core(made.own_notes(facts + made.fact("x", n=n))) for n in range(24))
        done = capped("sql", "-e", "SELECT 1", *map(self.compressed, files))
        self.assertIn("the inputs together: past the limit of memory", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_the_search_gives_up_after_eight_such_files(self):
        bomb = self.slow_waves().read_bytes()
        log = self.file_of(b"".join(made.logged(number, bomb) for number in range(25)))
        *named, last = capped("--cpu-limit=0.1", log).stderr.splitlines()
        self.assertEqual([log.name in line for line in named], [True] * 8)
        self.assertIn("the inputs together: past the limit", last)

    def test_a_crash_costs_only_its_file(self):
        bomb = self.slow_waves()
        process, whole = self.start_analyzer(bomb, *self.job())
        os.kill(whole, signal.SIGKILL)
        os.kill(self.next_child(process, after=whole), signal.SIGKILL)
        report, warnings = process.communicate()
        self.assertRegex(warnings, f"{bomb.name}: shmemanalyze crashed")
        self.assertIn("PEs 1-2", report)
        self.assertEqual(process.returncode, 1)

    def test_a_signal_ends_both_processes(self):
        bomb = self.slow_waves()
        for number in signal.SIGTERM, signal.SIGKILL:
            process, child = self.start_analyzer(bomb)
            process.send_signal(number)
            self.assertEqual(process.communicate(), ("", ""))
            self.assertEqual(process.returncode, -number)
            wait_for(lambda child=child: is_gone(child), "the child's end")

    def test_the_users_own_query_has_no_limit(self):
        query = """WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 6e6)
            SELECT count(*) FROM r"""
        found, _ = rows(query, "--cpu-limit=0.5", self.saved(*self.job(1)), status=0)
        self.assertEqual(found, [(6_000_000,)])
