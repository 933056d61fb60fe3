"""shmemanalyze diff"""

import json
import re
import shutil

from reports import PRINTABLE, ReportTestCase, report
from support import SHMEMANALYZE, run


def diff(*arguments, **options):
    return report("diff", *arguments, **options)


def section(text, title):
    return "".join(re.findall(rf"(?s)=== {title} ===\n(.*?)(?:\n\n|$)", text))


class Diff(ReportTestCase):
    def on_hosts(self, scenario, *hosts, changes=""):
        """A job whose PEs ran on these hosts, in order."""
        moves = [
            f"UPDATE snapshots SET host = '{h}' WHERE pe = {pe};" for pe, h in enumerate(hosts)
        ]
        return self.database(self.dumps(scenario), "".join(moves) + changes)

    def test_the_same_bug_at_another_size(self):
        text = diff(self.dumps("absent-pe"), self.dumps("absent-pe", "--pes", "6"))
        self.assertTrue(text.startswith("The two hangs have the same signature.\n"), text)
        self.assertRegex(text, r"Culprit +A: PE 2;  B: PE 3\n")
        self.assertNotIn("Only in", text)
        self.assertNotIn("differs", text)
        both = section(text, "Stacks in Both")
        self.assertRegex(both, r"^  GPU: rocshmem_long_wait_until .*\n    A: PE 2  B: PE 3 ")

    def test_two_bugs(self):
        text = diff(self.dumps("absent-pe"), self.dumps("never-launched"))
        self.assertTrue(text.startswith("The two hangs have different signatures.\n"), text)
        self.assertIn("wait_for_halo", section(text, "Stacks Only in A"))
        self.assertIn("wait_for_input", section(text, "Stacks Only in B"))
        self.assertIn("hipDeviceSynchronize", section(text, "Stacks in Both"))

    def test_stacks_match_whatever_their_template_arguments(self):
        dumps = self.dumps("absent-pe")
        other = self.database(dumps, "UPDATE stack_frames SET function = function || '<int>'")
        text = diff(dumps, other)
        self.assertNotIn("Only in", text)
        self.assertIn("  rocshmem_long_wait_until < wait_for_halo < solver_step\n", text)

    def test_hosts_builds_and_moved_lines(self):
        rebuilt = """UPDATE modules SET build_id = 'feed' WHERE name = 'shmemdemo';
            UPDATE group_places SET place = replace(place, ':14', ':99')"""
        a = self.on_hosts("absent-pe", "n1", "n1", "n2", "n2")
        b = self.on_hosts("absent-pe", "n3", "n3", "n2", "n2", changes=rebuilt)
        text = diff(a, b)
        self.assertRegex(text, r"Culprit's host +the same: n2\n")
        self.assertRegex(text, r"both +n2\n.*only of A +n1\n.*only of B +n3\n")
        self.assertRegex(
            section(text, "Builds"), r"^  shmemdemo differs. A: \w+;  B: feed\n  \d+ f"
        )
        self.assertIn("(shmem.hip:14), in B GPU: rocshmem_long_wait_until (shmem.hip:99)", text)

    def test_many_are_listed_by_signature_with_the_hosts_that_recur(self):
        inputs = [
            self.on_hosts("never-launched", "a", "bad", "c", "d"),
            self.on_hosts("absent-pe", "a", "e", "bad", "f"),
            self.on_hosts("absent-pe", "bad", "g", "h", "i"),
            self.dumps("slow"),
        ]
        text = diff(*inputs)
        self.assertEqual(re.findall(r"(?m)^--- (\d \w+)", text), ["2 hang", "1 hang", "1 job"])
        self.assertEqual(
            section(text, "Recurring Hosts"),
            "  bad: in 3 hangs, with a culprit in 2\n  a: in 2 hangs, with a culprit in 0",
        )
        found = json.loads(diff("--format=json", *inputs))
        self.assertIsNone(found["comparison"])
        hangs = found["signatures"][0]["hangs"]
        self.assertEqual([hang["culprit_hosts"] for hang in hangs], ["bad", "h"])

    def test_copies_of_one_hang_count_once(self):
        dumps = self.dumps("absent-pe")
        report("bundle", "-o", self.folder / "hang.zip", dumps)
        text = diff(dumps, self.folder / "hang.zip", self.database(dumps))
        self.assertEqual(re.findall(r"(?m)^--- (\d \w+)", text), ["1 hang"])
        self.assertIn("No host is in two", text)

    def test_each_job_of_one_input_is_a_hang(self):
        both = self.folder / "both.db"
        report("load", "-o", both, self.dumps("absent-pe"), self.dumps("never-launched"))
        self.assertIn("different signatures", diff(both))

    def test_the_jobs_of_a_folder_go_by_their_own_folders(self):
        for name, scenario in ("run1", "absent-pe"), ("run2", "never-launched"):
            for dump in self.dumps(scenario).iterdir():
                node = self.folder / name / dump.name[:3]
                node.mkdir(parents=True)
                shutil.copy(dump, node)
        names = re.findall(r"(?m)^[AB]: (\S+) \(", diff(self.folder))
        self.assertCountEqual(names, [f"{self.folder}/run1", f"{self.folder}/run2"])

    def test_a_bad_input_is_named_and_the_rest_are_compared(self):
        good = self.dumps("absent-pe"), self.dumps("never-launched")
        done = run(SHMEMANALYZE, "diff", good[0], self.folder / "absent", good[1], status=1)
        self.assertIn("absent: No such file", done.stderr)
        self.assertEqual(done.stdout, diff(*good))
        self.assertEqual(diff(self.folder / "absent", status=1), "")
        diff(status=2)

    def test_text_from_a_dump_stays_text(self):
        text = diff(self.hostile_database(), self.dumps("absent-pe"), status=None)
        self.assertIn(PRINTABLE, text)
        self.assertTrue(text.replace("\n", "").isprintable())
