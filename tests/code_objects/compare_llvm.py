#!/usr/bin/env python3
"""compare_llvm.py PRINT_CODE FILE...: compares schema/code with LLVM's tools on code objects.

At every call site, names, files and lines must be llvm-symbolizer's, CFI must evaluate, and the
prologue scan must find each saved register where CFI has it. Every instruction must have the
size that llvm-objdump gives it, and the register that it writes must be among those reported.
LLVM_SUFFIX, such as -23, chooses the version of the tools.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter

SUFFIX = os.environ.get("LLVM_SUFFIX", "")
VGPR, AGPR = 128, 384
NAMED = {"vcc": (106, 2), "vcc_lo": (106, 1), "exec": (126, 2), "exec_lo": (126, 1)}
# The first operand of these is read.
READERS = re.compile(
    r"store|write(?!lane)|atomic|^s_(cmp|bitcmp|set|wait|send|barrier|prefetch)|^v_cmpx|_lds|^ds_"
)


def output(*command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def target_of(path):
    """The GPU's name, its gfx_target_version, and the wave size, all from the metadata note."""
    with open(path, "rb") as file:
        data = file.read()
    name = re.search(rb"amdhsa-(?:unknown)?-(gfx(?:9|1[0-9])[0-9a-f]{2})", data)[1].decode()
    version = int(name[3:-2]) * 10000 + int(name[-2], 16) * 100 + int(name[-1], 16)
    lanes = re.search(rb"\.wavefront_size(.)", data)[1][0]
    return name, 90008 if name == "gfx906" else version, lanes


def registers(operand):
    match = re.fullmatch(r"([sva])\[?(\d+)(?::(\d+)\])?(\.[lh])?", operand)
    if not match:
        first, count = NAMED.get(operand, (0, 0))
        return set(range(first, first + count))
    base = {"s": 0, "v": VGPR, "a": AGPR}[match[1]]
    return set(range(base + int(match[2]), base + int(match[3] or match[2]) + 1))


def compare_instructions(path, gpu, lanes, ours, counts):
    size = "--mattr=+wavefrontsize64" if lanes == 64 else "--mattr=+wavefrontsize32"
    listing = output(f"llvm-objdump{SUFFIX}", "-d", f"--mcpu={gpu}", size, path)
    pattern = r"^\t(\w+) *([^\s,]*).*// ([0-9A-F]+):((?: [0-9A-F]{8})+)"
    for name, first, address, words in re.findall(pattern, listing, re.MULTILINE):
        row = ours.get(int(address, 16))
        if not row:
            if name not in ("s_nop", "s_code_end") and words != " 00000000":
                yield f"{address}: {name} was not decoded"
            continue
        counts["instructions"] += 1
        spans = [[int(number) for number in span.split("+")] for span in row[1].split()]
        written = {reg for start, count in spans for reg in range(start, start + count)}
        if int(row[0]) != 4 * len(words.split()):
            yield f"{address}: {name} has size {row[0]}"
        if not READERS.search(name) and not registers(first) <= written:
            yield f"{address}: {name} writes {first}, not {row[1]}"
        if (len(row) > 2) != name.startswith(("s_swappc", "s_swap_pc", "s_call")):
            yield f"{address}: {name} is taken for a call, or is not"


def same_function(full, scope, base, short, demangled):
    """LLVM gives the entry's own name, or the demangled symbol with its scope and parameters."""
    if demangled.startswith("_Z") or full.startswith("_Z"):
        return full == demangled
    outer = re.sub(r"[<({'].*", "", scope)
    return (
        base == re.sub(r"(?<!operator)[<(.].*", "", short or base)
        and (demangled == short or outer in demangled)
        and base in demangled
    )


def symbolize(path, addresses, names):
    command = [f"llvm-symbolizer{SUFFIX}", f"--obj={path}", f"--functions={names}"]
    answers = output(*command, "--output-style=JSON", text="".join(f"{a:#x}\n" for a in addresses))
    return [json.loads(line)["Symbol"] for line in answers.splitlines()]


def compare_frames(ours, short, linked):
    frames = [ours[at : at + 5] for at in range(0, len(ours), 5)]
    if len(frames) != len(linked):
        yield f"{len(frames)} frames, not {len(linked)}"
    for (full, scope, base, file, line), plain, theirs in zip(frames, short, linked):
        place = os.path.normpath(theirs["FileName"]), theirs["Line"]
        if int(line) != place[1] or (place[1] and os.path.normpath(file) != place[0]):
            yield f"{file}:{line}, not {place}"
        if not same_function(full, scope, base, plain["FunctionName"], theirs["FunctionName"]):
            yield f"{full}, not {theirs['FunctionName']}"


def compare_calls(path, ours, counts):
    calls = {at + int(row[0]) - 1: row[2:] for at, row in ours.items() if len(row) > 2}
    answers = zip(symbolize(path, calls, "short"), symbolize(path, calls, "linkage"))
    for (address, (cfi, scan, differing, *frames)), answer in zip(calls.items(), answers):
        counts["calls"] += 1
        counts[f"{scan}/{cfi}"] += 1
        for problem in compare_frames(frames, *answer):
            yield f"{address:x}: {problem}"
        if cfi == "unusable" or scan == "unreached" or (differing and scan != "lost"):
            yield f"{address:x}: CFI is {cfi}, the scan is {scan}, and they differ on {differing}"


def compare(program, path):
    """Returns counts of what was compared, and the differences."""
    gpu, version, lanes = target_of(path)
    rows = [
        line.split("\t") for line in output(program, path, str(version), str(lanes)).splitlines()
    ]
    ours = {int(row[0], 16): row[1:] for row in rows}
    counts = Counter()
    problems = [*compare_instructions(path, gpu, lanes, ours, counts)]
    return counts, problems + [*compare_calls(path, ours, counts)]


def main(program, *paths):
    failed = False
    for path in paths:
        counts, problems = compare(program, path)
        print(f"{os.path.basename(path)}: {dict(counts)}, {len(problems)} differences")
        print("".join(f"  {problem}\n" for problem in problems[:8]), end="")
        failed |= bool(problems)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
