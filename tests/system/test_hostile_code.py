"""Small dumps whose code objects are made to take much memory or time, under a cap on both."""

import struct

import made_code as made
from hostile import HostileTestCase, rows
from made_code import FUNCTION, INLINED, NAME, NAMESPACE, PARAMETER, PCS, TEXT, Dwarf, pcs, u32
from support import needs
from targets import plain_core

BIAS = 0x7F0000100000
MIB = 1 << 20
PLACES = "SELECT DISTINCT function, file, line FROM frames"
IGNORED = "its debug information is past the limit"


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

    def assert_ignored(self, debug, **options):
        self.assertEqual(
            [row[1:] for row in self.places(debug, status=1, **options)], [(None,) * 2]
        )
        self.assertIn(IGNORED, self.warnings)


class Sizes(CodeTestCase):
    def test_a_long_line_table_is_read(self):
        debug = plain_function(line=made.line_table(b"\x0e" * 7 * MIB))
        self.assertEqual(self.places(debug), [("named", "/src/a.hip", 7)])

    def test_a_longer_one_is_ignored_and_the_symbols_stay(self):
        debug = plain_function(line=made.line_table(b"\x0e" * 30 * MIB))
        self.assertEqual(self.places(debug, status=1), [("kernel", None, None)])
        self.assertIn(IGNORED, self.warnings)

    def test_many_files_in_a_folder_with_a_long_name(self):
        table = made.line_table(folder=b"/" * MIB, files=b"a\0\1\0\0" * 100_000)
        self.assertEqual(self.places(plain_function(line=table)), [("named", "/" * 4097 + "a", 7)])

    def test_compressed_sections_that_expand(self):
        for padding in (0, 40 * MIB):
            debug = plain_function(str=bytes(200 * MIB))
            self.assert_ignored(debug, compress=True, metadata=bytes(padding))

    def test_a_great_many_units(self):
        self.assert_ignored({"info": made.unit(b"\0") * 400_000, "abbrev": b"\0"})

    def test_units_that_share_a_great_many_abbreviations(self):
        table = b"".join(made.abbreviation(code, made.UNIT, 0) for code in range(1, 20_001))
        self.assert_ignored({"info": made.unit(made.uleb(20_000)) * 5000, "abbrev": table + b"\0"})

    def test_attributes_that_take_no_room(self):
        dwarf = Dwarf()
        dwarf.add(made.LABEL, (made.FLAG,) * 100_000, times=MIB)
        self.assert_ignored(dwarf.sections())

    def test_a_great_many_sections(self):
        self.places(plain_function(), status=1, empty_sections=60_000)
        self.assertIn("more sections than the limit", self.warnings)

    def test_a_code_object_that_is_too_large_for_its_file(self):
        self.assertEqual(self.places(None, status=1, metadata=bytes(65 * MIB)), [(None,) * 3])
        self.assertIn("the code is past the limit", self.warnings)

    def test_the_code_of_many_small_files_shares_one_limit(self):
        images = (made.code_object(metadata=bytes(60 * MIB + pe)) for pe in range(5))
        bombs = [self.dump_of(image, pe=10 + pe) for pe, image in enumerate(images)]
        real = self.dumps_of("loop-global")
        query = """SELECT pe >= 10, count(DISTINCT snapshot_id)
            FROM waves JOIN frames USING (wave_id) WHERE function NOT NULL GROUP BY 1"""
        found, warnings = rows(query, *bombs, real)
        self.assertEqual(found, [(0, 1), (1, 3)])
        self.assertEqual(warnings.count("the code is past the limit"), 2)

    @needs("zstd")
    def test_one_stretch_of_memory_listed_as_many_code_objects(self):
        """It is no code object, so that none of the readings is kept."""
        listed = [
            ("code", BIAS + (i << 16), b"x", f"memory://{i}#offset={1 << 32}&size={60 * MIB}")
            for i in range(16)
        ]
        dump = self.snapshot(("memory", 1 << 32, bytes(60 * MIB), "-"), *listed)
        _, warnings = rows("SELECT 1", self.as_foreign(plain_core(dump)))
        self.assertIn("the code is past the limit", warnings)


class Shapes(CodeTestCase):
    def test_entries_nested_without_end(self):
        for tag in (NAMESPACE, made.BLOCK, INLINED):
            with self.subTest(tag):
                dwarf = Dwarf() if tag == NAMESPACE else with_function()
                dwarf.add(tag, children=True, times=2 * MIB)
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
        self.assertEqual(len(self.places(dwarf.sections())), 1)

    @needs("zstd")
    def test_the_same_among_rocshmems_types(self):
        dwarf = Dwarf()
        dwarf.add(NAMESPACE, (NAME,), b"rocshmem\0", children=True)
        for _ in range(1000):
            dwarf.add(NAMESPACE, (made.SIBLING,), u32(dwarf.offset + 5), children=True)
        symbols = [(b"kernel", TEXT, 256, True), (b"ROCSHMEM_CTX_DEFAULT", 2 * TEXT, 8, False)]
        image = made.code_object(dwarf.sections(), symbols=symbols)
        uri = f"memory://1#offset={1 << 32}&size={len(image)}"
        dump = self.snapshot(
            ("memory", 1 << 32, image, "-"), ("code", BIAS, b"x", uri), ("waves", BIAS, 90402, 64)
        )
        found, _ = rows(
            "SELECT count(*) FROM runtimes", self.as_foreign(plain_core(dump)), status=0
        )
        self.assertEqual(found, [(1,)])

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
        for entry in (struct.pack("<QQ", 1, 2), struct.pack("<qQ", -1, 2)):  # a range, and a base
            self.assertEqual(len(self.places(dwarf.sections(ranges=entry * 200_000))), 1)

    def test_range_lists_that_look_like_base_addresses_when_read_askew(self):
        """Clang writes the first for a unit of many templates, and the second for a large one."""
        kernels = (b"\3" + made.uleb(index) + made.uleb(256) for index in range(1000))
        far = (b"\4" + made.uleb(11 * MIB + at) * 2 for at in range(0, 800, 8))
        for entries in (kernels, far):
            debug = plain_function(line=made.line_table(), rnglists=b"".join(entries) + b"\0")
            self.assertEqual(self.places(debug), [("named", "/src/a.hip", 7)])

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
        self.assertEqual(self.places(dwarf.sections(), "SELECT max(depth) FROM frames"), [(127,)])

    def test_parameters_that_share_a_long_location_list(self):
        dwarf = Dwarf()
        self.deep_place(
            lambda: dwarf.add(PARAMETER, (made.LOCATION_LIST,), u32(0), times=64), dwarf
        )
        debug = dwarf.sections(loc=struct.pack("<QQH", 1, 2, 0) * 100_000)
        dump = self.dump_of(made.code_object(debug), 5)
        self.assertEqual(rows("SELECT max(depth) FROM frames", dump, status=0)[0], [(127,)])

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
        name = made.explosive_symbol(35)
        found = self.places(None, symbols=[(name, TEXT, 256, True)])
        self.assertEqual(found, [(name.decode(), None, None)])

    def test_many_names_that_each_expand_almost_too_far(self):
        dwarf = with_function()
        dwarf.add(INLINED, (made.LINKAGE_NAME, *PCS), u32(0) + pcs(), children=True, times=127)
        image = made.code_object(dwarf.sections(str=made.explosive_symbol(10) + b"\0"))
        found, _ = rows("SELECT count(*) FROM waves", self.dump_of(image, 2), status=0)
        self.assertEqual(found, [(6,)])


class Rows(CodeTestCase):
    def with_long_names(self, **options):
        dwarf = with_function()
        dwarf.add(INLINED, (made.SHARED_NAME, *PCS), u32(0) + pcs(), children=True, times=127)
        return made.code_object(dwarf.sections(str=b"n" * 60_000 + b"\0"), **options)

    def bombs(self, count):
        images = (self.with_long_names(metadata=bytes(i)) for i in range(count))
        return [self.dump_of(image, 12, pe) for pe, image in enumerate(images, 10)]

    def test_stacks_with_long_names_cost_only_their_file(self):
        query = "SELECT DISTINCT state FROM waves WHERE pe < 10 ORDER BY 1"
        found, warnings = rows(query, *self.bombs(1), *self.job())
        self.assertEqual(found, [("barrier",), ("waiting",)])
        self.assertEqual(warnings.count("waves and packets were not examined"), 1)

    def test_many_such_files_share_one_limit(self):
        _, warnings = rows("SELECT 1", *self.bombs(40))
        self.assertEqual(warnings.count("waves and packets were not examined"), 40)

    def test_one_deep_stack_of_them(self):
        words = [
            0xBA800003,  # s_call_b64 s[0:1], the first function
            0xBF06800E,  # s_cmp_eq_u32 s14, 0
            0xBF84FFFD,  # s_cbranch_scc0 to the start
            0xBF810000,  # s_endpgm
        ]
        for pair in range(2, 12, 2):  # Each function calls the next, and returns.
            words += [0xBA800001 | pair << 16, 0xBE801D00 | pair - 2]
        words += [0xBE8C1C00, 0xC0020386, 0, 0xBF8CC07F, 0xBE801D0A]  # s14 = a word of this code
        image = self.with_long_names(text=b"".join(map(u32, words)))
        query = "SELECT count(*) FROM stacks WHERE end_reason = 'the stack is too deep'"
        self.assertEqual(rows(query, self.dump_of(image), status=0)[0], [(1,)])
