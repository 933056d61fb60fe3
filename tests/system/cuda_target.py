"""A CUDA process whose GPU is a stored core, served by the stand-in of fixtures/cuda."""

import struct
import subprocess

from demo import driver
from support import BUILD, SHMEMCAP, TestCase, run

CUDA_TARGET = BUILD / "cuda/cuda_target"
# As in struct standin_state.
FIELDS = "crashes holds declines violations client is_suspended attaches detaches reads".split()


class CudaCase(TestCase):
    def serve(self, core):
        """Makes CORE the GPU of the processes that are started from now on."""
        self.state_file = self.folder / f"state-{len(list(self.folder.glob('state-*')))}"
        self.state_file.write_bytes(bytes(64))
        self.env = {**driver(), "STANDIN_CORE": str(core), "STANDIN_STATE": str(self.state_file)}
        self.env["TMPDIR"] = str(self.folder)

    def state(self):
        return dict(zip(FIELDS, struct.unpack("16I", self.state_file.read_bytes())))

    def set_state(self, field, value):
        with open(self.state_file, "r+b") as file:
            file.seek(4 * FIELDS.index(field))
            file.write(struct.pack("I", value))

    def start_job(self, core, mode="spin", prefix=(), **env):
        self.serve(core)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        job = self.start(*prefix, CUDA_TARGET, mode, "ready", env={**self.env, **env}, **pipes)
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def capture(self, job, *options, status=0, name="dump.zst"):
        self.dump = self.folder / name
        words = SHMEMCAP, *options, "-o", self.dump, job.pid
        done = run(*words, env=self.env, status=status)
        return done.stdout + done.stderr

    def assert_unharmed(self, job):
        self.assertEqual(job.communicate("\n", timeout=60)[0], "right 1 1\n")
        self.assertEqual(self.state()["violations"], 0)
