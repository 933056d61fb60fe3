"""shmemanalyze memory and compare."""

import json
import math
import random
import re
import shutil
import struct
import subprocess

from inspecting import HEAP, InspectTestCase, analyze, needs_numpy, numpy_python
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, query, run

CODES = dict(zip("i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64".split(), "bhiqBHIQefd"))
DIFFERENT, UNDECIDED = 3, 4


def pack(kind, values):
    if kind == "bf16":
        return b"".join(struct.pack("<f", value)[2:] for value in values)
    return struct.pack(f"<{len(values)}{CODES[kind]}", *values)


def shown(*words):
    """The words of each line below the heading, less its index."""
    lines = analyze("memory", *words).stdout.splitlines()[1:]
    return [word for line in lines for word in line.split()[1:]]


class MemoryTest(InspectTestCase):
    def test_each_type_shows_what_python_reads(self):
        data = random.Random(1).getrandbits(8 * 512).to_bytes(512, "little")
        (dump,) = self.heaps(data)
        for kind, code in CODES.items():
            values = [value for (value,) in struct.iter_unpack(f"<{code}", data)]
            words = shown("heap", "-t", kind.upper(), "-n", len(values), dump)
            if kind[0] != "f":
                self.assertEqual([int(word) for word in words], values)
                continue
            for word, value in zip(words, values):
                if math.isnan(value):
                    self.assertEqual(word, "nan")
                else:
                    self.assertEqual(pack(kind, [float(word)]), pack(kind, [value]))
            self.assertEqual(len(words), len(values))

    def test_small_and_special_floats(self):
        values = [0.0, -0.0, 1.5, -(2.0**-24), math.inf, -math.inf, math.nan]
        expected = ["0", "-0", "1.5", "-5.9605e-08", "inf", "-inf", "nan"]
        for kind in ("f16", "bf16"):
            self.assertEqual(shown("heap", "-t", kind, *self.heaps(pack(kind, values))), expected)

    def test_a_shape_gives_rows_and_hex_gives_bits(self):
        dumps = self.heaps(pack("i16", [1, 2, 3, -4, 5, 6]))
        text = analyze("memory", "heap", "-t", "int16", "--shape", "2x3", "-x", *dumps).stdout
        self.assertEqual(
            text,
            f"PE 0: heap at {HEAP:#x}, 6 i16\n  [0,0] 0001 0002 0003\n  [1,0] fffc 0005 0006\n",
        )

    def test_unknown_is_shown_as_such_and_never_exported(self):
        dump = self.snapshot(
            ("memory", HEAP, pack("i32", [1, 2]) + b"\3", "-"),
            ("memory", HEAP + (1 << 36) - 2, b"\7\7" + pack("i32", [4]), "-"),
        )
        count = (1 << 34) + 2
        lines = analyze("memory", hex(HEAP), "-t", "i32", "-n", count, dump).stdout.splitlines()
        self.assertEqual(
            [" ".join(line.split()) for line in lines[1:]],
            [
                "[0] 1 2",
                f"[2] unknown: {count - 4} elements are not in the dump",
                f"[{count - 2}] 4",
                f"[{count - 1}] unknown: 1 element is not in the dump",
            ],
        )
        out = self.folder / "out.npy"
        done = analyze("memory", HEAP, "-t", "i32", "-n", 3, "-o", out, dump, status=1)
        self.assertIn("element 2 of 3", done.stderr)
        self.assertEqual(list(self.folder.glob("out*")), [])

    def test_damaged_bytes_are_unknown(self):
        size = 1 << 20
        data = random.Random(2).getrandbits(8 * size).to_bytes(size, "little")
        good, bad = self.heaps(data, data)
        stored = bytearray(bad.read_bytes())
        stored[len(stored) // 2] ^= 1
        bad.write_bytes(stored)
        text = analyze("compare", "heap", "-t", "u8", good, bad, status=1).stdout
        self.assertIn(f"undecided; {size - 131072} of {size} match", text)

    def test_a_raw_export_is_private_and_replaces_nothing_unasked(self):
        (dump,) = self.heaps(bytes(range(64)))
        out = self.folder / "out.bin"
        analyze("memory", "heap+0x10", "-o", out, dump)
        self.assertEqual(out.read_bytes(), bytes(range(16, 64)))
        self.assertEqual(out.stat().st_mode & 0o777, 0o600)
        self.assertIn("--force", analyze("memory", "heap", "-o", out, dump, status=1).stderr)
        self.assertEqual(out.stat().st_size, 48)
        analyze("memory", "heap", "-o", out, "--force", dump)
        self.assertEqual(
            analyze("memory", "heap", "-o-", dump, text=False).stdout, out.read_bytes()
        )

    def test_names_that_waves_poll_lead_to_their_words(self):
        scenarios = "absent-pe team-cycle contended-lock ro-transport loop-lds loop-far two-streams"
        kinds = set()
        for scenario in scenarios.split():
            dumps = self.dumps_of(scenario)
            sql = "SELECT * FROM wait_words WHERE name IS NOT NULL GROUP BY snapshot_id, region"
            for word in query(sql, dumps):
                with self.subTest(scenario=scenario, name=word["name"]):
                    choice = f"--snapshot={word['snapshot_id']}"
                    text = analyze("memory", word["name"], "-n1", choice, dumps).stdout
                    self.assertEqual(int(text.split()[-1]), word["value"])
                    if not word["in_lds"]:
                        self.assertIn(f" at {word['address']:#x}, ", text)
                    kinds.add(word["region_kind"])
        self.assertLessEqual({"heap", "sync", "lock", "ring", "lds", "argument"}, kinds)

    def test_included_ranges_and_symbols_arrive(self):
        job = self.demo("absent-pe", "--pes", "2")
        far, dump = job.heaps[0] + (3 << 20), self.folder / "dump.zst"
        symbol = "_ZN8rocshmem20device_backend_proxyE"
        job.capture(dump, "--include", f"{far:#x}+16", "--include", symbol, pes=[0])
        self.assertEqual(shown(f"heap+{3 << 20}", "-n2", dump), ["0", "0"])
        self.assertIn("unknown:", shown(f"heap+{2 << 20}", dump))
        pointer = shown("rocshmem::device_backend_proxy", dump)
        self.assertEqual(shown(f"device:{symbol}", dump), pointer)
        self.assertGreater(int(pointer[0]), 1 << 32)
        self.assertRegex(analyze("memory", "--list", dump).stdout, r"region .* barrier_sync\n")

    def test_host_symbols(self):
        program = shutil.copy(PROGRAMS / "host_target", self.folder)
        target = self.start(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        target.stdout.readline()
        expected = f"table-of-{target.pid}".encode().ljust(64, b"\0")
        included, whole = self.folder / "included.zst", self.folder / "whole.zst"
        run(SHMEMCAP, ONE_LOOK, "-o", included, "--include=included_table", target.pid)
        run(SHMEMCAP, ONE_LOOK, "-o", whole, "--memory=stacks", target.pid)
        self.assertEqual(
            analyze("memory", "included_table", whole).stdout.splitlines()[0],
            analyze("memory", "included_table", included).stdout.splitlines()[0],
        )
        (self.folder / "host_target").unlink()
        done = analyze("memory", "included_table", "-o-", included, text=False)
        self.assertEqual(done.stdout, expected)

    def test_bad_requests_say_why(self):
        dumps = self.heaps(bytes(64), bytes(64))
        for status, message, words in (
            (1, "nothing is called hepa", ["hepa+8"]),
            (1, "write heap+BYTES", ["heap[2]"]),
            (1, "past the end of the address space", ["0xfffffffffffffff8", "-n2"]),
            (1, "limit of 1 TiB", ["heap", "-n", 1 << 60]),
            (1, "needs one snapshot", ["heap", "-o", self.folder / "out"]),
            (1, "give --count", [HEAP, "--pe=0", "-o", self.folder / "out"]),
            (1, "no snapshot matches", ["heap", "--pe=2-5,9"]),
            (1, "there is no wave 9", ["lds", "--wave=9"]),
            (2, "not a list", ["heap", "--pe=1 OR 1"]),
            (2, "not a shape", ["heap", "--shape=4294967296,4294967296"]),
            (2, "is not i8", ["heap", "-t", "f8"]),
        ):
            self.assertIn(message, analyze("memory", *words, *dumps, status=status).stderr)

    def test_a_name_in_a_dump_stays_text(self):
        dump = self.snapshot(("memory", HEAP, bytes(8), "a\x1b[2J\nb"))
        self.assertIn("a\\x1b[2J\\x0ab\n", analyze("memory", "--list", dump).stdout)


# Takes the two exports, the tolerance, the floor and whether NaN equals NaN.
NUMPY_COMPARE = """
import json, sys, numpy as np
np.seterr(all="ignore")
results = []
for first, second, limit, floor, equal_nan in json.load(sys.stdin):
    x, y = np.load(first), np.load(second)
    a, b = x.astype(float), y.astype(float)
    finite = np.isfinite(a) & np.isfinite(b)
    error = abs(a - b) / np.maximum(floor, np.minimum(abs(a), abs(b)))
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    differ = np.where(finite, error > limit, ~(same & equal_nan))
    worst = np.where(finite & differ, error, 0).argmax()
    results.append({
        "dtype": str(x.dtype), "shape": x.shape, "head": a.ravel()[:8].tolist(),
        "count": int(differ.sum()), "first": np.argwhere(differ)[0].tolist(),
        "largest": [int(i) for i in np.unravel_index(worst, x.shape)],
        "nan": int(np.isnan(b).sum()), "inf": int(np.isinf(b).sum())})
json.dump(results, sys.stdout)
"""


def similar_values(kind, count, rng):
    if kind[0] in "iu":
        first = [rng.randrange(-100 if kind[0] == "i" else 20, 100) for _ in range(count)]
    else:
        first = [rng.randrange(-127, 127) / rng.choice((1, 64, 1024)) for _ in range(count)]
    second = list(first)
    for index in rng.sample(range(8, count), 60):
        second[index] += rng.choice((1, 20)) if kind[0] in "iu" else first[index] * rng.random()
    for special in (math.nan, math.inf, -math.inf) if kind[0] not in "iu" else ():
        alone, both = rng.sample(range(8, count), 2)
        second[alone] = first[both] = second[both] = special
    return first, second


class CompareTest(InspectTestCase):
    @needs_numpy
    def test_numpy_loads_the_exports_and_agrees(self):
        rng, cases, jobs = random.Random(3), [], []
        for kind in (*CODES, "bf16"):
            values = similar_values(kind, 3 * 7 * 101, rng)
            dumps = self.heaps(*(pack(kind, side) for side in values))
            what = ["heap", "-t", kind, "--shape=3,7,101"]
            exports = [str(dump.with_suffix(".npy")) for dump in dumps]
            for dump, export in zip(dumps, exports):
                analyze("memory", *what, "-o", export, dump)
            for limit, floor, equal_nan in ((0, 1, False), (0.2, 1, True), (0.2, 0, False)):
                options = [f"--tolerance={limit}", f"--floor={floor}"] + ["--equal-nan"] * equal_nan
                text = analyze("compare", *what, *options, *dumps, status=DIFFERENT).stdout
                cases.append((kind, values[0], text))
                jobs.append([*exports, limit, floor, equal_nan])
        done = run(numpy_python(), "-c", NUMPY_COMPARE, input=json.dumps(jobs))
        for (kind, values, text), numpy in zip(cases, json.loads(done.stdout)):
            name = {"i": "int", "u": "uint", "f": "float"}.get(kind[0])
            self.assertEqual(numpy["dtype"], name + kind[1:] if name else "float32")
            self.assertEqual((numpy["shape"], numpy["head"]), ([3, 7, 101], values[:8]))
            self.assertIn(f"PE 1 against PE 0: {numpy['count']} of 2121 differ", text)
            found = {key: json.loads(at) for key, at in re.findall(r"(\w+) at (\[.*?\])", text)}
            self.assertEqual(found["first"], numpy["first"])
            self.assertEqual(found.get("largest", found["first"]), numpy["largest"])
            if "f" in kind:
                self.assertIn(f"PE 1 has {numpy['nan']} NaN and {numpy['inf']} infinite", text)

    def test_equal_bytes_still_fail_on_nan(self):
        for kind in ("f16", "bf16", "f32", "f64"):
            dumps = self.heaps(*[pack(kind, [1] * 1001 + [math.nan] + [1] * 1046)] * 2)
            text = analyze("compare", "heap", "-t", kind, *dumps, status=DIFFERENT).stdout
            self.assertIn("first at [1001]: nan in PE 1, nan in PE 0\n", text)
            analyze("compare", "heap", "-t", kind, "--equal-nan", *dumps)

    def test_wide_integers_are_not_rounded_and_zeros_are_equal(self):
        dumps = self.heaps(pack("u64", [2**64 - 1]), pack("u64", [2**64 - 2]))
        analyze("compare", "heap", "-t", "u64", *dumps, status=DIFFERENT)
        dumps = self.heaps(pack("f32", [0.0]), pack("f32", [-0.0]))
        analyze("compare", "heap", "-t", "f32", "--floor=0", *dumps)

    def test_the_first_difference_is_found_across_threads(self):
        data = bytearray(25 << 20)
        reference = bytes(data)
        data[-1], data[9 << 20], data[17 << 20] = 2, 1, 9
        dumps = self.heaps(reference, bytes(data))
        text = analyze("compare", "heap", "-t", "u8", *dumps, status=DIFFERENT).stdout
        self.assertIn(f"3 of {25 << 20} differ\n  first at [{9 << 20}]: 1 in PE 1, 0 in PE 0", text)
        self.assertIn(f"largest at [{17 << 20}]", text)

    def test_unknown_is_neither_a_match_nor_a_difference(self):
        def partial(pe, start, values):
            held = ("memory", HEAP + 8 * start, pack("i64", values), "-")
            return self.snapshot(held, ("region", HEAP, 48, "heap"), pe=pe)

        reference, same, other = partial(0, 0, [1, 2, 3]), partial(1, 1, [2, 3, 4]), [9, 5]
        text = analyze("compare", "heap", reference, same, status=UNDECIDED).stdout
        self.assertIn(
            "undecided; 2 of 6 match\n  4 are unknown in one or both, the first at [0]", text
        )
        analyze("compare", "heap+8", "-n2", reference, same)
        done = analyze("compare", "heap", reference, partial(2, 2, other), same, status=DIFFERENT)
        self.assertIn("PE 2 against PE 0: 1 of 6 differ", done.stdout)

    def test_references_other_places_and_sizes(self):
        dumps = self.heaps(pack("i64", [1, 1]), pack("i64", [1, 2]), pack("i64", [1, 2, 3]))
        text = analyze("compare", "heap", "--reference=1", *dumps, status=DIFFERENT).stdout
        self.assertIn("PE 0 against PE 1: 1 of 2 differ", text)
        self.assertIn("PE 2 against PE 1: the sizes differ", text)
        analyze("compare", "heap", "-n2", "--pe=1,2", *dumps)
        analyze("compare", "heap", "-n1", "--with=heap+8", dumps[0])
        analyze("compare", "heap", "-n1", "--with=heap+8", dumps[1], status=DIFFERENT)
        self.assertIn("only one", analyze("compare", "heap", dumps[0], status=1).stderr)
        self.assertIn(
            "--type", analyze("compare", "heap", "--tolerance=1", *dumps, status=2).stderr
        )

    def test_two_snapshots_of_one_pe(self):
        job = self.demo("slot-off")
        dumps = [self.folder / "early.zst", self.folder / "late.zst"]
        for dump in dumps:
            job.capture(dump, pes=[1])
        text = analyze("compare", "heap", "-n8", *dumps).stdout
        self.assertIn("PE 1 (snapshot 2) against PE 1 (snapshot 1): all 8 match", text)
