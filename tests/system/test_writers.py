"""Who could write a polled word, with no library that we know. Each rule has near misses."""

import itertools

from made_job import MIB, MadeJob, store, word
from support import TestCase, query

VERDICT = """
    SELECT outcome, kind, summary || ' ' || detail AS text, signature, still_ms, advice,
        (SELECT ranges(pe) FROM blamed) AS blamed
    FROM verdicts
"""
ALL = range(4)
FLAG = word(0x100)


def slots(row, unset):
    """Lane k polls slot k of an array for four ranks. The other slots hold 1."""
    return [
        word(
            row + 4 * rank,
            lanes=1 << rank,
            beside={k - rank: int(k < 4 and k not in unset) for k in range(5) if k != rank},
        )
        for rank in sorted(unset)
    ]


class MadeJobTest(TestCase):
    numbers = itertools.count()

    def verdict(self, job, **options):
        (row,) = query(VERDICT, job.save(self.folder / f"{next(self.numbers)}.db", **options))
        return row

    def check(self, job, kind, blamed, words="", **options):
        verdict = self.verdict(job, **options)
        found = verdict["kind"] or verdict["outcome"]
        self.assertEqual((found, verdict["blamed"]), (kind, blamed), verdict["text"])
        self.assertIn(words, verdict["text"])


class Peers(MadeJobTest):
    def test_the_few_without_a_kernel_are_awaited(self):
        job = MadeJob(4).kernel([1, 2, 3], "ring", FLAG)
        self.check(job, "missing_kernel", "0", "PEs 1-3 wait in ring for PE 0")
        self.check(job.host([0], "MPI_Barrier"), "missing_kernel", "0", "MPI_Barrier")
        self.check(job.host([0], "Multiply"), "cannot tell", "0", "may only be slow")

    def test_the_few_that_still_wait_are_left_behind(self):
        job = MadeJob(4).kernel([2], "ring", FLAG)
        self.check(job, "left_behind", "2", "PEs 0-1,3, have no kernel")
        self.check(job.host([0, 1, 3], "nanosleep"), "cannot tell", None, "may be late")
        self.check(job.host([1], "Multiply"), "cannot tell", "1")

    def test_of_two_ranks_either_may_be_at_fault(self):
        job = MadeJob(2).kernel([1], "wait", FLAG)
        self.check(job, "missing_kernel", "0", "If PE 0 has already written the word")
        self.assertNotIn("erased", self.verdict(MadeJob(3).kernel([1, 2], "wait", FLAG))["text"])

    def test_a_flag_that_the_waiter_clears_may_have_been_erased(self):
        job = MadeJob(4).kernel([2], "pad", FLAG, stores=[store(0x100, 0)])
        self.check(job, "left_behind", "2", "erased or consumed")

    def test_an_unset_slot_names_its_rank(self):
        def job(beside):
            return MadeJob(4).kernel([0, 1], "reduce", word(0x10C, lanes=8, beside=beside))

        self.check(job({-3: 1, -2: 1, -1: 1, 1: 0}), "missing_kernel", "3", "that of PE 3")
        self.check(job({-3: 0, -2: 0, -1: 0, 1: 0}), "missing_kernel", "2-3")

    def test_a_rank_that_has_skipped_a_call(self):
        def slot(rank, value, turn, **more):
            return word(0x100 + 4 * rank, value, "==", turn, lanes=1 << rank, **more)

        def job(value):
            set_slots = {-3: 4, -2: 4, -1: 4, 1: 0}
            made = MadeJob(4).kernel([0, 1, 2], "reduce", slot(3, value, 4, beside=set_slots))
            return made.kernel([3], "reduce", *(slot(rank, 3, 5) for rank in range(3)))

        self.check(job(2), "out_of_step", "3", "it has counted to 5, and PEs 0-2 to 4")
        self.check(job(6), "out_of_step", "3")
        slow = MadeJob(4).kernel([3], "reduce", *(slot(rank, 6, 4) for rank in range(3)))
        self.check(slow, "value_passed", "3")

    def test_the_fewer_side_of_a_missed_signal_is_blamed(self):
        def job(behind, later_store=0x200):
            """The barrier's first row of slots is at 0x100, and its second at 0x200."""
            made, ahead = MadeJob(4), set(ALL) - behind
            for row, pes, awaited in (0x100, behind, ahead), (0x200, ahead, behind):
                for pe in pes:
                    stores = [store(MIB + later_store + 4 * pe)] if pe in behind else []
                    made.kernel([pe], f"row{row:x} reduce", *slots(row, awaited), stores=stores)
            return made

        self.check(job({1}), "signal_missed", "1", "for PEs 0,2-3, which are already past")
        self.check(job({0, 2, 3}), "signal_missed", "1", "it may have skipped")
        self.check(job({0, 1}), "wait_cycle", "0-3")
        self.check(job({1}, later_store=0x300), "other_function", "1")

    def test_an_unset_slot_names_a_rank_that_has_no_dump(self):
        def job(*words):
            return MadeJob(4).kernel([0, 1, 3], "reduce", *words)

        words = "The signal of PE 2, which may have exited"
        self.check(job(*slots(0x100, {2})), "awaited_pe", "2", words, without=[2])
        self.check(job(FLAG), "cannot tell", None, "no dump of PE 2", without=[2])
        self.assertIn("their logs", self.verdict(job(FLAG), without=[2])["advice"])

    def test_the_rank_with_another_grid(self):
        def job(pes):
            made = MadeJob(4).kernel(pes, "reduce", FLAG, grid=2, resident=2)
            return made.kernel(set(ALL) - pes, "reduce", FLAG, grid=4, resident=4)

        self.check(job({3}), "grid_mismatch", "3", "a grid of 2 workgroups, and PEs 0-2 with 4")
        self.check(job({2, 3}), "cannot tell", None)

    def test_a_flag_that_another_call_has_consumed(self):
        def job(pes, value=0, **details):
            return MadeJob(2).kernel(pes, "push", FLAG, stores=[store(0x100, value)], **details)

        self.check(job([0, 1]), "signal_consumed", "0-1")
        self.check(job([0, 1], ending="limit"), "cannot tell", None)
        self.check(job([0, 1], value=-1), "cannot tell", None)
        self.check(job([0]).kernel([1], "pull", FLAG), "cannot tell", None)

    def test_a_root_whose_workgroups_have_ended_is_explained(self):
        slot = word(0x108, lanes=4, beside={-2: 1, -1: 1, 1: 1, 2: 0})
        job = MadeJob(4).kernel([0, 1, 3], "combine", slot)
        job.kernel([2], "combine", word(0x800), grid=4, resident=3)
        self.check(job, "workgroups_ended", "2", "It holds up PEs 0-1,3.")

    def test_the_rank_in_another_function(self):
        job = MadeJob(4).kernel([0, 1, 3], "poll reduce main", FLAG)
        job.kernel([2], "poll gather main", FLAG)
        self.check(
            job, "other_function", "2", "PE 2 waits in gather, while PEs 0-1,3 wait in reduce"
        )
        job = MadeJob(4).kernel([0, 1, 3], "receive reduce main", FLAG)
        self.check(job.kernel([2], "send reduce main", FLAG), "cannot tell", None)

    def test_two_ranks_that_launch_in_opposite_orders(self):
        job = MadeJob(2).kernel([0], "reduce", FLAG).kernel([1], "gather", FLAG)
        self.check(job, "cannot tell", None)
        self.check(
            job.kernel([0], "gather").kernel([1], "reduce"), "other_function", "1", "opposite"
        )

    def test_two_kernels_at_once_on_one_buffer(self):
        def job(pes):
            made = (
                MadeJob(4).kernel(ALL, "gather", FLAG).kernel(pes, "reduce", word(0x200), queue=1)
            )
            return made.kernel(set(ALL) - set(pes), "reduce")

        self.check(job([0, 1]), "concurrent_kernels", "0-1", "On PEs 2-3 the two are in one queue")
        self.check(job(ALL), "cannot tell", None)

    def test_a_cycle_needs_a_store_to_a_peer_and_hosts_that_wait(self):
        def job(offset):
            return MadeJob(4).kernel(ALL, "ring", FLAG, stores=[store(offset)])

        self.check(job(MIB + 0x100), "wait_cycle", "0-3")
        self.check(job(MIB + 0x100).host([2], "pause"), "cannot tell", None)
        self.check(job(MIB + 0x200), "cannot tell", None)
        self.check(job(0x1100), "cannot tell", None)

    def test_a_lock_or_a_full_gpu_allows_for_a_late_peer(self):
        lock = word(0x100, 1, "==", 0, is_lock=1)
        for kind, words, details in (
            ("leaked_lock", lock, {}),
            ("grid_not_resident", FLAG, dict(grid=9, resident=4, limit=4)),
        ):
            self.check(MadeJob(1).kernel([0], "work", words, **details), kind, "0")
            self.check(MadeJob(2).kernel([0], "work", words, **details), "missing_kernel", "1")


class OneProcess(MadeJobTest):
    def test_a_writer_queued_behind(self):
        def job(name, *stores):
            return MadeJob(1).kernel([0], "worker", FLAG).kernel([0], name, stores=stores)

        self.check(job("scheduler", store(0x100)), "writer_queued", "0", "is queued behind it")
        self.check(job("scheduler", store(0x104)), "cannot tell", None)
        self.check(job("clear", store(0x100, 0)), "cannot tell", None)
        self.check(job("worker", store(0x100)), "cannot tell", None)

    def test_a_writer_among_masked_lanes(self):
        def job(pes, *stores):
            return MadeJob(pes).kernel([0], "insert", word(0x100, lanes=2), stores=stores)

        self.check(
            job(1, store(0x100)), "writer_masked_off", "0", "waits in lane 1 for its own lane 0"
        )
        self.check(job(1, store(0x100, None)), "writer_masked_off", "0")
        self.check(job(2, store(0x100, None)), "missing_kernel", "1")
        self.check(job(1, store(0x100, 0)), "cannot tell", None)
        self.check(job(1, store(0x100, lanes=2)), "cannot tell", None)

    def test_two_kernels_that_wait_for_each_other(self):
        job = MadeJob(1).kernel([0], "ping", word(0x100), stores=[store(0x200)])
        job.kernel([0], "pong", word(0x200), stores=[store(0x100)], queue=1)
        self.check(job, "wait_cycle", "0", "pong")

    def test_a_condition_that_no_value_meets(self):
        field = dict(op=None, field_mask=0xFF00, field_op="==", field_awaited=256)
        job = MadeJob(1).kernel([0], "count", word(0x100, **field, is_impossible=1))
        self.check(job, "impossible_wait", "0", "bits 8-15 == 256")

    def test_a_bit_pattern_is_shown_in_hex(self):
        job = MadeJob(1).kernel([0], "count", word(0x100, 0x3F800000, "=="))
        self.check(job, "value_passed", "0", "holds 0x3f800000")
        job = MadeJob(1).kernel([0], "count", word(0x100, 0xDEADBEEF, "==", 0, is_lock=1))
        self.check(job, "leaked_lock", "0", "holds 0xdeadbeef")

    def test_lanes_that_are_stuck_partway(self):
        def job(*words):
            return MadeJob(1).kernel([0], "exchange", *words)

        arrived = dict.fromkeys((-2, -1, 1, 2), 0x3F800000)
        lone = dict(value=0x80000001, op=None, beside=arrived)
        self.check(job(word(0x100, lanes=4, **lone)), "stuck_lanes", "0", "holds 0x80000001")
        self.check(job(word(0x100, lanes=4, **lone)), "stuck_lanes", "0", "is subnormal")
        self.check(job(word(0x100, **lone)), "cannot tell", None)
        mailboxes = word(0x100, lanes=2), word(0x200, lanes=4)
        self.check(job(*mailboxes), "cannot tell", None)
        self.check(job(*mailboxes, word(0x208, lanes=4)), "stuck_lanes", "0", "In lane 2")

    def test_workgroups_that_have_ended(self):
        job = MadeJob(1).kernel([0], "sync", FLAG, grid=8, resident=7)
        self.check(job, "workgroups_ended", "0", "1 of the 8 workgroups")
        self.check(job.host([0], "pause"), "cannot tell", None)
        self.check(MadeJob(1).kernel([0], "sync", FLAG, grid=8, resident=8), "cannot tell", None)

    def test_a_compare_and_swap_on_a_nan(self):
        def job(value, operation="compare-and-swap"):
            retry = store(0x100, None, operation=operation)
            return MadeJob(1).kernel([0], "scatter", word(0x100, value, None), stores=[retry])

        self.check(job(0x7FC00000), "nan_retry", "0")
        self.check(job(0x7F800000), "cannot tell", None)
        self.check(job(0x7FC00000, "store"), "cannot tell", None)

    def test_a_grid_that_another_kernel_leaves_no_room_for(self):
        def job(taken):
            made = MadeJob(1).kernel([0], "scan", FLAG, grid=8, resident=6, limit=8)
            return made.kernel(
                [0], "serve", word(0x200), queue=1, grid=taken, resident=taken, limit=16
            )

        self.check(job(4), "grid_not_resident", "0", "less what other kernels take")
        self.check(job(2), "cannot tell", None)

    def test_a_host_that_waits_without_saying_so(self):
        job = MadeJob(1).kernel([0], "serve", FLAG).host([0], "hipStreamSynchronize hipFree")
        self.check(job, "hidden_sync", "0", "hipFree")


class Progress(MadeJobTest):
    def changed(self, before, after, **details):
        job = MadeJob(1).kernel([0], "ring", before, looks=[1], **details)
        return job.kernel([0], "ring", after, looks=[2], **details)

    def test_a_word_or_its_awaited_value_that_changes_is_progress(self):
        self.check(self.changed(FLAG, word(0x100, awaited=2)), "none", None)
        self.check(self.changed(FLAG, word(0x100, -1)), "none", None)
        in_lds = (word(0, n, awaited=n + 1, address=36, in_lds=1) for n in (3, 7))
        self.check(self.changed(*in_lds), "none", None)

    def test_leaving_a_sure_wait_for_one_that_holds_is_progress(self):
        job = MadeJob(1).kernel([0], "send ring", FLAG, looks=[1])
        job.kernel([0], "receive ring", word(0x200, 1), looks=[2], state="running")
        self.check(job, "none", None)

    def test_a_wave_that_goes_round_its_loop_is_not(self):
        job = MadeJob(1).kernel([0], "poll ring", word(0x100, 1), looks=[1], state="running")
        job.kernel([0], "sync ring", FLAG, looks=[2], state="barrier")
        self.check(job, "cannot tell", None)

    def test_a_look_that_replay_cannot_follow_from_a_barrier_gives_way_to_the_other(self):
        def job(ending, order=(1, 2)):
            made = MadeJob(1).kernel([0], "ring", word(0x100, 1), looks=order[:1], state="running")
            return made.kernel(
                [0], "sync ring", FLAG, looks=order[1:], state="barrier", ending=ending
            )

        self.check(job("unknown"), "condition_holds", "0", "holds 1")
        self.check(job("unknown", order=(2, 1)), "condition_holds", "0")
        self.check(job("limit"), "cannot tell", None)

    def test_a_condition_that_holds_must_do_so_in_both_looks(self):
        job = self.changed(word(0x100, 1), word(0x100, 1), state="running")
        self.check(job, "condition_holds", "0")
        self.check(job, "cannot tell", None, looks=[2])
        elsewhere = self.changed(word(0x100, 1), word(0x200, 1), state="running")
        self.check(elsewhere, "cannot tell", None)
        later_step = self.changed(word(0x100, 1), word(0x200, 9, awaited=9), state="running")
        self.check(later_step, "none", None)

    def test_how_long_a_job_has_been_still(self):
        job = MadeJob(1).kernel([0], "ring", word(0x100, -1), looks=[1])
        job.kernel([0], "ring", FLAG, looks=[2, 3, 9])
        for looks, still_ms in (([2], None), ([1, 2], None), ([2, 3], 1000), ([1, 2, 3, 9], 7000)):
            self.assertEqual(self.verdict(job, looks=looks)["still_ms"], still_ms)

    def test_signatures_differ_by_bug_and_not_by_rank(self):
        def signature(pes, late, stack="poll reduce main", host="pause Load"):
            job = MadeJob(pes).kernel(set(range(pes)) - {late}, stack, FLAG).host([late], host)
            return self.verdict(job)["signature"]

        self.assertEqual(signature(4, 0), signature(6, 3))
        others = signature(4, 0, stack="poll gather main"), signature(4, 0, host="MPI_Barrier")
        self.assertEqual(len({signature(4, 0), *others}), 3)
