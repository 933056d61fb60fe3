"""The processes and dumps that are measured. docs/benchmarks.md says what each holds."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys

from demo import KERNELS, Job
from support import ONE_LOOK, PROGRAMS, SHMEMCAP, end, run
from timing import TIMEOUT

CODE_BYTES = 30_000_000
RANKS_AT_ONCE = 200
PYTHON_RANK = """
import threading, time
for _ in range(15):
    threading.Thread(target=time.sleep, args=[1e6]).start()
print("ready", flush=True)
time.sleep(1e6)
"""


def padded_code(folder):
    """The demo's code object, followed by copies of the others, which compress as code does."""
    code = bytearray((KERNELS / "loops-gfx942-O2.co").read_bytes())
    for path in itertools.cycle(sorted(KERNELS.glob("*.co"))):
        if len(code) >= CODE_BYTES:
            break
        code += path.read_bytes()
    (folder / "large.co").write_bytes(code[:CODE_BYTES])
    return folder / "large.co"


def hang(folder, scenario, *options):
    """Captures a scenario, and gives its dumps in the order of their PEs."""
    with Job(scenario, "--frozen", *options) as job:
        job.capture(folder, "--directory", folder)
    return sorted(folder.iterdir())


def grown_job(folder, pes, workgroups):
    """A job in which PE 2 has not joined a barrier. Each workgroup has four waves."""
    dumps = hang(folder.with_suffix(".seed"), "absent-pe", "--workgroups", workgroups)
    return grown(folder, pes, dumps)


def grown(folder, pes, dumps):
    folder.mkdir()
    run(PROGRAMS / "grow_job", folder, pes, *dumps, timeout=TIMEOUT)
    return folder


def plain_core(dump):
    core = dump.with_suffix(".core")
    run("zstd", "-dqf", dump, "-o", core)
    return core


def large_unit(folder):
    """30,000 functions and types in one C++ file. Each of 300 threads sleeps under 20 of them."""
    lines = ["#include <cstdio>", "#include <thread>", "#include <unistd.h>", "namespace solver {"]
    for n in range(30_000):
        call = f"step{n - 1}(cell.value)" if n % 20 else "pause()"
        lines.append(f"struct Cell{n} {{ int value; }};")
        lines.append(f"void step{n}(int value) {{ Cell{n} cell{{ value }}; {call}; }}")
    lines.append("}\nint main() {")
    lines += [f"std::thread(solver::step{n}, 1).detach();" for n in range(19, 30_000, 100)]
    lines.append('sleep(1); puts("ready"); fflush(stdout); pause(); }')
    compiler = shutil.which("clang++") or "c++"
    words = compiler, "-g", "-pthread", "-xc++", "-", "-o", folder / "unit"
    run(*words, input="\n".join(lines), timeout=TIMEOUT)
    return folder / "unit"


@contextlib.contextmanager
def host_process(*words, env=None):
    """Starts a program, and gives its pid once it is ready."""
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, env=env)
    try:
        if process.stdout.readline() != b"ready\n":
            raise AssertionError(f"{words[0]} did not start")
        yield process.pid
    finally:
        end(process)


def python_rank(folder):
    """Captures a job of one rank, with 16 threads."""
    env = {**os.environ, "RANK": "0", "WORLD_SIZE": "1", "SLURM_JOB_ID": "1"}
    with host_process(sys.executable, "-c", PYTHON_RANK, env=env) as pid:
        run(SHMEMCAP, ONE_LOOK, "-o", folder / "python.zst", pid)
    return [folder / "python.zst"]


@contextlib.contextmanager
def named_ranks(folder, count):
    """Starts COUNT sleeping ranks, and gives the name that only they have."""
    program = shutil.copy(shutil.which("sleep"), folder / f"rank{os.getpid()}")
    with contextlib.ExitStack() as ranks:
        for rank in range(count):
            env = {"RANK": str(rank), "WORLD_SIZE": str(count)}
            ranks.callback(end, subprocess.Popen([program, "infinity"], env=env))
        yield program.name


def distinct_ranks(dumps, count):
    """Captures a job whose stacks all differ. Its ranks run in batches, to stay below pid_max."""
    for first in range(0, count, RANKS_AT_ONCE):
        with contextlib.ExitStack() as ranks:
            pids = []
            for rank in range(first, min(first + RANKS_AT_ONCE, count)):
                env = {"RANK": str(rank), "WORLD_SIZE": str(count), "SLURM_JOB_ID": "1"}
                pids.append(
                    ranks.enter_context(host_process(PROGRAMS / "distinct_stacks", rank, env=env))
                )
            run(SHMEMCAP, "--interval=0.02", "--directory", dumps, *pids, timeout=TIMEOUT)
