"""The processes and dumps that are measured. docs/benchmarks.md says what each holds."""

import contextlib
import itertools
import subprocess

from demo import KERNELS, Job
from support import PROGRAMS, end, run
from timing import TIMEOUT

CODE_BYTES = 30_000_000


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
    folder.mkdir()
    run(PROGRAMS / "grow_job", folder, pes, *dumps, timeout=TIMEOUT)
    return folder


def plain_core(dump):
    core = dump.with_suffix(".core")
    run("zstd", "-dqf", dump, "-o", core)
    return core


@contextlib.contextmanager
def host_process(program, argument):
    """Starts one of the tests' programs, and gives its pid once it is ready."""
    process = subprocess.Popen([PROGRAMS / program, str(argument)], stdout=subprocess.PIPE)
    try:
        if process.stdout.readline() != b"ready\n":
            raise AssertionError(f"{program} did not start")
        yield process.pid
    finally:
        end(process)
