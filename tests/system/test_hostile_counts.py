"""Cores and logs that are past each limit on counts and sizes, under a cap on memory and time."""

import struct
import subprocess

import made_core as made
from hostile import HostileTestCase, rows, set_caps
from made_code import explosive_symbol
from made_core import RUNTIME, core, gpu_note, queue_memory
from support import PROGRAMS, SHMEMCAP, needs, query, run, tuples
from test_rocshmem_layouts import program

MIB = 1 << 20
LIBRARY, STACK = 0x7F00_0000_0000, 0x7FFF_0000_0000


@needs("zstd")
class CountTestCase(HostileTestCase):
    def loaded(self, data, sql, warning=None):
        found, warnings = rows(sql, self.compressed(data), status=1 if warning else 0)
        self.assertIn(warning or "", warnings)
        return found


class Containers(CountTestCase):
    def test_each_refusal_costs_only_its_file(self):
        section = struct.pack("<44xI16x", 1 << 31)
        shared_bytes = made.segment(made.PT_LOAD, 0, 0, MIB) * 1000 + bytes(MIB)
        cases = {
            "2147483648 segments": made.elf_header(4, 62, 0xFFFF, 64) + section,
            "segments claim more bytes": made.elf_header(4, 62, 1000) + shared_bytes,
            "more notes than the limit": core(made.note(b"x", 1) * (MIB + 1)),
            "notes are larger than the limit": core(bytes(65 * MIB)),
        }
        files = {text: self.compressed(data) for text, data in cases.items()}
        found, warnings = rows("SELECT count(*) FROM snapshots", *files.values(), *self.job())
        self.assertEqual(found, [(3,)])
        for text, path in files.items():
            self.assertRegex(warnings, f"{path.name}: .*{text}")

    def test_too_many_images(self):
        images = made.fact("images", uri=b"x", size=0) * 65_537
        self.loaded(core(made.own_notes(images=images)), "SELECT 1", "code objects are lost")

    def test_one_damaged_image_that_is_loaded_many_times(self):
        images = made.fact("images", uri=b"x", size=60 * MIB, address=1 << 32)
        memory = {1 << 32: bytes(60 * MIB), **made.code_list(60_000, b"x")}
        notes = made.own_notes(images=images) + gpu_note(queues=0, runtime=RUNTIME)
        self.assert_past_a_limit(self.compressed(core(notes, memory)))


class Gpus(CountTestCase):
    def test_too_many_devices_queues_or_xccs(self):
        for note, warning in (
            (gpu_note(devices=1025), "the limits are 1024 and 16384"),
            (gpu_note(queues=16_385), "the limits are 1024 and 16384"),
            (gpu_note(xccs=33), "claims 33 XCCs"),
        ):
            self.loaded(core(note, queue_memory()), "SELECT 1", warning)

    def test_queues_that_share_their_waves(self):
        data = core(gpu_note(queues=16_384), queue_memory(waves=600_000))
        found = self.loaded(data, "SELECT wave_count FROM snapshots", "more waves than the limit")
        self.assertEqual(found, [(600_000,)])

    def test_a_control_stack_that_is_too_large(self):
        data = core(gpu_note(), queue_memory(waves=4 * MIB))
        self.loaded(data, "SELECT 1", "the control stack is larger than the limit")

    def test_queues_that_share_their_packets(self):
        data = core(gpu_note(queues=16_384, ring_size=64 << 16), queue_memory(packets=1 << 16))
        found = self.loaded(data, "SELECT count(*) FROM dispatches", "packets are past the limit")
        self.assertEqual(found, [(262_144,)])

    def test_lists_of_code_objects(self):
        for memory, count, warning in (
            (made.code_list(3, b"x", last_leads_to=RUNTIME + 64), 3, "loops"),
            (made.code_list(70_000, b"x"), 65_536, "longer than the limit"),
            (made.code_list(70_000, b"x" * 16_383), 1025, "longer than the limit"),
            (made.code_list(1, b"x" * 16_384), 0, "no readable name"),
        ):
            with self.subTest(warning):
                data = core(gpu_note(queues=0, runtime=RUNTIME), memory)
                found = self.loaded(data, "SELECT count(*) FROM code_objects", warning)
                self.assertEqual(found, [(count,)])


class Hosts(CountTestCase):
    def test_too_many_threads_or_files(self):
        threads = b"".join(made.thread_note(tid) for tid in range(1, 65_538))
        for notes, message in (
            (threads, "more threads than the limit of 65536"),
            (made.files_note([], count=MIB + 1), "more mapped files than the limit of 1048576"),
        ):
            self.assertEqual(self.loaded(core(notes), "SELECT message FROM problems"), [(message,)])

    def test_threads_that_share_a_deep_stack(self):
        frames = b"".join(struct.pack("<QQ", STACK + 16 * i, LIBRARY) for i in range(1, 2000))
        threads = b"".join(made.thread_note(tid, LIBRARY, STACK) for tid in range(1, 20_000))
        sql = "SELECT max(frame_count), sum(frame_count) < 1100000 FROM threads"
        self.assertEqual(self.loaded(core(threads, {STACK: frames}), sql), [(1024, 1)])

    def test_too_many_modules_and_loads_of_one(self):
        starts = range(LIBRARY, LIBRARY + 17_000 * 4096, 4096)
        notes = made.files_note([(start, start + 4096) for start in starts])
        notes += b"".join(made.thread_note(i + 1, starts[i] + 0x800) for i in range(100))
        memory = {LIBRARY: made.library(b"\0f\0", [(1, 0x800, 1)], 4096) * len(starts)}
        sql = "SELECT (SELECT count(*) FROM modules), count(function) FROM thread_frames"
        self.assertEqual(self.loaded(core(notes, memory), sql), [(16_384, 16)])

    def test_symbols_that_expand_or_all_overlap(self):
        threads = b"".join(made.thread_note(i, LIBRARY + 0x1000 + i) for i in range(1, 20_000))
        notes = made.files_note([(LIBRARY, LIBRARY + 32 * MIB)]) + threads
        for name, count in ((explosive_symbol(35), 1), (b"f", MIB)):
            loaded = made.library(b"\0%s\0" % name, [(1, 0x1000, MIB)] * count, 32 * MIB)
            self.assert_past_a_limit(self.compressed(core(notes, {LIBRARY: loaded})))


class Logs(HostileTestCase):
    def assert_costs_only_itself(self, log, warning):
        (dump,) = self.job(1)
        path = self.file_of(log + made.logged(1 << 40, dump.read_bytes()))
        found, warnings = rows("SELECT pe FROM snapshots", path, status=1 if warning else 0)
        self.assertEqual(found, [(0,)])
        self.assertIn(warning, warnings)

    def test_a_line_that_claims_to_be_far_into_its_dump(self):
        log = made.log_line(1, 2**32 - 2, 1, b"x") + made.log_line(1, 2**32 - 1, 2)
        self.assert_costs_only_itself(log, "has only 0 of its 4294967295 lines")

    def test_a_dump_for_every_line(self):
        log = b"".join(made.log_line(number, 17, 1, b"x") for number in range(20_000))
        self.assert_costs_only_itself(log, "the log lacks its last lines")

    def test_heads_and_tails_that_never_join(self):
        heads = (b"@shmemcap/log1%08d%s\n" % (i, b"A" * 220) for i in range(50_000))
        self.assert_costs_only_itself(b"".join(heads) + (b"A" * 239 + b";") * 50_000, "")


class LiveProcesses(HostileTestCase):
    """shmemcap reads these lists, from a process that has overwritten its own."""

    def capture(self, *command, env=None):
        process = self.start(*command, env=env, stdout=subprocess.PIPE)
        process.stdout.readline()
        dump = self.folder / f"{process.pid}.zst"
        run(SHMEMCAP, "-o", dump, process.pid, status=None, preexec_fn=set_caps)
        return dump

    def test_the_loaders_list_loops(self):
        dump = self.capture(PROGRAMS / "looped_link_map")
        self.assertIn(("main",), tuples(query("SELECT base_name FROM thread_frames", dump)))

    @needs("c++")
    def test_rocshmems_lists_are_too_long(self):
        layouts = program("ONE_VENDOR", "-g", "-fno-eliminate-unused-debug-types")
        for state, messages in {
            "endless ipc": ("4096 of 100000 teams", "65536 of 100000 host contexts"),
            "endless gda": ("65536 of 1073741824 contexts", "262144 of 1073741824 queue pairs"),
        }.items():
            dump = self.capture(layouts, state, env={"CONTEXTS": str(1 << 30)})
            found, _ = rows("SELECT message FROM problems", dump, status=0)
            for message in messages:
                self.assertIn(message, str(found))
