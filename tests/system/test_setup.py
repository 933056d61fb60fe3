"""The demo's Open MPI job, and fixtures/setup.sh on an RPM system, which scripts stand in for."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from support import BUILD, SOURCE, TestCase, needs, run

# RHEL lists so many repositories that they overflow a pipe.
DNF = """
if [ "$1" = repolist ]; then
    echo "codeready-builder-for-rhel-8-x86_64-debug-rpms Debug disabled"
    echo "codeready-builder-for-rhel-8-x86_64-rpms Builder disabled"
    awk 'BEGIN { while (n++ < 50000) print "other-" n "-rpms Other disabled" }' || exit
else
    echo "dnf $*"
    case $* in *python3.11) ln -s "$NEW_PYTHON" "$PATH/python3.11" ;; esac
fi
"""


class OpenMpi(TestCase):
    def demo(self, *arguments, status=0, **env):
        env = {"SHMEM_BUILD": str(BUILD), "TMPDIR": str(self.folder), **env}
        return run(SOURCE / "fixtures/demo.sh", *arguments, status=status, env=env)

    def hide(self, *programs):
        """Returns a PATH on which they are another MPI's."""
        for name in programs:
            (self.folder / name).symlink_to(shutil.which("true"))
        return f"{self.folder}:{os.environ['PATH']}"

    @needs("mpirun", "mpicc")
    def test_the_demo_explains_a_real_hang_and_cleans_up(self):
        verdict, evidence = self.demo("mpi").stdout.splitlines()[:2]
        self.assertRegex(verdict, "^PE 2 is in MPI_Barrier.* PEs 0-1,3 are in MPI_Allreduce")
        self.assertRegex(evidence, r"main \(solver.c:\d+\)")
        self.assertEqual(list(self.folder.iterdir()), [])

    @needs("mpirun.openmpi", "mpicc.openmpi")
    def test_it_is_found_where_another_mpi_has_the_plain_names(self):
        script = 'source "$0"; folder=$1; find_open_mpi; mpicc --showme:version; mpirun --version'
        words = ("bash", "-ec", script, SOURCE / "fixtures/setup.sh", self.folder)
        done = run(*words, env={"PATH": self.hide("mpirun", "mpicc")})
        self.assertEqual((done.stdout + done.stderr).count("Open MPI"), 2)

    @unittest.skipIf(list(Path("/usr/lib64").glob("*mpi")), "it cannot be hidden here")
    def test_without_it_the_demo_says_so(self):
        (self.folder / "build").mkdir()
        for program in BUILD.glob("*shmem*"):
            (self.folder / "build" / program.name).symlink_to(program)
        path = self.hide("mpirun", "mpirun.openmpi")
        done = self.demo(PATH=path, SHMEM_BUILD=str(self.folder / "build"))
        self.assertIn("PE 2 has not joined", done.stdout)
        self.assertIn("Open MPI is not available", done.stderr)


class Rhel8(TestCase):
    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def setUp(self):
        super().setUp()
        for name in "awk", "dirname", "ln":
            (self.folder / name).symlink_to(shutil.which(name))
        self.script("dnf", DNF)
        self.script("rpm", '[ "$3" = gcc ]')
        self.script("sudo", 'exec "$@"')
        self.script("python3", "exit 1")

    def call(self, commands):
        script = f'set -euo pipefail; source "$0"; {commands}'
        env = {"PATH": str(self.folder), "NEW_PYTHON": sys.executable}
        return run(shutil.which("bash"), "-c", script, SOURCE / "fixtures/setup.sh", env=env)

    def test_it_says_what_is_missing_and_then_installs_only_that(self):
        self.assertEqual(
            self.call('install_missing "gcc libdw-dev" "gcc pkgconfig(libdw)"').stderr.splitlines(),
            [
                "Installing with dnf, as root: pkgconfig(libdw)",
                "dnf install -y -q --enablerepo=codeready-builder-for-rhel-8-x86_64-rpms "
                "pkgconfig(libdw)",
            ],
        )
        self.assertEqual(self.call("install_missing gcc gcc").stderr, "")

    def test_an_old_python_is_passed_over(self):
        chosen = self.call('use_python; echo "$python"').stdout
        self.assertEqual(chosen, f"{self.folder}/python3.11\n")
