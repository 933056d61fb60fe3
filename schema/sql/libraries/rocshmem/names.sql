-- rocSHMEM's operations, as they are spelled in the names of its functions.
CREATE TABLE operations (
  pattern       TEXT NOT NULL, -- a GLOB for the name less `rocshmem_` and the `name_modifiers`
  operation     TEXT NOT NULL, -- the same for every spelling
  is_collective INTEGER NOT NULL -- 1 if every PE of a team must call it
);
INSERT INTO operations VALUES
  ('barrier_all', 'barrier_all', 1), ('sync_all', 'sync_all', 1),
  ('barrier', 'barrier', 1), ('team_barrier', 'barrier', 1), ('sync', 'sync', 1), ('team_sync', 'sync', 1),
  ('broadcast', 'broadcast', 1), ('broadcastmem', 'broadcast', 1), ('tile_broadcast', 'broadcast', 1),
  ('alltoall', 'alltoall', 1), ('alltoallmem', 'alltoall', 1), ('alltoallv', 'alltoallv', 1),
  ('fcollect', 'fcollect', 1), ('fcollectmem', 'fcollect', 1), ('tile_allgather', 'fcollect', 1),
  ('reduce', 'reduce', 1), ('to_all', 'reduce', 1), ('tile_reduce', 'reduce', 1),
  ('reduce_scatter', 'reduce_scatter', 1),
  ('put', 'put', 0), ('putmem', 'put', 0), ('p', 'put', 0), ('tile_put', 'put', 0),
  ('put_signal', 'put_signal', 0), ('putmem_signal', 'put_signal', 0),
  ('get', 'get', 0), ('getmem', 'get', 0), ('g', 'get', 0), ('tile_get', 'get', 0),
  ('atomic*', 'atomic', 0), ('wait_until*', 'wait_until', 0), ('signal_wait_until', 'wait_until', 0),
  ('test', 'test', 0), ('signal_fetch', 'signal_fetch', 0),
  ('quiet', 'quiet', 0), ('pe_quiet', 'quiet', 0), ('fence', 'fence', 0),
  ('create', 'ctx_create', 0), ('team_create', 'ctx_create', 0), ('destroy', 'ctx_destroy', 0),
  ('init', 'init', 1), ('init_thread', 'init', 1), ('init_attr', 'init', 1), ('finalize', 'finalize', 1),
  ('malloc', 'malloc', 1), ('calloc', 'malloc', 1), ('align', 'malloc', 1), ('free', 'free', 1),
  ('team_split*', 'team_split', 1), ('team_destroy', 'team_destroy', 0);

-- What a host thread is doing while it blocks in each collective of `operations`.
CREATE VIEW blocking_operations AS SELECT DISTINCT
  operation, -- as in `operations`
  CASE
    WHEN operation IN ('init', 'finalize', 'malloc') THEN operation
    WHEN operation = 'free' THEN 'malloc'
    WHEN operation = 'team_split' THEN 'team'
    WHEN operation GLOB 'barrier*' OR operation GLOB 'sync*' THEN 'barrier'
    ELSE 'collective'
  END AS activity -- as in `host_calls`
FROM operations WHERE is_collective;

-- The words in the names of rocSHMEM's functions that do not change the operation.
CREATE TABLE name_modifiers (
  word TEXT PRIMARY KEY -- such as `ctx`, `long`, `nbi` or `wg`
) WITHOUT ROWID;
INSERT INTO name_modifiers VALUES
  ('ctx'), ('nbi'), ('wg'), ('wave'), ('wrapper'), ('internal'), ('on'), ('stream'), ('kernel'),
  ('sum'), ('prod'), ('min'), ('max'), ('and'), ('or'), ('xor'),
  ('char'), ('schar'), ('uchar'), ('short'), ('ushort'), ('int'), ('uint'), ('long'), ('ulong'),
  ('longlong'), ('ulonglong'), ('int8'), ('uint8'), ('int16'), ('uint16'), ('int32'), ('uint32'),
  ('int64'), ('uint64'), ('size'), ('ptrdiff'), ('half'), ('bfloat16'), ('float'), ('double'), ('longdouble');

INSERT INTO host_activities VALUES
  ('rocshmem::ROBackend', 'ro_net_poll', 'background', NULL, 0, 90),
  ('rocshmem::MPITransport', 'threadProgressEngine', 'background', NULL, 0, 90),
  ('rocshmem', 'library_init*', 'init', 'init', 1, 70),
  ('rocshmem::TcpBootstrap*', 'initialize', 'init', 'init', 1, 70),
  ('rocshmem::TcpBootstrap*', 'barrier', 'collective', NULL, 1, 65),
  ('rocshmem::TcpBootstrap*', '*[aA]llGather', 'collective', NULL, 1, 65),
  ('rocshmem::TcpBootstrap*', 'groupBarrier', 'collective', NULL, 1, 65);

-- Priorities: 50 is a loop with a cause of its own, about 45 a frame that holds such loops, 40 a
-- collective's algorithm, 35 any collective, and 30 a plain wait, which collectives use too.
WITH advice(name, side, priority, hint) AS (VALUES
  ('wait_until', 'gpu', 30, 'It waits for another PE to write a word of this PE''s memory. Nothing records which: look for the PE that should send it, and compare the word with its neighbours.'),
  ('wait_until_all', 'gpu', 31, 'It waits for every element of an array, in order. The polled word is the first one that is not ready.'),
  ('wait_until_any', 'gpu', 31, 'It waits for any one element of an array, and none is ready. Check that the status mask leaves in an element that some PE writes.'),
  ('wait_until_some', 'gpu', 31, 'It waits for at least one element of an array, and none is ready. Check that the status mask leaves in an element that some PE writes.'),
  ('collective', 'gpu', 35, 'It waits for the other members of a collective. Look for a PE that is somewhere else, or that uses another team.'),
  ('direct_barrier', 'gpu', 40, 'A barrier. Its root waits on the slot of the first member that has not arrived; the others wait on slot 0 for the root. Look at the root''s wave.'),
  ('atomic_barrier', 'gpu', 40, 'A counting barrier. The root''s slot 0 says how many members have arrived; only the PEs'' stacks say which. A count past the target never ends.'),
  ('direct_reduce', 'gpu', 40, 'A reduction, in which each PE signals every other. The slots that are still 0 name the PEs that have not.'),
  ('ring_reduce', 'gpu', 40, 'A ring reduction, in which each member waits for the one before it. Follow the ring back to one that is not waiting.'),
  ('alltoall', 'gpu', 40, 'An alltoall. Each active lane polls the slot of a sender that has not delivered. PEs that have made unequal numbers of calls use different slots.'),
  ('alltoallv', 'gpu', 40, 'An alltoallv. Each active lane polls a word of a peer that has not delivered. Compare the PEs'' sequence numbers.'),
  ('library_barrier', 'gpu', 50, 'It is at a workgroup barrier inside rocSHMEM, so it only follows another wave of its workgroup. Look at that wave.'),
  ('ticket_lock', 'gpu', 50, 'It waits for its turn at a ticket lock of a free list or queue. A wave with an earlier ticket has not released it.'),
  ('lock', 'gpu', 49, 'It waits for a lock that another wave of this PE holds. Look for a wave that is past the acquire; if there is none, the lock leaked.'),
  ('mlx5_lock', 'gpu', 50, 'It waits for the lock of an mlx5 send queue. Its holder is usually polling for completions on the same queue pair; if no wave is, the lock leaked.'),
  ('mlx5_completion', 'gpu', 50, 'It waits for the mlx5 NIC to complete earlier work. Check the queue pair''s doorbell and error, and the link to its peer.'),
  ('mlx5_doorbell', 'gpu', 50, 'It waits for waves that took earlier places in the mlx5 send queue to ring the doorbell. Look at those waves.'),
  ('mlx5_quiet', 'gpu', 45, 'It waits until all work on an mlx5 queue pair is complete. Check the pair''s doorbell and error, and the link to its peer.'),
  ('bnxt_lock', 'gpu', 50, 'It waits for the lock of a bnxt send queue. Its holder is usually polling for completions on the same queue pair; if no wave is, the lock leaked.'),
  ('bnxt_completion', 'gpu', 50, 'It waits for the bnxt NIC to complete earlier work. Check the queue pair''s error, and the link to its peer.'),
  ('bnxt_quiet', 'gpu', 45, 'It waits until all work on a bnxt queue pair is complete. Check the pair''s error, and the link to its peer.'),
  ('ionic_lock', 'gpu', 50, 'It waits for the lock of an ionic send queue, which a wave holds only while it rings the doorbell. If no wave is doing so, the lock leaked.'),
  ('ionic_completion', 'gpu', 50, 'It waits for the ionic NIC to complete earlier work. Check the queue pair''s doorbell and error, and the link to its peer.'),
  ('ionic_quiet', 'gpu', 45, 'It waits until all work on an ionic queue pair is complete. Check the pair''s doorbell and error, and the link to its peer.'),
  ('post', 'gpu', 44, 'It is posting work to the NIC. That can wait for the send queue''s lock, for room in the queue or for an atomic''s result; the polled word says which.'),
  ('result_buffer', 'gpu', 45, 'It waits for a free buffer for an atomic''s result. Other waves hold them until their own atomics complete.'),
  ('ro_lock', 'gpu', 50, 'It waits for the lock of a reverse-offload ring. Its holder, another wave here, is usually waiting for room in the ring.'),
  ('ro_ring_full', 'gpu', 50, 'The reverse-offload ring is full. This PE''s own polling thread has stopped emptying it; no other PE is involved.'),
  ('ro_status', 'gpu', 45, 'It waits for this PE''s host threads to carry out a command through MPI. A command that is still queued points at the polling thread; one that was taken, at MPI or a peer.'),
  ('ro_buffer', 'gpu', 50, 'It waits for one of the default context''s status or result buffers. Other waves hold them all until their commands finish.'),
  ('sdma_flush', 'gpu', 50, 'It waits for the copy engine to finish the packets in its queue. A fault or a bad address stops the engine.'),
  ('sdma_full', 'gpu', 50, 'The copy engine''s queue is full, and the engine is not draining it.'),
  ('sdma_submit', 'gpu', 50, 'It waits for a wave that reserved earlier room in the copy engine''s queue to submit its packet. Look at that wave.'),
  ('sdma_signal', 'gpu', 50, 'It waits for a counter that the copy engine raises when a copy is done.'),
  ('triton_call', 'gpu', 10, 'A Triton kernel is calling rocSHMEM through a wrapper. Look at the PE that it waits for.'),
  ('host_barrier', 'host', 35, 'A barrier on the host. It pairs only with the same call on every other PE''s host, never with a barrier in a kernel.'),
  ('host_heap', 'host', 40, 'Allocating or freeing symmetric memory includes a barrier on the host. Every PE must make the same call.'),
  ('host_init', 'host', 45, 'rocSHMEM is still starting, which needs every PE. Look for one that has not started, or has exited.'),
  ('host_finalize', 'host', 45, 'This PE has finished and waits for the others to. If they are still in a kernel, it skipped something that they wait for.'),
  ('host_team', 'host', 40, 'Making a team needs every PE of the parent team to make the same call.'),
  ('host_wait_until', 'host', 35, 'The host waits for another PE to write a word of the symmetric heap.'),
  ('ro_thread', 'host', 50, 'One of the reverse-offload backend''s threads. They spin in healthy jobs too.')
), frames(name, scope, base_name, caller) AS (VALUES
  ('wait_until', 'rocshmem::*Context', 'wait_until', NULL),
  ('wait_until', 'rocshmem', 'rocshmem_*wait_until', NULL),
  ('wait_until', '', 'rocshmem_*wait_until', NULL),
  ('wait_until_all', 'rocshmem*', '*wait_until_all*', NULL),
  ('wait_until_any', 'rocshmem*', '*wait_until_any*', NULL),
  ('wait_until_some', 'rocshmem*', '*wait_until_some*', NULL),
  ('collective', 'rocshmem*', '*barrier*', NULL),
  ('collective', 'rocshmem*', '*sync_[aw]*', NULL),
  ('collective', 'rocshmem*', '*_sync', NULL),
  ('collective', 'rocshmem*', '*_broadcast*', NULL),
  ('collective', 'rocshmem*', '*_alltoall*', NULL),
  ('collective', 'rocshmem*', '*_fcollect*', NULL),
  ('collective', 'rocshmem*', '*_reduce*', NULL),
  ('direct_barrier', 'rocshmem::*', 'internal_direct_barrier*', NULL),
  ('atomic_barrier', 'rocshmem::*', 'internal_atomic_barrier*', NULL),
  ('direct_reduce', 'rocshmem::*', 'internal_direct_allreduce*', NULL),
  ('ring_reduce', 'rocshmem::*', 'internal_ring_allreduce*', NULL),
  ('alltoall', 'rocshmem::*', '*alltoall*thread_puts*', NULL),
  ('alltoallv', 'rocshmem::*', 'alltoallv_*', NULL),
  ('library_barrier', '', '__syncthreads*', 'rocshmem::*'),
  ('ticket_lock', 'rocshmem::ABQLBlockMutex', 'wait_turn_', NULL),
  ('lock', 'rocshmem*', 'acquire_lock', NULL),
  ('mlx5_lock', 'rocshmem::QueuePairMLX5', 'acquire_lock', NULL),
  ('mlx5_lock', 'rocshmem', 'acquire_lock', 'rocshmem::QueuePair::mlx5_*'),
  ('mlx5_completion', 'rocshmem::QueuePairMLX5', 'poll_cq_*', NULL),
  ('mlx5_completion', 'rocshmem::QueuePair', 'mlx5_poll_cq_until', NULL),
  ('mlx5_completion', 'rocshmem::QueuePair', 'mlx5_wait_for_free_sq_slots', NULL),
  ('mlx5_doorbell', 'rocshmem::QueuePair', 'mlx5_wait_for_db_touched_eq', NULL),
  ('mlx5_quiet', 'rocshmem::QueuePairMLX5', 'quiet*', NULL),
  ('mlx5_quiet', 'rocshmem::QueuePair', 'mlx5_quiet*', NULL),
  ('bnxt_lock', 'rocshmem::QueuePairBNXT', 'acquire_lock', NULL),
  ('bnxt_lock', 'rocshmem', 'acquire_lock', 'rocshmem::QueuePair::bnxt_*'),
  ('bnxt_completion', 'rocshmem::QueuePairBNXT', 'poll_cq_*', NULL),
  ('bnxt_completion', 'rocshmem::QueuePair', 'bnxt_poll_cq_until', NULL),
  ('bnxt_quiet', 'rocshmem::QueuePairBNXT', 'quiet*', NULL),
  ('bnxt_quiet', 'rocshmem::QueuePair', 'bnxt_quiet*', NULL),
  ('ionic_lock', 'rocshmem', 'spin_lock_acquire_*', NULL),
  ('ionic_completion', 'rocshmem::QueuePairIONIC', 'poll_*', NULL),
  ('ionic_completion', 'rocshmem::QueuePairIONIC', 'quiet_internal*', NULL),
  ('ionic_completion', 'rocshmem::QueuePair', 'ionic_quiet_internal*', NULL),
  ('ionic_completion', 'rocshmem::QueuePair', 'poll_wave_cqes', NULL),
  ('ionic_quiet', 'rocshmem::QueuePairIONIC', 'quiet*', NULL),
  ('ionic_quiet', 'rocshmem::QueuePair', 'ionic_quiet*', NULL),
  ('post', 'rocshmem::QueuePair*', '*post_wqe_*', NULL),
  ('result_buffer', 'rocshmem::FreeList*', 'pop_front', 'rocshmem::QueuePair*'),
  ('ro_lock', 'rocshmem', 'acquire_lock', 'rocshmem::build_queue_element'),
  ('ro_ring_full', 'rocshmem', 'wait_until_space_available', NULL),
  ('ro_status', 'rocshmem', 'build_queue_element', NULL),
  ('ro_buffer', 'rocshmem::AtomicWFQueue*', 'dequeue', NULL),
  ('sdma_flush', '*sdma_anvil::*', 'flushTo', NULL),
  ('sdma_flush', '*sdma_anvil*', 'quietAll', NULL),
  ('sdma_full', '*sdma_anvil::*', 'ReserveQueueSpace', NULL),
  ('sdma_submit', '*sdma_anvil::*', 'submitPacket', NULL),
  ('sdma_signal', '*sdma_anvil', 'poll_until_ge', NULL),
  ('triton_call', '', 'rocshmem_*_wrapper', NULL),
  ('host_barrier', 'rocshmem::HostInterface', 'barrier_all', NULL),
  ('host_barrier', 'rocshmem::HostInterface', 'sync_all', NULL),
  ('host_barrier', 'rocshmem', 'rocshmem_barrier_all', NULL),
  ('host_heap', 'rocshmem', 'rocshmem_[mc]alloc', NULL),
  ('host_heap', 'rocshmem', 'rocshmem_free', NULL),
  ('host_init', 'rocshmem', 'rocshmem_init*', NULL),
  ('host_init', 'rocshmem', 'library_init*', NULL),
  ('host_init', 'rocshmem::TcpBootstrap*', 'initialize', NULL),
  ('host_finalize', 'rocshmem', 'rocshmem_finalize', NULL),
  ('host_team', 'rocshmem', 'rocshmem_team_split*', NULL),
  ('host_wait_until', 'rocshmem*', '*wait_until*', NULL),
  ('ro_thread', 'rocshmem::ROBackend', 'ro_net_poll', NULL),
  ('ro_thread', 'rocshmem::MPITransport', 'threadProgressEngine', NULL)
)
INSERT INTO hint_rules (name, side, scope, base_name, caller, priority, hint)
SELECT name, side, scope, base_name, caller, priority, hint FROM frames CROSS JOIN advice USING (name);
