"""Cuts and changes a dump at one byte after another, and asks the command for its report.

SHMEM_DAMAGED_BYTES sets how many of the bytes are tried, or is `all`.
"""

import collections
import json
import os
import random
import sys

from demo import DemoTestCase
from hostile import capped, flipped
from support import SANITIZED

BYTES = os.environ.get("SHMEM_DAMAGED_BYTES", "40" if SANITIZED else "150")
END = 64  # The seek table and its neighbours are too small for a sample to hit.


def chosen_offsets(size):
    if BYTES == "all":
        return range(size)
    chance, count = random.Random(1), int(BYTES)
    return chance.sample(range(size - END), count * 3 // 4) + chance.sample(
        range(size - END, size), min(count // 4, END)
    )


def claims(text):
    """What a JSON report holds to be known: findings, waits, states and functions."""
    (report,) = json.loads(text)["reports"]
    found = {("finding", each["kind"]) for each in report["findings"]}
    if report["verdict"]["outcome"] != "cannot tell":
        found.add(("verdict", report["verdict"]["summary"]))
    for group in report["groups"]:
        found |= {(w["address"], w["value"], w["op"], w["awaited"]) for w in group["waits"]}
        found |= {("state", s) for s in ("waiting", "barrier", "running", "stopped") if group[s]}
    for group in report["groups"] + report["thread_groups"]:
        found |= {
            (frame["function"], frame["line"]) for frame in group["frames"] if frame["function"]
        }
    return found


class EveryByte(DemoTestCase):
    def outcome_of(self, path, whole):
        done = capped("--format=json", path, status=None)
        if done.returncode == 0:
            self.assertEqual((done.stdout, done.stderr), (whole, ""))
            return "the same report"
        self.assertIn(f"{path.name}: ", done.stderr)
        if not done.stdout:
            return "a refusal"
        self.assertLessEqual(claims(done.stdout), claims(whole))
        return "a warning"

    def test_no_damage_is_silent(self):
        path = self.dumps_of("loop-global", "--build=stripped", "--workgroups=1")
        dump = path.read_bytes()
        whole = capped("--format=json", path, status=0).stdout
        self.assertIn(("state", "waiting"), claims(whole))
        counts = collections.Counter()
        for at in chosen_offsets(len(dump)):
            for kind, data in (("cut", dump[:at]), ("flip", flipped(dump, at))):
                path.write_bytes(data)
                with self.subTest(kind, at=at):
                    counts[kind, self.outcome_of(path, whole)] += 1
        print(f"{len(dump)} bytes: {sorted(counts.items())}", file=sys.stderr)
        self.assertFalse(counts["cut", "the same report"])
        self.assertTrue(counts["cut", "a warning"] and counts["flip", "a warning"])
