"""tests/hardware, as far as it goes without a GPU: scripts stand in for hipcc and rocgdb."""

import os
import re
import shlex
import socket
import sys

from demo import KERNELS, SHMEMGPU, driver
from support import BUILD, PROGRAMS, SOURCE, needs, run
from targets import TargetCase

sys.path.append(str(SOURCE / "tests/hardware"))
import rocgdb  # noqa: E402

# In the formats of ROCgdb's manual: a host thread, a spinning wave and a wave at the barrier.
LISTING = """\
  Id   Target Id                                   Frame
* 1    Thread 0x7ffff6288180 (LWP 4711) "hang"     0x00007ffff207d586 in read () from libc.so.6
  5    AMDGPU Wave 1:2:1:1 (3,0,0)/0 "rounds"      wait_for_flag (...) at rounds.hip:10
  12   AMDGPU Wave 1:2:1:2 (3,0,0)/1 "rounds"      0x00007ffff5a01b40 in __barrier (...) at sync.h:7

Thread 12 (AMDGPU Wave 1:2:1:2 (3,0,0)/1 "rounds"):
#0  0x00007ffff5a01b40 in __barrier (...) at sync.h:7
#1  __syncthreads () at sync.h:15
#2  rounds (...) at rounds.hip:36

Thread 5 (AMDGPU Wave 1:2:1:1 (3,0,0)/0 "rounds"):
#0  wait_for_flag (...) at rounds.hip:10
#1  0x00007ffff5a01a10 in play_round (...) at rounds.hip:18
#2  0x00007ffff5a01b20 in rounds (...) at rounds.hip:34

Thread 1 (Thread 0x7ffff6288180 (LWP 4711) "hang"):
#0  0x00007ffff207d586 in read () from libc.so.6

Thread 5 (AMDGPU Wave 1:2:1:1 (3,0,0)/0 "rounds"):
exec = 1
""" + "".join(
    f'\nThread 12 (AMDGPU Wave 1:2:1:2 (3,0,0)/1 "rounds"):\n{name} = a{n}\n'
    for n, name in enumerate(rocgdb.REGISTERS)
)
WAVES = {
    (3, 0): {"stack": ["wait_for_flag", "play_round", "rounds"], "exec": 1},
    (3, 1): {"stack": ["rounds"], **{name: 0xA0 + n for n, name in enumerate(rocgdb.REGISTERS)}},
}

# It answers from our own dump, so it tests the script, and not the dump.
ECHOING_ROCGDB = """
import os, pathlib, sys
if "--version" in sys.argv:
    sys.exit(print("GNU gdb (rocm-rel-6.4-1, built in /home/secret) 15.2"))
sys.path.append({hardware!r})
import check
waves = check.Check(pathlib.Path({build!r}), ".", sys.stderr).our_waves("second.zst")
waves[2, 1]["pc"] += int(os.environ["PC_ERROR"])
for thread, place in enumerate(waves):
    print(f"  {{thread}} AMDGPU Wave 1:1:1:{{thread}} ({{place[0]}},0,0)/{{place[1]}}")
for thread, wave in enumerate(waves.values()):
    print(f"Thread {{thread}} (AMDGPU Wave):", *(f"#0 {{f}}" for f in wave.pop("stack")), sep="\\n")
    print(*(f"{{name}} = {{value:x}}" for name, value in wave.items()), sep="\\n")
"""


class Comparison(TargetCase):
    def differences(self, old, new):
        self.assertIn(old, LISTING)
        return rocgdb.differences(WAVES, rocgdb.parse(LISTING.replace(old, new)))

    def test_equal_waves(self):
        self.assertEqual(rocgdb.parse(LISTING), WAVES)
        self.assertEqual(rocgdb.differences(WAVES, WAVES), [])
        self.assertEqual(self.differences(" (3,0,0)/", " (0,0,0)/(3,0,0)/"), [])
        self.assertEqual(self.differences("exec = 1\n", "exec = 1\npc = 1234\n"), [])

    def test_each_kind_of_mismatch(self):
        for old, new, found in (
            ("pc = a0", "pc = a4", ["wave (3,0,0)/1: pc"]),
            ("exec = 1\n", "exec = 3\n", ["wave (3,0,0)/0: exec"]),
            ("s0 = a2", "", ["wave (3,0,0)/1: s0"]),
            ("in play_round", "in ??", ["wave (3,0,0)/0: stack"]),
            ("1:2:1:2 (3,0,0)/1", "1:2:?:2 (?,?,?)/?", ["wave (3,0,0)/1: only we list it"]),
        ):
            self.assertEqual(self.differences(old, new), found)
        self.assertEqual(len(rocgdb.differences({}, WAVES)), 2)

    def test_a_value_that_both_lack_is_no_agreement(self):
        waves = {(0, 0): {"stack": ["rounds"]}}
        self.assertEqual(rocgdb.differences(waves, waves), ["wave (0,0,0)/0: exec"])

    @needs("gdb")
    def test_gdb_takes_the_commands_and_prints_this_layout(self):
        target = self.start_target()
        done = run("gdb", *rocgdb.arguments(target.pid), env={"DEBUGINFOD_URLS": ""})
        as_wave = re.sub(r"(?m)^\* 1 +", "* 1 AMDGPU Wave 1:1:1:1 (0,0,0)/0 ", done.stdout)
        wave = rocgdb.parse(as_wave.replace("answer_lines", "rounds"))[0, 0]
        self.assertEqual((wave["stack"], "pc" in wave, "exec" in wave), (["rounds"], True, False))
        self.assert_runs(target)


class WholeCommand(TargetCase):
    def script(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def setUp(self):
        super().setUp()
        for name, kernel in ("hang", "rounds"), ("patterns", "patterns"):
            words = PROGRAMS / f"simulated_{kernel}", SHMEMGPU, KERNELS / f"{kernel}-gfx942-O2.co"
            self.script(name, f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        copy = 'for last; do :; done; cp "${0%/*}/$last" .'
        self.script("hipcc", f"#!/bin/sh\necho HIP version: 6.4.1-abc; {copy}\n")
        places = {"hardware": str(SOURCE / "tests/hardware"), "build": str(BUILD)}
        self.script("rocgdb", f"#!{sys.executable} -B" + ECHOING_ROCGDB.format(**places))

    def check(self, status, *faults, pc_error=0):
        env = {**driver(*faults), "SHMEM_BUILD": str(BUILD), "PC_ERROR": str(pc_error)}
        env.update(PATH=f"{self.folder}:{os.environ['PATH']}", TMPDIR=str(self.folder))
        result = run(SOURCE / "tests/hardware/run.sh", env=env, status=status).stdout
        self.assertNotRegex(result, rf"/[a-z]|0x|secret|\b{re.escape(socket.gethostname())}\b")
        self.assertEqual(len(list(self.folder.glob("shmemcap-hardware-*/log"))), status)
        return result

    def test_all_is_well(self):
        result = self.check(0)
        self.assertRegex(result, r"^shmemcap hardware check: PASS\n.*hipcc 6.4.1, .*GPU gfx942")
        shown = (SOURCE / "docs/hardware.md").read_text()
        for line in result.splitlines()[2:]:
            self.assertIn(line, shown)

    def test_rocgdb_disagrees(self):
        self.assertRegex(
            self.check(1, pc_error=4), r"FAIL rocgdb's 16 .*\n +wave \(2,0,0\)/1: pc\n"
        )

    def test_a_rocgdb_that_cannot_attach_is_no_pass(self):
        self.script("rocgdb", "#!/bin/sh\nexit 1\n")
        self.assertIn("check: INCOMPLETE", self.check(1))

    def test_the_driver_refuses(self):
        result = self.check(1, "version=12")
        failed = {line[5:] for line in result.splitlines() if line.startswith("FAIL ")}
        self.assertLessEqual({"shmemcap writes first.zst", "stacks are right"}, failed)
        self.assertIn("PASS the job ends with the right result", result)

    def test_the_kernel_does_not_start(self):
        self.script("hang", "#!/bin/sh\nexit 1\n")
        self.assertTrue(self.check(1).endswith("FAIL the kernel starts and hangs\n"))
