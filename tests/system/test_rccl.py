"""Debian's build of RCCL 2.13.4, on the simulated GPU. tests/peers/fetch_rccl.sh gets it."""

import os
import shutil
import struct
import tempfile
import unittest
from pathlib import Path

from ccl import ABSENT, ALL_REDUCE, WAITS, CclTestCase
from support import SHMEMANALYZE, query, run, tuples

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
LIBRARY = Path(os.environ.get("SHMEM_RCCL", CACHE / "shmemcap-rccl" / "librccl.so.1.0"))
STRIP = shutil.which("llvm-objcopy")


def extract(library, target):
    """One code object of the library's offload bundle."""
    with library.open("rb") as file:
        head = file.read(1 << 20)
        start = head.index(b"__CLANG_OFFLOAD_BUNDLE__")
        at = start + 32
        while True:
            offset, size, length = struct.unpack_from("<3Q", head, at)
            at += 24 + length
            if head[:at].endswith(target.encode()):
                file.seek(start + offset)
                return file.read(size)


def kernel(options):
    name = f"ncclKernel{'LL128' * ('LL128' in options)}_SendRecv_RING_SIMPLE_Sum_int8_t"
    return "--kernel", f"_Z{len(name)}{name}P11ncclDevCommmP8ncclWork"


@unittest.skipUnless(LIBRARY.exists(), "needs Debian's librccl1")
class AsShipped(CclTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        folder = tempfile.TemporaryDirectory(prefix="shmem-rccl-")
        cls.addClassCleanup(folder.cleanup)
        cls.code = Path(folder.name) / "rccl.co"
        cls.code.write_bytes(extract(LIBRARY, "gfx90a"))

    def dumps(self, fault, *options):
        return self.hang(self.code, fault, *kernel(options), *options, "--no-host")

    def test_its_code_for_other_gpus(self):
        for gpu in "gfx908", "gfx1030", "gfx1100":
            with self.subTest(gpu):
                code = self.folder / f"{gpu}.co"
                code.write_bytes(extract(LIBRARY, gpu))
                dumps = self.hang(code, "absent", *kernel(()), "--no-host", "--gpu", gpu)
                self.assertEqual(self.check(dumps, "absent_pe", "3")["summary"], ABSENT)

    def test_an_absent_rank(self):
        chain = [(0, "data", 3), (1, "data", 0), (2, "data", 1)]
        simple = [*chain[:2], (2, "room", 3)]
        for options, protocol, waits in (
            ((), "Simple", simple),
            (("--waves", "2"), "Simple", simple),
            (("--protocol", "LL", "--waves", "3"), "LL", chain),
            (("--protocol", "LL"), "LL", chain),
            (("--protocol", "LL128"), "LL128", chain),
        ):
            with self.subTest(options):
                dumps = self.dumps("absent", *options)
                verdict = self.check(dumps, "absent_pe", "3", "load_batch")
                self.assertEqual((verdict["outcome"], verdict["summary"]), ("shown", ABSENT))
                found = f"SELECT DISTINCT x.*, protocol FROM ({WAITS}) x, nccl_operations"
                self.assertEqual(tuples(query(found, dumps)), [(*w, protocol) for w in waits])
        report = run(SHMEMANALYZE, dumps).stdout
        self.assertIn("[HINT] RCCL waits for a neighbour's data", report)
        self.assertNotIn("Caller<", report)

    def test_the_report_lists_each_ranks_operation(self):
        self.assertIn(
            "  Communicator 1, rank(s) 3 of 4 (PE 3): no kernel is running\n"
            f"  Communicator 1, rank(s) 0-2 of 4 (PEs 0-2): {ALL_REDUCE}\n",
            run(SHMEMANALYZE, self.dumps("absent")).stdout,
        )

    def test_an_absent_rank_in_a_tree(self):
        for protocol in "Simple", "LL":
            dumps = self.dumps("absent", "--tree", "--protocol", protocol)
            self.check(dumps, "absent_pe", "3", "(8,192 float32, tree)", "PE 1 waits for it")

    def test_a_root_that_has_finished_behind_a_stalled_link_is_not_shown_to_be_absent(self):
        dumps = self.dumps("link", "--tree", "--reverse")
        verdict = self.check(dumps, "absent_pe", "3", "PE 2 waits", "may instead have finished")
        self.assertEqual(verdict["outcome"], "suspected")

    def test_another_count(self):
        self.check(self.dumps("count"), "nccl_argument_mismatch", "3", "(512 float32", ALL_REDUCE)

    def test_another_count_at_the_root_of_a_tree_whose_leaves_have_sent_their_part(self):
        self.check(self.dumps("count", "--tree", "--reverse"), "nccl_argument_mismatch", "3")

    def test_a_stalled_link_up_a_tree(self):
        dumps = self.dumps("link", "--tree", "--split", "2")
        self.check(dumps, "nccl_stalled_link", "2,3", "from PE 3 to PE 2")

    def test_ranks_that_finish_a_broadcast_before_an_absent_one_are_no_mismatch(self):
        self.check(self.dumps("absent", "--broadcast", "--ranks", "5"), "absent_pe", "3")

    def test_the_last_rank_in_a_collective_is_a_suspect(self):
        dumps = self.dumps("link", "--broadcast", "--ranks", "5")
        self.check(dumps, "nccl_left_early", "3,4", "PE 4, the only rank still in it")

    def test_another_communicator(self):
        self.check(self.dumps("order"), "nccl_other_communicator", "3", ALL_REDUCE)

    def test_a_cycle_of_receives(self):
        self.check(self.dumps("sendrecv"), "nccl_send_recv_cycle", "1,2", "Recv from rank 2")

    def test_a_healthy_ring_gives_the_right_sums_and_no_hang(self):
        self.check_healthy(self.code, *kernel(()), captures=2)


@unittest.skipUnless(STRIP, "needs llvm-objcopy")
class Stripped(AsShipped):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(STRIP, "--strip-all", "-R", ".eh_frame", cls.code)
