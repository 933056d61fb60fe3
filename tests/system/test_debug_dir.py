"""What shmemanalyze says of debug files that it cannot use."""

from demo import KERNELS, Job
from host_frames import HostTestCase, compile_program
from support import ONE_LOOK, SHMEMANALYZE, SHMEMCAP, needs, run


class DebugDir(HostTestCase):
    def warnings(self, folder, *inputs):
        return run(SHMEMANALYZE, "--debug-dir", folder, *inputs).stderr

    def folder_of(self, name):
        (self.folder / name).mkdir()
        return self.folder / name

    @needs("strip")
    def test_a_host_binary_of_another_build_and_a_database(self):
        right, wrong, dump = self.folder_of("right"), self.folder_of("wrong"), self.folder / "a.zst"
        compile_program("host_stacks", right / "app", "-Wl,--build-id=0x12345678")
        compile_program("host_stacks", wrong / "app", "-O1", "-Wl,--build-id")
        run("strip", right / "app", "-o", self.folder / "app")
        run(SHMEMCAP, ONE_LOOK, "-o", dump, self.start_parked(self.folder / "app").pid)
        self.assertEqual(self.warnings(right, dump), "")
        self.assertEqual(self.warnings(wrong, "--debug-dir", right, dump), "")
        self.assertRegex(
            self.warnings(wrong, dump), r"\A.*wrong/app: not used.* another build .*12345678\n\Z"
        )
        run(SHMEMANALYZE, "load", "-o", self.folder / "a.db", dump)
        self.assertIn(
            "a.db: --debug-dir cannot apply to a database",
            self.warnings(right, self.folder / "a.db"),
        )

    def test_gpu_code_of_another_build(self):
        offered, dump = self.folder_of("offered"), self.folder / "a.zst"
        with Job("loop-global", "--code", KERNELS / "loops-gfx942-stripped.co") as job:
            job.capture(dump)
        self.assertEqual(self.warnings(offered, dump), "")
        (offered / "a.co").symlink_to(KERNELS / "loops-gfx942-O0.co")
        self.assertIn("offered: its GPU code objects are not used", self.warnings(offered, dump))
        (offered / "b.co").symlink_to(KERNELS / "loops-gfx942-O2.co")
        self.assertEqual(self.warnings(offered, dump), "")
