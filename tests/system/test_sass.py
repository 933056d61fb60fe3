"""The SASS decoder and stepper, on the kernels of tests/sass/waits.cu as nvcc compiled them for
each generation. Each is put in the place of a kernel in a real core."""

import json
import lzma
import struct
import sys

from cuda_cores import BANKS, DEVICES, METADATA, Core
from support import PROGRAMS, SOURCE, TestCase, query, tuples

sys.path.insert(0, str(SOURCE / "tests/sass"))
import compare_nvdisasm

STORED = json.loads(lzma.decompress((SOURCE / "tests/sass/waits.json.xz").read_bytes()))
PARAMETERS_AT = {"80": 0x160, "89": 0x160, "90": 0x210, "100": 0x380, "120": 0x380}
SEED, THREADS = 6, 64


def u32(value):
    return value % (1 << 32)


def u64(value):
    return value % (1 << 64)


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def inputs(thread):
    x = u64((SEED + thread) * 0x9E3779B97F4A7C15)
    y = u64((SEED ^ thread) * 0xC2B2AE3D27D4EB4F + 0x165667B1)
    return x, y, x >> 32, y >> 32


def shuffles(t):
    def a(thread):
        return inputs(thread)[2]

    def b(thread):
        return inputs(thread)[3]

    low = a(t ^ 5) ^ b(t - 3 if t % 32 >= 3 else t)
    return low ^ (a(t + 2 if t % 8 < 6 else t) ^ b(t // 16 * 16 + 9)) << 32


def votes(t):
    warp = [inputs(t // 32 * 32 + lane)[2:] for lane in range(32)]
    less = [a < b for a, b in warp]
    return (
        sum((a & 1) << lane for lane, (a, _) in enumerate(warp))
        + (any(less) << 32)
        + (all(less) << 33)
    )


def word_shifts(x, y, a, b):
    pair = b << 32 | a
    return u32(
        (a << b % 32) + (signed(b) >> a % 32) + (pair << x % 32 >> 32) + (pair >> min(y % 64, 32))
    )


def bits(x, y, a, b):
    lowest = u64(y << 20) & -u64(y << 20)
    counts = (
        bin(x).count("1") + (32 - (a >> b % 32).bit_length() << 8) + (lowest.bit_length() << 16)
    )
    return counts + (int(f"{b:032b}"[::-1], 2) << 32)


def permuted(x, y, a, b):
    picked = sum(((b << 32 | a) >> (y >> 4 * i & 7) * 8 & 255) << 8 * i for i in range(4))
    return u32(picked + signed(a, 8) + signed(b, 16) + (a >> 8 & 255))


OF_OWN_NUMBERS = {
    "sum": lambda x, y, a, b: x + y + SEED - a,
    "difference": lambda x, y, a, b: -x - y + signed(a - b),
    "scaled": lambda x, y, a, b: (x << 3) + y + (signed(a) << 4) + u32((b >> 27) + a),
    "high_product": lambda x, y, a, b: (
        x * y >> 64 ^ a * b >> 32 ^ u64(signed(a) * signed(b) >> 32 << 32)
    ),
    "signed_product": lambda x, y, a, b: signed(a) * signed(b) + y,
    "quotient": lambda x, y, a, b: x // 10007 + a % 1000 + int(signed(b) / 7),
    "shifts": lambda x, y, a, b: x << b % 64 ^ y >> a % 64 ^ signed(x, 64) >> (a >> 26),
    "word_shifts": word_shifts,
    "extremes": lambda x, y, a, b: (
        min(x, y)
        + max(signed(x, 64), signed(y, 64))
        + min(u32(a + 5), b)
        + max(signed(a), signed(b))
        + abs(signed(a))
    ),
    "logic": lambda x, y, a, b: (a & ~b | u32(x) & b) ^ ~y,
    "bits": bits,
    "bytes": permuted,
    "denormals": lambda x, y, a, b: 4 + (a & 0x800000 == 0) + 2 * (b & 0x800001 == 0),
    "choices": lambda x, y, a, b: (
        (1 if x < y else 20)
        + (300 if signed(x, 64) >= signed(y, 64) and a & 4 else 4000)
        + (x if (signed(a) < 0) != (b > a) else y)
    ),
}
OF_THREAD = {
    **{name: lambda t, f=f: f(*inputs(t)) for name, f in OF_OWN_NUMBERS.items()},
    "shuffles": shuffles,
    "votes": votes,
    "uniform": lambda t: (SEED * SEED * 0x123456789 >> SEED) + 3 - (SEED << 35) + t,
}
WAITS = {
    "at_least": (40, 8, ">=", 7),
    "half_word": (40, 4, "==", 7),
    "lock": (64, 4, "==", 0),
    "deadline": (40, 8, "==", 7),
    "abortable": (40, 8, "==", 7),
    "through_call": (40, 8, ">=", 7),
    "one_lane": (40, 8, "==", 7),
}


class Sass(TestCase):
    def test_the_decoder_agrees_with_nvdisasm(self):
        for sm, kernels in STORED.items():
            for name, kernel in kernels.items():
                with self.subTest(sm=sm, kernel=name):
                    code = bytes.fromhex(kernel["code"])
                    found = compare_nvdisasm.disagreements(
                        PROGRAMS / "sass_print", sm, code, kernel["text"]
                    )
                    self.assertEqual(found, ([], {}))

    def test_the_comparison_can_fail(self):
        self.assertTrue(
            compare_nvdisasm.agree("IADD3 R1, R2, 0xffffffff, RZ", "IADD3 R1, R2, -0x1, RZ", 0)
        )
        for other in (
            "IADD3 R1, -R2, -0x1, RZ",
            "IADD3.X R1, R2, -0x1, RZ",
            "@P0 IADD3 R1, R2, -0x1, RZ",
        ):
            self.assertFalse(compare_nvdisasm.agree("IADD3 R1, R2, 0xffffffff, RZ", other, 0))

    def waits_of(self, sm, names):
        """The waits of each kernel, as offsets from its words."""
        core = Core("busy")
        core.restart()
        core.of_type(DEVICES)[0].set("II", 56, int(sm) // 10, int(sm) % 10)
        core.grid.set("Q", 48, PARAMETERS_AT[sm])
        core.write_memory(core.words + 512, struct.pack("<Q", 1) * THREADS)
        constants = core.words + 2048
        core.of_type(BANKS)[0].data += struct.pack("<QII", constants, 256, 2)
        for name in names:
            core.kernel().data = bytearray.fromhex(STORED[sm][name]["code"])
            core.write_memory(constants, bytes.fromhex(STORED[sm][name]["constants"]))
            core.of_type(METADATA)[0].set("I", 28, list(STORED[sm]).index(name))
            core.save(self.folder / sm / f"{name}.nvcudmp")
        found = {name: [] for name in names}
        for path, *wait in tuples(
            query(
                f"""SELECT DISTINCT source, address - {core.words}, size, op, awaited
            FROM waits JOIN waves USING (wave_id) JOIN snapshots USING (snapshot_id) ORDER BY 2""",
                self.folder / sm,
            )
        ):
            found[path.rsplit("/")[-1].split(".")[0]].append((*wait[:3], u64(wait[3] or 0)))
        return found

    def test_arithmetic(self):
        for sm in STORED:
            for name, waits in self.waits_of(sm, OF_THREAD).items():
                with self.subTest(sm=sm, kernel=name):
                    wanted = [
                        (512 + 8 * t, 8, "==", u64(OF_THREAD[name](t))) for t in range(THREADS)
                    ]
                    self.assertEqual(waits, wanted)

    def test_wait_loops(self):
        for sm in STORED:
            for name, waits in self.waits_of(sm, WAITS).items():
                with self.subTest(sm=sm, kernel=name):
                    self.assertEqual(
                        [(*w[:2], ">=", 7) if w[2:] == (">", 6) else w for w in waits],
                        [WAITS[name]],
                    )
