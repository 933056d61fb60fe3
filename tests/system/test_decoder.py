"""The instruction decoder against LLVM's disassembler, whose answers are stored."""

import lzma
import re
import sys

from support import PROGRAMS, SOURCE, TestCase, run

FOLDER = SOURCE / "tests" / "isa"


def compare(listing, status, target="gfx90a", lanes="64"):
    command = [sys.executable, FOLDER / "compare_objdump.py", target]
    command += ["--decoder", PROGRAMS / "print_instructions", *["--wave64"] * (lanes == "64")]
    return run(*command, input=listing, status=status)


class Decoder(TestCase):
    def reports(self, source):
        text = lzma.decompress((FOLDER / "listings.txt.xz").read_bytes()).decode()
        parts = re.findall(rf"# {source} (\w+) (\d+)\n([^#]*)", text)
        self.assertEqual(len(parts), 13)
        for target, lanes, listing in parts:
            report = compare(listing, None, target, lanes).stdout
            with self.subTest(target=target, lanes=lanes):
                self.assertRegex(report, r"^\d{3,} instr.* 0 disagree\n")
            yield re.search(r"(\d+) instr.*\n(\d+) cannot be stepped(.*)", report).groups()

    def test_compiled_code_agrees_with_llvm_and_can_be_stepped(self):
        for _, _, not_stepped in self.reports("compiled"):
            self.assertLessEqual(set(not_stepped.split()), {"s_code_end", "v_illegal"})  # padding

    def test_every_opcode_agrees_with_llvm(self):
        for count, not_stepped, _ in self.reports("opcodes"):
            self.assertLess(int(not_stepped), int(count) / 8)

    def test_comparison_notices_differences(self):
        listing = (
            "\ts_mov_b32 s4, s9 // 0000: BE840008\n"
            "\tglobal_load_dword v1, v[2:3], off offset:4 glc // 0004: DC518008 017F0002\n"
            "\ts_setvskip s0, s0 // 000C: BF100000\n"
            "\ts_nop 0 // 0010: BF800000 00000000\n"
            "\ts_branch 65530 // 0018: BF82FFFA\n"
        )
        report = compare(listing, 1).stdout
        for text in "s9 is", "offset is 8", "length is 4", "3 disagree", "0 of 1 wait loops":
            self.assertIn(text, report)
