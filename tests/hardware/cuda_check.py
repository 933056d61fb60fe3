"""cuda_check.py BUILD_FOLDER [NVCC_OPTION...]: the check for an NVIDIA GPU. See check.py.

TORCH_PYTHON names a Python that has PyTorch, if this one has not.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import check
from check import SOURCE, CannotGoOn, version_in

# Each wait ends by then, so that the whole takes under ten minutes.
SECONDS, STEP_SECONDS = 540, 90
SLOWDOWN_LIMIT = 1.2
ATTACH = "--attach-cuda"
TORCH_PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)


def descendants(pid):
    """Parents come before their children."""
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in path.read_text().split():
                found += [int(child), *descendants(child)]
    return found


class CudaCheck(check.Check):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.end = time.monotonic() + SECONDS
        self.shmemcap = self.build / "shmemcap"

    def seconds(self):
        return max(0, min(STEP_SECONDS, self.end - time.monotonic()))

    def wait_until(self, condition):
        end = time.monotonic() + self.seconds()
        while not condition() and time.monotonic() < end:
            time.sleep(0.002)
        return condition()

    def timed(self, *command):
        """The command's seconds, or None if it failed; and its output."""
        start = time.monotonic()
        succeeded, output = self.run(*command)
        return time.monotonic() - start if succeeded else None, output

    def compare(self, what, ours, theirs, target):
        if not ours or (theirs or 0) <= 0:
            return self.note("SKIP", f"{what} could not be measured")
        figures = f"{ours:.2f} s beside {theirs:.2f} s"
        self.expect(ours <= target * theirs, f"{what} is at most {target} times as long: {figures}")

    @contextlib.contextmanager
    def start(self, *command, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        options = {"env": {**os.environ, **env}, "cwd": self.folder, "start_new_session": True}
        with subprocess.Popen(list(map(str, command)), bufsize=0, **pipes, **options) as job:
            try:
                yield job
            finally:
                if job.poll() is None:
                    os.killpg(job.pid, signal.SIGKILL)

    def read_words(self, job):
        """Libraries print too."""
        while select.select([job.stdout], [], [], self.seconds())[0]:
            line = job.stdout.readline().decode(errors="replace")
            print(line, end="", file=self.log, flush=True)
            if not line or line.startswith(("waiting", "right", "wrong", "stuck")):
                return line.split()
        return []

    @contextlib.contextmanager
    def hung_kernel(self, mode, prefix=(), **env):
        with self.start(*prefix, "./hang", mode, **env) as job:
            words = self.read_words(job)
            if words[:1] != ["waiting"]:
                self.require(False, f"the {mode} kernel starts and hangs")
            job.word, job.function, job.warps = int(words[1], 16), words[2], int(words[3])
            yield job

    @contextlib.contextmanager
    def hung_ranks(self, **env):
        store = Path(tempfile.mkdtemp(dir=self.folder)) / "store"
        command = TORCH_PYTHON, SOURCE / "tests/hardware/torch_rank.py", "nccl", store
        with self.start(*command, RANK="0", WORLD_SIZE="2", **env) as early:
            with self.start(*command, RANK="1", WORLD_SIZE="2") as late:
                if [self.read_words(early), self.read_words(late)] != [["waiting"]] * 2:
                    self.require(False, "the PyTorch job starts and hangs")
                time.sleep(1)
                yield early, late

    def expect_unharmed(self, words, what):
        self.expect(words[:1] == ["right"], f"{what} ends with the right result")
        if words[:1] == ["right"]:
            worst = max(map(float, words[1:]))
            self.expect(worst <= SLOWDOWN_LIMIT, f"and is no slower than before: {worst:.2f}")

    def capture(self, job, dump, *options):
        """Its seconds."""
        seconds, _ = self.timed(self.shmemcap, ATTACH, *options, "-o", dump, job.pid)
        self.expect(seconds, f"shmemcap writes {Path(dump).name}")
        return seconds

    def value(self, dump, sql):
        rows = self.query(dump, sql)
        return next(iter(rows[0].values())) if rows else None

    def pause(self, dump):
        return self.value(dump, "SELECT max(pause_ns) / 1e9 FROM snapshots")

    def check_kernel(self, job, dump):
        warps = self.value(dump, "SELECT sum(resident_waves) FROM dispatches")
        self.expect(warps == job.warps, f"it has each warp of the launch ({warps})")
        waits = self.query(dump, "SELECT DISTINCT address, value, op, awaited FROM waits")
        right = {"address": job.word, "value": 3, "op": ">=", "awaited": 7}
        self.expect(waits == [right], "replay finds the awaited word")
        states = self.query(dump, "SELECT DISTINCT state FROM waves WHERE wave_in_group > 0")
        self.expect(states == [{"state": "barrier"}], "warps at the barrier are known as such")
        names = self.query(dump, "SELECT base_name FROM frames JOIN waits USING (wave_id)")
        self.expect({"base_name": job.function} in names, "the stack has the waiting function")

    def cuda_gdb(self, *words):
        return self.timed("cuda-gdb", "-nx", "-batch", *words)

    def examine_small(self):
        with self.hung_kernel("pinned") as job:
            self.run(self.shmemcap, "-o", "kernels/unread.zst", job.pid)
            status = self.value("kernels/unread.zst", "SELECT gpu_status FROM snapshots")
            self.expect(status == "unread", "the default dump says that the GPU was not read")
            self.capture(job, "kernels/pinned.zst")
            self.expect_unharmed(self.end_round(job), "the kernel")
        self.facts["GPU"] = self.value("kernels/pinned.zst", "SELECT target FROM devices")
        self.check_kernel(job, "kernels/pinned.zst")
        if not shutil.which("cuda-gdb"):
            return self.note("SKIP", "cuda-gdb is not installed")
        self.run(self.build / "shmemanalyze", "extract", "--core", "-o", "x", "kernels/pinned.zst")
        _, stack = self.cuda_gdb(
            "-ex", "target cudacore x/core", "-ex", "cuda thread 0", "-ex", "bt"
        )
        self.expect(job.function in stack, "cuda-gdb reads the extracted core")

    def examine_streams(self):
        for mode in "copy", "kernel":
            what = f"a kernel that a {mode} on another stream releases"
            with self.hung_kernel(mode) as job:
                if self.end_round(job)[:1] != ["right"]:
                    self.note("SKIP", f"{what} does not end even without a capture")
                    continue
            with self.hung_kernel(mode) as job:
                self.capture(job, f"kernels/{mode}.zst", "--samples=1")
                self.expect_unharmed(self.end_round(job), what)

    def core_settings(self, name):
        return {
            "CUDA_ENABLE_USER_TRIGGERED_COREDUMP": "1",
            "CUDA_COREDUMP_PIPE": f"{self.folder}/{name}.pipe",
            "CUDA_COREDUMP_FILE": f"{self.folder}/{name}.%p.nvcudmp",
            "CUDA_COREDUMP_GENERATION_FLAGS": "skip_nonrelocated_elf_images",
        }

    def nvidias_core(self, job, name):
        """Has the driver write its core, which ends the job. The file, and its seconds."""
        core, start = self.folder / f"{name}.{job.pid}.nvcudmp", time.time()
        with contextlib.suppress(OSError):
            pipe = os.open(self.folder / f"{name}.pipe", os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, b"1")
            os.close(pipe)
            if self.wait_until(lambda: job.poll() is not None):
                return core, core.stat().st_mtime - start
        return core, None

    def kill_workers(self, job, seconds):
        """Kills the process that runs NVIDIA's library at several points of its work."""
        killed = 0
        for share in 0.2, 0.4, 0.6, 0.8:
            words = self.shmemcap, ATTACH, "--samples=1", "-o", f"killed-{share}.zst", job.pid
            with self.start(*words) as capture:
                time.sleep(share * seconds)
                # A capture starts a guard, and the guard that process.
                for worker in descendants(capture.pid)[2:3]:
                    with contextlib.suppress(OSError):
                        os.kill(worker, signal.SIGKILL)
                        killed += 1
                self.wait_until(lambda: capture.poll() is not None)
        return killed

    def examine_full(self):
        with self.hung_kernel("full") as job:
            seconds = self.capture(job, "kernels/full.zst", "--samples=1")
            self.expect_unharmed(self.end_round(job), "a full GPU's kernel")
        self.check_kernel(job, "kernels/full.zst")
        with self.hung_kernel("full") as job:
            if seconds and self.kill_workers(job, seconds):
                self.expect_unharmed(self.end_round(job), "a kernel whose debugger was killed")
            else:
                self.note("SKIP", "no debugger could be killed in time")
        with self.hung_kernel("full", **self.core_settings("full")) as job:
            core, theirs = self.nvidias_core(job, "full")
        self.compare("a full GPU's pause", self.pause("kernels/full.zst"), theirs, 0.2)
        ours, _ = self.timed(self.build / "shmemanalyze", core)
        theirs, _ = self.cuda_gdb("-ex", f"target cudacore {core}", "-ex", "info cuda threads")
        self.compare("the report on NVIDIA's core of it", ours, theirs, 0.25)

    def examine_run(self):
        watcher = self.shmemcap, "run", ATTACH, "--max-dumps=1", "-o"
        self.run(*watcher, "kernels/fault.zst", "--", "./hang", "fault")
        kinds = self.query("kernels/fault.zst", "SELECT kind FROM findings")
        self.expect({"kind": "gpu_fault"} in kinds, "shmemcap run dumps a fault")
        prefix = *watcher, "kernels/stall.zst", "--stall=2", "--"
        with self.hung_kernel("pinned", prefix) as job:
            self.wait_until((self.folder / "kernels/stall.zst").exists)
            self.expect_unharmed(self.end_round(job), "a job that stalled under shmemcap run")
        word = self.value("kernels/stall.zst", "SELECT address FROM waits")
        self.expect(word == job.word, "and its dump has the awaited word")

    def examine_torch(self):
        succeeded, version = self.run(TORCH_PYTHON, "-c", "import torch; print(torch.__version__)")
        if not succeeded:
            return self.note("SKIP", "PyTorch is not installed")
        self.facts["PyTorch"] = version_in(version)
        with self.hung_ranks() as (early, late):
            seconds = self.capture(early, "rank.zst", "--samples=1")
            self.run(self.shmemcap, ATTACH, "-d", "ranks", early.pid, late.pid)
            self.expect_unharmed(self.end_round(late), "PyTorch's late rank")
            self.expect_unharmed(self.read_words(early), "its waiting rank")
        _, text = self.run(self.build / "shmemanalyze", "--format=json", "ranks")
        verdict = json.loads(text)["reports"][0]["verdict"] if text else {}
        is_right = verdict.get("blamed_pes") == [1] and "AllReduce" in verdict["summary"]
        self.expect(is_right, "the verdict names the late rank and the all-reduce")
        size = (self.folder / "rank.zst").stat().st_size if seconds else 0
        self.expect(0 < size < 1e6, f"a rank's dump is under 1 MB: {size // 1000} kB")
        rival = None
        if shutil.which("cuda-gdb"):
            with self.hung_ranks() as (early, _):
                rival, _ = self.cuda_gdb("-p", early.pid, "-ex", "bt")
        self.compare("its capture", seconds, rival, 0.25)
        with self.hung_ranks(**self.core_settings("rank")) as (early, _):
            _, rival = self.nvidias_core(early, "rank")
        self.compare("its pause", self.pause("rank.zst"), rival, 0.2)

    def note_versions(self):
        for program in self.shmemcap, Path("nvcc"), Path("cuda-gdb"):
            self.facts[program.name] = version_in(self.run(program, "--version")[1])
        self.facts["Linux"] = version_in(os.uname().release)
        self.facts["driver"] = version_in(self.run("cat", "/sys/module/nvidia/version")[1])

    def build_and_examine(self, nvcc_options):
        (self.folder / "kernels").mkdir()
        options = "-O2", "-lineinfo", *(nvcc_options or ["-arch=native"])
        built, _ = self.run("nvcc", *options, SOURCE / "tests/hardware/hang.cu", "-o", "hang")
        self.require(built, "nvcc builds hang.cu")
        # One part's failure says nothing of the next.
        for part in "small", "streams", "torch", "full", "run":
            with contextlib.suppress(CannotGoOn):
                getattr(self, f"examine_{part}")()
            for core in self.folder.glob("*.nvcudmp"):
                core.unlink()


def main(build, *nvcc_options):
    folder = Path(tempfile.mkdtemp(prefix="shmemcap-hardware-"))
    with open(folder / "log", "a", encoding="utf-8", errors="replace") as log:
        cuda = CudaCheck(Path(build).resolve(), folder, log)
        cuda.note_versions()
        with contextlib.suppress(CannotGoOn):
            cuda.build_and_examine(nvcc_options)
    print("Please send us these lines. They name no host, user or path.\n", file=sys.stderr)
    has_passed = cuda.print_result()
    sys.stdout.flush()
    print(f"\nThe log and the dumps are in {folder}. They do name those.", file=sys.stderr)
    return not has_passed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
