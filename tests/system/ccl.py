"""Hangs jobs with shmemccl, and checks their verdicts."""

from pathlib import Path

from demo import DemoTestCase
from support import BUILD, query, wait_for

SHMEMCCL = BUILD / "shmemccl"
VERDICT = """SELECT outcome, kind, summary, detail,
    (SELECT group_concat(pe) FROM (SELECT pe FROM blamed ORDER BY pe)) AS blamed FROM verdicts"""
WAITS = """SELECT DISTINCT o.rank, w.awaits, w.peer
    FROM nccl_waits w JOIN nccl_operations o USING (operation_id) ORDER BY 1, 2"""
ALL_REDUCE = "AllReduce (8,192 float32, ring)"
ABSENT = f"PE 3 has not joined {ALL_REDUCE} of a communicator of 4; PEs 0-2 are waiting for it."


def is_asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


class CclTestCase(DemoTestCase):
    def hang(self, code, fault, *options, capture=("--interval=0",)):
        """Starts, captures and ends a job. The result is an input for shmemanalyze."""
        output = self.folder / f"{fault}-{next(self.numbers)}"
        with self.demo(fault, "--code", code, *options, program=SHMEMCCL) as job:
            if job.state == "hung":
                wait_for(lambda: all(map(is_asleep, job.pids)), "the hosts to block")
            job.capture(output, *capture)
        return output

    def check(self, dumps, kind, blamed, *words):
        (verdict,) = query(VERDICT, dumps)
        self.assertIn(verdict["outcome"], ("shown", "suspected"), verdict)
        self.assertEqual((verdict["kind"], verdict["blamed"]), (kind, blamed), verdict)
        for word in words:
            self.assertIn(word, f"{verdict['summary']} {verdict['detail']}")
        return verdict

    def check_healthy(self, code, *options, captures):
        with self.demo("none", "--code", code, *options, program=SHMEMCCL) as job:
            self.assertEqual(job.state, "running")
            outputs = [self.folder / f"healthy-{next(self.numbers)}" for _ in range(captures)]
            for output in outputs:
                job.capture(output, "--interval=0.2")
            self.assertIsNone(job.process.poll())
        for output in outputs:
            (verdict,) = query(VERDICT, output)
            self.assertEqual(verdict["outcome"], "none", verdict)
