"""Jobs with no library on the simulator: models of public hang reports, and healthy ones.

The kernels are in fixtures/kernels/jobs.hip. What each verdict should say is model-labelled.
"""

import os

from demo import KERNELS, DemoTestCase
from support import BUILD, query
from test_writers import VERDICT

NAN = 0x7FC00000
FOR_DAYS = 0xFFFFFFFF
CAPTURES = int(os.environ.get("SHMEM_HEALTHY_CAPTURES", "3"))


def ranks(usual, odd, at, count=4):
    return [odd if rank == at else usual for rank in range(count)]


# The report, each rank's script, the verdict's kind, the blamed PEs, and words of the verdict.
REPORTS = [
    (
        "https://github.com/predibase/lorax/pull/156",
        ["shrink_segments(4,128,1)"],
        ("workgroups_ended", "0", "3 of the 4 workgroups"),
    ),
    (
        "https://github.com/NVIDIA/cuCollections/pull/647",
        ["fill_table(1,256) find_keys(1,64,5)"],
        ("endless_loop", "0", "a loop in find_keys"),
    ),
    (
        "https://github.com/pytorch/pytorch/pull/196203",
        [f"scatter_max(1,64,{NAN}) scatter_max(1,64,1)"],
        ("nan_retry", "0", "0x7fc00000"),
    ),
    (
        "https://github.com/sgl-project/sglang/pull/11609",
        ranks(
            "two_shot_reduce(2,64,1) sync meet two_shot_reduce(4,64,2)",
            "two_shot_reduce(2,64,1,1) meet two_shot_reduce(4,64,2)",
            at=2,
        ),
        ("value_passed", "2", "It holds 2"),
    ),
    (
        "https://github.com/ROCm/mori/pull/606",
        ranks("dispatch_tokens(4,128)", "dispatch_tokens(4,128,1)", at=1),
        ("signal_consumed", "1", "It holds up PEs 0,2-3"),
    ),
    (
        "https://github.com/apache/tvm/pull/16797",
        ranks("all_reduce(1,64)", "reset_flags(1,1,0) all_reduce(1,64)", at=1),
        ("signal_missed", "1", "for PE 0, which is already past"),
    ),
    (
        "https://github.com/gwoltman/gpuowl/pull/82",
        ["shuffle_in_turn(2,256,1)"],
        ("workgroup_deadlock", "0", "a lock in LDS"),
    ),
    (
        "https://github.com/sgl-project/sglang/pull/31135",
        ["push_reduce(1,64) stream push_reduce(1,64,1)"] * 2,
        ("signal_consumed", "0-1", "another wave or call"),
    ),
    (
        "https://github.com/osayamenja/FlashMoE/issues/3",
        ["fused_experts(0,64)"] * 2,
        ("grid_not_resident", "0-1", "cannot start"),
    ),
]

HEALTHY = {
    "ring": ["ring(1,128)"] * 3,
    "custom all-reduce": ["all_reduce(2,128,1) all_reduce(2,128,1) sync repeat"] * 3,
    "long kernel": ranks("all_reduce(1,64)", f"multiply(2,256,{FOR_DAYS},1)", at=1, count=3),
}


class GpuHangs(DemoTestCase):
    def job(self, scripts, build="O2"):
        code = KERNELS / f"jobs-gfx942-{build}.co"
        return self.demo(code, *scripts, program=BUILD / "shmemscript")

    def verdict(self, job, interval=0):
        output = self.folder / f"{next(self.numbers)}{'.zst' * (len(job.pids) == 1)}"
        job.capture(output, f"--interval={interval}")
        (verdict,) = query(VERDICT, output)
        return verdict

    def check(self, scripts, kind, blamed, words, build="O2"):
        with self.job(scripts, build) as job:
            verdict = self.verdict(job)
        self.assertEqual((verdict["kind"], verdict["blamed"]), (kind, blamed), verdict["text"])
        self.assertIn(words, verdict["text"])
        return verdict["signature"]

    def test_each_report_gets_its_cause_and_a_signature_of_its_own(self):
        for build in "O2", "stripped":
            signatures = set()
            for report, scripts, expected in REPORTS:
                with self.subTest(report, build=build):
                    signatures.add(self.check(scripts, *expected, build))
            self.assertEqual(len(signatures), len(REPORTS))

    def test_a_rank_that_launches_a_smaller_grid(self):
        scripts = ranks("all_reduce(4,64)", "all_reduce(2,64)", at=3)
        self.check(scripts, "missing_kernel", "3", "2 of its 4 workgroups have ended")
        self.check([f"{step} {step}" for step in scripts], "out_of_step", "3", "a grid of 2")

    def test_a_rank_in_an_endless_loop_holds_up_the_others(self):
        scripts = ranks("all_reduce(1,64)", "fill_table(1,256) find_keys(1,64,5)", at=0)
        self.check(scripts, "endless_loop", "0", "find_keys")

    def test_a_loop_that_only_counts_is_not_endless(self):
        verdict = self.verdict(self.job([f"multiply(1,64,{FOR_DAYS})"]))
        self.assertEqual(verdict["outcome"], "none", verdict["text"])

    def test_healthy_jobs_get_no_hang(self):
        for name, scripts in HEALTHY.items():
            with self.subTest(name), self.job(scripts) as job:
                self.assertEqual(job.state, "running")
                verdicts = [self.verdict(job, 0.3) for _ in range(CAPTURES)]
                self.assertEqual([v for v in verdicts if v["kind"]], [])
                self.assertIn("none", [verdict["outcome"] for verdict in verdicts])
