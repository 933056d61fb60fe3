#!/usr/bin/env python3
"""cuda_core.py CORE: times a whole report on a CUDA core beside cuda-gdb's list of its threads."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

from support import SHMEMANALYZE  # noqa: E402
from targets import COLUMNS, print_target  # noqa: E402
from timing import measure, print_header, side_by_side  # noqa: E402

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    core = sys.argv[1]
    listing = "cuda-gdb", "-batch", "-ex", f"target cudacore {core}", "-ex", "info cuda threads"
    ours, rival = side_by_side(lambda: measure(SHMEMANALYZE, core), lambda: measure(*listing))
    print_header(*COLUMNS)
    print_target("Report on a CUDA core", ours, "`info cuda threads`", rival, 0.25)
