SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM group_calls WHERE library = 'nvshmem')
  AND NOT EXISTS (SELECT 1 FROM notable_waits CROSS JOIN wait_runs USING (wait_set_id, run) WHERE region = 'world_sync');

-- The waves that are inside an NVSHMEM collective. A slot of `world_sync` shows the team, and names a
-- barrier even where no frame does.
CREATE TEMP TABLE visits AS
SELECT a.actor_id, a.snapshot_id, a.state, k.call, replace(k.operation, 'sync', 'barrier') AS operation,
  k.is_collective, EXISTS (
    SELECT 1 FROM notable_waits n CROSS JOIN wait_runs r USING (wait_set_id, run)
    WHERE n.snapshot_id = a.snapshot_id AND n.group_id = a.group_id AND r.region = 'world_sync') AS polls_world
FROM actors a LEFT JOIN group_calls k ON k.group_id = a.group_id AND k.library = 'nvshmem'
WHERE a.kind = 'waves' AND (k.group_id IS NOT NULL OR a.snapshot_id IN (
  SELECT snapshot_id FROM regions WHERE name = 'world_sync'));
CREATE INDEX temp.visits_by_snapshot ON visits (snapshot_id);

UPDATE visits SET operation = 'barrier_all', is_collective = 1
WHERE polls_world AND (operation = 'barrier' OR NOT coalesce(is_collective, 0));

-- Waves at a workgroup barrier follow the ones that poll, which alone tell the team.
INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT actor_id, operation, CASE WHEN operation = 'barrier_all' OR polls_world THEN 'world' ELSE '' END,
  coalesce(call, 'NVSHMEM''s barrier (world_sync)'), operation = 'barrier_all'
FROM visits v
WHERE is_collective AND (state <> 'barrier' OR NOT EXISTS (
  SELECT 1 FROM visits o WHERE o.snapshot_id = v.snapshot_id AND o.call IS v.call AND o.state <> 'barrier'));
