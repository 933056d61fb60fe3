"""A default dump holds two looks at its process."""

import subprocess

from demo import DemoTestCase, driver
from support import SHMEMANALYZE, SHMEMCAP, needs, query, run, tuples, wait_for
from targets import TargetCase, is_traced, plain_core

LOOKS = "SELECT pe, sample, wave_count, memory_level FROM main.snapshots ORDER BY snapshot_id"


class GpuJob(DemoTestCase):
    def test_each_process_gets_one_file_and_the_later_looks_come_first(self):
        dumps = self.dumps_of("absent-pe", "--pes=2", capture=["--interval=0", "--memory=heap"])
        self.assertEqual(len(list(dumps.iterdir())), 2)
        rows = tuples(query(LOOKS, dumps))
        waves = [row[2] for row in rows[:2]]
        self.assertGreater(min(waves), 0)
        later = [(pe, 1, waves[pe], "heap") for pe in (0, 1)]
        self.assertEqual(rows, later + [(pe, 0, waves[pe], "minimal") for pe in (0, 1)])

    @needs("zstd")
    def test_the_code_is_stored_once_and_serves_both(self):
        stacks = """SELECT count(*), count(DISTINCT group_id), min(state) FROM main.waves"""
        for loading in [], ["--from-memory"]:
            with self.subTest(loading):
                job = self.demo("absent-pe", "--pes=2", *loading)
                once, twice = self.folder / "once.zst", self.folder / "twice.zst"
                job.capture(once, "--force", pes=[0])
                job.capture(twice, "--force", "--interval=0", pes=[0])
                producers = [plain_core(dump).count(b".debug_abbrev") for dump in (once, twice)]
                self.assertEqual(producers, [1, 1])
                [(count, *rest)] = tuples(query(stacks, once))
                self.assertEqual(tuples(query(stacks, twice)), [(2 * count, *rest)])

    @needs("zstd")
    def test_both_survive_decompression_and_a_log(self):
        job = self.demo("absent-pe", "--pes=2")
        dump, core, log = (self.folder / name for name in ("a.zst", "a.core", "a.log"))
        job.capture(dump, "--interval=0", pes=[0])
        core.write_bytes(plain_core(dump))
        log.write_text(run(SHMEMCAP, "--stdout", "--interval=0", job.pids[0], env=driver()).stdout)
        for other in core, log:
            self.assertEqual(query(LOOKS, other), query(LOOKS, dump))

    def test_the_commands_that_need_one_snapshot_take_the_later(self):
        dump = self.folder / "dump.zst"
        self.demo("absent-pe", "--pes=2").capture(dump, "--interval=0", pes=[0])
        run(SHMEMANALYZE, "extract", "--core", "-o", self.folder / "out", dump)
        [core] = (self.folder / "out").glob("*core*")
        self.assertEqual([row["sample"] for row in query(LOOKS, core)], [1])

    def test_a_cut_dump_loses_its_earlier_look_first(self):
        dump = self.folder / "dump.zst"
        self.demo("absent-pe", "--pes=2").capture(dump, "--interval=0", pes=[0])
        whole = query(LOOKS, dump)
        dump.write_bytes(dump.read_bytes()[:-400])
        self.assertEqual(query(LOOKS, dump, status=1)[0], whole[0])

    def test_damage_to_the_file_is_warned_of_once(self):
        dump = self.folder / "dump.zst"
        self.demo("absent-pe", "--pes=2").capture(dump, "--interval=0", pes=[0])
        dump.write_bytes(dump.read_bytes()[:-20])
        self.assertEqual(len(query(LOOKS, dump, status=1)), 2)
        self.assertEqual(run(SHMEMANALYZE, dump, status=1).stderr.count("cut short"), 1)

    def capture_and_end_after_first_look(self, *options):
        job = self.demo("absent-pe", "--pes=2")
        words = SHMEMCAP, "--interval=4", *options, job.pids[0]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        capture = self.start(*words, cwd=self.folder, env=driver(), **pipes)
        wait_for(lambda: job.driver_state()["sessions"], "the first look")
        wait_for(lambda: not is_traced(job.pids[0]), "its end")
        job.close()
        return capture.communicate()[1], capture.returncode

    def test_a_process_that_ends_in_between_keeps_its_first_look(self):
        messages, status = self.capture_and_end_after_first_look()
        self.assertEqual(status, 0)
        self.assertIn("no second look", messages)
        [look] = query(LOOKS, self.folder / "dump.zst")
        self.assertEqual((look["sample"], look["memory_level"]), (1, "minimal"))

    def test_asked_memory_that_it_then_lacks_is_a_failure(self):
        messages, status = self.capture_and_end_after_first_look("--memory=all")
        self.assertEqual(status, 1)
        self.assertIn("holds only what --memory=minimal keeps", messages)
        [look] = query(LOOKS, self.folder / "dump.zst")
        self.assertEqual((look["sample"], look["memory_level"]), (1, "minimal"))


class HostProcess(TargetCase):
    def test_a_stack_that_has_not_changed_is_stored_once(self):
        run(SHMEMCAP, "--interval=0", self.start_target().pid, cwd=self.folder)
        looks = """SELECT place, place_hash, (SELECT count(*) > 0 FROM main.thread_frames f
                WHERE f.snapshot_id = p.snapshot_id AND f.tid = p.tid) AS has_frames
            FROM main.thread_places p JOIN main.threads USING (snapshot_id, tid)
            WHERE is_main ORDER BY snapshot_id"""
        later, earlier = query(looks, self.folder / "dump.zst")
        self.assertEqual(later, {**earlier, "has_frames": 1})
        self.assertEqual(earlier["has_frames"], 0)

    def test_the_looks_are_a_second_apart(self):
        run(SHMEMCAP, self.start_target().pid, cwd=self.folder)
        gap = "SELECT count(*), max(time_ms) - min(time_ms) FROM main.snapshots"
        [(looks, milliseconds)] = tuples(query(gap, self.folder / "dump.zst"))
        self.assertEqual(looks, 2)
        self.assertGreaterEqual(milliseconds, 1000)
