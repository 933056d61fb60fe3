"""What waiting waves would store, if their waits ended."""

from demo import FLAG_OFFSET, FLAG_VALUE, KERNELS, DemoTestCase
from support import query, tuples

WRITERS = """SELECT DISTINCT address - {heap}, waiting_lanes, writer_lanes, relation, value
    FROM local_writers ORDER BY 1"""
ENDINGS = "SELECT DISTINCT ending FROM lookaheads WHERE wave_id IS NOT NULL"


class Lookahead(DemoTestCase):
    def each_build(self, scenario, *options):
        """Gives the dump of each build, and the address of its words."""
        for build in "O2", "O0":
            code = KERNELS / f"writers-gfx942-{build}.co"
            with self.demo(scenario, "--code", code, *options) as job:
                job.capture(self.folder / f"{build}.zst")
            yield self.folder / f"{build}.zst", job.heaps[0]

    def test_lanes_that_are_masked_off(self):
        for dump, heap in self.each_build("loop-lanes"):
            expected = [(4 * n, 2 << n, 1 << n, "masked lanes", FLAG_VALUE) for n in (0, 2, 4, 6)]
            self.assertEqual(tuples(query(WRITERS.format(heap=heap), dump)), expected)

    def test_later_waits_a_deadline_a_barrier_and_lds(self):
        stores = """SELECT wave_in_group, waits_before, operation, value, lanes < 0, file_name(file)
            FROM future_stores JOIN waves USING (wave_id) WHERE NOT in_lds"""
        for dump, _ in self.each_build("full-device", "--workgroups", "1"):
            self.assertEqual(
                tuples(query(stores, dump)), [(3, 3, "add", 2 * FLAG_VALUE, 1, "writers.hip")]
            )
            self.assertEqual(tuples(query(ENDINGS, dump)), [("ended",)])

    def test_a_queued_kernel_and_an_address_that_the_awaited_value_decides(self):
        for dump, heap in self.each_build("full-ring"):
            expected = [(FLAG_OFFSET, 1, 1, "queued kernel", FLAG_VALUE)]
            self.assertEqual(tuples(query(WRITERS.format(heap=heap), dump)), expected)
            self.assertEqual(query("SELECT * FROM future_stores WHERE wave_id NOT NULL", dump), [])
            self.assertEqual(tuples(query(ENDINGS, dump)), [("limit",)])
