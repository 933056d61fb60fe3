"""Runs the Open MPI recipes of docs/clusters.md as they are written, on the demo."""

import re
import shutil

from demo import driver
from manual import OPEN_MPI, ManualTestCase, page
from support import needs

VERDICT = "PE 2 has not joined rocshmem_barrier_all_wg; PEs 0-1,3 are waiting for it."


def recipes(launcher):
    """Maps each heading to its block of commands for that launcher."""
    sections = page("docs/clusters.md").split("\n## ")
    return {
        section.splitlines()[0]: block
        for section in sections
        for block in re.findall(r"```sh\n(.*?)```", section, re.S)
        if launcher in block
    }


@needs("mpiexec")
class OpenMpi(ManualTestCase):
    def cook(self, recipe, status=0):
        done = self.shell(recipe, {**driver(), "LOCAL": str(self.folder / "local")}, status)
        shutil.rmtree(self.folder / "hang", ignore_errors=True)
        return done

    def test_capturing_a_hung_job(self):
        launcher = ("mpiexec", "-n", 4)
        self.demo("absent-pe", program=self.program, launcher=launcher, env=OPEN_MPI)
        found = recipes("mpiexec -pernode")
        self.assertEqual(len(found), 3)
        for heading, recipe in found.items():
            with self.subTest(heading):
                self.assertIn(VERDICT, self.cook(recipe).stdout)
        self.assertEqual((self.folder / "hang.log").stat().st_mode & 0o777, 0o600)

    def test_a_batch_script(self):
        recipe = recipes("-- mpiexec")["Batch scripts"]
        recipe = recipe.replace("--stall=10m", "--stall=3s").replace(
            "./my_app", "./my_app absent-pe"
        )
        self.assertIn(VERDICT, self.cook(recipe, status=137).stderr)
