"""Reads the manual's pages, and runs their commands as they are written."""

import os
import re
import shutil
import uuid

from demo import SHMEMDEMO, SHMEMGPU, DemoTestCase
from support import BUILD, SOURCE, run

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def page(name):
    return (SOURCE / name).read_text(encoding="utf-8")


def examples(name):
    """Each indented `$ COMMAND` of a page, with the output that is shown below it."""
    return re.findall(r"^    \$ (.*)\n((?:    (?!\$).*\n)*)", page(name), re.M)


def without_addresses(text):
    return " ".join(re.sub(r"0x[0-9a-f]{9,}|[0-9a-f]{16}", "", text).split())


class ManualTestCase(DemoTestCase):
    """The job gets a name of its own, so that `--name` never takes another test's processes."""

    def setUp(self):
        super().setUp()
        self.name = f"app-{uuid.uuid4().hex}"
        self.program = self.folder / self.name
        shutil.copy(SHMEMDEMO, self.program)
        shutil.copy(SHMEMGPU, self.folder)

    def shell(self, script, env=None, status=0):
        """Runs in the test's folder, with the programs on the PATH."""
        script = re.sub(r"my_app|(?<=--name )shmemdemo", self.name, script)
        env = {"PATH": f"{BUILD}:{os.environ['PATH']}", **OPEN_MPI, **(env or {})}
        return run("sh", "-ec", script, env=env, cwd=self.folder, status=status)

    def assert_shows(self, output, shown):
        """Spacing and addresses aside, what a page shows is in the output, and in that order."""
        rest = without_addresses(output)
        for piece in map(without_addresses, re.split(r"\n|\.\.\.", shown)):
            self.assertIn(piece, rest)
            rest = rest[rest.index(piece) + len(piece) :]

    def follow(self, steps):
        self.assertTrue(steps)
        for command, shown in steps:
            with self.subTest(command):
                self.assert_shows(self.shell(command).stdout, shown)
