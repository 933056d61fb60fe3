#!/usr/bin/env python3
"""Compares the stacks of CUDA cores with cuda-gdb's, which must be on PATH.

    compare_cuda_gdb.py SHMEMANALYZE CORE...

cuda-gdb is asked for one thread at each PC of each warp. It shows real frames, each with the line
of its innermost inlined code and with where that was inlined from.
"""

import itertools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = r"""
python
import gdb, re
def ask(command): return gdb.execute(command, to_string=True)
ask("set cuda coalescing off"); ask("set width 0"); ask("set print frame-arguments none")
ask("set print frame-info location-and-address")
for kernel in re.findall(r"^[* ] +(\d+) ", ask("info cuda kernels"), re.M):
    seen = set()
    row = re.compile(r"^[* ] +\((\d+),0,0\) +\((\d+),0,0\) +(0x\w+)", re.M)
    for block, thread, pc in row.findall(ask(f"info cuda threads kernel {kernel}")):
        if (block, int(thread) // 32, pc) not in seen:
            seen.add((block, int(thread) // 32, pc))
            ask(f"cuda kernel {kernel} block {block} thread {thread}")
            print(f"THREAD {block} {thread}\n{ask('bt')}END")
end
"""
FRAME = re.compile(
    r"#\d+ +(0x\w+) in (.*?)(?: at \S*?([^/ ]+:\d+))?(?: in \S+ inlined from \S*?([^/ ]+:\d+))?$",
    re.M,
)
OURS = """SELECT wave_id, wg_x, wave_in_group * 32 AS first, exec, f.pc, function, inlined,
  file_name(file) || ':' || line AS line, system_register(wave_id, 'saved_pc') AS saved_pc
FROM waves JOIN frames f USING (wave_id) ORDER BY wave_id, depth"""


def base_name(function):
    name = re.sub(r"^\$\w+\$|[<(].*", "", function or "").split()
    return name[-1].split("::")[-1] if name else ""


def cuda_gdb_stacks(core):
    """A list of [block, thread, frames]. A real frame is [pc, function, lines], innermost first."""
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(SCRIPT)
        script.flush()
        command = "cuda-gdb", "-q", "-batch", "-ex", f"target cudacore {core}", "-x", script.name
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    stacks = []
    for block, thread, stack in re.findall(r"THREAD (\d+) (\d+)\n(.*?)END", text, re.S):
        frames = []
        for pc, function, line, inlined_from in FRAME.findall(stack):
            # In an outer frame, "inlined from" is that of the instruction after the call.
            lines = [each for each in (line, "" if frames else inlined_from) if each]
            inner = frames.pop()[2] if frames and frames[-1][0] == int(pc, 16) else []
            frames.append([int(pc, 16), base_name(function), inner + lines])
        stacks.append([int(block), int(thread), [frame for frame in frames if frame[0]]])
    return stacks


def our_stacks(shmemanalyze, core):
    """Likewise. cuda-gdb is not at a fault, so a faulted wave has only its saved PC."""
    command = shmemanalyze, "sql", "--format=json", "-e", OURS, core
    rows = json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    stacks = []
    for _, of_wave in itertools.groupby(rows, lambda row: row["wave_id"]):
        frames, lines = [], []
        for row in of_wave:
            lines += [row["line"]] if row["line"] else []
            if not row["inlined"]:
                frames.append([row["pc"], base_name(row["function"]), lines])
                lines = []
        thread = row["first"] + (row["exec"] & -row["exec"]).bit_length() - 1
        stacks.append(
            [row["wg_x"], thread, frames if frames[0][0] == row["saved_pc"] else row["saved_pc"]]
        )
    return stacks


def agree(ours, theirs):
    """cuda-gdb may leave out either end of a chain of inlined calls."""
    if ours[:2] != theirs[:2] or isinstance(ours[2], int):
        return ours == [*theirs[:2], theirs[2][0][0]]
    return len(ours[2]) == len(theirs[2]) and all(
        a[:2] == b[:2]
        and bool(a[2]) == bool(b[2])
        and f" {' '.join(b[2])} " in f" {' '.join(a[2])} "
        for a, b in zip(ours[2], theirs[2])
    )


def differences(ours, theirs):
    return (
        [a for a in ours if not any(agree(a, b) for b in theirs)],
        [b for b in theirs if not any(agree(a, b) for a in ours)],
    )


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    total = failed = 0
    for core in map(Path, sys.argv[2:]):
        theirs = cuda_gdb_stacks(core)
        only_ours, only_theirs = differences(our_stacks(sys.argv[1], core), theirs)
        total += len(theirs)
        failed += bool(only_ours or only_theirs)
        if only_ours or only_theirs:
            print(f"{core}:\n  ours:     {only_ours[:1]}\n  cuda-gdb: {only_theirs[:1]}")
    print(f"{total} stacks of {len(sys.argv) - 2} cores; {failed} cores differ")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
