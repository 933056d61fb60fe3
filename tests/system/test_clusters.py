"""Runs the Open MPI recipes of docs/clusters.md as they are written, on the demo."""

import os
import re
import shutil
import uuid

from demo import SHMEMDEMO, SHMEMGPU, DemoTestCase, driver
from support import BUILD, SOURCE, needs, run

VERDICT = "PE 2 has not joined rocshmem_barrier_all_wg; PEs 0-1,3 are waiting for it."
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def recipes(launcher):
    """Maps each heading to its block of commands for that launcher."""
    sections = (SOURCE / "docs/clusters.md").read_text().split("\n## ")
    return {
        section.splitlines()[0]: block
        for section in sections
        for block in re.findall(r"```sh\n(.*?)```", section, re.S)
        if launcher in block
    }


@needs("mpiexec")
class OpenMpi(DemoTestCase):
    def setUp(self):
        super().setUp()
        self.name = f"app-{uuid.uuid4().hex}"
        shutil.copy(SHMEMDEMO, self.folder / self.name)
        shutil.copy(SHMEMGPU, self.folder)

    def follow(self, recipe, status=0):
        path = f"{BUILD}:{os.environ['PATH']}"
        env = {**OPEN_MPI, **driver(), "PATH": path, "LOCAL": str(self.folder / "local")}
        script = recipe.replace("my_app", self.name)
        done = run("sh", "-ec", script, env=env, cwd=self.folder, status=status)
        shutil.rmtree(self.folder / "hang", ignore_errors=True)
        return done

    def test_capturing_a_hung_job(self):
        launcher = ("mpiexec", "-n", 4)
        self.demo("absent-pe", program=self.folder / self.name, launcher=launcher, env=OPEN_MPI)
        found = recipes("mpiexec -pernode")
        self.assertEqual(len(found), 3)
        for heading, recipe in found.items():
            with self.subTest(heading):
                self.assertIn(VERDICT, self.follow(recipe).stdout)
        self.assertEqual((self.folder / "hang.log").stat().st_mode & 0o777, 0o600)

    def test_a_batch_script(self):
        recipe = recipes("-- mpiexec")["Batch scripts"]
        recipe = recipe.replace("--stall=10m", "--stall=3s").replace(
            "./my_app", "./my_app absent-pe"
        )
        self.assertIn(VERDICT, self.follow(recipe, status=137).stderr)
