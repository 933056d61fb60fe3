"""shmemdemo as a program: how it starts, what it says, and what it leaves."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from demo import SHMEMDEMO, SHMEMGPU, STAND_IN, DemoTestCase, Job, scenarios
from support import SHMEMCAP, needs, run, wait_for

NEAR_MISSES_THAT_HANG = {
    *("unequal-count", "unequal-root", "unequal-offset", "barrier-callers"),
    *("wave-argument", "wave-pointer", "lane-argument", "grid-too-large"),
}


class Demo(DemoTestCase):
    def test_every_scenario_hangs_and_its_near_miss_does_not_show_the_fault(self):
        for name, has_near_miss in scenarios().items():
            if name.startswith("full-device") or name == "atomic-barrier":
                continue
            with self.subTest(name):
                with Job(name, "--survive-faults") as job:
                    self.assertEqual(job.state, "running" if name in ("busy", "slow") else "hung")
                if has_near_miss:
                    with Job(name, "--near-miss") as job:
                        hangs = name in NEAR_MISSES_THAT_HANG
                        self.assertEqual(job.state, "hung" if hangs else "finished")

    def test_all_processes_end_with_the_first(self):
        # Every process of the job, each GPU too, holds its standard error open.
        job = self.demo("absent-pe", "--pes=3", stderr=subprocess.PIPE, cwd=self.folder)
        self.assertEqual((len(set(job.pids)), job.pids[0]), (3, job.process.pid))
        job.process.kill()
        self.assertEqual(job.process.communicate(timeout=60), ("", ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_gpu_fault_ends_in_abort_if_hip_is_asked_to(self):
        env = {"HIP_SKIP_ABORT_ON_GPU_ERROR": "0"}
        done = run(SHMEMDEMO, "gpu-fault", status=-signal.SIGABRT, cwd=self.folder, env=env)
        self.assertIn("address 0xdead0000", done.stderr)

    def test_the_busy_job_has_the_right_sum_after_captures(self):
        job = self.demo("busy", "--pes=3")
        for number in range(3):
            job.capture(self.folder / str(number))
        self.assertRegex(job.finish(), r"^right after \d+ rounds")
        self.assertEqual(job.process.returncode, 0)

    def test_the_secret_is_in_each_place(self):
        pid = self.demo("loop-flat", "--secret=swordfish").pids[0]
        proc = Path(f"/proc/{pid}")
        self.assertIn(b"swordfish", (proc / "environ").read_bytes())
        self.assertIn(b"swordfish", (proc / "cmdline").read_bytes())
        regions = {}
        with open(proc / "mem", "rb", buffering=0) as memory:
            for line in (proc / "maps").read_text().splitlines():
                if line.endswith(("[heap]", "[stack]")):
                    start, end = (int(text, 16) for text in line.split()[0].split("-"))
                    regions[line.split()[-1]] = os.pread(memory.fileno(), end - start, start)
        self.assertIn(b"swordfishfile://", regions["[heap]"])
        self.assertGreaterEqual(regions["[stack]"].count(b"swordfish"), 3)

    @needs("mpirun")
    def test_ranks_started_by_mpirun_form_one_job(self):
        env = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        launcher = ("mpirun", "--oversubscribe", "-n", 3)
        job = self.demo("ring-reduction", "--near-miss", launcher=launcher, env=env)
        self.assertEqual((job.state, len(set(job.pids))), ("finished", 3))
        job.close()
        wait_for(lambda: not any(os.path.exists(f"/proc/{pid}/exe") for pid in job.pids), "the end")

    def test_a_shell_in_an_interactive_step_starts_its_own_ranks(self):
        job = self.demo("absent-pe", env={"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"})
        self.assertEqual((job.state, len(job.pids)), ("hung", 4))

    def test_a_copy_works_for_a_user_who_is_not_root(self):
        self.folder.chmod(0o777)
        for path in SHMEMDEMO, SHMEMGPU, STAND_IN, SHMEMCAP:
            shutil.copy(path, self.folder)
        user = {"preexec_fn": lambda: os.setuid(os.getuid() or 65534), "cwd": self.folder}
        job = self.demo("absent-pe", program=self.folder / SHMEMDEMO.name, **user)
        env = {"LD_PRELOAD": str(self.folder / STAND_IN.name)}
        done = run(self.folder / SHMEMCAP.name, job.pids[0], env=env, **user)
        self.assertIn("4 waves", done.stdout + done.stderr)

    def test_bad_usage_is_explained(self):
        for options, message in (
            (["nothing"], "no scenario nothing"),
            (["slow", "--near-miss"], "no near miss"),
            (["slot-off", "--pes=1"], "needs 2 to"),
            (["absent-pe", "--pes=many"], "not a number"),
        ):
            self.assertIn(message, run(SHMEMDEMO, *options, status=2).stderr)
        done = run(SHMEMDEMO, "slow", "--gpu=gfx950", "--build=wave64", status=1)
        self.assertIn("no wave64 build for gfx950", done.stderr)
