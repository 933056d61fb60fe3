#!/usr/bin/env python3
"""Measures the tools beside their alternatives, and prints the tables of docs/benchmarks.md.

It uses the build in $SHMEM_BUILD, or build/, which needs -DSHMEM_TESTS=ON, and 12 GB in $TMPDIR.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

import targets  # noqa: E402
from commands import commands  # noqa: E402
from timing import print_header  # noqa: E402

PARTS = {part.__name__: part for part in (*targets.PARTS, commands)}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only {', '.join(PARTS)}")
    parser.add_argument(
        "--lister",
        type=shlex.split,
        default="amd-waves",
        help="a command that lists the waves of the plain core named after it (%(default)s)",
    )
    parser.add_argument("--code", help="the deep device's code object, in place of a padded one")
    parser.add_argument("--pes", type=int, default=1024, help="of the large job (%(default)s)")
    parser.add_argument("--mib", type=int, default=4096, help="for --memory=all (%(default)s)")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {name}")
    return options


def is_installed(program):
    if not shutil.which(program):
        print(f"{program} is not installed", file=sys.stderr)
    return shutil.which(program)


def main():
    options = parse_options()
    if not is_installed("zstd"):
        sys.exit(1)
    options.lister = options.lister if is_installed(options.lister[0]) else None
    options.has_gdb = is_installed("gdb") and is_installed("gcore")
    os.environ["DEBUGINFOD_URLS"] = ""  # or gdb would be timed on the network
    if options.parts != ["commands"]:
        print_header(*targets.COLUMNS)
    for name, part in PARTS.items():
        if name in (options.parts or PARTS):
            with tempfile.TemporaryDirectory(prefix="shmem-bench-") as folder:
                part(options, Path(folder))


if __name__ == "__main__":
    main()
