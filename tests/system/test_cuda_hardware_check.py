"""The CUDA half of tests/hardware, as far as it goes without a GPU: a script stands in for nvcc."""

import os
import re
import socket

from cuda_cores import Core, core_of
from cuda_target import CUDA_TARGET, CudaCase
from support import BUILD, SOURCE, run

# What only a real GPU can decide.
TIMED = "is at most|could not be measured|was killed|could be killed|no slower|cuda-gdb"


class WholeCommand(CudaCase):
    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def check(self, case):
        self.serve(core_of(case))
        greeting = f"waiting {Core('flag').words + 40:#x} wait_at_least 8"
        fault = f'[ "$1" = fault ] && STANDIN_CORE={core_of("bad-address")}'
        self.script("hang", f'{fault}\nexec {CUDA_TARGET} "$1" {greeting}')
        self.script("nvcc", 'echo release 13.0; [ "$1" = --version ] || cp "${0%/*}/hang" .')
        env = {**self.env, "SHMEM_BUILD": str(BUILD), "TORCH_PYTHON": "false"}
        env["PATH"] = f"{self.folder}:{os.environ['PATH']}"
        done = run(SOURCE / "tests/hardware/run.sh", "cuda", env=env, status=1, timeout=600)
        self.assertNotRegex(done.stdout, rf"/[a-z]|0x|\b{re.escape(socket.gethostname())}\b")
        return [line for line in done.stdout.splitlines()[2:] if not re.search(TIMED, line)]

    def test_all_that_a_stand_in_can_pass(self):
        lines = self.check("flag")
        self.assertEqual([x for x in lines if x[:4] != "PASS"], ["SKIP PyTorch is not installed"])
        self.assertIn("PASS shmemcap run dumps a fault", lines)
        kept = {path.stem for path in self.folder.glob("shmemcap-hardware-*/kernels/*.zst")}
        self.assertEqual(kept, {"unread", "pinned", "copy", "kernel", "full", "fault", "stall"})

    def test_another_kernels_state_fails(self):
        self.assertIn("FAIL replay finds the awaited word", self.check("backoff"))
