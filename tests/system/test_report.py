"""The text report, and the options of the report command."""

import os
import pty
import re
import shutil
from pathlib import Path

from reports import ReportTestCase, document, only_report, report
from support import PROGRAMS, SHMEMANALYZE, SOURCE, query, run

EXPECTED = Path(__file__).parent / "expected"
TWO_SAMPLES = ("--samples", "2", "--interval", "0.05")
SENTENCES = """
SELECT summary AS text, 'summary' AS name FROM verdicts UNION SELECT detail, 'detail' FROM verdicts
UNION SELECT advice, 'advice' FROM finding_kinds UNION SELECT message, 'unmade' FROM unmade_checks
UNION SELECT hint, 'hint' FROM hint_rules
UNION SELECT signature || ' (' || signed || ')', 'signature' FROM verdicts
UNION SELECT signature, 'signature' FROM verdicts UNION SELECT evidence, 'detail' FROM findings
"""


def layout(text, dumps):
    """TEXT less what differs between runs or machines, and the sentences that checks write."""
    for row in sorted(query(SENTENCES, dumps), key=lambda row: -len(row["text"])):
        text = text.replace(row["text"], f"<{row['name']}>")
    for pattern, replacement in (
        (r"(Backtrace of thread )\d+(.*\n)(    .*\n)+", r"\1N\2    <frames>\n"),
        (r"(?m)^  Source: .*\n(  (->|  ) [ \d]{5}  .*\n)+|^  \(.* --source-dir .*\n", ""),
        (r"(Process\(es\): ).*", r"\1N"),
        (r"0x[0-9a-f]{9,}", "ADDRESS"),
        (r"(\.(?:c|hip|hpp)):\d+", r"\1:N"),
        # Which arguments are still in registers depends on where each wave was stopped.
        (r"(?m)^(    #.*?) \(\w+=.*\)( at )", r"\1\2"),
        (r"shmemanalyze \d\S*\d", "shmemanalyze N"),
    ):
        text = re.sub(pattern, replacement, text)
    return text


def group_numbers(text):
    return [int(number) for number in re.findall(r"(?m)^--- Group (\d+) ", text)]


class WholeReports(ReportTestCase):
    def compare(self, name, scenario, *options):
        dumps = self.dumps(scenario)
        text = layout(report(*options, dumps, cwd=SOURCE), dumps)
        if os.environ.get("SHMEM_UPDATE"):
            (EXPECTED / name).write_text(text, encoding="utf-8")
        self.assertEqual(text, (EXPECTED / name).read_text(encoding="utf-8"))

    def test_absent_pe(self):
        self.compare("absent-pe.txt", "absent-pe", "--stats")

    def test_split_workgroup(self):
        self.compare("split-workgroup.txt", "split-workgroup")

    def test_failed_queue_pair(self):
        self.compare("qp-error.txt", "qp-error-mlx5")

    def test_no_waves(self):
        self.compare("barrier-packet.txt", "barrier-packet")

    def test_the_verdict_is_first(self):
        dumps = self.dumps("absent-pe")
        first, second = report(dumps).splitlines()[:2]
        self.assertEqual(
            first, "PE 2 has not joined rocshmem_barrier_all_wg; PEs 0-1,3 are waiting for it."
        )
        self.assertIn("waiting for heap+0x28 >= 7. It holds 0.", second)
        self.assertEqual(report("report", "--check-lanes", dumps), report(dumps))

    def test_databases_give_the_same_report(self):
        dumps = self.dumps("absent-pe")
        parts = [self.database(dump) for dump in sorted(dumps.iterdir())]
        whole = self.database(dumps)
        for name in ("text", "markdown", "json", "dot", "html"):
            with self.subTest(name):
                expected = report("--stats", f"--format={name}", dumps)
                self.assertEqual(report("--stats", f"--format={name}", whole), expected)
                self.assertEqual(report("--stats", f"--format={name}", *parts), expected)


class Contents(ReportTestCase):
    def test_a_suspicion_is_marked(self):
        text = report(self.dumps("slot-off"))
        self.assertTrue(text.startswith("Suspected: "), text)
        self.assertIn("around it in PE 1: 0 0 0 0 [0] 7 0 0 0\n", text)

    def test_a_masked_word_is_in_hex(self):
        text = report(self.dumps("silent-mlx5"))
        self.assertRegex(text, r"holds 0xf0+ \(4 bytes; not a plain comparison\)\n.* \[0xf0+\] ")

    def test_a_busy_job_is_not_called_stuck(self):
        text = report(self.dumps("busy", capture=TWO_SAMPLES))
        for marker in ("Stuck in", "[STUCK]", "Signature"):
            self.assertNotIn(marker, text)

    def test_waves_that_replay_cannot_follow_are_only_suspected(self):
        changes = """UPDATE snapshot_groups SET unknown = waiting, waiting = 0;
            UPDATE activities SET state = 'unknown'"""
        text = report("--all", self.database(self.dumps("absent-pe"), changes))
        marked = re.findall(r"Stuck in: \w+(.*)", text)
        self.assertEqual(marked, [" (suspected)"] * 4)

    def test_the_culprit_comes_first(self):
        for scenario, title, pe in (
            ("absent-pe", "Group 5", 2),
            ("never-launched", "Host group 1", 1),
        ):
            text = report(self.dumps(scenario))
            self.assertEqual(text.splitlines()[5], "=== Start Here ===")
            self.assertRegex(text.splitlines()[6], f"^--- {title} ")
            self.assertEqual(text.splitlines()[7], f"  UNIQUE: PEs [{pe}]")
            self.assertEqual(text.count(f"--- {title} "), 1)

    def test_json_lists_the_blamed(self):
        for scenario, pes in (("absent-pe", [2]), ("team-cycle", [0, 1, 2, 3]), ("slow", [])):
            self.assertEqual(only_report(self.dumps(scenario))["verdict"]["blamed_pes"], pes)

    def test_the_chain_within_a_rank_is_shown_from_its_end(self):
        text = report(self.chained_database())
        start = text[: text.index("=== Who")]
        self.assertEqual(re.findall(r"(?m)^--- (.*) \(\d", start), ["Host group 1", "Group 5"])
        self.assertIn("  Group 5 of PE 2 -> thread 7  (host flag)\n", text)

    def test_a_collective_shares_a_line_with_both_its_sides(self):
        text = report(self.dumps("absent-pe"))
        self.assertIn("\n  PEs 0-1,3 -> rocshmem_barrier_all_wg -> PE 2  (not joined)\n\n", text)
        text = report(self.dumps("team-cycle", "--pes", "8"))
        self.assertRegex(text.splitlines()[1], r"\w\.$")
        links = re.findall(r"(?m)^  PE (\d) -> .* -> PE (\d)  ", text)
        self.assertCountEqual(links, [(str(pe), str((pe + 1) % 8)) for pe in range(8)])
        self.assertRegex(text, r"Summary ===\n  PEs 0-7  groups=2 +8 wf.*\n\n")

    def test_what_only_follows_gets_a_line(self):
        dumps = self.dumps("absent-pe")
        text, everything = report(dumps), report("--all", dumps)
        self.assertEqual((group_numbers(text), group_numbers(everything)[3:]), ([5, 2, 3], [4, 1]))
        self.assertRegex(text, r"\n  Group 4: 3 wavefront.* of PE 2 in wait_for_halo .*barrier\n")
        self.assertRegex(
            text, r"\n  Host group 1: .* in hipDeviceSynchronize, called from run_rank"
        )
        self.assertIn("\n  4 background thread(s) of libraries", text)
        self.assertEqual([t.count("[HINT] A barrier.") for t in (text, everything)], [1, 2])
        self.assertEqual(
            [t.count("AsyncEventsLoop") > 0 for t in (text, everything)], [False, True]
        )

    def test_most_pes_are_not_uncommon(self):
        text = report("--all", self.dumps("absent-pe"))
        self.assertIn("MAJORITY: PEs [0-1,3], 3 processes", text)
        self.assertIn("UNCOMMON: PEs [1,3], 2 processes", text)

    def test_two_halves_that_cannot_reach_each_other(self):
        dumps = self.dumps("lost-deliveries", "--pes", "16")
        self.assertRegex(
            report(dumps), r"\n  PEs 0-7 to PEs 8-15: 64 pair.*\n  PEs 8-15 to PEs 0-7: 64 pair"
        )
        pairs = only_report(dumps)["queue_pairs"]
        self.assertEqual(len({pair["process"] for pair in pairs[:16]}), 16)

    def test_a_dispatch_has_its_queue(self):
        dumps = self.dumps("two-streams")
        (row,) = query("SELECT ranges(queue_id) AS queues FROM dispatches WHERE pe = 0", dumps)
        self.assertIn(f" on queue {row['queues']}, grid ", report(dumps))

    def test_a_faulted_wave_leads(self):
        groups = only_report(self.dumps("gpu-fault", "--survive-faults"))["groups"]
        self.assertEqual([group["status"] for group in groups], ["stopped", "stuck"])
        self.assertLess(groups[0]["wave_count"], groups[1]["wave_count"])

    def test_a_fault_has_its_address_or_says_that_it_is_unknown(self):
        dumps = self.dumps("gpu-fault", "--survive-faults")
        self.assertIn("probably to the 8 bytes from 0xdead0038.", report(dumps).splitlines()[1])
        self.assertNotIn("address", report(self.dumps("trap", "--survive-faults")).splitlines()[1])
        parts = self.database(dumps, "UPDATE snapshot_groups SET fault_address = NULL")
        self.assertIn("The address is unknown", report(parts, self.dumps("slow")))

    def test_earlier_samples_are_not_counted(self):
        text = report(self.dumps("absent-pe", capture=TWO_SAMPLES))
        self.assertEqual(re.findall(r"analyzed: (\d+)", text), ["16"])
        self.assertRegex(text, r"Unchanged in PEs 0-3: .*polled words.*waves\n")
        self.assertNotIn("Moved", text)

    def test_what_moved(self):
        changes = "UPDATE movements SET moved = 1, detail = 'x rose' WHERE subject = 'counters'"
        text = report(self.database(self.dumps("absent-pe", capture=TWO_SAMPLES), changes))
        self.assertIn(
            "  Moved in PEs 0-3: counters (in PE 0, x rose)\n  Unchanged in PEs 0-3", text
        )

    def test_jobs_are_reported_apart(self):
        inputs = self.dumps("slot-off"), self.dumps("absent-pe")
        text = report(*inputs)
        self.assertTrue(text.startswith("PE 2 has not joined"), text)
        self.assertEqual(re.findall(r"This is report (\d of \d)", text), ["1 of 2", "2 of 2"])
        self.assertEqual(re.findall(r"analyzed: (\d+)", text), ["16", "1"])

    def test_past_three_jobs_each_gets_a_line(self):
        inputs = [self.dumps(s) for s in ("slot-off", "absent-pe", "team-cycle", "never-launched")]
        text = report(*inputs)
        self.assertEqual(text.count("This is report"), 3)
        self.assertRegex(text, r"=== Other Reports ===\n  2 process.*: Suspected: .*\n$")
        self.assertEqual(report("--all", *inputs).count("This is report"), 4)

    def test_long_names_and_paths_are_shortened(self):
        name, path = f"a::b<c<{'d' * 120}>, e>::f(g<h>)", f"/{'i' * 60}/j/k.hip"
        changes = f"UPDATE stack_frames SET function = '{name}', file = '{path}' WHERE depth = 0"
        saved = self.database(self.dumps("slot-off"), changes)
        self.assertRegex(report(saved), r"#0  a::b<...>::f\(...\) .*at .../j/k.hip:")
        self.assertRegex(report("--all", saved), rf"#0  {re.escape(name)} .*at {path}:")

    def test_only_shared_arguments_are_shown(self):
        dumps = self.dumps("wave-argument", "--build", "O0")
        known = query("SELECT DISTINCT value FROM arguments WHERE name = 'nelems' AND value", dumps)
        self.assertGreater(len(known), 1)
        group = only_report(dumps)["groups"][0]
        arguments = group["frames"][group["entry_depth"]]["arguments"]
        self.assertIn("dest=0x", arguments)
        self.assertNotIn("nelems=", arguments)
        self.assertRegex(report(dumps), r"\[BAD\] WG \(\d,0,0\) — parameter mismatch in rocshmem_")

    def test_an_argument_must_be_shared_by_every_pe(self):
        dumps = self.dumps("absent-pe", "--build", "O0")
        kernels = [(g["pes"], g["frames"][-1]["arguments"]) for g in only_report(dumps)["groups"]]
        self.assertIn("heap=0x", dict(kernels)["0"])
        changes = """UPDATE argument_values SET value = value + 8 WHERE argument_set_id IN
            (SELECT shared_set_id FROM snapshot_groups JOIN snapshots USING (snapshot_id)
             WHERE pe = 1)"""
        self.assertIn("fault=1", dict(kernels)["1,3"])
        groups = only_report(self.database(dumps, changes))["groups"]
        self.assertEqual(
            [g["frames"][-1]["arguments"] for g in groups if g["pes"] == "1,3"], [None]
        )

    def test_gaps_are_on_the_first_screen(self):
        dumps = sorted(self.dumps("absent-pe").iterdir())
        broken = self.folder / "broken.zst"
        broken.write_text("not a dump")
        text = report(*dumps[:3], broken, status=1)
        screen = text[: text.index("=== Who")]
        self.assertIn("No dump of PE 3.\n1 input(s) could not be loaded", screen)
        self.assertIn(f"=== Failed Inputs ===\n  {broken}: ", text)

    def test_python_frames_split_groups(self):
        changes = """INSERT INTO python_frames SELECT snapshot_id, 1, tid, NULL, pe = 2, 0, 'step',
            'train.py', 10 + (pe = 2)
            FROM threads JOIN snapshots USING (snapshot_id) WHERE is_main"""
        text = report(self.database(self.dumps("absent-pe"), changes))
        self.assertIn("  Python:\n    #0  step at train.py:10\n  Backtrace", text)
        self.assertIn("  Python, holding the GIL:\n    #0  step at train.py:11\n", text)
        self.assertCountEqual(re.findall(r"Host group \d \((\d)", text), ["3", "1"])

    def test_py_spy_is_suggested_once(self):
        dumps = self.dumps("absent-pe")
        python = self.database(dumps, "UPDATE snapshots SET program = '/usr/bin/python3.11'")
        self.assertEqual(report(python).count("py-spy"), 1)
        self.assertIn("py-spy", report(python).partition("===")[0])
        self.assertNotIn("py-spy", report(dumps))

    def test_why_there_are_no_counters(self):
        changes = """DELETE FROM counters; DELETE FROM runtimes WHERE pe = 3;
            UPDATE runtimes SET counters = 'no profile' WHERE pe = 1;
            UPDATE runtimes SET counters = 'no debug info' WHERE pe = 2"""
        text = report("--stats", self.database(self.dumps("absent-pe"), changes))
        self.assertRegex(
            text,
            r"PE 0\n.*\n  Device: \(all zero\)\n  Host: \(all zero\)\n"
            r"  PE 1\n.*without -DPROFILE.*\n"
            r"  PE 2\n.*without debug info.*\n  PE 3\n.*no rocSHMEM library",
        )


class SourceLines(ReportTestCase):
    LINE = "->    14          rocshmem_long_wait_until(heap + HEAP_FLAG"

    def setUp(self):
        super().setUp()
        self.copy = self.folder / "fixtures" / "kernels" / "shmem.hip"
        self.copy.parent.mkdir(parents=True)
        self.write((SOURCE / "fixtures" / "kernels" / "shmem.hip").read_text())

    def write(self, text, time=0):
        self.copy.write_text(text)
        os.utime(self.copy, (time, time))

    def report(self, *options):
        return report(*options, self.dumps("absent-pe"), cwd=self.folder)

    def test_only_text_looks_for_them_unasked(self):
        self.assertIn(self.LINE, self.report())
        for name in ("markdown", "html", "json"):
            self.assertNotIn("HEAP_FLAG", self.report(f"--format={name}"))
            self.assertIn("HEAP_FLAG", self.report(f"--format={name}", "--source-dir", "."))

    def test_a_newer_file_must_be_offered(self):
        self.write(self.copy.read_text(), time=2**32)
        self.assertNotIn("HEAP_FLAG", self.report())
        self.assertIn("may have changed", self.report())
        self.assertIn("(newer than the job)", self.report("--source-dir", "."))
        self.assertIn(self.LINE, self.report("--source-dir", "."))

    def test_a_file_whose_lines_have_moved_is_not_shown(self):
        self.write("\n" + self.copy.read_text(), time=2**32)
        text = self.report("--source-dir", ".")
        self.assertNotIn("HEAP_FLAG", text)
        self.assertIn("shmem.hip does not match", text)

    def test_a_dump_cannot_show_a_file_that_is_not_source(self):
        notes = self.copy.rename(self.folder / "notes.txt")
        self.copy.symlink_to(notes)
        self.assertNotIn("HEAP_FLAG", self.report())
        named = self.database(self.dumps("absent-pe"), f"UPDATE stack_frames SET file = '{notes}'")
        self.assertNotIn("HEAP_FLAG", report("--source-dir", self.folder, named))

    def elsewhere(self, file, host, function="'wait_for_halo'"):
        """The report if the frames are in FILE on HOST, and a macro hides the call's name."""
        self.write(self.copy.read_text().replace("rocshmem_long_wait_until", "WAIT"))
        changes = f"""UPDATE snapshots SET host = {host}; UPDATE stack_frames SET file = '{file}';
            UPDATE stack_frames SET base_name = {function} WHERE base_name = 'wait_for_halo'"""
        return report(self.database(self.dumps("absent-pe"), changes), cwd=self.folder)

    def test_a_file_that_only_shares_its_name_is_not_shown(self):
        relative = self.copy.relative_to(self.folder)
        for file, host in (f"/home/other/{relative}", "host"), (relative, "'other'"):
            text = self.elsewhere(file, host)
            self.assertNotIn("HEAP_FLAG", text)
            self.assertIn("or be another file", text)
        for file, host in (relative, "host"), (self.copy, "'other'"):
            self.assertIn("->    14          WAIT(", self.elsewhere(file, host))

    def test_a_part_of_a_word_is_no_match(self):
        self.assertNotIn("HEAP_FLAG", self.elsewhere(self.copy, "host", "'halo'"))

    def test_an_unknown_start_does_not_make_a_file_newer(self):
        self.write(self.copy.read_text(), time=100_000)
        for program, options in ("program", ()), ("NULL", ("--source-dir", ".")):
            changes = f"UPDATE snapshots SET start_time_ms = NULL, program = {program}"
            text = report(
                *options, self.database(self.dumps("absent-pe"), changes), cwd=self.folder
            )
            self.assertIn(self.LINE, text)
            self.assertNotIn("newer than the job", text)


class LargeJobs(ReportTestCase):
    def job(self, *arguments):
        run(PROGRAMS / "write_waiting_job", self.folder, *arguments)
        return self.folder

    def waves_after(self, changes):
        text = report("--all", self.database(self.job(1, 24, "one"), changes))
        return sorted(re.findall(r"WFs: (.*)", text), key=lambda boxes: "/0" in boxes)

    def test_wave_ranges(self):
        self.assertEqual(self.waves_after(""), ["(0-23,0,0)/1-3", "(0-23,0,0)/0"])

    def test_wave_ranges_in_three_dimensions(self):
        changes = """DELETE FROM workgroups WHERE wg_x = 21;
            UPDATE workgroups SET wg_x = wg_x % 4, wg_y = wg_x / 4 % 3, wg_z = wg_x / 12"""
        boxes = self.waves_after(changes)[1].split(", ")
        self.assertCountEqual(boxes, ["(0-3,0-2,0)/0", "(0-3,0-1,1)/0", "([0,2-3],2,1)/0"])

    def test_unknown_coordinates_are_not_zero(self):
        changes = """UPDATE workgroups SET wg_x = NULL, wg_y = NULL, wg_z = NULL;
            UPDATE shape_members SET wave_mask = NULL"""
        self.assertIn("24 with no recorded coordinates", self.waves_after(changes))

    def test_many_words_are_sampled(self):
        (group,) = only_report(self.job(2, 32, "own"))["groups"]
        self.assertEqual(len(group["waits"]), 8)
        self.assertTrue(group["waits"][0]["is_sample"])

    def test_one_pe_does_not_use_up_the_words(self):
        changes = "UPDATE wait_runs SET value = snapshot_id"
        text = report(self.database(self.job(4, 32, "own"), changes))
        self.assertCountEqual(re.findall(r"holds .* in PE (\d)\n", text), "0123")

    def test_the_first_screen_is_bounded(self):
        changes = """
            DELETE FROM graph_nodes; DELETE FROM graph_edges;
            INSERT INTO graph_nodes
              SELECT snapshot_id, 1, 'pes', label, 1, snapshot_id, 0 FROM activities;
            INSERT INTO graph_edges
              SELECT node_id, node_id % 64 + 1, 'shown', 'ring' FROM graph_nodes;
            INSERT INTO findings
              (finding_id, kind, message, evidence, certainty, round_id, fault_key)
              SELECT 1000 + node_id, 'absent_pe', '', '', '', 1, '' FROM graph_nodes;
            INSERT INTO finding_summaries SELECT 1000 + node_id, 1, 1000 + node_id, 'absent_pe',
              CASE node_id % 2 WHEN 0 THEN 'shown' ELSE 'suspected' END, 1, 'it fails', 'so'
              FROM graph_nodes"""
        saved = self.database(self.job(64, 1, "one"), changes)
        text = report(saved)
        self.assertLess(text.count("\n"), 110)
        self.assertRegex(text, r"(?s)=== Also Shown ===.*29 more.*=== Also Suspected ===.*56 more")
        self.assertIn("COMMON: PEs [0-63], 64 processes", text)
        everything = report("--all", saved)
        self.assertEqual(everything.count("it fails"), 64)
        self.assertEqual(everything.count("(ring)"), 64)


class ManyRanks(ReportTestCase):
    """Host processes whose stacks all differ."""

    def job(self, count):
        folder = self.kept / str(count)
        if not folder.exists():
            folder.mkdir()
            run(PROGRAMS / "write_ranks", folder, count)
        return folder

    def test_the_text_does_not_grow(self):
        for name in ("text", "markdown"):
            small, large = (report(f"--format={name}", self.job(n)) for n in (60, 240))
            self.assertLess(large.count("\n"), 130)
            self.assertLess(len(large), 1.3 * len(small))

    def test_the_first_groups_show_each_call(self):
        text = report(self.job(60))
        shown, rest = text.split(" more group(s); ")
        self.assertCountEqual(
            re.findall(r"#1  (MPI_\w+)", shown), ["MPI_Barrier", "MPI_Allreduce", "MPI_Recv"]
        )
        self.assertEqual(sum(map(int, re.findall(r": (\d+) thread", rest))), 300)

    def test_all_and_json_have_every_stack(self):
        self.assertEqual(report("--all", self.job(60)).count("--- Host group"), 300)
        self.assertEqual(len(only_report(self.job(60))["thread_groups"]), 300)

    def test_the_page_grows_only_by_its_tiles(self):
        small, large = (len(report("--format=html", self.job(n))) for n in (60, 240))
        self.assertLess(large - small, 180 * 500)

    def test_a_class_shows_no_line_that_only_some_are_at(self):
        def places(changes):
            nodes = only_report(self.database(self.job(60), changes))["nodes"]
            return [n["place"] for n in nodes if "MPI_Barrier," in (n["place"] or "")]

        same = "UPDATE activities SET host_place = 'MPI_Barrier, at a.c:1' WHERE pe % 3 = 0;"
        other = "UPDATE activities SET host_place = 'MPI_Barrier, at a.c:2' WHERE pe % 6 = 3;"
        self.assertEqual(set(places(same)), {"MPI_Barrier, at a.c:1"})
        self.assertIn("MPI_Barrier, at 2 different lines", places(same + other))

    def test_nothing_is_said_of_gpus_or_rocshmem(self):
        self.assertNotRegex(report(self.job(60)), "(?i)gpu|wave|rocshmem|groups=")


class Options(ReportTestCase):
    def test_cull_spares_rocshmem(self):
        dumps = self.dumps("absent-pe")
        text = report("--cull", dumps)
        self.assertIn(
            "Unique backtrace groups: 4\n"
            "  (+ 1 group(s) / 3 wavefront(s) culled — GPU barrier / gridsync)\n",
            text,
        )
        self.assertIn("  Group 1: 9 wavefront(s) ", text)
        self.assertIn("  3 wavefront(s) in user code / other", text)
        self.assertEqual(report(dumps, env={"ROCSHMEM_DEADLOCK_CULL": "1"}), text)
        self.assertEqual(report(dumps, env={"ROCSHMEM_DEADLOCK_CULL": "0"}), report(dumps))

    def test_patterns_may_cull_rocshmem_but_not_evidence(self):
        dumps = self.dumps("absent-pe")
        text = report("--all", "--cull=nothing, ,internal_direct_barrier", dumps)
        self.assertEqual(group_numbers(text), [5, 4, 1])
        variable = {"ROCSHMEM_DEADLOCK_CULL": "internal_direct_barrier"}
        self.assertEqual(report("--all", dumps, env=variable), text)
        kept = only_report("--cull=shmem.hip", dumps, env=variable)["groups"]
        self.assertEqual([group["call"] for group in kept], ["rocshmem_long_wait_until"])

    def test_cull_keeps_both_sides_of_a_split_workgroup(self):
        dumps = self.dumps("split-workgroup")
        everything = group_numbers(report(dumps))
        self.assertGreater(len(everything), 1)
        self.assertEqual(group_numbers(report("--cull=.hip", dumps)), everything)

    def test_stats_variable(self):
        dumps = self.dumps("absent-pe")
        asked = report(dumps, env={"ROCSHMEM_DEADLOCK_STATS": "1"})
        self.assertEqual(asked, report("--stats", dumps))
        self.assertNotIn("Stats ===", report(dumps, env={"ROCSHMEM_DEADLOCK_STATS": "0"}))

    def on_terminal(self, *options, **variables):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = {"TERM": "xterm", "NO_COLOR": "", **variables}
        process = self.start(
            SHMEMANALYZE, *options, self.dumps("absent-pe"), stdout=theirs, env=env
        )
        os.close(theirs)
        first = os.read(ours, 100)
        process.kill()
        return first

    def test_color_on_a_terminal(self):
        for has_color, options, variables in (
            (True, (), {}),
            (False, (), {"NO_COLOR": "1"}),
            (False, (), {"TERM": "dumb"}),
            (False, ("--monochrome",), {}),
            (False, ("--color=never",), {}),
            (False, (), {"ROCSHMEM_DEADLOCK_COLOR": "No"}),
            (False, ("--no-color",), {"ROCSHMEM_DEADLOCK_COLOR": "always"}),
            (True, ("--color",), {"NO_COLOR": "1"}),
        ):
            with self.subTest(options=options, variables=variables):
                self.assertEqual(b"\x1b[" in self.on_terminal(*options, **variables), has_color)

    def test_color_adds_nothing_else(self):
        dumps = self.dumps("absent-pe")
        colored = report(dumps, env={"ROCSHMEM_DEADLOCK_COLOR": "always"})
        self.assertIn("\x1b[", colored)
        self.assertEqual(re.sub(r"\x1b\[[\d;]+m", "", colored), report(dumps))
        self.assertIn("[rocSHMEM] Stuck in: rocshmem_barrier_all_wg", colored)
        self.assertNotIn("\x1b", report("--color", "--format=markdown", dumps))

    def test_output_file(self):
        dumps, path = self.dumps("absent-pe"), self.folder / "report.txt"
        self.assertEqual(report("-o", path, dumps), "")
        self.assertEqual(path.read_text(encoding="utf-8"), report(dumps))
        path.write_text("mine")
        self.assertIn("--force", run(SHMEMANALYZE, "-o", path, dumps, status=1).stderr)
        run(SHMEMANALYZE, "--force", "-o", path, self.folder / "absent.zst", status=1)
        self.assertEqual(path.read_text(), "mine")
        report("--force", "-o", path, dumps)
        self.assertEqual(path.read_text(encoding="utf-8"), report(dumps))
        self.assertEqual(os.listdir(self.folder), ["report.txt"])

    def test_the_file_name_chooses_the_format(self):
        dumps = self.dumps("absent-pe")
        for ending, name in (
            (".HTML", "html"),
            (".md", "markdown"),
            (".json", "json"),
            ("", "text"),
        ):
            path = self.folder / f"report{ending}"
            report("-o", path, dumps)
            self.assertEqual(path.read_text(encoding="utf-8"), report(f"--format={name}", dumps))

    def test_an_input_is_never_replaced(self):
        dumps = shutil.copytree(self.dumps("absent-pe"), self.folder / "dumps")
        first = sorted(dumps.iterdir())[0]
        saved, rules, link = self.database(dumps), self.folder / "rules.sql", self.folder / "link"
        rules.write_text("-- none")
        link.symlink_to(first)
        for path in (first, link, saved, rules):
            before = path.read_bytes()
            done = run(SHMEMANALYZE, "--force", "--rules", rules, "-o", path, dumps, status=1)
            self.assertIn("never replaces", done.stderr)
            self.assertEqual(path.read_bytes(), before)

    def test_a_full_disk_is_an_error(self):
        done = run(SHMEMANALYZE, "-o", "/dev/full", self.dumps("absent-pe"), status=1)
        self.assertIn("No space left", done.stderr)

    def test_rules(self):
        rules = self.folder / "rules.sql"
        rules.write_text(
            "INSERT INTO hint_rules (base_name, hint) VALUES ('wait_for_halo', 'Ask.')"
        )
        (found,) = document("--rules", rules, self.dumps("absent-pe"))["reports"]
        self.assertEqual([g["pes"] for g in found["groups"] if g["hint"] == "Ask."], ["2", "2"])

    def test_bad_usage(self):
        for words in (("--format=pdf", "x"), ("--color=red", "x"), ("--stats",)):
            self.assertIn("--help", run(SHMEMANALYZE, *words, status=2).stderr)
