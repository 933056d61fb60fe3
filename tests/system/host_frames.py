"""Host stacks by thread, from shmemanalyze, gdb and eu-stack, and the programs to take them of."""

import json
import re
import subprocess
from pathlib import Path

from support import SOURCE, TestCase, query, run, wait_for

# gdb also makes up frames for tail calls, which no stack holds.
GDB_SCRIPT = """
import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frames = stacks[thread.ptid[1]] = []
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        if frame.type() != gdb.TAILCALL_FRAME and frame.pc():
            frames.append({
                "pc": frame.pc(),
                "function": frame.name(),
                "file": place.symtab and place.symtab.filename,
                "line": place.line or None,
                "inlined": int(frame.type() == gdb.INLINE_FRAME),
            })
        frame = frame.older()
print("STACKS", json.dumps(stacks))
"""


def compile_program(name, output, *flags):
    source = SOURCE / "tests" / "programs" / f"{name}.c"
    run("cc", "-D_GNU_SOURCE", "-pthread", "-O2", "-g", *flags, source, "-o", output)
    return output


def our_stacks(*inputs):
    stacks = {}
    for row in query("SELECT * FROM thread_frames ORDER BY tid, depth", *inputs):
        stacks.setdefault(row["tid"], []).append(row)
    return stacks


def gdb(*arguments):
    options = ("-iex", "set debuginfod enabled off", "-iex", "set backtrace past-main on")
    return run("gdb", "-nx", "-batch", *options, *arguments, env={"DEBUGINFOD_URLS": ""}).stdout


def gdb_stacks(*arguments):
    text = gdb("-ex", f"python exec({GDB_SCRIPT!r})", *arguments)
    return {
        int(tid): frames for tid, frames in json.loads(re.search("STACKS (.*)", text)[1]).items()
    }


def eu_stacks(*arguments):
    """Each thread's PCs and symbols."""
    stacks = {}
    text = run("eu-stack", *arguments, status=None, env={"DEBUGINFOD_URLS": ""}).stdout
    for tid, body in re.findall(r"TID (\d+):\n((?:#.*\n)*)", text):
        frames = re.findall(r"#\d+ +0x(\w+) ?([^@\n]*)", body)
        stacks[int(tid)] = [(int(pc, 16), name or None) for pc, name in frames]
    return stacks


def thread_states(pid):
    stats = Path(f"/proc/{pid}/task").glob("*/stat")
    return {stat.read_text().rpartition(")")[2].split()[0] for stat in stats}


def functions(stack, module=None):
    return [frame["function"] for frame in stack if module in (None, frame["module"])]


class HostTestCase(TestCase):
    def start_parked(self, *command, **options):
        """Starts a program that prints a line, and waits until all its threads sleep."""
        process = self.start(*command, stdout=subprocess.PIPE, **options)
        self.assertIn(b"ready", process.stdout.readline())
        wait_for(lambda: thread_states(process.pid) == {"S"}, "the threads to sleep")
        return process

    def assert_same_as_gdb(self, ours, theirs, module):
        """The same real frames; and in MODULE, the same inlined ones, names and lines too."""
        self.assertEqual(ours.keys(), theirs.keys())
        for tid, stack in ours.items():
            real = [
                [f["pc"] for f in frames if not f["inlined"]] for frames in (stack, theirs[tid])
            ]
            self.assertEqual(*real)
            inside = {frame["pc"] for frame in stack if frame["module"] == module}
            details = [
                [
                    (f["function"], f["file"] and Path(f["file"]).name, f["line"], f["inlined"])
                    for f in frames
                    if f["pc"] in inside
                ]
                for frames in (stack, theirs[tid])
            ]
            self.assertTrue(details[0])
            self.assertEqual(*details)
