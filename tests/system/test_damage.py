"""Cut and changed dumps, through the command. The unit tests try every byte on the reader."""

import json
import struct

from demo import DemoTestCase
from hostile import capped, flipped, frames
from support import needs
from targets import plain_core

VERDICT = "SELECT outcome, v.kind, pe FROM verdicts v LEFT JOIN findings USING (finding_id)"


def damaged_copies(dump):
    """A frame is lost whole, so one change and one cut in each stand for all its bytes."""
    for number, (start, end) in enumerate(frames(dump)):
        yield f"frame {number} changed", flipped(dump, (start + end) // 2)
        yield f"frame {number} cut", dump[: end - 1]
    yield "seek table changed", flipped(dump, len(dump) - 20)
    yield "seek table cut", dump[:-1]


class Damage(DemoTestCase):
    def verdicts(self, *inputs, status):
        done = capped("sql", "--format=json", "-e", VERDICT, *inputs, status=status)
        return [tuple(row.values()) for row in json.loads(done.stdout)], done.stderr

    def assert_no_wrong_verdict(self, folder, victim, copies):
        ((outcome, kind, pe),), _ = self.verdicts(folder, status=0)
        self.assertNotEqual(outcome, "none")
        for name, data in copies:
            with self.subTest(name):
                victim.write_bytes(data)
                verdicts, warnings = self.verdicts(folder, status=1)
                self.assertIn(victim.name, warnings)
                for verdict in verdicts:
                    if verdict[0] in ("shown", "none"):
                        self.assertEqual(verdict, (outcome, kind, pe))

    def test_the_culprits_dump(self):
        folder = self.dumps_of("absent-pe")
        (victim,) = folder.glob("pe2_*")
        self.assert_no_wrong_verdict(folder, victim, damaged_copies(victim.read_bytes()))

    def test_the_only_dump_with_waves(self):
        folder = self.dumps_of("waves-run-on")
        (victim,) = folder.glob("pe0_*")
        self.assert_no_wrong_verdict(folder, victim, damaged_copies(victim.read_bytes()))

    def test_lost_waves_are_not_progress(self):
        folder = self.dumps_of("slot-off", capture=("--samples", "2", "--interval", "0.05"))
        (victim,) = folder.glob("pe1_*_2.zst")
        self.assert_no_wrong_verdict(folder, victim, damaged_copies(victim.read_bytes()))

    @needs("zstd")
    def test_a_lost_control_stack_blames_nobody(self):
        for scenario in ("contended-lock", "two-streams"):
            folder = self.dumps_of(scenario)
            (victim,) = folder.glob("pe0_*")
            copies = list(without_one_control_stack(plain_core(victim)))
            self.assertTrue(copies)
            self.assert_no_wrong_verdict(folder, victim, copies)


def without_one_control_stack(core):
    """A save area's header: the control stack's offset and size, then the waves' end and size."""
    (first,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    for kind, _, at, _, _, size, _, _ in struct.iter_unpack(
        "<IIQQQQQQ", core[first : first + 56 * count]
    ):
        if kind == 1 and size >= 16:
            offset, control_size, end, wave_size = struct.unpack_from("<IIII", core, at)
            if control_size and wave_size and offset + control_size == end - wave_size:
                yield f"header at {at}", flipped(core, at + 4)
