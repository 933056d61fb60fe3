"""The stand-in for /dev/kfd refuses what the driver refuses, so that passing on it means something.

The tests call the library's own open() and ioctl(), and trace the demo from this thread.
"""

import ctypes
import errno
import os
import struct
import subprocess
import sys
import threading
import unittest
from unittest import mock

from demo import FLAG_OFFSET, STAND_IN, DemoTestCase, driver
from support import BUILD, query, run, wait_for

ENABLE, DISABLE, SEND_EVENT, SUSPEND, RESUME = 0, 1, 2, 6, 7
QUERY_EVENT, QUEUES, DEVICES = 11, 13, 14
DEBUG_IOCTL, GET_VERSION = 0xC0204B26, 0x80084B01
QUEUE_NEW, PROCESS_RUNTIME = 1 << 30, 1 << 47
ID_ERROR, ID_INVALID = 1 << 30, 1 << 31
SDMA, AQL = 1, 2
PTRACE_SEIZE = 0x4206

library = ctypes.CDLL(str(STAND_IN), use_errno=True)
libc = ctypes.CDLL(None, use_errno=True)


def faults(*settings):
    return mock.patch.dict(os.environ, SHMEM_KFD_FAULTS=",".join(settings))


class Debugger:
    def __init__(self, pid):
        self.pid = pid
        self.device = library.open(b"/dev/kfd", os.O_RDWR)

    def seize(self):
        assert libc.ptrace(PTRACE_SEIZE, self.pid, None, None) == 0

    def call(self, op, layout="", *fields):
        """The result or minus the errno. The fields that came back are left in self.fields."""
        layout = f"<II{layout}"
        args = ctypes.create_string_buffer(struct.pack(layout, self.pid, op, *fields), 32)
        result = library.ioctl(self.device, ctypes.c_ulong(DEBUG_IOCTL), args)
        self.fields = struct.unpack_from(layout, args)[2:]
        return result if result >= 0 else -ctypes.get_errno()

    def enable(self, notifier=2):
        info = ctypes.create_string_buffer(16)
        result = self.call(ENABLE, "QQII", PROCESS_RUNTIME, ctypes.addressof(info), 16, notifier)
        self.runtime_state = struct.unpack("<QII", info)[1]
        return result

    def probe(self):
        return self.call(QUEUES, "QQII", 0, 0, 0, 64)

    def snapshot(self, op, size, clear=0, room=8):
        buffer = ctypes.create_string_buffer(size * room)
        assert self.call(op, "QQII", clear, ctypes.addressof(buffer), room, size) == 0
        return [buffer[size * i : size * (i + 1)] for i in range(min(room, self.fields[2]))]

    def queues(self, clear=0, room=8):
        """Each queue's status, save area, id, type and size of one XCC's area."""
        entries = self.snapshot(QUEUES, 64, clear, room)
        return [struct.unpack("<Q24xQI8xII4x", entry) for entry in entries]

    def suspend(self, *ids, clear=0):
        array = (ctypes.c_uint32 * len(ids))(*ids)
        return self.call(SUSPEND, "QQII", clear, ctypes.addressof(array), len(ids), 0), list(array)

    def resume(self, *ids):
        array = (ctypes.c_uint32 * len(ids))(*ids)
        return self.call(RESUME, "QI", ctypes.addressof(array), len(ids)), list(array)

    def read(self, address, size):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def wave_bytes(self):
        """What the headers of the busy queue's eight XCCs say."""
        _, area, _, _, size = self.queues()[2]
        return [struct.unpack("<12xI", self.read(area + xcc * size, 16))[0] for xcc in range(8)]

    def mappings(self):
        with open(library.open(f"/proc/{self.pid}/maps".encode(), os.O_RDONLY)) as maps:
            rows = [line.split(None, 5) + [""] for line in maps]
        return [(int(row[0].split("-")[0], 16), row[1], row[5].strip()) for row in rows]


class StandIn(DemoTestCase):
    def debugger(self, scenario="loop-global", *options, enabled=True):
        self.job = self.demo(scenario, *options)
        debugger = Debugger(self.job.pids[0])
        self.addCleanup(os.close, debugger.device)
        self.addCleanup(debugger.call, DISABLE)
        if enabled:
            debugger.seize()
            self.assertEqual(debugger.enable(), 0)
        return debugger

    def test_only_the_tracing_thread_is_served(self):
        debugger = self.debugger(enabled=False)
        self.assertEqual(debugger.enable(), -errno.EPERM)
        debugger.seize()
        results = []
        thread = threading.Thread(target=lambda: results.append(debugger.enable()))
        thread.start()
        thread.join()
        self.assertEqual(results, [-errno.EPERM])
        self.assertEqual(debugger.probe(), -errno.EINVAL)
        self.assertEqual(debugger.enable(notifier=999), -errno.EBADF)
        self.assertEqual((debugger.enable(), debugger.runtime_state), (0, 1))
        self.assertEqual(debugger.enable(), -errno.EALREADY)

    def test_an_inherited_descriptor_is_refused(self):
        debugger = self.debugger()
        child = os.fork()
        if child == 0:
            os._exit(-debugger.probe())
        self.assertEqual(os.WEXITSTATUS(os.waitpid(child, 0)[1]), errno.EBADF)

    def test_a_process_without_a_context_gets_one_only_by_enabling(self):
        debugger = Debugger(self.start("sleep", 600).pid)
        self.addCleanup(os.close, debugger.device)
        debugger.seize()
        self.assertEqual(debugger.probe(), -errno.ESRCH)
        self.assertEqual((debugger.enable(), debugger.runtime_state), (0, 0))
        self.assertEqual(debugger.suspend(0)[0], -errno.EPERM)
        self.assertEqual(debugger.call(DISABLE), 0)

    def test_a_forked_child_has_no_context(self):
        debugger = self.debugger("forked", enabled=False)
        self.assertEqual(debugger.probe(), -errno.EPERM)
        debugger.pid = self.job.pids[1]
        self.assertEqual(debugger.probe(), -errno.ESRCH)

    def test_new_queues_are_skipped_until_cleared_beforehand(self):
        debugger = self.debugger()
        self.assertEqual([queue[3] for queue in debugger.queues()], [AQL, SDMA, AQL])
        self.assertEqual(debugger.suspend(2, clear=QUEUE_NEW), (0, [2 | ID_INVALID]))
        self.assertEqual(debugger.wave_bytes(), [0] * 8)
        self.assertEqual(
            [queue[0] for queue in debugger.queues(QUEUE_NEW, room=2)], [QUEUE_NEW] * 2
        )
        self.assertEqual(debugger.suspend(0, 1, 2, 7), (2, [0, 1, 2 | ID_INVALID, 7 | ID_INVALID]))

    def test_saved_state_lasts_from_suspend_to_resume(self):
        debugger = self.debugger()
        debugger.queues(clear=QUEUE_NEW)
        self.assertEqual(debugger.suspend(0, 1, 2), (3, [0, 1, 2]))
        self.assertEqual([size > 0 for size in debugger.wave_bytes()], [True] * 3 + [False] * 5)
        self.assertEqual(debugger.resume(2 | ID_ERROR)[0], 0)
        self.assertEqual(self.job.driver_state()["suspended_queues"], 3)
        self.assertEqual(debugger.resume(2), (1, [2]))
        self.assertEqual(debugger.wave_bytes(), [0] * 8)
        self.assertEqual(debugger.call(DISABLE), 0)
        self.assertEqual(self.job.driver_state()["suspended_queues"], 0)

    def test_entries_are_spaced_by_the_callers_size(self):
        debugger = self.debugger()
        with faults("device-entry=120"):
            devices = debugger.snapshot(DEVICES, 160)
        self.assertEqual(debugger.fields[2:], (2, 120))
        self.assertEqual([struct.unpack_from("<I", entry, 88)[0] for entry in devices], [90402] * 2)

    def test_a_runtime_event_needs_exactly_one_answer(self):
        debugger = self.debugger(enabled=False)
        debugger.seize()
        notified, notifier = os.pipe()
        with faults("runtime-event"):
            debugger.enable(notifier)
        os.close(notifier)
        with open(notified, "rb") as pipe:
            self.assertEqual(len(pipe.read()), 1)
        self.assertEqual(debugger.call(QUERY_EVENT, "Q", PROCESS_RUNTIME), 0)
        self.assertEqual(debugger.fields, (PROCESS_RUNTIME,))
        self.assertEqual(debugger.call(QUERY_EVENT, "Q", PROCESS_RUNTIME), -errno.EAGAIN)
        for expected in (1, 0), (0, 0), (0, 1):
            state = self.job.driver_state()
            self.assertEqual((state["unanswered_events"], state["spare_answers"]), expected)
            debugger.call(SEND_EVENT, "Q", PROCESS_RUNTIME)

    def test_injected_failures(self):
        debugger = self.debugger(enabled=False)
        debugger.seize()
        with faults("open=EACCES"):
            self.assertEqual(library.open(b"/dev/kfd", os.O_RDWR), -1)
            self.assertEqual(ctypes.get_errno(), errno.EACCES)
        with faults("version=12"):
            version = (ctypes.c_uint32 * 2)()
            library.ioctl(debugger.device, ctypes.c_ulong(GET_VERSION), version)
            self.assertEqual((list(version), debugger.enable()), ([1, 12], -errno.EINVAL))
        with faults("session-taken"):
            self.assertEqual((debugger.probe(), debugger.enable()), (0, -errno.EALREADY))
        with faults("runtime-state=2"):
            self.assertEqual((debugger.enable(), debugger.runtime_state), (0, 2))
        self.assertEqual(debugger.suspend(0)[0], -errno.EPERM)
        debugger.call(DISABLE)
        debugger.enable()
        with faults("new-queue=1", "stuck-queue=2", "resume=EIO"):
            self.assertEqual(debugger.suspend(0, 2), (0, [ID_INVALID, 2 | ID_INVALID]))
            self.assertEqual(debugger.suspend(0, 2), (1, [0, 2 | ID_ERROR]))
            self.assertEqual(debugger.resume(0)[0], -errno.EIO)
        self.assertEqual(self.job.driver_state()["suspended_queues"], 2)
        self.assertEqual(debugger.call(SUSPEND, "QQII", 0, 0, 1, 0), -errno.EINVAL)

    def test_only_the_debuggers_death_ends_its_session(self):
        job = self.demo("busy")
        script = (
            "import os, sys, test_stand_in as t\n"
            "d = t.Debugger(int(sys.argv[1])); d.seize(); d.enable(); d.queues(t.QUEUE_NEW)\n"
            "print(d.suspend(0, 1, 2)[0]); os.close(d.device); print(flush=True); input()"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        here = os.path.dirname(os.path.abspath(__file__))
        debugger = self.start(sys.executable, "-Bc", script, job.pids[0], cwd=here, **pipes)
        self.assertEqual(debugger.stdout.read(3), b"3\n\n")
        self.assertEqual(job.driver_state()["suspended_queues"], 3)
        debugger.kill()
        wait_for(lambda: not job.driver_state()["session_open"], "the session's end")
        self.assertTrue(job.finish().startswith("right after"))

    def test_memory_is_as_awkward_as_on_hardware(self):
        debugger = self.debugger("silent-mlx5")
        kinds = {(permissions, name): start for start, permissions, name in debugger.mappings()}
        self.assertEqual(len(debugger.read(kinds["---s", "/dev/dri/renderD128"], 8)), 8)
        with self.assertRaises(OSError):
            debugger.read(kinds["rw-s", "/dev/infiniband/uverbs0"], 8)
        self.assertIn(("rw-s", "/dev/kfd"), kinds)

        def read_directly(address):
            word = ctypes.c_uint64()
            local, remote = (
                (ctypes.c_uint64 * 2)(at, 8) for at in (ctypes.addressof(word), address)
            )
            one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
            return library.process_vm_readv(debugger.pid, local, one, remote, one, none)

        self.assertEqual(read_directly(self.job.heaps[0] + FLAG_OFFSET), -1)
        self.assertEqual(read_directly(debugger.queues()[2][1]), 8)


@unittest.skipUnless((BUILD / "dbgapi_waves").exists(), "needs AMD's amd-dbgapi")
class AmdLibrary(DemoTestCase):
    def compare(self, scenario, *options, env=None):
        job = self.demo(scenario, "--frozen", "--survive-faults", *options, env=env)
        dump = self.folder / f"{job.pids[0]}.zst"
        job.capture(dump, pes=[0])
        ours = [
            " ".join(
                ["?" if value is None else str(value) for value in list(row.values())[:4]]
                + [hex(row["pc"]), hex(row["exec"] % 2**64)]
            )
            for row in query("SELECT wg_x, wg_y, wg_z, wave_in_group, pc, exec FROM waves", dump)
        ]
        theirs = run(BUILD / "dbgapi_waves", job.pids[0], env=driver()).stdout.splitlines()
        self.assertTrue(ours)
        self.assertEqual(sorted(theirs), sorted(ours))
        self.assertEqual(job.driver_state()["session_open"], 0)

    def test_lists_the_same_waves(self):
        for scenario in (
            "absent-pe",
            "split-workgroup",
            "loop-comparisons",
            "grid-too-large",
            "trap",
        ):
            with self.subTest(scenario):
                self.compare(scenario)
                self.compare(scenario, "--gpu=gfx90a", "--build=O0")
                self.compare(scenario, "--gpu=gfx90a", env={"HSA_ENABLE_DEBUG": "1"})

    def test_lists_the_same_waves_on_the_other_families_that_it_knows(self):
        for gpu in "gfx908", "gfx1030", "gfx1100", "gfx1201":
            for build in ["O0"] + ["wave64"] * (gpu != "gfx908"):
                for scenario in "absent-pe", "split-workgroup", "trap":
                    with self.subTest(scenario, gpu=gpu, build=build):
                        self.compare(scenario, f"--gpu={gpu}", f"--build={build}")
