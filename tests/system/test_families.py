"""Each hang gives the same waits and verdict on every GPU, from a default capture.

CI runs a sample. With SHMEM_EVERY_FAMILY=1, every scenario runs on every GPU in every build.
"""

import os

from demo import KERNELS, DemoTestCase, scenarios
from support import tuples
from tables import queries

RADEONS = "gfx1030", "gfx1100", "gfx1201"
GPUS = "gfx908", "gfx90a", "gfx950", *RADEONS, "gfx1250"
BUILDS = [(gpu, build) for gpu in GPUS for build in ("O0", "O2", "stripped")]
BUILDS += [(gpu, "wave64") for gpu in RADEONS]

# Addresses differ between runs, and the number of waves with their size.
ANSWERS = [
    "SELECT DISTINCT pe, address % 4096, size, value, op, awaited, is_signed "
    "FROM waits JOIN waves USING (wave_id) ORDER BY 1, 2, 3, 4, 5, 6",
    "SELECT DISTINCT pe FROM waves WHERE state NOT IN ('waiting', 'barrier')",
    "SELECT outcome FROM verdicts",
    "SELECT DISTINCT kind, pe FROM findings ORDER BY 1, 2",
    "SELECT pe FROM blamed ORDER BY 1",
]


class Families(DemoTestCase):
    def answers(self, scenario, gpu, build):
        dumps = self.dumps_of(scenario, f"--gpu={gpu}", f"--build={build}")
        return [tuples(rows) for rows in queries(ANSWERS, dumps)]

    def check(self, scenario, builds):
        expected = {}
        for gpu, build in builds:
            like = build.replace("wave64", "O2")
            if like not in expected:
                expected[like] = self.answers(scenario, "gfx942", like)
                waits, not_waiting = expected[like][:2]
                self.assertTrue(waits)
                self.assertEqual(not_waiting, [])
            with self.subTest(scenario=scenario, gpu=gpu, build=build):
                self.assertEqual(self.answers(scenario, gpu, build), expected[like])

    def test_loops(self):
        loops = [name for name in scenarios() if name.startswith(("loop-", "delay-"))]
        self.assertGreater(len(loops), 15)
        for number, name in enumerate(loops):
            sample = BUILDS[number % 8 :: 8]
            self.check(name, BUILDS if os.getenv("SHMEM_EVERY_FAMILY") else sample)

    def test_absent_pe(self):
        self.check("absent-pe", BUILDS if os.getenv("SHMEM_EVERY_FAMILY") else BUILDS[1::2])

    def test_a_word_in_pinned_memory_is_kept_without_its_neighbours(self):
        for gpu in GPUS:
            with self.subTest(gpu):
                waits, near = queries(
                    [
                        "SELECT DISTINCT address % 4096, value, op, awaited FROM waits",
                        "SELECT DISTINCT memory(waves.snapshot_id, address + 1024, 8) "
                        "FROM waits JOIN waves USING (wave_id)",
                    ],
                    self.dumps_of("loop-pinned", f"--gpu={gpu}"),
                )
                self.assertEqual((tuples(waits), tuples(near)), ([(0x28, 0, ">=", 7)], [(None,)]))

    def test_a_grid_too_large_for_the_gpu(self):
        for gpu, units in zip(GPUS, (120, 110, 256, 80, 96, 64, 256)):
            with self.subTest(gpu):
                found = "SELECT kind, residency_limit, limited_by FROM findings, dispatches"
                # Without this, gfx90a does not record which workgroups are resident.
                env = {"HSA_ENABLE_DEBUG": "1"}
                (rows,) = queries([found], self.dumps_of("grid-too-large", f"--gpu={gpu}", env=env))
                self.assertEqual(tuples(rows), [("grid_not_resident", units, "lds")])

    def test_a_named_barrier_in_code_of_ones_own(self):
        code = KERNELS / "barriers-gfx1250-O2.co"
        states, waits = queries(
            [
                "SELECT DISTINCT wave_in_group, state, reason LIKE '%named barrier%' "
                "FROM waves ORDER BY 1",
                "SELECT DISTINCT name, op, awaited FROM waits",
            ],
            self.dumps_of("loop-global", "--gpu=gfx1250", "--code", code),
        )
        self.assertEqual(
            tuples(states), [(0, "barrier", 1), (1, "barrier", 1), (2, "waiting", None)]
        )
        self.assertEqual(tuples(waits), [("words+0x28", "==", 7)])
