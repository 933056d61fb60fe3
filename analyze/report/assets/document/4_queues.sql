-- Work that is given to a GPU, a NIC or the host and is not finished. `total` counts past the limit.
-- Each list goes round-robin over processes, so that one cannot fill it.

-- @list reports.queue_pairs if _has_pairs
SELECT a.label AS process, q.pair_id, q.nic, q.peer, q.posted, q.doorbell, q.completed, q.outstanding,
  q.locked AS is_locked, q.failed AS has_failed, coalesce(q.error, 'error ' || q.error_code) AS error,
  q.operation, coalesce('heap+' || hex64(q.remote_offset), hex64(q.remote_address)) AS target,
  count(*) OVER () AS total
FROM activities a CROSS JOIN queue_pairs q USING (snapshot_id)
WHERE a.round_id = :_round AND (q.failed OR q.outstanding > 0 OR q.locked)
ORDER BY q.failed DESC, row_number() OVER (PARTITION BY a.snapshot_id ORDER BY q.failed DESC, q.pair_id),
  a.pe, a.snapshot_id LIMIT 1000;

-- The same pairs, with one item for the processes that have the same trouble with the same peers.
-- @list reports.stalled_links if _has_pairs
SELECT process_list(snapshot_id, pe, label) AS who, peers, sum(count) AS count, nic, operation,
  locked AS is_locked, error, count(*) OVER () AS total
FROM (
  SELECT a.snapshot_id, a.pe, a.label, pe_list(q.peer) AS peers, ranges(q.peer) AS every_peer,
    count(*) AS count, q.nic, q.operation, q.locked, q.failed,
    coalesce(q.error, 'error ' || q.error_code) AS error
  FROM activities a CROSS JOIN queue_pairs q USING (snapshot_id)
  WHERE a.round_id = :_round AND (q.failed OR q.outstanding > 0 OR q.locked)
  GROUP BY a.snapshot_id, q.nic, q.operation, q.locked, q.failed, q.error, q.error_code)
GROUP BY every_peer, nic, operation, locked, failed, error
ORDER BY failed DESC, sum(count) DESC, min(snapshot_id) LIMIT 1000;

-- @list reports.commands if _has_commands
SELECT a.label AS process, c.ring_id, c.position, c.stage, c.command, c.target_pe,
  hex64(c.destination) AS destination, c.size, count(*) OVER () AS total
FROM pending_commands c CROSS JOIN activities a USING (snapshot_id) WHERE a.round_id = :_round
ORDER BY row_number() OVER (PARTITION BY a.snapshot_id ORDER BY c.ring_id, c.position), a.pe, a.snapshot_id
LIMIT 1000;

-- @list reports.dispatches
SELECT x.type, x.kernel, x.count, x.who, x.grid_x || 'x' || x.grid_y || 'x' || x.grid_z AS grid,
  x.workgroup_x || 'x' || x.workgroup_y || 'x' || x.workgroup_z AS workgroup, x.grid_workgroups,
  x.resident_workgroups, x.label AS first_process, x.queue_id, x.packet_id, x.queues,
  CASE x.count WHEN 1 THEN x.packet_id END AS _only_packet,
  (SELECT group_concat(coalesce(k.name, 'arg' || k.position) || '='
     || CASE k.kind WHEN 'by_value' THEN word_text(k.value, 0) ELSE hex64(k.value) END, ', ')
   FROM kernel_arguments k WHERE k.dispatch_id = x.dispatch_id AND k.kind NOT GLOB 'hidden*') AS arguments,
  (SELECT group_concat(hex64(g.signal) || coalesce(' (holds ' || g.value || ')', ''), ', ')
   FROM dispatch_signals g WHERE x.type GLOB 'barrier*' AND g.dispatch_id = x.dispatch_id) AS signals
FROM (
  SELECT d.*, a.label, min(d.dispatch_id), count(*) AS count, ranges(d.queue_id, 8) AS queues,
    process_list(a.snapshot_id, a.pe, a.label) AS who
  FROM activities a CROSS JOIN dispatches d USING (snapshot_id)
  WHERE a.round_id = :_round AND d.type <> 'invalid'
  GROUP BY d.type, d.kernel, d.grid_x, d.grid_y, d.grid_z, d.workgroup_x, d.workgroup_y, d.workgroup_z,
    d.resident_workgroups) x
ORDER BY x.resident_workgroups > 0 DESC, row_number() OVER (PARTITION BY x.who ORDER BY x.dispatch_id),
  x.dispatch_id;

-- MPI's queues: unfinished sends and receives, and messages that no receive has taken.
-- @list reports.messages if _has_messages
SELECT process_list(a.snapshot_id, a.pe, a.label) AS who, m.direction, count(*) AS count,
  CASE m.direction WHEN 'unexpected' THEN 'unexpected message' ELSE m.direction END AS _noun,
  CASE m.direction WHEN 'send' THEN 'to' ELSE 'from' END AS _preposition,
  CASE WHEN m.is_any_source THEN 'any rank' ELSE 'rank ' || m.world_peer END AS peer,
  CASE WHEN m.is_any_tag THEN 'any' ELSE CAST(m.tag AS TEXT) END AS tag,
  CASE WHEN c.is_world THEN 'MPI_COMM_WORLD' ELSE coalesce(c.name, 'communicator ' || m.communicator) END
    AS communicator,
  count(*) OVER () AS total
FROM activities a CROSS JOIN mpi_messages m USING (snapshot_id)
LEFT JOIN mpi_communicators c ON c.snapshot_id = m.snapshot_id AND c.communicator = m.communicator
WHERE a.round_id = :_round AND m.tid IS NULL
GROUP BY m.direction, m.is_any_source, m.world_peer, m.is_any_tag, m.tag, m.communicator
ORDER BY row_number() OVER (PARTITION BY min(a.snapshot_id) ORDER BY m.direction DESC, m.tag),
  m.direction DESC, min(a.snapshot_id)
LIMIT 1000;

-- What the members of each RCCL or NCCL communicator are running. The rarest operation comes first.
-- @list reports.operations if _has_operations
SELECT c.communicator_id AS communicator, c.size, o.name AS operation, ranges(m.rank, 8) AS ranks,
  CASE WHEN count(a.snapshot_id) THEN process_list(a.snapshot_id, a.pe, a.label) ELSE pe_list(m.pe) END AS who,
  m.snapshot_id IS NOT NULL AS has_dump, count(*) OVER () AS total
FROM nccl_communicators c CROSS JOIN nccl_members m USING (communicator_id)
LEFT JOIN nccl_operations o ON o.communicator_id = m.communicator_id AND o.rank = m.rank
LEFT JOIN activities a ON a.snapshot_id = m.snapshot_id
WHERE c.round_id = :_round AND EXISTS (SELECT 1 FROM nccl_operations k WHERE k.communicator_id = c.communicator_id)
GROUP BY c.communicator_id, o.name, has_dump
ORDER BY count(*) OVER (PARTITION BY c.communicator_id) = 1, c.communicator_id, count(*), min(m.rank) LIMIT 1000;
