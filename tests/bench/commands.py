"""Every command and format, on a small job, a usual one and one ten times as large."""

from inputs import grown_job
from support import SHMEMANALYZE, run
from timing import measure, print_header, print_row, side_by_side

SIZES = (4, 1), (8, 256), (80, 256)  # PEs and workgroups
EVERY_WAVE = "SELECT * FROM waves"
COMMANDS = [
    *(["report", f"--format={name}"] for name in ("text", "json", "html", "dot", "markdown")),
    *(["sql", f"--format={name}", "-e", EVERY_WAVE] for name in ("table", "csv", "json")),
    ["load", "--force", "-o", "OUT"],
    ["wave"],
    ["memory", "--list"],
    ["memory", "heap+0x28"],
    ["compare", "--count", "4", "barrier_sync", "--with", "barrier_sync", "--pe", "2-3"],
    ["extract", "--force", "-o", "OUT"],
    ["extract", "--force", "--core", "--pe", "0", "-o", "OUT"],
]


def print_command(label, commands):
    rivals = [lambda words=words: measure(SHMEMANALYZE, *words) for words in commands]
    print_row(label, *side_by_side(*rivals))


def commands(_, folder):
    jobs = [grown_job(folder / f"job{pes}", pes, workgroups) for pes, workgroups in SIZES]
    print()
    print_header("Command", *(f"{pes} PEs of {4 * groups:,} waves" for pes, groups in SIZES))
    for number, command in enumerate(COMMANDS):
        words = [folder / f"out{number}" if word == "OUT" else word for word in command]
        print_command(f"`{' '.join(command)}`", [[*words, job] for job in jobs])
    for job in jobs:
        run(SHMEMANALYZE, "load", "-o", job.with_suffix(".db"), job)
    print_command("`report` of a database", [[job.with_suffix(".db")] for job in jobs])
