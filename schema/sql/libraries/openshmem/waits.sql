UPDATE actors SET description = (
  SELECT printf('is in %s, waiting %s.%s', actors.place,
    coalesce('for ' || coalesce(variable, hex64(nullif(address, 0))) || coalesce(' ' || op || ' ' || awaited, ''),
      'for another PE''s write'),
    ' It holds ' || value || '.')
  FROM openshmem_waits w WHERE w.snapshot_id = actors.snapshot_id AND w.tid = actors.tid)
WHERE (snapshot_id, tid) IN (SELECT snapshot_id, tid FROM openshmem_waits);

INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT actor_id, coalesce(h.operation, h.call), CASE WHEN h.operation IS NULL THEN '' ELSE 'world' END, h.call,
  h.call NOT GLOB '*broadcast*'
FROM actors a CROSS JOIN threads USING (snapshot_id, tid) JOIN host_calls h USING (stack_hash)
WHERE a.activity = 'shmem_collective';
