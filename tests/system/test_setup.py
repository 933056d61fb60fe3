"""fixtures/setup.sh on an RPM system, which scripts stand in for."""

import shutil
import sys

from support import SOURCE, TestCase, run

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
