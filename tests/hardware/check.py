"""check.py BUILD_FOLDER [HIPCC_OPTION...]: hangs kernels on the GPU, and checks their dumps.

The result on stdout is for sending to strangers. It holds only this file's own words, counts and
version numbers. What the programs print goes to a log, which stays with the user.
"""

import contextlib
import json
import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rocgdb

SOURCE = Path(__file__).resolve().parents[2]
SECONDS = 300
# As in fixtures/kernels/rounds.h.
WORKGROUPS, THREADS, PATTERN = 4, 256, 0x5000
# As in fixtures/kernels/patterns.h.
BUFFERS, BUFFER_WORDS = 256, 32768


class CannotGoOn(Exception):
    pass


def version_in(text):
    found = re.search(r"\d+(\.\d+)+", text)
    return found[0] if found else "unknown"


class Check:
    def __init__(self, build, folder, log):
        self.build, self.folder, self.log = build, folder, log
        self.facts, self.results = {}, []

    def note(self, outcome, what, details=()):
        self.results.append((outcome, what, list(details)))

    def expect(self, holds, what):
        self.note("PASS" if holds else "FAIL", what)

    def require(self, holds, what):
        self.expect(holds, what)
        if not holds:
            raise CannotGoOn

    def seconds(self):
        """How long a command may take."""
        return SECONDS

    def run(self, *command):
        """Whether the command succeeded, and its output."""
        words = [str(word) for word in command]
        print("$", *words, file=self.log, flush=True)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": self.log}
        try:
            done = subprocess.run(words, timeout=self.seconds(), cwd=self.folder, **options)
        except (OSError, subprocess.TimeoutExpired) as error:
            print(error, file=self.log, flush=True)
            return False, ""
        output = done.stdout.decode(errors="replace")
        print(output, file=self.log, flush=True)
        return done.returncode == 0, output

    def query(self, dump, sql):
        _, rows = self.run(self.build / "shmemanalyze", "sql", "--format=json", "-e", sql, dump)
        return json.loads(rows or "[]")

    def note_versions(self):
        for program in self.build / "shmemcap", Path("hipcc"), Path("rocgdb"):
            self.facts[program.name] = version_in(self.run(program, "--version")[1])
        self.facts["Linux"] = version_in(os.uname().release)
        self.facts["amdgpu"] = version_in(self.run("cat", "/sys/module/amdgpu/version")[1])

    def read_words(self, job):
        is_ready = select.select([job.stdout], [], [], SECONDS / 5)[0]
        return job.stdout.readline().decode(errors="replace").split() if is_ready else []

    def end_round(self, job):
        try:
            job.stdin.write(b"\n")
        except BrokenPipeError:
            return []
        return self.read_words(job)

    def capture(self, job, dump, *ranges):
        options = "--samples=1", *(f"--include={start:#x}+{size}" for start, size in ranges)
        succeeded, _ = self.run(self.build / "shmemcap", *options, "-o", dump, job.pid)
        self.expect(succeeded, f"shmemcap writes {dump}")

    def our_waves(self, dump):
        registers = ", ".join(f"{sql} AS {name}" for name, (_, sql) in rocgdb.REGISTERS.items())
        rows = self.query(dump, f"SELECT wave_id, wg_x, wave_in_group, {registers} FROM waves")
        frames = self.query(dump, "SELECT wave_id, base_name FROM frames ORDER BY wave_id, depth")
        waves = {}
        for row in rows:
            names = (frame["base_name"] for frame in frames if frame["wave_id"] == row["wave_id"])
            wave = {key: row[key] % 2**64 for key in rocgdb.REGISTERS if row[key] is not None}
            if None not in (row["wg_x"], row["wave_in_group"]):
                wave["stack"] = rocgdb.own_functions(names)
                waves[row["wg_x"], row["wave_in_group"]] = wave
        return waves

    def describe_gpu(self, dump):
        """Whether replay covers it."""
        rows = self.query(
            dump,
            """SELECT target, can_replay, pause_ns FROM devices
            JOIN queues q USING (snapshot_id, gpu_id) JOIN snapshots USING (snapshot_id)
            ORDER BY q.wave_count DESC""",
        )
        if rows:
            self.facts["GPU"] = rows[0]["target"]
            self.facts["pause"] = f"{rows[0]['pause_ns'] / 1e6:.1f} ms"
            self.facts["dump"] = f"{(self.folder / dump).stat().st_size // 1000} kB"
        return not rows or rows[0]["can_replay"]

    def check_waves(self, dump):
        waves = self.our_waves(dump)
        layouts = (
            {(group, wave) for group in range(WORKGROUPS) for wave in range(THREADS // lanes)}
            for lanes in (32, 64)
        )
        self.expect(set(waves) in layouts, f"the dump has each wave of the launch ({len(waves)})")
        stacks = {(place[1] == 0, tuple(wave["stack"])) for place, wave in waves.items()}
        self.expect(stacks == {(True, rocgdb.FUNCTIONS), (False, ("rounds",))}, "stacks are right")
        states = self.query(dump, "SELECT DISTINCT state FROM waves WHERE wave_in_group > 0")
        self.expect(states == [{"state": "barrier"}], "waves at the barrier are known as such")

    def check_memory(self, dump, flag, marks):
        rows = self.query(
            dump,
            f"""SELECT wg_x, lds(wave_id, {4 * (THREADS - 1)}, 4) AS lds,
            memory(snapshot_id, {marks} + 4 * wg_x, 4) AS mark,
            memory(snapshot_id, {flag}, 4) AS flag
            FROM waves WHERE wave_in_group = 0 ORDER BY wg_x""",
        )
        patterns = [PATTERN + (group + 1) * THREADS - 1 for group in range(WORKGROUPS)]
        self.expect([row["lds"] for row in rows] == patterns, "LDS holds what the kernel wrote")
        self.expect({row["flag"] for row in rows} == {0}, "the polled word is in the dump")
        self.expect({row["mark"] for row in rows} == {1}, "unfenced writes to VRAM are in the dump")

    def check_waits(self, dump, flag):
        waits = self.query(dump, "SELECT address, size, value, op, awaited FROM waits")
        right = {"address": flag, "size": 4, "value": 0, "op": ">=", "awaited": 1}
        self.expect(waits == [right] * WORKGROUPS, "replay finds what each first wave waits for")

    def compare_with_rocgdb(self, job, dump):
        if not shutil.which("rocgdb"):
            return self.note("SKIP", "rocgdb is not installed")
        theirs = rocgdb.parse(self.run("rocgdb", *rocgdb.arguments(job.pid))[1])
        if not theirs:
            return self.note("SKIP", "rocgdb listed no waves with coordinates")
        differences = rocgdb.differences(self.our_waves(dump), theirs)
        what = f"rocgdb's {len(theirs)} waves have the same stacks and registers"
        self.note("FAIL" if differences else "PASS", what, differences)

    def examine(self, job):
        waiting = self.read_words(job)
        self.require(waiting[:1] == ["waiting"], "the kernel starts and hangs")
        flag, marks = (int(word, 16) for word in waiting[1:])
        self.capture(job, "first.zst", (marks, 4 * WORKGROUPS))
        # This comes before rocgdb, whose detaching could hide a queue that we left suspended.
        self.require(self.end_round(job) == waiting, "the waves run on after the capture")
        can_replay = self.describe_gpu("first.zst")
        self.check_waves("first.zst")
        self.check_memory("first.zst", flag, marks)
        if can_replay:
            self.check_waits("first.zst", flag)
        self.capture(job, "second.zst", (marks, 4 * WORKGROUPS))
        self.compare_with_rocgdb(job, "second.zst")
        self.expect(self.end_round(job) == ["right"], "the job ends with the right result")

    def right_pages(self, dump, buffers, pages):
        """How many of the first PAGES of each buffer start with the pattern."""
        starts = ", ".join(f"({group}, {address})" for group, address in enumerate(buffers))
        rows = self.query(
            dump,
            f"""WITH buffers(workgroup, address) AS (VALUES {starts})
            SELECT count(*) AS pages FROM buffers, numbers WHERE n < {pages}
            AND memory(1, address + 4096 * n, 4) = workgroup * {BUFFER_WORDS} + 1024 * n + 1""",
        )
        return rows[0]["pages"] if rows else 0

    def note_vram_speed(self, size):
        sql = "SELECT pause_ns FROM snapshots"
        pauses = [
            row["pause_ns"] for dump in ("wide.zst", "bulk.zst") for row in self.query(dump, sql)
        ]
        if len(pauses) == 2:
            self.facts["wide pause"] = f"{pauses[0] / 1e6:.1f} ms"
        if len(pauses) == 2 and pauses[1] > pauses[0]:
            self.facts["VRAM reads"] = f"{size * 1000 / (pauses[1] - pauses[0]):.0f} MB per s"

    def examine_wide(self, job):
        waiting = self.read_words(job)
        self.require(waiting[:1] == ["waiting"], f"{BUFFERS} workgroups start and hang")
        buffers, size = [int(word, 16) for word in waiting[1:]], 4 * BUFFER_WORDS
        self.capture(job, "wide.zst")
        self.capture(job, "bulk.zst", *((address, size) for address in buffers))
        self.expect(self.end_round(job) == ["finished"], "they finish after the captures")
        polled = self.right_pages("wide.zst", buffers, 1)
        self.expect(polled == BUFFERS, f"each workgroup's word is its own ({polled})")
        pages = self.right_pages("bulk.zst", buffers, size // 4096)
        self.expect(pages == BUFFERS * size // 4096, f"each page of VRAM is its own ({pages})")
        self.note_vram_speed(BUFFERS * size)

    def examine_fault(self):
        command = self.build / "shmemcap", "run", "-o", "fault.zst", "--", "./patterns", "fault"
        self.expect(not self.run(*command)[0], "a GPU fault fails the job")
        stopped = self.query(
            "fault.zst",
            """SELECT DISTINCT base_name FROM waves JOIN frames USING (wave_id)
            WHERE state = 'stopped' AND NOT inlined""",
        )
        found = stopped == [{"base_name": "follow_bad_pointer"}]
        self.expect(found, "shmemcap run dumps the wave that faulted")

    def compile(self, name, hipcc_options):
        source = SOURCE / f"tests/hardware/{name}.hip"
        built, _ = self.run("hipcc", "-O2", "-g", f"-I{SOURCE}", *hipcc_options, source, "-o", name)
        self.require(built, f"hipcc builds {name}.hip")

    @contextlib.contextmanager
    def start(self, name):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        # Without this, gfx90a and some gfx11 give waves no coordinates to match them by.
        env = {**os.environ, "HSA_ENABLE_DEBUG": "1"}
        with subprocess.Popen(self.folder / name, env=env, bufsize=0, **pipes) as job:
            try:
                yield job
            finally:
                job.stdin.close()
                try:
                    job.wait(timeout=10)
                except subprocess.TimeoutExpired:
                    job.kill()

    def build_and_examine(self, hipcc_options):
        self.compile("hang", hipcc_options)
        with self.start("hang") as job:
            self.examine(job)
        self.compile("patterns", hipcc_options)
        with self.start("patterns") as job:
            self.examine_wide(job)
        self.examine_fault()

    def print_result(self):
        outcomes = {outcome for outcome, _, _ in self.results}
        verdict = "FAIL" if "FAIL" in outcomes else "INCOMPLETE" if "SKIP" in outcomes else "PASS"
        print(f"shmemcap hardware check: {verdict}")
        print(", ".join(f"{name} {value}" for name, value in self.facts.items()))
        for outcome, what, details in self.results:
            print(outcome, "\n       ".join([what, *details]))
        return verdict == "PASS"


def main(build, *hipcc_options):
    folder = Path(tempfile.mkdtemp(prefix="shmemcap-hardware-"))
    with open(folder / "log", "a", encoding="utf-8", errors="replace") as log:
        check = Check(Path(build).resolve(), folder, log)
        check.note_versions()
        try:
            check.build_and_examine(hipcc_options)
        except CannotGoOn:
            pass
    print("Please send us these lines. They name no host, user or path.\n", file=sys.stderr)
    if check.print_result():
        shutil.rmtree(folder)
        return 0
    sys.stdout.flush()
    print(f"\nThe log and the dumps are in {folder}. They do name those.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
