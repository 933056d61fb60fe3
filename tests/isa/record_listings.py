#!/usr/bin/env python3
"""Rewrites listings.txt.xz, which holds llvm-objdump's answers for test_decoder.

For each target it keeps one instruction of every form that occurs in the stored code objects, and
one for every opcode number that LLVM knows. Needs a built tree, and LLVM 23's tools.
"""

import argparse
import collections
import lzma
import re
import subprocess
import tempfile
from pathlib import Path

from compare_objdump import LINE

V0 = 256
SOURCES = [V0 << 32 | V0 << 41 | V0 << 50, V0 << 32 | V0 << 41, V0 << 32, 0]


def encodings(generation):
    """Yields each encoding's fixed bits, opcode shift and count, and operands to try in turn."""
    is_gfx9, null = generation == 9, {9: 127, 10: 125}.get(generation, 124)
    yield 0x80 << 24, 23, 0x60, [0]
    yield 0xB0 << 24, 23, 0x1D, [0]
    yield 0x17D << 23, 8, 256, [0, 128]
    yield 0x17E << 23, 16, 128, [0]
    yield 0x17F << 23, 16, 128, [0]
    yield 0, 25, 0x3E, [V0]
    yield 0x3F << 25, 9, 128, [V0, 0]
    yield 0x3E << 25, 17, 256, [V0]
    yield (0xD0 if is_gfx9 else 0xD4) << 24, 16, 0x380 if is_gfx9 else 0x400, SOURCES
    packed = [sources | 3 << 59 | 1 << 14 for sources in SOURCES] + SOURCES
    yield (0x1A7 << 23 if is_gfx9 else 0xCC << 24), 16, 128 if is_gfx9 else 256, packed
    yield 0xD8 << 24, 17 if is_gfx9 else 18, 256, [0]
    if generation >= 11:
        yield 0xCA << 24 | V0 | (V0 + 1) << 32, 17, 32, [0]
    if generation == 12:
        yield 0xCF << 24 | 8 << 18 | V0 | (V0 + 2) << 32 | 2 << 88, 12, 64, [0]
        yield 0xF4 << 24, 13, 64, [0, null << 57]
        yield 0xC4 << 24, 14, 128, [1 << 55, 1 << 55 | 1 << 52]
        for segment in range(3):
            yield 0xEC + segment << 24, 14, 256, [null, null | 1 << 52, 0]
        return
    yield (0xC0 if is_gfx9 else 0xF4) << 24, 18, 256, [0]
    yield 0xE0 << 24, 18, 128, [0, 1 << 14]
    shift, glc = (16, 1 << 14) if generation == 11 else (14, 1 << 16)
    for segment in range(3):
        yield 0xDC << 24 | segment << shift, 18, 128, [null << 48, null << 48 | glc, 0, glc]


def disassemble(tools, path, target, lanes):
    command = [f"llvm-objdump{tools}", "-dz", f"--mcpu={target}", f"--mattr=+wavefrontsize{lanes}"]
    return subprocess.check_output([*command, path], text=True, stderr=subprocess.DEVNULL)


def every_opcode(tools, target, lanes):
    """The disassembler starts afresh at each symbol, so each try has one."""
    tries = [
        fixed | code << shift | operands
        for fixed, shift, count, choices in encodings(int(target[3:-2]))
        for code in range(count)
        for operands in choices
    ]
    source = "".join(f"try{n}: .octa {bits:#x}\n" for n, bits in enumerate(tries))
    with tempfile.NamedTemporaryFile() as file:
        command = [f"llvm-mc{tools}", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}"]
        command += ["-filetype=obj", "-o", file.name]
        subprocess.run(command, input=source, text=True, check=True)
        listing = disassemble(tools, file.name, target, lanes)
    lines = {}
    for line in re.findall(r">:\n(.*)", listing):
        if "/*" not in line:
            lines.setdefault(tuple(re.findall(r"\t\S+|:: \S+", line)), line)
    return list(lines.values())


def one_of_each_form(lines):
    """A form is an instruction's text without its numbers."""
    forms = {}
    for match in filter(None, map(LINE.match, lines)):
        form = re.sub(r"\b([sva]?)(0x\w+|\d+)", r"\1", match[1])
        if not form.startswith("."):
            forms.setdefault(form, f"\t{match[1]} // 0:{match[3]}\n")
    return sorted(forms.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--tools", default="-23", help="the suffix of LLVM's programs")
    options = parser.parse_args()
    compiled = collections.defaultdict(list)
    for path in sorted([*options.build.glob("isa/*.co"), *options.build.glob("kernels/*.co")]):
        target = re.search(r"gfx\w+", path.name)[0]
        lanes = 64 if "wave64" in path.name or target.startswith("gfx9") else 32
        if not re.search("nocfi|stripped", path.name):
            compiled[target, lanes] += disassemble(options.tools, path, target, lanes).splitlines()
    text = ""
    for (target, lanes), lines in sorted(compiled.items()):
        swept = every_opcode(options.tools, target, lanes)
        for source, listed in ("compiled", lines), ("opcodes", swept):
            text += f"# {source} {target} {lanes}\n" + "".join(one_of_each_form(listed))
    output = Path(__file__).with_name("listings.txt.xz")
    output.write_bytes(lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    main()
