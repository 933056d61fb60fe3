-- Collectives that a thread's stack names. Only some are known to be for all PEs.
INSERT INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT a.actor_id, replace(coalesce(h.operation, h.call), 'sync', 'barrier'),
  CASE WHEN h.activity IN ('init', 'finalize', 'malloc') OR h.operation IN ('barrier_all', 'sync_all')
    THEN 'world' ELSE '' END,
  h.call || ' on the host', 1
FROM actors a CROSS JOIN threads t USING (snapshot_id, tid) JOIN host_calls h USING (stack_hash)
WHERE h.is_collective;
