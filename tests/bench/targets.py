"""The rows of the table of targets. Each function gets the options and a folder of its own."""

import os
import re
import shutil

from ccl import SHMEMCCL
from demo import Job, driver
from inputs import (
    distinct_ranks,
    grown,
    grown_job,
    hang,
    host_process,
    large_unit,
    named_ranks,
    padded_code,
    plain_core,
    python_rank,
)
from support import ONE_LOOK, PROGRAMS, SHMEMANALYZE, SHMEMCAP, SOURCE, query, run
from test_rccl import LIBRARY, extract, kernel
from timing import TIMEOUT, Cost, in_turn, measure, print_row, side_by_side, size_text, time_text

QUERY_SECONDS = 0.1
SMALL_REPORT_SECONDS = 0.05
SMALL_DUMP_BYTES = 200_000
COLUMNS = "Job", "Ours", "Beside", "Its cost", "Ratio", "Target", "Met"


def print_target(job, ours, name, rival, limit, memory_limit=None):
    target = f"{limit}x" + (f", {size_text(memory_limit)}" if memory_limit else "")
    if not rival:
        print_row(job, ours, name, "not installed", "", target, "unknown")
        return
    ratio = ours.wall / rival.wall
    met = ratio <= limit and ours.peak < (memory_limit or float("inf"))
    print_row(job, ours, name, rival, f"{ratio:.2f}x", target, verdict(met))


def verdict(met):
    return "yes" if met else "**no**"


def report(*inputs):
    return measure(SHMEMANALYZE, *inputs)


def expect_waves(dump, count):
    """A report that gave up early would be quick."""
    (found,) = query("SELECT count(*) AS n FROM waves WHERE state = 'waiting'", dump)
    if found["n"] != count:
        raise AssertionError(f"{dump} has {found['n']} waiting waves, not {count}")


def anew(path):
    """Deleting the last round's output is not part of the job."""
    path.unlink(missing_ok=True)
    return path


def time_pause(name, job, dump):
    def pause():
        line = job.capture(anew(dump)).stdout
        return Cost(float(re.search(r"paused for ([\d.]+) ms", line)[1]) / 1000)

    def read():
        return Cost(float(run(PROGRAMS / "read_kept", job.pids[0], dump).stdout))

    pause()  # The simulator encodes its save areas only once.
    ours, rival = side_by_side(pause, read)
    print_target(f"Pause, {name}", ours, "`pread` of the bytes kept", rival, 2)


def time_device(options, folder, name, *scenario):
    dump, unpacked = folder / "device.zst", folder / "unpacked"
    with Job(*scenario, "--frozen") as job:
        time_pause(name, job, dump)
    core = plain_core(dump)
    expect_waves(dump, 9728)
    expect_waves(core, 9728)

    def unpack_and_list():
        unpack = measure("zstd", "-dq", dump, "-o", anew(unpacked))
        return in_turn(unpack, measure(*options.lister, unpacked))

    ours, rival = side_by_side(lambda: report(dump), options.lister and unpack_and_list)
    print_target(f"Report, {name}, dump", ours, "`zstd -d`, lister", rival, 0.5)
    return core


def full(options, folder):
    core = time_device(options, folder, "full device", "full-device")
    ours, rival = side_by_side(
        lambda: report(core), options.lister and (lambda: measure(*options.lister, core))
    )
    print_target("Report, full device, plain core", ours, "lister", rival, 0.5)


def deep(options, folder):
    code = options.code or padded_code(folder)
    time_device(options, folder, "deep device", "full-device-deep", "--code", code)


def small(options, folder):
    dump = hang(folder, "absent-pe")[0]
    (ours,) = side_by_side(lambda: report(dump))
    met = verdict(ours.wall < SMALL_REPORT_SECONDS)
    print_row("Report, small dump", ours, "", "", "", "50 ms", met)
    size = dump.stat().st_size
    met = verdict(size < SMALL_DUMP_BYTES)
    print_row("Size, small dump, with its code", size_text(size), "", "", "", "200 kB", met)


def slowest_query(database):
    """Of those in the manual that do not need the dumps."""
    statements = re.findall(r"(?s)```sql\n(.*?)```", (SOURCE / "docs" / "sql.md").read_text())
    rivals = [
        lambda text=text: measure(SHMEMANALYZE, "sql", "-e", text, database)
        for text in statements
        if "vgpr(" not in text
    ]
    return max(side_by_side(*rivals))


def job(options, folder):
    dumps, database = grown_job(folder / "job", options.pes, 256), folder / "job.db"
    os.sync()
    ours, rival = side_by_side(
        lambda: report(dumps), lambda: measure("zstd", "-tq", *sorted(dumps.iterdir()))
    )
    print_target(f"Report, {options.pes:,} PEs", ours, "`zstd -t`", rival, 1, 1e9)
    run(SHMEMANALYZE, "load", "-o", database, dumps, timeout=TIMEOUT)
    if query("SELECT pe FROM findings WHERE kind = 'absent_pe'", database) != [{"pe": 2}]:
        raise AssertionError("the report does not blame PE 2")
    ours = slowest_query(database)
    met = verdict(ours.wall < QUERY_SECONDS)
    print_row("Slowest documented query on its database", ours, "", "", "", "100 ms", met)


def memory(options, folder):
    with host_process(PROGRAMS / "hold_memory", options.mib) as pid:
        dump, core = folder / "all.zst", folder / f"core.{pid}"

        def capture():
            cost = measure(SHMEMCAP, ONE_LOOK, "--memory=all", "-o", dump, pid)
            dump.unlink()
            return cost

        def gcore_and_pack():
            write = measure("gcore", "-o", folder / "core", pid)
            pack = measure("zstd", "-q", "-1", "-T0", core, "-o", dump)
            core.unlink()
            dump.unlink()
            return in_turn(write, pack)

        ours, rival = side_by_side(capture, options.has_gdb and gcore_and_pack)
    name = f"`--memory=all`, {options.mib:,} MiB"
    print_target(name, ours, "`gcore`, `zstd -1 -T0`", rival, 0.5, 256e6)


def gdb_stacks(options, pid):
    words = "gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", pid
    return options.has_gdb and (lambda: measure(*words))


def host(options, folder):
    with host_process(PROGRAMS / "host_stacks", 10) as pid:
        dump = folder / "host.zst"

        def capture_and_report():
            return in_turn(measure(SHMEMCAP, ONE_LOOK, "-o", anew(dump), pid), report(dump))

        ours, rival = side_by_side(capture_and_report, gdb_stacks(options, pid))
    print_target("Capture and report, host only", ours, "`gdb -batch`", rival, 0.1)


def unit(options, folder):
    dump = folder / "unit.zst"
    with host_process(large_unit(folder)) as pid:
        ours, rival = side_by_side(
            lambda: measure(SHMEMCAP, ONE_LOOK, "-o", anew(dump), pid), gdb_stacks(options, pid)
        )
    named = "SELECT count(*) AS n FROM thread_frames WHERE base_name GLOB 'step*' AND line"
    if query(named, dump) != [{"n": 6000}]:
        raise AssertionError("some frames have no name or line")
    print_target("Capture, one large compilation unit", ours, "`gdb -batch`", rival, 0.5)


def named(options, folder):
    def capture(count):
        with named_ranks(folder, count) as name:
            words = SHMEMCAP, ONE_LOOK, "--name", name, "-o", folder / str(count)
            return side_by_side(lambda: measure(*words))[0]

    few, many = capture(64), capture(256)
    print_target("`--name` over 256 processes", many, "64 processes", few, 5)


def ranks(options, folder):
    dumps, page = folder / "ranks", folder / "ranks.html"
    distinct_ranks(dumps, 8000)
    if query("SELECT count(DISTINCT stack_hash) AS n FROM threads", dumps) != [{"n": 40_000}]:
        raise AssertionError("some stacks are equal")
    text, html = side_by_side(lambda: report(dumps), lambda: report("-o", anew(page), dumps))
    for name, ours in (("Report", text), (f"Page of {size_text(page.stat().st_size)}", html)):
        met = verdict(ours.wall < 4 and ours.peak < 300e6)
        print_row(
            f"{name}, 8,000 ranks whose stacks all differ", ours, "", "", "", "4 s, 300 MB", met
        )


def growth(options, folder):
    def compare(name, dumps):
        jobs = [grown(folder / f"{name} {count}", count, dumps) for count in (1000, 4000)]
        few, many = side_by_side(*(lambda job=job: report(job) for job in jobs))
        print_target(f"Report, 4,000 ranks of {name}", many, "1,000 ranks", few, 5)

    (folder / "kernel").mkdir()
    compare("a hand-written kernel", hang(folder / "kernel", "loop-global"))
    dumps = python_rank(folder)
    if query("SELECT 1 FROM python_frames", *dumps):
        compare("Python", dumps)
    else:
        print_row("Python", "py-spy is not installed", "", "", "", "", "unknown")


def rccl(options, folder):
    if not LIBRARY.exists():
        print_row("RCCL", "not fetched", "", "", "", "", "unknown")
        return
    code, dumps, bundle = folder / "rccl.co", folder / "dumps", folder / "bundle.zip"
    code.write_bytes(extract(LIBRARY, "gfx90a"))

    def start(ranks):
        return Job("absent", "--code", code, *kernel(()), "--ranks", ranks, program=SHMEMCCL)

    def capture(pids):
        shutil.rmtree(dumps, ignore_errors=True)
        output = dumps if len(pids) > 1 else anew(folder / "one.zst")
        return measure(SHMEMCAP, "--interval=0.05", "-o", output, *pids, env=driver())

    with start(9) as job:
        pids = job.pids[:3] + job.pids[4:]  # those with a kernel
        eight, one = side_by_side(lambda: capture(pids), lambda: capture(pids[:1]))
    ratio = eight.cpu / one.cpu
    costs = time_text(eight.cpu), "one rank", time_text(one.cpu), f"{ratio:.2f}x"
    print_row("CPU time to capture 8 ranks of RCCL", *costs, "2x", verdict(ratio <= 2))
    with start(64) as job:
        capture(job.pids)
    if query("SELECT pe FROM blamed", dumps) != [{"pe": 3}]:
        raise AssertionError("the report does not blame PE 3")
    (ours,) = side_by_side(lambda: report(dumps))
    print_row("Report, 64 ranks of RCCL", ours, "", "", "", "2 s", verdict(ours.wall < 2))
    is_whole = "all 64 dumps" in run(SHMEMANALYZE, "bundle", "-o", bundle, dumps).stdout
    size = bundle.stat().st_size
    met = verdict(is_whole and size < 25e6)
    print_row("Size, bundle of all 64 dumps", size_text(size), "", "", "", "25 MB", met)


PARTS = full, deep, small, job, ranks, growth, memory, host, unit, named, rccl
