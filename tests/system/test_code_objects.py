"""Names, lines, CFI and the prologue scan against LLVM's tools, on the stored code objects."""

import sys

from support import PROGRAMS, SOURCE, TestCase, needs, run

FOLDER = SOURCE / "tests/code_objects"
sys.path.append(str(FOLDER))
import compare_llvm  # noqa: E402


class CodeObjects(TestCase):
    @needs("llvm-symbolizer", "llvm-objdump")
    def test_agree_with_llvm(self):
        # LLVM 14 can disassemble no other.
        for name in ("gfx90a-O0", "gfx90a-O2", "gfx90a-dwarf4"):
            with self.subTest(name):
                counts, problems = compare_llvm.compare(
                    PROGRAMS / "print_code", FOLDER / f"{name}.co"
                )
                self.assertEqual(problems, [])
                self.assertEqual((counts["found/cfi"], counts["kernel/cfi"]), (6, 1))

    def test_the_scan_agrees_with_cfi_on_every_gpu(self):
        paths = sorted(FOLDER.glob("*.co"))
        self.assertGreater(len(paths), 10)
        for path in paths:
            with self.subTest(path.name):
                _, version, lanes = compare_llvm.target_of(path)
                lines = run(PROGRAMS / "print_code", path, version, lanes).stdout.splitlines()
                calls = [row[3:6] for row in (line.split("\t") for line in lines) if row[3:]]
                self.assertEqual(
                    sorted(calls), [["cfi", "found", ""]] * 6 + [["cfi", "kernel", ""]]
                )
