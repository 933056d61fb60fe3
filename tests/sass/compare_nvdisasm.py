#!/usr/bin/env python3
"""Compares the SASS decoder with nvdisasm, and counts the wait loops that it can step.

    compare_nvdisasm.py SASS_PRINT SM CUBIN...            needs nvdisasm on PATH

Instructions that differ only in their scheduling bits, or in the numbers of their registers and
their constants, are compared a few times each.
"""

import argparse
import collections
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES_OF_A_PATTERN = 6
LONGEST_LOOP = 256

# Modifiers that make no difference to replay, or that say what is usual.
IGNORED = set(
    """E LUT MOV SHL IADD EF EL LU NA EU CONSTANT LTC64B LTC128B LTC256B SM GPU SYS CTA MMIO PRIVATE
    DEFER_BLOCKING SYNC RED NOINC NODEC REL RELIABLE RECONVERGENT SPIN BROADCAST TRANS64 TRYWAIT
    A1T0 A0TR A0T1 A0TX ART0 MMA BF16_V2 32""".split()
)
SPECIAL_REGISTERS = {
    "SR_LANEID": 0, "SR_TID.X": 0x21, "SR_TID.Y": 0x22, "SR_TID.Z": 0x23, "SR_CTAID.X": 0x25,
    "SR_CTAID.Y": 0x26, "SR_CTAID.Z": 0x27, "SR_SWINHI": 0x2F, "SR_EQMASK": 0x38, "SR_LTMASK": 0x39,
    "SR_LEMASK": 0x3A, "SR_GTMASK": 0x3B, "SR_GEMASK": 0x3C, "SR_CLOCKLO": 0x50, "SR_CLOCKHI": 0x51,
    "SR_GLOBALTIMERLO": 0x52, "SR_GLOBALTIMERHI": 0x53, "SR_CgaCtaId": 0x88, "SRZ": 0xFF,
}  # fmt: skip
SIGNED_BY_DEFAULT = re.compile(r"U?(ISETP|IMAD|V?IMNMX|VIADDMNMX|SGXT|FLO)$")


def parse(text):
    guard, name, operands = re.fullmatch(r"(@\S+ )?(\S+) ?(.*)", text.strip()).groups()
    name, *modifiers = name.split(".")
    operands = re.sub(r"\.reuse|desc\[\w+\]|\.U32(?=[+\]])", "", operands)
    operands = re.sub(r"(?<=\d) (?=-?0x)|(?<=Z) (?=-?0x)", ", ", operands)
    return guard, name, set(modifiers) - IGNORED, operands.split(", ") if operands else []


def as_number(operand, bits):
    return int(operand, 16) % (1 << bits) if re.fullmatch("-?0x[0-9a-f]+", operand) else operand


def in_our_terms(text, address):
    """nvdisasm's instruction, with its defaults spelt out and its aliases undone."""
    guard, name, modifiers, operands = parse(text)
    operands = [
        re.sub(r"\[U?RZ(\.64)?\]", "[0x0]", re.sub(r"\+URZ|U?RZ(\.64)?\+", "", o)) for o in operands
    ]
    if ".E" in text:
        operands = [re.sub(r"^\[(R\d+)(?=\]|\+-?0x)", r"[\1.64", o) for o in operands]
    if ".MMIO" in text:
        modifiers.add("STRONG")
    if re.fullmatch("U?(IADD3?|VIMNMX)", name):
        operands = [o for i, o in enumerate(operands) if i > 2 or o not in ("PT", "UPT")]
    if name in ("S2R", "S2UR", "CS2R", "CS2UR"):
        number = SPECIAL_REGISTERS.get(operands[1])
        operands[1] = "SR_0x%x" % number if number is not None else None
        modifiers |= {"64"} if name.startswith("C") and ".32" not in text else set()
    if SIGNED_BY_DEFAULT.match(name) and not modifiers & {"U32", "U64", "S64"}:
        modifiers.add("S32")
    if name in ("VOTE", "VOTEU") and len(operands) == 2:
        operands.insert(0, "RZ" if name == "VOTE" else "URZ")
    if name == "BAR":
        operands = [o for o in [*operands, "0x0"] if "P" not in o][:2]
    if name in ("BAR", "R2UR"):
        modifiers -= {"OR", "AND", "POPC"}
    if name == "BRA":
        modifiers.discard("ANY")
        operands = [o for o in operands if not re.match("~?UR", o)]
    if name == "BSYNC":
        operands = ["B0x%x" % int(operands[0][1:])]
    if name == "BRX":
        operands[-1] = hex(address + 16 + int(operands[-1], 16))
    if name == "LEPC" and len(operands) == 1:
        operands.append(hex(address))
    if name == "HFMA2" and operands[1:3] == ["-RZ", "RZ"]:
        halves = struct.pack("<2e", *(float(re.sub("QNAN", "nan", h)) for h in operands[:2:-1]))
        operands[1:] = [None if "NAN" in text else hex(*struct.unpack("<I", halves))]
    if name == "FSETP" and not re.match(r"U?R|c\[", operands[3]):
        operands[3] = hex(
            *struct.unpack("<I", struct.pack("<f", float(operands[3].replace("QNAN", "nan"))))
        )
    if re.match("ATOM|RED", name):
        modifiers = modifiers - {"STRONG"} | ({"CAS"} if "CAST" in modifiers else set())
    return guard, name, modifiers, [o for o in operands if o not in ("PR", "UPR")]


def agree(ours, theirs, address):
    guard, name, modifiers, operands = parse(ours)
    their_guard, their_name, their_modifiers, their_operands = in_our_terms(theirs, address)
    if (guard, name) != (their_guard, their_name):
        return False
    if operands[-1:] == ["..."]:  # Only its results are known, and an absent one is no matter.
        results = [o for o in operands[:-1] if o not in ("PT", "UPT")]
        return results == [o for o in their_operands if o not in ("PT", "UPT")][: len(results)]
    if not operands and not modifiers and name not in ("EXIT", "BAR"):
        return True
    if name == "SYNCS":
        their_modifiers -= {"IVALL"}
    is_wide = (
        modifiers & {"64", "U64", "S64"}
        and "SHF" not in name
        or name in ("BRA", "CALL", "RET", "BRX", "LEPC")
    )
    bits = 64 if is_wide else 32
    return (modifiers, len(operands)) == (their_modifiers, len(their_operands)) and all(
        b is None or as_number(a, bits) == as_number(b, bits)
        for a, b in zip(operands, their_operands)
    )


def run_on(code, *command):
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        return subprocess.run(
            [*command, file.name], check=True, capture_output=True, text=True
        ).stdout


def nvdisasm(sm, code):
    listing = run_on(code, "nvdisasm", "-b", f"SM{sm}")
    found = dict(re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?) *;", listing))
    return [" ".join(found["%04x" % at].split()) for at in range(0, len(code), 16)]


def decode(program, sm, code):
    return run_on(code, program, str(sm)).splitlines()


def disagreements(program, sm, code, answers):
    """Each is a pair of texts. Also returns nvdisasm's names of those that are not decoded."""
    ours = decode(program, sm, code)
    assert len(ours) == len(answers)
    pairs = list(enumerate(zip(ours, answers)))
    wrong = [(a, b) for i, (a, b) in pairs if a != "?" and not agree(a, b, i * 16)]
    return wrong, collections.Counter(parse(b)[1] for _, (a, b) in pairs if a == "?")


def sections(path, prefix=".text."):
    """The rest of the name, and the bytes, of each section whose name starts so."""
    image = path.read_bytes()
    (table,), (count, names) = (
        struct.unpack_from("<Q", image, 40),
        struct.unpack_from("<HH", image, 60),
    )
    headers = [struct.unpack_from("<IIQQQQ", image, table + 64 * i) for i in range(count)]
    for name, _, _, _, offset, size in headers:
        start = headers[names][4] + name
        if image.startswith(prefix.encode(), start):
            yield (
                image[start + len(prefix) : image.index(0, start)].decode(),
                image[offset : offset + size],
            )


def sample(code):
    seen, chosen = collections.defaultdict(set), []
    for low, high in struct.iter_unpack("<QQ", code):
        same = seen[low & 0xC00000000000FFFF, high & 0x1FFFFFFFF00]
        if len(same) < SAMPLES_OF_A_PATTERN and low not in same:
            same.add(low)
            chosen.append(struct.pack("<QQ", low, high))
    return b"".join(chosen)


def count_wait_loops(lines):
    """A wait loop is a short backward branch over a poll. Returns how many, and how many decode."""
    loops = stepped = 0
    for end, line in enumerate(lines):
        start = int(line.rsplit(" ", 1)[1], 16) // 16 if "BRA" in line else end
        body = lines[start:end] if end - start <= LONGEST_LOOP else []
        if any(re.search(r"LDG?\.STRONG|ATOM|PHASECHK", each) for each in body):
            loops += 1
            stepped += "?" not in body
    return loops, stepped


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("program")
    parser.add_argument("sm", type=int)
    parser.add_argument("cubins", type=Path, nargs="+")
    options = parser.parse_args()
    code = b"".join(text for path in options.cubins for _, text in sections(path))
    chosen = sample(code)
    answers = nvdisasm(options.sm, chosen)
    wrong, unknown = disagreements(options.program, options.sm, chosen, answers)
    for ours, theirs in {(parse(a)[1], *sorted(parse(a)[2])): (a, b) for a, b in wrong}.values():
        print(f"ours: {ours:58} nvdisasm: {theirs}")
    loops, stepped = count_wait_loops(decode(options.program, options.sm, code))
    print(f"{len(answers)} of {len(code) // 16} instructions compared, {len(wrong)} differ")
    print(f"{stepped} of {loops} wait loops can be stepped. Not decoded: {' '.join(unknown)}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
