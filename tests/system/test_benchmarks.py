"""The benchmark still runs, and still measures a right answer."""

import sys

from support import SOURCE, TestCase, needs, run


class Benchmarks(TestCase):
    @needs("zstd")
    def test_rows_have_figures_and_a_missing_rival_is_named(self):
        script = SOURCE / "tests/bench/run.py"
        options = "--lister", "no-such-lister", "--pes", 5
        done = run(sys.executable, script, *options, "small", "job", timeout=600)
        rows = {line.split(" | ")[0][2:]: line for line in done.stdout.splitlines()}
        self.assertIn("no-such-lister is not installed", done.stderr)
        self.assertRegex(rows["Report, small dump"], r"\d m?s, .* 50 ms")
        self.assertRegex(rows["Report, 5 PEs"], r"\| \d+\.\d\dx \| 1x, 1 GB \|")
        self.assertRegex(rows["Size, small dump, with its code"], r"\| yes \|$")
