INSERT INTO awaits (actor_id, awaited_id, certainty, reason)
SELECT a.actor_id, awaited.actor_id, e.certainty, replace(replace(w.kind, '_', ' '), 'gil', 'GIL')
FROM thread_edges e CROSS JOIN actors a USING (snapshot_id, tid) CROSS JOIN thread_waits w USING (snapshot_id, tid)
CROSS JOIN actors awaited ON awaited.snapshot_id = e.awaited_snapshot_id AND awaited.tid = e.awaited_tid;

-- Collectives that a thread's stack names. Only some are known to be for all PEs; a library may know more.
INSERT INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT a.actor_id, replace(coalesce(h.operation, h.call), 'sync', 'barrier'),
  CASE WHEN h.activity IN ('init', 'finalize', 'malloc') OR h.operation IN ('barrier_all', 'sync_all')
    THEN 'world' ELSE '' END,
  h.call || ' on the host', 1
FROM actors a CROSS JOIN threads t USING (snapshot_id, tid) JOIN host_calls h USING (stack_hash)
WHERE h.is_collective AND a.activity IS NOT NULL;
