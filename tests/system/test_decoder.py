"""The instruction decoder against LLVM's disassembler, on the stored objects it can read."""

import sys

from support import PROGRAMS, SOURCE, TestCase, needs, run

FOLDER = SOURCE / "tests" / "isa"


def compare(listing, status):
    command = [sys.executable, FOLDER / "compare_objdump.py", "gfx90a"]
    return run(*command, "--decoder", PROGRAMS / "print_instructions", input=listing, status=status)


class Decoder(TestCase):
    @needs("llvm-objdump")
    def test_agrees_with_llvm(self):
        for level in "O0", "O2":
            listing = run(
                "llvm-objdump", "-d", "--mcpu=gfx90a", FOLDER / f"gfx90a-{level}.co"
            ).stdout
            self.assertRegex(compare(listing, 0).stdout, r"^\d{4,} instr.* 0 disagree\n0 cannot")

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
