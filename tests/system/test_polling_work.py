"""What the report says of compiled loops that poll while they count, delay or pass barriers."""

from demo import DemoTestCase
from support import SHMEMANALYZE, query, run

BUILDS = (("--build", "O2"), ("--build", "O0", "--gpu", "gfx90a"))
WAITS = "SELECT DISTINCT op, awaited, reason FROM waits JOIN waves USING (wave_id)"


class PollingWorkTest(DemoTestCase):
    def test_work_that_polls_an_abort_word_is_not_called_stuck(self):
        for build in BUILDS:
            with self.subTest(build):
                report = run(SHMEMANALYZE, self.dumps_of("abortable-work", *build)).stdout
                self.assertRegex(report, "^This may not be a hang")
                self.assertIn("But its loop also ends on a count", report)
                self.assertRegex(report, r"State: 1 waiting.*: its loop also ends on a count")
                self.assertRegex(report, r"\[STUCK\].*\(suspected\)")

    def test_a_delay_or_a_count_that_ends_nothing_leaves_no_doubt(self):
        for scenario in ("delay-poll", "loop-counter"):
            for build in BUILDS:
                with self.subTest(scenario, build=build):
                    waits = query(WAITS, self.dumps_of(scenario, *build))
                    self.assertEqual(waits, [{"op": "==", "awaited": 7, "reason": None}])

    def test_a_poll_between_barriers_names_its_word(self):
        for build in BUILDS:
            with self.subTest(build):
                (wait,) = query(WAITS, self.dumps_of("barrier-poll", *build))
                self.assertEqual((wait["op"], wait["awaited"]), (">=", 7))
                self.assertIn("workgroup barrier", wait["reason"])

    def test_going_round_barriers_is_no_progress(self):
        dumps = self.dumps_of("barrier-poll", capture=("--samples", "6", "--interval", "0.02"))
        moved = query(
            "SELECT detail FROM movements WHERE moved AND subject <> 'main thread'", dumps
        )
        self.assertEqual(moved, [])
