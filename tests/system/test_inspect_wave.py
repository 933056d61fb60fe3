"""shmemanalyze wave."""

import os
import re
import shutil

from demo import KERNELS
from inspecting import InspectTestCase, analyze
from support import SOURCE, needs, query, run

PC = 0x7F0000001000
GFX90A = 90010
BARRIER_THEN_END = bytes.fromhex("00008abf000081bf")
INSTRUCTION = re.compile(r"^    (=>|  ) 0x(\w+):((?: [0-9a-f]{8})+) *([^;\n]*)", re.M)


def wave(*words, **options):
    return analyze("wave", *words, **options).stdout


def ids(*words):
    return [int(n) for n in re.findall(r"^Wave (\d+):", wave("--show=waits", *words), re.M)]


def row(first, count=8):
    return " ".join(f"{first + n:08x}" for n in range(count))


class WaveTest(InspectTestCase):
    def three_waves(self, version=GFX90A, lanes=64, code=BARRIER_THEN_END, pc=PC):
        return self.snapshot(("memory", PC, code, "-"), ("waves", pc, version, lanes))

    def test_registers_and_lds_of_each_family(self):
        for version, lanes in ((GFX90A, 64), (90402, 64), (100300, 64), (110000, 32), (120001, 32)):
            with self.subTest(version=version):
                text = wave("-w2", "--disassembler=none", self.three_waves(version, lanes))
                self.assertRegex(text, rf"pc +0*{PC:x} +exec +0*f0 ")
                self.assertRegex(text, r"m0 +00001234")
                self.assertIn(f"s8    {row(0x510008)}\n", text)
                self.assertIn("v1    [all] 00000001\n", text)
                self.assertIn(f"v7     [ 0] {row(0x610700)}\n", text)
                self.assertIn(f"[{lanes - 8}] {row(0x610200 + lanes - 8)}\n    v3 ", text)
                self.assertEqual(f"a7     [ 0] {row(0xA10700)}\n" in text, version < 100000)
                self.assertRegex(text, r"0x0020 0{8} 00c0ffee( 0{8}){6}\n.*0x0040.*\n    \*\n")
                self.assertIn(f"=> {PC:#x}: bf8a0000\n", text)

    def test_a_fault_comes_first_and_is_not_hidden_by_its_pc(self):
        dump = self.three_waves()
        self.assertEqual(ids(dump), [3, 1])
        self.assertEqual(ids("--all", dump), [3, 1, 2])
        text = wave(dump)
        self.assertIn("State: stopped: page fault\n", text)
        self.assertIn("Other chosen waves at this PC: 1\n", text)
        self.assertIn("LDS: see wave 3\n", text)

    def test_choosing_waves(self):
        dumps = self.dumps_of("absent-pe", "--workgroups=1")
        for words, condition in (
            (["--pe=1,3"], "pe IN (1, 3)"),
            (["--pe=1", "--pe=2", "--state=Waiting"], "pe IN (1, 2) AND state = 'waiting'"),
            (["--group=2-3"], "group_id IN (2, 3)"),
            (["--workgroup=2"], "workgroup_id = 2"),
            (["--wg=0,0", "--snapshot=4"], "snapshot_id = 4"),
            (["--wave=3-5,9"], "wave_id IN (3, 4, 5, 9)"),
        ):
            rows = query(f"SELECT wave_id FROM waves WHERE {condition} ORDER BY 1", dumps)
            self.assertEqual(ids("--all", *words, dumps), [row["wave_id"] for row in rows])
        sql = "SELECT DISTINCT code_offset FROM waves JOIN stack_frames USING (stack_id)"
        self.assertEqual(len(ids(dumps)), len(query(sql + " WHERE depth = 0", dumps)))
        self.assertIn("no wave", analyze("wave", "--wg=1", dumps, status=1).stderr)
        analyze("wave", "--state=x' OR '1", dumps, status=2)
        text = wave("--pe=2", "--state=waiting", dumps)
        self.assertRegex(text, r"heap\+0x28 at 0x\w+ \(8 bytes\) holds 0, awaited >= 7;")
        self.assertRegex(text, r"#\d+ +0x\w+ solver_step \(.*fault=1\) at \S+shmem.hip:\d+\n")

    @needs("llvm-objdump")
    def test_the_code_is_what_llvm_objdump_prints(self):
        # Versions of LLVM spell some operands differently, so both must use the same library.
        libraries = run("ldd", shutil.which("llvm-objdump"), status=None).stdout
        shared = re.search(r"=> (\S*/libLLVM[-.]\S+)", libraries)
        choice = [f"--disassembler={shared[1]}"] if shared else []
        for build in ("O0", "O2", "stripped"):
            dumps = self.dumps_of("slot-off", "--gpu=gfx90a", f"--build={build}")
            listing = run("llvm-objdump", "-dz", KERNELS / f"shmem-gfx90a-{build}.co").stdout
            expected = {
                int(address, 16): (words.lower().split(), text.split())
                for text, address, words in re.findall(
                    r"^\t(.*?)\s*// (\w+):((?: [0-9A-F]{8})+)", listing, re.M
                )
            }
            text = wave("--pe=1", "--show=code", "--context=100", *choice, dumps)
            bias = int(re.search(r"load bias (\w+)", text)[1], 16)
            lines = INSTRUCTION.findall(text)
            self.assertGreater(len(lines), 100)
            for _, address, words, instruction in lines:
                theirs = expected[int(address, 16) - bias]
                # An older LLVM knows fewer instructions than the compiler that built the code.
                if theirs[1][0] != ".long":
                    self.assertEqual(words.split(), theirs[0])
                    if shared:
                        self.assertEqual(instruction.split(), theirs[1])
            for source, target in re.findall(r"0x(\w+): .* ; to 0x(\w+)", text):
                self.assertIn(int(target, 16) - bias, expected, source)

    def test_a_library_that_is_unfit_leaves_raw_words(self):
        dump = self.three_waves()
        for library in ("/no/such/library.so", "libm.so.6"):
            done = analyze("wave", "-w1", "--show=code", f"--disassembler={library}", dump)
            self.assertIn("as raw words", done.stdout)
            self.assertTrue(done.stdout.endswith(f"{PC + 4:#x}: bf810000\n"))
        # LLVM exits on a GPU that it does not know, and all but the newest lack this one.
        done = analyze("wave", "-w1", "--show=code,system", self.three_waves(120500, 32))
        self.assertEqual((done.stdout.count("System registers"), done.stderr), (1, ""))

    def test_junk_and_absent_code(self):
        junk = b"".join((n * 0x9E3779B1 % 2**32).to_bytes(4, "little") for n in range(16384))
        text = wave(
            "-w1", "--show=code", "--context=4096", self.three_waves(code=junk, pc=PC + 32768)
        )
        self.assertEqual(
            [int(at, 16) for mark, at, *_ in INSTRUCTION.findall(text) if mark == "=>"],
            [PC + 32768],
        )
        self.assertIn("Code: unknown", wave(self.three_waves(pc=PC + 4096)))

    def test_source_text_comes_only_from_an_offered_folder(self):
        dump = self.dumps_of("loop-global")
        path = SOURCE / "fixtures/kernels/loops.hip"
        self.assertNotRegex(wave("--show=code", dump, cwd=SOURCE), r"loops.hip:\d+: ")
        offered = self.folder / "offered"
        offered.mkdir()
        copy = offered / "loops.hip"

        def quoted():
            text = wave("--show=code", "--source-dir", offered, dump)
            return re.findall(r"loops.hip:(\d+): (.*)", text)

        copy.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\x1b\r\n"))
        self.assertTrue(quoted())
        for number, line in quoted():
            original = path.read_text().splitlines()[int(number) - 1]
            self.assertEqual(line, original.strip().replace("\t", " ") + "\\x1b")
        copy.unlink()
        copy.symlink_to(shutil.copy(path, self.folder))
        self.assertEqual(quoted(), [])
        copy.unlink()
        os.mkfifo(copy)
        self.assertEqual(quoted(), [])
