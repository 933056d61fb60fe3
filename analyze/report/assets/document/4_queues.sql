-- Work that is given to a GPU, a NIC or the host and is not finished. `total` counts past the limit.

-- @list reports.queue_pairs if _has_pairs
SELECT a.label AS process, q.pair_id, q.nic, q.peer, q.posted, q.doorbell, q.completed, q.outstanding,
  q.locked AS is_locked, q.failed AS has_failed, coalesce(q.error, 'error ' || q.error_code) AS error,
  q.operation, coalesce('heap+' || hex64(q.remote_offset), hex64(q.remote_address)) AS target,
  count(*) OVER () AS total
FROM activities a CROSS JOIN queue_pairs q USING (snapshot_id)
WHERE a.round_id = :_round AND (q.failed OR q.outstanding > 0 OR q.locked)
ORDER BY q.failed DESC, a.pe, a.snapshot_id, q.pair_id LIMIT 1000;

-- @list reports.commands if _has_commands
SELECT a.label AS process, c.ring_id, c.position, c.stage, c.command, c.target_pe,
  hex64(c.destination) AS destination, c.size, count(*) OVER () AS total
FROM pending_commands c CROSS JOIN activities a USING (snapshot_id) WHERE a.round_id = :_round
ORDER BY a.pe, a.snapshot_id, c.ring_id, c.position LIMIT 1000;

-- @list reports.dispatches
SELECT x.type, x.kernel, x.count, x.who, x.grid_x || 'x' || x.grid_y || 'x' || x.grid_z AS grid,
  x.workgroup_x || 'x' || x.workgroup_y || 'x' || x.workgroup_z AS workgroup, x.grid_workgroups,
  x.resident_workgroups, x.label AS first_process, x.queue_id, x.packet_id,
  (SELECT group_concat(coalesce(k.name, '#' || k.position) || '='
     || CASE k.kind WHEN 'by_value' THEN word_text(k.value, 0) ELSE hex64(k.value) END, ', ')
   FROM kernel_arguments k WHERE k.dispatch_id = x.dispatch_id AND k.kind NOT GLOB 'hidden*') AS arguments,
  (SELECT group_concat(hex64(g.signal) || coalesce(' (holds ' || g.value || ')', ''), ', ')
   FROM dispatch_signals g WHERE x.type GLOB 'barrier*' AND g.dispatch_id = x.dispatch_id) AS signals
FROM (
  SELECT d.*, a.label, min(d.dispatch_id), count(*) AS count,
    process_list(a.snapshot_id, a.pe, a.label) AS who
  FROM activities a CROSS JOIN dispatches d USING (snapshot_id)
  WHERE a.round_id = :_round AND d.type <> 'invalid'
  GROUP BY d.type, d.kernel, d.grid_x, d.grid_y, d.grid_z, d.workgroup_x, d.workgroup_y, d.workgroup_z,
    d.resident_workgroups) x
ORDER BY x.resident_workgroups > 0 DESC, x.dispatch_id;
