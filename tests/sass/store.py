#!/usr/bin/env python3
"""Compiles waits.cu, and stores each kernel's instructions with nvdisasm's text for them.

The tests then need neither program. Run this with both on PATH after changing waits.cu.
"""

import json
import lzma
import subprocess
import tempfile
from pathlib import Path

from compare_nvdisasm import nvdisasm, sections

HERE = Path(__file__).parent


def kernels(sm):
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "waits.cubin"
        subprocess.run(
            ["nvcc", f"-arch=sm_{sm}", "-cubin", "-o", cubin, HERE / "waits.cu"], check=True
        )
        constants = dict(sections(cubin, ".nv.constant2."))
        return {
            name: {
                "code": code.hex(),
                "constants": constants.get(name, b"").hex(),
                "text": nvdisasm(sm, code),
            }
            for name, code in sections(cubin)
        }


if __name__ == "__main__":
    stored = {sm: kernels(sm) for sm in (80, 89, 90, 100, 120)}
    (HERE / "waits.json.xz").write_bytes(lzma.compress(json.dumps(stored).encode()))
