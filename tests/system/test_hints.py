"""The SQL that recognises rocSHMEM's calls and chooses hints, run over stacks written here."""

import re
import sqlite3
import unittest

from sql_reference import files_in_order

CONTEXT = "rocshmem::IPCContext::"
API = "rocshmem::rocshmem_"
WAIT = "rocshmem::Context::test rocshmem::Context::wait_until "
PAIR = "rocshmem::QueuePair::"
MLX5 = "rocshmem::QueuePairMLX5::"
BNXT = "rocshmem::QueuePairBNXT::"
IONIC = "rocshmem::QueuePairIONIC::"
SDMA = "sdma_anvil::SdmaQueueDeviceHandle::"
RCCL = "Primitives<float,Proto>::"
DIRECT = "rocshmem::(anonymous_namespace)::direct_ctx_"
SIGNAL = "rocr::core::InterruptSignal::WaitRelaxed "

# A stack is its functions, innermost first. A star marks the frame that should be chosen.
GPU_HINTS = {
    "nvshmem_barrier": ["*nvshmemx_barrier_all_block", "*nvshmem_sync_all"],
    "nvshmem_wait": ["nvshmemi_wait_until *nvshmem_long_wait_until"],
    "nvshmem_quiet": ["*nvshmemi_quiet nvshmem_quiet"],
    "nvshmem_proxy": ["*check_channel_availability nvshmem_long_p"],
    "nvshmem_ibgda": ["*ibgda_poll_cq nvshmem_quiet"],
    "wait_until": [
        f"rocshmem::Context::test *rocshmem::Context::wait_until {API}long_wait_until",
        f"*{API}long_wait_until",
        "*rocshmem_int_wait_until",
    ],
    "wait_until_all": [f"{WAIT} *rocshmem::Context::wait_until_all_vector"],
    "wait_until_any": ["rocshmem::Context::test *rocshmem::Context::wait_until_any"],
    "wait_until_some": [f"*{API}int_wait_until_some"],
    "collective": [
        f"*{DIRECT}barrier_all_wg",
        f"*{DIRECT}sync_all",
        f"{WAIT} *{API}wg_team_sync",
        f"*{API}ctx_int_broadcast_wg",
        f"*{API}ctx_int_alltoall_wg",
        f"*{API}ctx_int_fcollect_wg",
        f"*{API}ctx_int_sum_reduce_wg",
    ],
    "direct_barrier": [
        f"{WAIT} *{CONTEXT}internal_direct_barrier {CONTEXT}internal_ring_allreduce",
    ],
    "atomic_barrier": [f"{WAIT} *{CONTEXT}internal_atomic_barrier {API}barrier_all"],
    "direct_reduce": [f"{WAIT} *{CONTEXT}internal_direct_allreduce_wg"],
    "ring_reduce": [f"{WAIT} *{CONTEXT}internal_ring_allreduce"],
    "alltoall": [f"*{CONTEXT}alltoallmem_linear_thread_puts {API}ctx_int_alltoall_wg"],
    "alltoallv": ["*rocshmem::GDAContext::alltoallv_get"],
    "library_barrier": [f"__barrier *__syncthreads {CONTEXT}internal_direct_allreduce"],
    "ticket_lock": [
        f"*rocshmem::ABQLBlockMutex::wait_turn_ rocshmem::FreeList<int>::pop_front {PAIR}f"
    ],
    "lock": ["*rocshmem::acquire_lock rocshmem::Context::send"],
    "mlx5_lock": [
        f"*{MLX5}acquire_lock {MLX5}post_wqe_rma",
        f"*rocshmem::acquire_lock {PAIR}mlx5_post_wqe_rma",
    ],
    "mlx5_completion": [
        f"*{MLX5}poll_cq_until {MLX5}quiet_single {CONTEXT}internal_direct_barrier",
        f"*{PAIR}mlx5_poll_cq_until {PAIR}mlx5_quiet",
        f"*{PAIR}mlx5_wait_for_free_sq_slots",
    ],
    "mlx5_doorbell": [f"*{PAIR}mlx5_wait_for_db_touched_eq"],
    "mlx5_quiet": [
        f"*{MLX5}quiet_single",
        f"*{PAIR}mlx5_quiet",
        f"*{MLX5}quiet_single {DIRECT}sync_all",
    ],
    "bnxt_lock": [f"*{BNXT}acquire_lock", f"*rocshmem::acquire_lock {PAIR}bnxt_post_wqe_rma"],
    "bnxt_completion": [
        f"*{BNXT}poll_cq_until",
        f"*{PAIR}bnxt_poll_cq_until {PAIR}bnxt_post_wqe_rma",
    ],
    "bnxt_quiet": [f"*{BNXT}quiet_single", f"*{PAIR}bnxt_quiet"],
    "ionic_lock": ["*rocshmem::spin_lock_acquire_shared", "*rocshmem::spin_lock_acquire_unique"],
    "ionic_completion": [
        f"*{IONIC}poll_cq_until {IONIC}quiet_single",
        f"*{IONIC}quiet_internal_ccqe_single",
        f"*{PAIR}ionic_quiet_internal {PAIR}ionic_quiet",
        f"*{PAIR}ionic_quiet_internal_ccqe",
        f"*{PAIR}ionic_quiet_internal_ccqe_single",
        f"*{PAIR}poll_wave_cqes",
    ],
    "ionic_quiet": [f"*{IONIC}quiet_single", f"*{PAIR}ionic_quiet"],
    "post": [f"*{PAIR}bnxt_post_wqe_rma", f"*{MLX5}post_wqe_amo_single"],
    "result_buffer": [f"*rocshmem::FreeList<long>::pop_front {IONIC}post_wqe_amo"],
    "ro_lock": ["*rocshmem::acquire_lock rocshmem::next_write_slot rocshmem::build_queue_element"],
    "ro_ring_full": ["*rocshmem::wait_until_space_available rocshmem::build_queue_element"],
    "ro_status": [
        f"rocshmem::refresh_volatile_sbyte *rocshmem::build_queue_element {API}barrier_all"
    ],
    "ro_buffer": ["*rocshmem::AtomicWFQueue<char>::dequeue"],
    "sdma_flush": [f"*{SDMA}flushTo {SDMA}quietAll", f"*{SDMA}quietAll"],
    "sdma_full": [f"*{SDMA}ReserveQueueSpace"],
    "sdma_submit": [f"*rocshmem::{SDMA}submitPacket"],
    "sdma_signal": ["*sdma_anvil::poll_until_ge"],
    "rccl_step": [f"{RCCL}checkAbort *{RCCL}waitPeer"],
    "rccl_flag": [f"*{RCCL}readLL", f"*{RCCL}waitSend", f"*{RCCL}recvReduceSendCopy"],
    "rccl_barrier": [f"*{RCCL}barrier {RCCL}waitSend", "*rcclSubBarrier::sync"],
    "rccl_spin": ["*checkAbort"],
    "mori_wait": ["*mori::shmem::ShmemTypeWaitUntilEquals"],
    "mori_quiet": ["*mori::shmem::ShmemQuietThreadKernel", "*mori::core::quietUntil"],
    "deepep_barrier": [
        "*deep_ep::barrier_block deep_ep::intranode::dispatch",
        "*deep_ep::barrier_device",
    ],
    "deepep_kernel": ["*deep_ep::internode::dispatch", "*deep_ep::internode_ll::combine"],
    "triton_call": ["*rocshmem_putmem_wg_wrapper"],
    "iris_barrier": ["*_device_barrier_kernel"],
    "grid_sync": [
        "*__ockl_grid_sync",
        "*__ockl_gws_barrier",
        "*single_grid_sync",
        "*multi_grid_sync",
    ],
    "workgroup_barrier": ["*__syncthreads"],
}

HOST_HINTS = {
    "host_barrier": [
        "PMPI_Barrier *rocshmem::HostInterface::barrier_all",
        "*rocshmem::HostInterface::sync_all",
        f"*{API}barrier_all",
    ],
    "host_heap": [f"{API}barrier_all *{API}malloc", f"*{API}free"],
    "host_init": [
        f"MPI_Init_thread *{API}init",
        "*rocshmem::library_init",
        "*rocshmem::TcpBootstrap::initialize",
    ],
    "host_finalize": [f"{SIGNAL} hipFree *{API}finalize"],
    "host_team": [f"PMPI_Comm_split *{API}team_split_strided"],
    "host_wait_until": [f"*{API}int_wait_until"],
    "mpi_collective": [
        f"opal_progress *PMPI_{name}"
        for name in """Barrier Bcast Allreduce Reduce Reduce_scatter Gatherv Scatter Comm_split
        Comm_dup Win_create Win_fence Init Init_thread Finalize Reduce_c Exscan Comm_create
        Cart_create Cart_sub Dist_graph_create Win_allocate Win_free File_open File_close
        File_set_view File_write_all""".split()
    ]
    + ["opal_progress *ompi_mpi_finalize"],
    "mpi_message": ["*MPI_Waitall", "*PMPI_Recv", "*MPI_Ssend"],
    "hidden_sync": [
        f"*{wait} hip::{call}"
        for wait in (SIGNAL, "hsa_signal_wait_scacquire", "hipStreamSynchronize")
        for call in ("hipFree", "hipHostFree", "hipMemcpy", "hipModuleLoadData")
    ],
    "gpu_wait": ["*hipDeviceSynchronize", "*hsa_signal_wait_relaxed", f"*{SIGNAL}"]
    + ["*cudaDeviceSynchronize", "*cudaMemcpy", "*cudaFree", "*cuMemFree_v2"],
    "ro_thread": [
        "rocshmem::Queue::process *rocshmem::ROBackend::ro_net_poll",
        "PMPI_Waitsome *rocshmem::MPITransport::threadProgressEngine",
    ],
}

# The call, operation, scope and whether it is collective.
GPU_CALLS = {
    f"{CONTEXT}barrier_all {API}ctx_barrier_all_wg *{API}barrier_all_wg": (
        "rocshmem_barrier_all_wg",
        "barrier_all",
        "wg",
        1,
    ),
    f"*{API}wg_barrier_all": ("rocshmem_wg_barrier_all", "barrier_all", "wg", 1),
    f"*{API}ctx_int_sum_wg_reduce": ("rocshmem_ctx_int_sum_wg_reduce", "reduce", "wg", 1),
    f"*{API}ctx_float_max_reduce_scatter_wave": (
        "rocshmem_ctx_float_max_reduce_scatter_wave",
        "reduce_scatter",
        "wave",
        1,
    ),
    f"*{API}wg_team_sync": ("rocshmem_wg_team_sync", "sync", "wg", 1),
    f"{API}wait_until *{API}long_wait_until": (
        "rocshmem_long_wait_until",
        "wait_until",
        "thread",
        0,
    ),
    f"*{API}putmem_signal_nbi_wave": ("rocshmem_putmem_signal_nbi_wave", "put_signal", "wave", 0),
    f"*{API}ctx_uint64_atomic_fetch_or": (
        "rocshmem_ctx_uint64_atomic_fetch_or",
        "atomic",
        "thread",
        0,
    ),
    f"*{API}int_g": ("rocshmem_int_g", "get", "thread", 0),
    f"*{API}wg_team_create_ctx": ("rocshmem_wg_team_create_ctx", "ctx_create", "wg", 0),
    f"*{API}wg_finalize": ("rocshmem_wg_finalize", "finalize", "wg", 0),
    f"{CONTEXT}barrier_all *{API}novelty_wg": ("rocshmem_novelty_wg", None, "wg", None),
    f"{API}putmem_wg *rocshmem_putmem_wg": ("rocshmem_putmem_wg", "put", "wg", 0),
    "*rocshmem_putmem_wg_wrapper": ("rocshmem_putmem_wg_wrapper", "put", "wg", 0),
    f"*{DIRECT}barrier_all_wave": ("rocshmem_barrier_all_wave", "barrier_all", "wave", 1),
    # The user's own functions, whatever they are called.
    f"*{API}quiet rocshmem_halo_exchange_wg": ("rocshmem_quiet", "quiet", "thread", 0),
    f"*{API}int_wait_until rocshmem_barrier": (
        "rocshmem_int_wait_until",
        "wait_until",
        "thread",
        0,
    ),
    # Only methods are left of a build without debug info.
    f"{CONTEXT}sync_all *{CONTEXT}barrier_all": (None, "barrier_all", None, 1),
    f"*{CONTEXT}broadcast_wg rocshmem::helper": (None, "broadcast", "wg", 1),
    "*rocshmem::Context::wait_until": (None, None, None, None),
    f"*{CONTEXT}internal_putmem_wg": (None, None, None, None),
    f"*{CONTEXT}sync_wg": (None, None, None, None),
    f"*{MLX5}quiet_single": (None, None, None, None),
}

# The activity, call and whether it is collective.
HOST_CALLS = {
    f"PMPI_Barrier *{API}barrier_all": ("barrier", "rocshmem_barrier_all", 1),
    "PMPI_Barrier *rocshmem::HostInterface::barrier_all": ("barrier", "barrier_all", 1),
    f"{API}barrier_all *{API}malloc": ("malloc", "rocshmem_malloc", 1),
    f"*{API}free": ("malloc", "rocshmem_free", 1),
    f"rocshmem::library_init *{API}init_attr": ("init", "rocshmem_init_attr", 1),
    "PMPI_Comm_dup *rocshmem::library_init": ("init", "library_init", 1),
    f"*{API}finalize": ("finalize", "rocshmem_finalize", 1),
    f"*{API}team_split_strided": ("team", "rocshmem_team_split_strided", 1),
    f"*{API}ctx_int_broadcast": ("collective", "rocshmem_ctx_int_broadcast", 1),
    "*rocshmem::TcpBootstrap::groupAllGather": ("collective", "groupAllGather", 1),
    f"*{API}barrier_all_on_stream": ("rocshmem", "rocshmem_barrier_all_on_stream", 0),
    f"PMPI_Win_flush *{API}quiet": ("rocshmem", "rocshmem_quiet", 0),
    "PMPI_Wait *PMPI_Allreduce": ("mpi_collective", "MPI_Allreduce", 1),
    "*MPI_Alloc_mem": ("mpi", "MPI_Alloc_mem", 0),
    "usleep *MPI_Recv": ("mpi", "MPI_Recv", 0),
    f"{SIGNAL} *hipDeviceSynchronize": ("gpu_wait", "hipDeviceSynchronize", 0),
    f"{SIGNAL} *hipFree": ("hidden_sync", "hipFree", 0),
    "clock_nanosleep *sleep": ("sleep", "sleep", 0),
    "PMPI_Test *rocshmem::MPITransport::threadProgressEngine": (
        "background",
        "threadProgressEngine",
        0,
    ),
    f"{SIGNAL} *rocr::core::Runtime::AsyncEventsLoop": ("background", "AsyncEventsLoop", 0),
}


def marked(stack):
    return next(depth for depth, name in enumerate(stack.split()) if name.startswith("*"))


def frames(stack):
    for depth, name in enumerate(stack.replace("*", "").split()):
        scope, _, base = name.rpartition("::")
        yield depth, name, scope.replace("anonymous_", "anonymous "), base


def add_group(db, number, stack):
    count = len(stack.split())
    db.execute("INSERT INTO stacks VALUES (?, ?, NULL, 0)", (number, count))
    db.execute(
        "INSERT INTO groups (group_id, stack_id, place, hash) VALUES (?1, ?1, 'loop', 0)", (number,)
    )
    db.executemany(
        """INSERT INTO stack_frames (stack_id, level, depth, function, scope, base_name, file,
        inlined, found_by, pc_delta)
        VALUES (?, ?, ?, ?, ?, ?, 'wait_until/acquire_lock.h', 0, 'cfi', 0)""",
        [(number, count - 1 - frame[0], *frame) for frame in frames(stack)],
    )


def add_thread(db, number, stack):
    for snapshot in (1, 2):
        db.execute(
            """INSERT INTO threads (snapshot_id, tid, is_main, stopped, frame_count, stack_hash)
            VALUES (?, ?, 0, 1, 0, ?)""",
            (snapshot, 1000 * snapshot + number, number),
        )
        db.executemany(
            """INSERT INTO thread_frames (snapshot_id, tid, depth, function, scope, base_name, pc,
            inlined, found_by) VALUES (?, ?, ?, ?, ?, ?, 0, 0, 'cfi')""",
            [(snapshot, 1000 * snapshot + number, *frame) for frame in frames(stack)],
        )


def derive(gpu=(), host=(), rules="", kernel=" user_kernel"):
    db = sqlite3.connect(":memory:")
    files = files_in_order()
    for path in files:
        if "tables" in (path.parent.name, path.stem) or path.stem.startswith("names"):
            db.executescript(path.read_text())
    db.executescript(rules)
    for number, stack in enumerate(gpu):
        add_group(db, number, stack + kernel)
    for number, stack in enumerate(host):
        add_thread(db, number, stack + " main")
    names = [path.name for path in files]
    for path in files[names.index("frames.sql") : names.index("hints.sql") + 1]:
        # As in the loader, a file ends at this query if it gives a row.
        start, *rest = re.split(r"(SELECT 'done' [^;]*;)", path.read_text(), maxsplit=1)
        db.executescript(start)
        if rest and not db.execute(rest[0]).fetchall():
            db.executescript(rest[1])
        for kind, name in db.execute("SELECT type, name FROM sqlite_temp_master").fetchall():
            db.execute(f"DROP {kind} IF EXISTS temp.{name}")
    return db


def by_stack(db, stacks, query):
    return {stacks[row[0]]: row[1:] for row in db.execute(query)}


class Calls(unittest.TestCase):
    maxDiff = None

    def test_gpu_calls(self):
        stacks = list(GPU_CALLS)
        query = "SELECT group_id, depth, call, operation, scope, is_collective FROM group_calls"
        expected = {stack: (marked(stack), *call) for stack, call in GPU_CALLS.items()}
        self.assertEqual(by_stack(derive(gpu=stacks), stacks, query), expected)

    def test_the_users_functions_are_outside(self):
        stacks = [
            "spin rocshmem_ring_test",
            "rocshmem_test",
            "app::rocshmem_barrier_all",
            "rocshmemx::f",
        ]
        self.assertEqual(list(derive(gpu=stacks).execute("SELECT * FROM group_calls")), [])

    def test_only_the_librarys_kernels_are_calls(self):
        stacks = [
            "rocshmem_barrier_all",
            "rocshmem::Tester",
            f"{WAIT} {API}signal_wait_until_kernel",
        ]
        rows = derive(gpu=stacks, kernel="").execute(
            "SELECT group_id, level, operation, scope FROM group_calls"
        )
        self.assertEqual(list(rows), [(2, 0, "wait_until", None)])

    def test_the_innermost_algorithm_counts(self):
        names = ["direct_barrier", "atomic_barrier", "direct_reduce", "ring_reduce"]
        stacks = [GPU_HINTS[name][0] for name in (*names, "alltoall", "wait_until")]
        rows = derive(gpu=stacks).execute("SELECT algorithm FROM group_calls ORDER BY group_id")
        self.assertEqual([row[0] for row in rows], [*names, "alltoall_puts", None])

    def test_host_calls(self):
        stacks = [*HOST_CALLS, "memcpy hipMemcpy", "read"]
        query = "SELECT stack_hash, depth, activity, call, is_collective FROM host_calls"
        expected = {stack: (marked(stack), *call) for stack, call in HOST_CALLS.items()}
        self.assertEqual(by_stack(derive(host=stacks), stacks, query), expected)


class Hints(unittest.TestCase):
    maxDiff = None

    def check(self, side, hints, table, key):
        expected = {stack: (name, marked(stack)) for name in hints for stack in hints[name]}
        stacks = list(expected)
        db = derive(**{side: stacks})
        self.assertEqual(by_stack(db, stacks, f"SELECT {key}, name, depth FROM {table}"), expected)
        unused = f"""SELECT name, scope, base_name FROM hint_rules
            WHERE side = '{side}' AND rule_id NOT IN (SELECT rule_id FROM {table})"""
        self.assertEqual(list(db.execute(unused)), [])

    def test_every_gpu_rule(self):
        self.check("gpu", GPU_HINTS, "group_hints", "group_id")

    def test_every_host_rule(self):
        self.check("host", HOST_HINTS, "host_hints", "stack_hash")

    def test_file_names_and_lookalikes_match_nothing(self):
        db = derive(gpu=["spin", "app::acquire_lock", "wait_until"], host=["memcpy hipMemcpy"])
        rows = db.execute("SELECT name FROM group_hints UNION SELECT name FROM host_hints")
        self.assertEqual(list(rows), [])

    def test_a_sites_rule_outranks_ours(self):
        rules = "INSERT INTO hint_rules (base_name, hint) VALUES ('halo_*', 'Ask the solver team.')"
        db = derive(gpu=[f"{MLX5}poll_cq_until app::halo_swap"], rules=rules)
        rows = db.execute("SELECT depth, hint FROM group_hints")
        self.assertEqual(list(rows), [(1, "Ask the solver team.")])
