-- Waves wait for a lock, and no other wave could be holding it.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('leaked_lock', 220, 'wait',
  'Look for a path that returns while it holds the lock, or for lanes of one wave that compete for it.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM notable_waits WHERE awaits_lock);

WITH locks AS (
  SELECT n.snapshot_id, wait_set_id, run, min(n.group_id) AS group_id,
    sum(n.wave_count) AS waves,
    coalesce(r.region_kind IN ('queue_pair', 'ring', 'lock'), 0) AS is_library,
    coalesce(r.region_kind IN ('heap', 'peer_heap'), 0) AS in_heap
  FROM notable_waits n CROSS JOIN wait_runs r USING (wait_set_id, run)
  WHERE n.awaits_lock AND NOT r.in_lds GROUP BY n.snapshot_id, r.address),
-- Waves at a barrier cannot be holding it, nor can waves outside the library if the lock is the library's.
found AS (
  SELECT x.*, a.label FROM locks x JOIN activities a USING (snapshot_id)
  WHERE NOT a.is_moving AND a.snapshot_id NOT IN gpu_gaps AND x.waves = (
    SELECT sum(sg.wave_count - sg.barrier)
    FROM snapshot_groups sg JOIN groups USING (group_id) JOIN stacks USING (stack_id)
    WHERE sg.snapshot_id = x.snapshot_id AND NOT (
      x.is_library AND x.group_id IN (SELECT group_id FROM group_calls) AND end_reason IS NULL
      AND sg.group_id NOT IN (SELECT group_id FROM group_calls)
      AND EXISTS (SELECT 1 FROM stack_frames f WHERE f.stack_id = stacks.stack_id AND f.file IS NOT NULL)))
    -- A peer without a kernel may yet release a word that it can reach.
    AND (x.is_library OR a.round_id NOT IN (SELECT round_id FROM idle_peers WHERE reading <> 'passed'))
    -- Another PE may hold a lock in the symmetric heap.
    AND NOT (x.in_heap AND a.round_id IN (
      SELECT round_id FROM rounds WHERE missing_pes IS NOT NULL
      UNION ALL SELECT round_id FROM round_members WHERE snapshot_id IN gpu_gaps
      UNION ALL SELECT round_id FROM places WHERE state <> 'barrier' AND is_lock IS NOT 1)))
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'leaked_lock', snapshot_id, group_id, CASE WHEN is_library THEN 'shown' ELSE 'suspected' END, fault_key,
  printf('In %s, the lock %s is held, but no wave is in a place to release it.', label,
    (SELECT coalesce(w.name, hex64(w.address)) FROM wait_words w WHERE w.wait_set_id = found.wait_set_id AND w.run = found.run)),
  printf('It holds %s. %s to take it in %s, and no other wave of the process is past that point.',
    (SELECT holds FROM wait_words w WHERE w.wait_set_id = found.wait_set_id AND w.run = found.run),
    CASE waves WHEN 1 THEN 'One wave tries' ELSE waves || ' waves try' END, place)
FROM found JOIN group_places USING (group_id);
