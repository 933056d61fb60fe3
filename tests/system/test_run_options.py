"""The options, presets, config files and output names of `shmemcap run`."""

import os
import signal
import socket

from support import SHMEMCAP, needs, query, run
from watching import MPIRUN, WatchTestCase

CRASHED = 128 + signal.SIGSEGV


def exported(*options):
    text = run(SHMEMCAP, "run", *options, "--export-config").stdout
    return [line for line in text.splitlines() if not line.startswith("#")]


class Options(WatchTestCase):
    def test_bad_usage_starts_nothing(self):
        loop = self.folder / "loop.conf"
        loop.write_text(f"preset {loop}\n")
        cases = {
            "--then=never": "not one of continue, kill, kill-hung, pause",
            "--after=soon": "not a duration",
            "--output=%z": "unknown token",
            "--output=dump%": "unknown token",
            "--output=-": "stdout belongs to the command",
            "--preset=nothing": "neither a name in --list-presets nor a file",
            f"--preset={loop}": "more than 8 deep",
            "--launcher=ech": "no word of the command is ech",
            "--nonsense": "unknown option",
        }
        for option, message in cases.items():
            done = run(SHMEMCAP, "run", option, "--", "echo", "started", status=2)
            self.assertEqual(done.stdout, "")
            self.assertIn(message, done.stderr)
        self.assertIn("no command", run(SHMEMCAP, "run", "--", status=2).stderr)

    def test_config_files_read_the_same_however_they_were_saved(self):
        options = ["--stall", "5m", "-o", "my dumps/%r.zst", "--report", "--memory=stacks"]
        lines = exported(*options)
        config = self.folder / "run.conf"
        for mark, end in (("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n\r\n")):
            config.write_bytes((mark + end.join(lines)).encode())
            self.assertEqual(exported(f"--preset={config}"), lines)
        config.write_text("report\nthen=later\n")
        done = run(SHMEMCAP, "run", f"--preset={config}", "--", "true", status=2)
        self.assertIn(f"{config}:2: --then", done.stderr)

    def test_a_config_files_paths_are_expanded(self):
        config, env = self.folder / "run.conf", {"HOME": str(self.folder), "PART": "b"}
        (self.folder / "site.conf").write_text("stall=7\n")
        for path in ("~/a/b", "$HOME/a/$PART", "${HOME}/a/${PART}"):
            config.write_text(f"preset ~/site.conf\noutput={path}\n")
            text = run(SHMEMCAP, "run", f"--preset={config}", "--explain", env=env).stdout
            self.assertIn(f"go to {self.folder}/a/b,", text)
            self.assertIn("for 7 s", text)
        config.write_text("output=$NO_SUCH_VARIABLE/dumps\n")
        done = run(SHMEMCAP, "run", f"--preset={config}", "true", status=2)
        self.assertIn("needs $NO_SUCH_VARIABLE", done.stderr)

    def test_options_override_a_preset_wherever_it_stands(self):
        text = run(SHMEMCAP, "run", "--stall=7", "--preset=WATCHDOG", "--explain").stdout
        self.assertIn("no progress for 7 s", text)
        self.assertIn("the job is killed", text)
        self.assertIn("for 600 s", run(SHMEMCAP, "run", "--explain", "watchdog").stdout)

    def test_every_preset_is_valid(self):
        lines = run(SHMEMCAP, "run", "--list-presets").stdout.splitlines()
        self.assertEqual(len(lines), 8)
        for title, options in zip(lines[::2], lines[1::2]):
            self.assertEqual(exported(f"--preset={title.split()[0]}"), exported(*options.split()))

    def test_verbose_shows_the_environment_and_the_command(self):
        done = self.watch(
            "true", "it's", options=["-v"], env={"HSA_TOOLS_LIB": "librocm-debug-agent.so"}
        )
        self.assertIn("HSA_ENABLE_DEBUG=1", done.stderr)
        self.assertIn("command: true 'it'\\''s'", done.stderr)
        self.assertIn("debug agent", done.stderr)

    def test_output_names(self):
        rank = {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": "0", "SLURM_PROCID": "3", "PLACE": "../x"}
        self.out = self.folder / "%j/%env{PLACE}%/%e-%h-%r-%p-%t-%%"
        self.watch(self.target, "fault", env=rank, status=CRASHED)
        (dump,) = self.folder.glob("77*/_._x/*")
        (row,) = query("SELECT pid FROM snapshots", dump)
        self.assertRegex(dump.name, rf"^target-{socket.gethostname()}-3-{row['pid']}-\d{{10}}-%$")

    def test_no_dump_replaces_another(self):
        self.out = self.folder / "dump.zst"
        self.out.write_text("precious")
        self.watch(self.target, "fault", status=CRASHED)
        self.assertEqual(self.out.read_text(), "precious")
        self.assertEqual((self.folder / "dump.2.zst").stat().st_mode & 0o777, 0o600)

    def test_a_dump_that_has_no_place_goes_to_the_temporary_folder(self):
        self.out.write_text("not a folder")
        self.watch(self.target, "fault", env={"TMPDIR": str(self.folder)}, status=CRASHED)
        self.assertEqual(len(list(self.folder.glob("*.zst"))), 1)

    def test_a_dump_that_finds_the_disk_full_goes_there_too(self):
        self.out.mkdir()
        fill = 'mount -t tmpfs -o size=4k none "$0" && echo > "$0/full" && exec "$@"'
        watcher = (SHMEMCAP, "run", "-o", self.out, "--", self.target, "fault")
        words = (*self.own_mounts(), "sh", "-c", fill, self.out, *watcher)
        done = run(*words, env={"TMPDIR": str(self.folder)}, status=CRASHED)
        self.assertIn("No space left", done.stderr)
        [dump] = self.folder.glob("*.zst")
        self.assertEqual(query("SELECT signal FROM snapshots", dump), [{"signal": CRASHED - 128}])

    def test_launcher_wraps_each_program_of_the_line(self):
        line = "echo -J app -n 2 ./app app : -n 1 /bin/app".split()
        printed = self.watch(*line, options=["-l", "app", "--after=5"]).stdout
        watcher = f"{SHMEMCAP} run --output={self.out} --after=5 --"
        self.assertEqual(printed, f"-J app -n 2 {watcher} ./app app : -n 1 {watcher} /bin/app\n")

    def test_launcher_takes_a_python_script(self):
        watcher = f"{SHMEMCAP} run --output={self.out} --"
        for program in (
            "python3 -u -X dev train.py",
            "torchrun --nproc 2 src/train.py",
            "train.py",
        ):
            printed = self.watch("echo", "-n2", *program.split(), options=["-l", "train.py"]).stdout
            self.assertEqual(printed, f"-n2 {watcher} {program}\n")

    @needs("mpirun")
    def test_mpirun_with_a_watcher_for_each_rank(self):
        script = self.folder / "app"
        script.write_text(f"#!/bin/sh\nexec {self.target} sigwait < {self.folder}/fifo\n")
        script.chmod(0o755)
        os.mkfifo(self.folder / "fifo")
        self.addCleanup(os.close, os.open(self.folder / "fifo", os.O_RDWR))
        watcher = self.start_watched(
            *MPIRUN, "-n", "2", script, options=["-l", "app", "--report"], cwd=self.folder
        )
        pids = {self.read_pid(watcher) for _ in range(2)}
        watcher.terminate()
        watcher.wait(timeout=60)
        rows = query("SELECT pid, pe, signal FROM snapshots WHERE sample ORDER BY pe", self.out)
        self.assertEqual([(row["pe"], row["signal"]) for row in rows], [(0, 15), (1, 15)])
        self.assertEqual({row["pid"] for row in rows}, pids)
        self.assertIn("count_awaited", self.log.read_text())
        self.assertEqual(list(self.folder.rglob(".shmemcap*")), [])
