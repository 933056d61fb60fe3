-- A wave is in a wait whose condition holds in the dump. That explains a hang only if two looks agree.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('condition_holds', 770, 'wait',
  'If the wave stays there, check the scope of the store and its fences: stopping the GPU may have flushed it.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM places WHERE running);

WITH satisfied AS (
  SELECT snapshot_id, group_id, min(k.wait_set_id) AS wait_set_id
  FROM places p CROSS JOIN wave_classes k USING (snapshot_id, group_id)
  WHERE p.running AND k.state = 'running' AND k.wait_set_id IS NOT NULL
  GROUP BY snapshot_id, group_id),
found AS (
  SELECT s.*, a.label, a.is_still AND (EXISTS (
    SELECT 1 FROM wave_classes k CROSS JOIN wait_runs before USING (wait_set_id)
    CROSS JOIN wait_runs now ON now.wait_set_id = s.wait_set_id AND now.run = 0
    WHERE k.snapshot_id = m.earlier_id AND k.group_id = s.group_id AND k.state = 'running'
      AND before.address = now.address)
    -- Or the other look caught the same loop at its barrier, and replay could not follow it from there.
    OR m.earlier_id IN barrier_looks) AS has_stayed
  FROM satisfied s JOIN activities a USING (snapshot_id) JOIN round_members m USING (snapshot_id))
INSERT INTO findings (kind, snapshot_id, group_id, explains_hang, certainty, fault_key, message, evidence)
SELECT 'condition_holds', snapshot_id, group_id, has_stayed, 'suspected', fault_key,
  printf('In %s, the condition that %s waits for already holds: %s.', label, place,
    CASE WHEN has_stayed THEN 'the waves do not see the write'
      ELSE 'either the waves do not see the write, or they are not stuck' END),
  (SELECT printf('%s holds %s%s.%s', coalesce(w.name, hex64(w.address)), w.holds, ', and the wait is for ' || w.condition,
     CASE WHEN has_stayed THEN ' The waves were in that loop at both looks.' END)
   FROM wait_words w WHERE w.wait_set_id = f.wait_set_id LIMIT 1)
FROM found f JOIN group_places USING (group_id);
