"""Small dumps whose code objects are made to take much memory or time, under a cap on both."""

import struct

import made_code as made
from hostile import TIGHT_LIMITS, HostileTestCase, capped, rows
from made_code import FUNCTION, INLINED, NAME, NAMESPACE, PARAMETER, PCS, TEXT, Dwarf, pcs, u32

BIAS = 0x7F0000100000
MIB = 1 << 20
PLACES = "SELECT DISTINCT function, file, line FROM frames"


def with_function(dwarf=None):
    """Leaves the function open, for its children."""
    dwarf = dwarf or Dwarf()
    dwarf.add(FUNCTION, (NAME, *PCS), b"named\0" + pcs(), children=True)
    return dwarf


def plain_function(**others):
    dwarf = with_function()
    dwarf.close()
    return dwarf.sections(**others)


class CodeTestCase(HostileTestCase):
    def dump_of(self, image, places=1, pe=0):
        waves = [("waves", BIAS + TEXT + 4 * i, 90402, 64) for i in range(places)]
        return self.snapshot(("code", BIAS, image, "file:///bomb"), *waves, pe=pe)

    def places(self, debug, query=PLACES, status=0, **options):
        dump = self.dump_of(made.code_object(debug, **options))
        found, self.warnings = rows(query, dump, status=status)
        return found

    def assert_refused(self, debug, **options):
        self.assert_past_a_limit(self.dump_of(made.code_object(debug, **options)))


class Sizes(CodeTestCase):
    def test_a_long_line_table_is_read(self):
        debug = plain_function(line=made.line_table(b"\x0e" * 7 * MIB))
        self.assertEqual(self.places(debug), [("named", "/src/a.hip", 7)])

    def test_many_files_in_a_folder_with_a_long_name(self):
        table = made.line_table(folder=b"/" * MIB, files=b"a\0\1\0\0" * 100_000)
        self.assertEqual(self.places(plain_function(line=table)), [("named", "/" * 4097 + "a", 7)])

    def test_compressed_sections_that_expand(self):
        self.assert_refused(plain_function(str=bytes(900 * MIB)), compress=True)

    def test_units_that_share_a_great_many_abbreviations(self):
        table = b"".join(made.abbreviation(code, made.UNIT, 0) for code in range(1, 20_001))
        self.assert_refused({"info": made.unit(made.uleb(20_000)) * 5000, "abbrev": table + b"\0"})

    def test_attributes_that_take_no_room(self):
        dwarf = Dwarf()
        dwarf.add(made.LABEL, (made.FLAG,) * 100_000, times=MIB)
        self.assert_refused(dwarf.sections())

    def test_a_great_many_sections(self):
        self.places(plain_function(), status=1, empty_sections=60_000)
        self.assertIn("more sections than the limit", self.warnings)

    def test_a_code_object_that_is_too_large_for_its_file(self):
        self.assertEqual(self.places(None, status=1, metadata=bytes(65 * MIB)), [(None,) * 3])
        self.assertIn("the code is past the limit", self.warnings)


class Shapes(CodeTestCase):
    def test_entries_nested_past_the_limit(self):
        for tag in (NAMESPACE, made.BLOCK, INLINED):
            with self.subTest(tag):
                dwarf = Dwarf() if tag == NAMESPACE else with_function()
                dwarf.add(tag, children=True, times=5000)
                self.assertEqual(len(self.places(dwarf.sections())), 1)

    def test_only_the_outer_inlined_frames_are_listed(self):
        dwarf = with_function()
        dwarf.add(INLINED, PCS, pcs(), children=True, times=1000)
        self.assertEqual(self.places(dwarf.sections(), "SELECT max(depth) FROM frames"), [(127,)])

    def test_only_the_first_parameters_are_listed(self):
        dwarf = Dwarf()
        integer = dwarf.add(made.BASE_TYPE, (made.SIZE, made.ENCODING), b"\4\5")
        seven = u32(integer) + b"\x02\x37\x9f"
        with_function(dwarf).add(PARAMETER, (made.TYPE, made.LOCATION), seven, times=100_000)
        query = "SELECT count(*) FROM arguments WHERE wave_id = 1"
        self.assertEqual(self.places(dwarf.sections(), query), [(64,)])

    def test_siblings_that_are_children_too(self):
        """Each level doubles the walk."""
        dwarf = with_function()
        dwarf.close()
        for _ in range(100):
            dwarf.add(NAMESPACE, (made.SIBLING,), u32(dwarf.offset + 5), children=True)
        dwarf.entries += b"\x7f"
        self.assert_refused(dwarf.sections())

    def test_references_that_loop(self):
        dwarf = Dwarf()
        types = [dwarf.add(tag, (made.TYPE,), u32(dwarf.offset)) for tag in (0x16, 0x0F, 0x26)]
        origin = dwarf.add(FUNCTION, (made.ORIGIN,), u32(dwarf.offset))
        with_function(dwarf)
        for each in types:
            dwarf.add(PARAMETER, (NAME, made.TYPE), b"p\0" + u32(each))
        dwarf.add(INLINED, (made.ORIGIN, *PCS), u32(origin) + pcs())
        query = "SELECT DISTINCT function FROM frames ORDER BY depth"
        self.assertEqual(self.places(dwarf.sections(), query), [(None,), ("named",)])

    def test_entries_that_share_a_long_range_list(self):
        dwarf = Dwarf()
        dwarf.add(FUNCTION, (made.RANGES,), u32(0), times=50_000)
        self.assert_refused(dwarf.sections(ranges=struct.pack("<QQ", 1, 2) * 200_000))

    def deep_place(self, add_to_each_frame, dwarf):
        with_function(dwarf)
        for _ in range(127):
            dwarf.add(INLINED, PCS, pcs(), children=True)
            add_to_each_frame()

    def test_parameters_that_share_a_huge_type(self):
        dwarf = Dwarf()
        huge = dwarf.add(made.STRUCTURE, (made.SIZE,), b"\x08", children=True)
        dwarf.add(made.LABEL, times=2 * MIB)
        dwarf.close()
        values = b"p\0" + u32(huge)
        self.deep_place(lambda: dwarf.add(PARAMETER, (NAME, made.TYPE), values, times=64), dwarf)
        self.assert_refused(dwarf.sections())

    def test_expressions_that_loop_or_nest(self):
        dwarf = Dwarf()
        integer = dwarf.add(made.BASE_TYPE, (made.SIZE, made.ENCODING), b"\4\5")
        nested = b"\x31"
        for _ in range(5000):
            nested = b"\xa3" + made.uleb(len(nested)) + nested
        with_function(dwarf)
        expressions = {"seven": b"\x37\x9f", "loop": b"\x2f\xfd\xff", "tall": b"\x31" * 100_000}
        for name, code in {**expressions, "nested": nested}.items():
            values = name.encode() + b"\0" + u32(integer) + made.uleb(len(code)) + code
            dwarf.add(PARAMETER, (NAME, made.TYPE, made.LOCATION), values)
        query = "SELECT DISTINCT name, value FROM arguments WHERE value NOT NULL"
        self.assertEqual(self.places(dwarf.sections(), query), [("seven", 7)])

    def test_metadata_that_nests_or_has_no_end(self):
        symbols = [(b"kernel", TEXT, 256, True), (b"kernel.kd", 2 * TEXT, 64, False)]
        argument = b"\x81\xab.value_kind\xa1x"
        kernel = b"\x82\xa7.symbol\xa9kernel.kd\xa5.args\xdc\xff\xff" + argument * 0xFFFF
        nested = b"\xa1x" + b"\x91" * 10 * MIB + b"\0"
        metadata = b"\x82" + nested + b"\xaeamdhsa.kernels\xdd\xff\xff\xff\xff" + kernel
        query = "SELECT count(*) FROM kernel_arguments"
        self.assertEqual(self.places(None, query, symbols=symbols, metadata=metadata), [(1024,)])

    def test_call_frame_rules_without_end(self):
        common = struct.pack("<iBBBBBBB", -1, 4, 0, 8, 0, 4, 4, 16)
        entry = struct.pack("<IQQ", 0, TEXT, 256) + b"\x0a" * 10 * MIB
        debug = {"frame": b"".join(u32(len(each)) + each for each in (common, entry))}
        self.assertEqual(self.places(debug), [("kernel", None, None)])

    def test_functions_that_are_too_large_to_scan(self):
        branch = u32(0xBF850001)  # s_cbranch_scc1 over the next
        for text in (made.S_BARRIER * 5 * MIB, made.S_BARRIER + branch * MIB):
            self.assertEqual(self.places(None, text=text), [("kernel", None, None)])

    def test_names_that_expand(self):
        self.assert_refused(None, symbols=[(made.explosive_symbol(35), TEXT, 256, True)])

    def test_a_name_that_only_a_later_command_expands(self):
        symbols = [(b"kernel", TEXT, 256, True), (made.explosive_symbol(35), 2 * TEXT, 8, False)]
        dump = self.dump_of(made.code_object(symbols=symbols))
        self.assertIn(
            "past the limit of memory", capped("memory", "--list", TIGHT_LIMITS[1], dump).stderr
        )

    def test_long_names_in_many_stacks(self):
        dwarf = with_function()
        dwarf.add(INLINED, (made.SHARED_NAME, *PCS), u32(0) + pcs(), children=True, times=127)
        image = made.code_object(dwarf.sections(str=b"n" * 60_000 + b"\0"))
        self.assert_past_a_limit(self.dump_of(image, 60))
