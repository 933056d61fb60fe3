"""What users install: the files, the packages and the static shmemcap, away from the checkout."""

import os
import re
import shutil
import unittest
from pathlib import Path

from demo import SHMEMDEMO, SHMEMGPU, STAND_IN, DemoTestCase
from support import BUILD, SANITIZED, SHMEMCAP, SOURCE, needs, query, run, setting, wait_for
from targets import TargetCase, statuses

STATIC_SHMEMCAP = BUILD / "static" / "shmemcap"
NOBODY = 65534
CMAKE = setting("CMAKE_COMMAND")


def leave_root():
    os.setuid(os.getuid() or NOBODY)


def needed_libraries(program):
    return re.findall(r"NEEDED .*\[(.*)\]", run("eu-readelf", "-d", program).stdout)


@unittest.skipIf(SANITIZED, "a sanitized build is not for installing")
class Installed(DemoTestCase):
    def setUp(self):
        super().setUp()
        # The record of a real installation may be root's, and must survive.
        manifest = BUILD / "install_manifest.txt"
        if manifest.exists():
            kept = manifest.rename(manifest.with_suffix(".kept"))
            self.addCleanup(kept.rename, manifest)
        else:
            self.addCleanup(manifest.unlink, missing_ok=True)

    def install(self):
        prefix = self.folder / "a prefix"
        run(CMAKE, "--install", BUILD, "--strip", "--prefix", prefix)
        return prefix

    def package(self, generator, pattern):
        run(setting("CMAKE_CPACK_COMMAND"), "-G", generator, "-B", self.folder, cwd=BUILD)
        (package,) = self.folder.glob(pattern)
        return package

    def assert_complete(self, prefix):
        for program in "shmemcap", "shmemanalyze":
            version = run(prefix / "bin" / program, "--version").stdout
            self.assertEqual(version, f"{program} {setting('CMAKE_PROJECT_VERSION')}\n")
            self.assertTrue(list(prefix.glob(f"share/man/man1/{program}.1*")))
            self.assertTrue((prefix / "share/bash-completion/completions" / program).is_file())
        for name in "LICENSE", "docs/install.md":
            self.assertTrue(list(prefix.glob(f"share/doc/**/shmemcap/{name}")), name)

    def assert_does_the_main_job(self, prefix):
        home = self.folder / "home"
        home.mkdir()
        home.chmod(0o777)
        self.folder.chmod(0o755)
        for path in SHMEMDEMO, SHMEMGPU, STAND_IN:
            shutil.copy(path, home)
        user = {"preexec_fn": leave_root, "cwd": home}
        job = self.demo("absent-pe", program=home / SHMEMDEMO.name, **user)
        env = {"LD_PRELOAD": str(home / STAND_IN.name)}
        run(prefix / "bin/shmemcap", "-o", "hang", *job.pids, env=env, **user)
        job.close()
        report = run(prefix / "bin/shmemanalyze", "hang", **user).stdout
        self.assertIn("PE 2 has not joined", report)

    def test_cmake_install(self):
        prefix = self.install()
        self.assert_complete(prefix)
        self.assert_does_the_main_job(prefix)

    @unittest.skipIf(setting("CMAKE_BUILD_TYPE") not in ("RelWithDebInfo", "MinSizeRel"), "not -O2")
    @needs("eu-readelf")
    def test_shmemcap_needs_few_libraries(self):
        program = self.install() / "bin/shmemcap"
        names = {name.split(".")[0] for name in needed_libraries(program)}
        system = {"libc", "libm", "libpthread", "libgcc_s", "ld-linux-x86-64"}
        self.assertEqual(names - system, {"libdw", "libelf", "libzstd", "libstdc++"})

    def test_tar(self):
        run("tar", "-xf", self.package("TGZ", "*.tar.gz"), "-C", self.folder)
        (programs,) = self.folder.glob("shmemcap-*/bin")
        self.assert_complete(programs.parent)
        self.assert_does_the_main_job(programs.parent)

    @needs("git")
    @unittest.skipUnless((SOURCE / ".git").exists(), "not a git checkout")
    def test_a_clone_builds_and_is_not_needed_afterwards(self):
        """It is unoptimised, to build quickly."""
        clone, prefix = self.folder / "clone", self.folder / "prefix"
        run("git", "clone", "--depth=1", SOURCE.as_uri(), clone)
        options = "-DSHMEM_FIXTURES=OFF", "-DCMAKE_BUILD_TYPE=None"
        run(CMAKE, "-S", ".", "-B", "build", *options, cwd=clone)
        run(CMAKE, "--build", "build", "--parallel", 2, cwd=clone, timeout=900)
        run(CMAKE, "--install", "build", "--strip", "--prefix", prefix, cwd=clone)
        shutil.rmtree(clone)
        self.assert_complete(prefix)
        self.assert_does_the_main_job(prefix)

    @needs("dpkg-deb", "dpkg-shlibdeps", "file")
    def test_deb(self):
        package = self.package("DEB", "*.deb")
        depends = run("dpkg-deb", "--field", package, "Depends").stdout
        for library in "libc6", "libdw1", "libelf1", "libzstd1", "libstdc++6", "libsqlite3-0":
            self.assertIn(library, depends)
        run("dpkg-deb", "--extract", package, self.folder / "root")
        self.assert_complete(self.folder / "root/usr")
        self.assert_does_the_main_job(self.folder / "root/usr")

    @needs("rpm", "rpmbuild")
    def test_rpm(self):
        rpm = ["rpm", "--dbpath", self.folder / "rpmdb", "-qp", self.package("RPM", "*.rpm")]
        requires = run(*rpm, "--requires").stdout
        for library in "libdw.so.1", "libelf.so.1", "libzstd.so.1", "libsqlite3.so.0":
            self.assertIn(library, requires)
        paths = run(*rpm, "--list").stdout.splitlines()
        self.assertIn("/usr/bin/shmemanalyze", paths)
        # A folder that the system owns would conflict with its package.
        self.assertEqual([path for path in paths if not re.search("/shmem|/.build-id", path)], [])


@unittest.skipUnless(setting("SHMEM_STATIC") == "ON", "needs -DSHMEM_STATIC=ON")
class Static(TargetCase):
    @needs("eu-readelf")
    def test_a_copy_needs_no_library_and_gives_the_same_host_stacks(self):
        program = Path(shutil.copy(STATIC_SHMEMCAP, self.folder))
        self.assertEqual(needed_libraries(program), [])
        self.assertIn("libc.so.6", needed_libraries(SHMEMCAP))
        target = self.start_target()
        frames = "SELECT tid, depth, function, file, line FROM thread_frames ORDER BY tid, depth"
        stacks = []
        for name, capturer in ("static.zst", program), ("dynamic.zst", SHMEMCAP):
            wait_for(lambda: set(statuses(target.pid, "State")) == {"S"}, "the target to block")
            run(capturer, "-o", self.folder / name, target.pid)
            stacks.append(query(frames, self.folder / name))
        self.assertIn("main", [frame["function"] for frame in stacks[0]])
        self.assertEqual(*stacks)
        self.assert_runs(target)

    def test_it_watches_a_command(self):
        dump = self.folder / "crash.zst"
        crash = ["sh", "-c", "ulimit -c 0; kill -SEGV $$"]
        run(STATIC_SHMEMCAP, "run", "-o", dump, "--", *crash, status=139)
        self.assertEqual(query("SELECT signal FROM snapshots", dump), [{"signal": 11}])
