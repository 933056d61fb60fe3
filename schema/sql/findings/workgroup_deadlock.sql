-- Each wave of a workgroup polls LDS or is at a barrier. Only those waves can write that LDS.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('workgroup_deadlock', 695, 'wait', 1,
  'LDS starts with what an earlier kernel left in it. Check that the word is initialised, and that no wave returns or '
  || 'takes another branch before it writes the word.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM places WHERE state = 'waiting' AND region_kind = 'lds');

-- An mbarrier is also written by copies in flight, and has a check of its own.
WITH stuck AS (
  SELECT s.*, sum(CASE c.state WHEN 'barrier' THEN m.wave_count END) AS at_barrier,
    min(CASE c.state WHEN 'waiting' THEN c.group_id END) AS group_id
  FROM shapes s CROSS JOIN shape_members m USING (shape_id) CROSS JOIN wave_classes c USING (class_id)
  WHERE s.snapshot_id IN (SELECT snapshot_id FROM places WHERE state = 'waiting' AND region_kind = 'lds')
  GROUP BY s.shape_id
  HAVING max(c.state = 'waiting') AND min(c.reason IS NULL AND (c.state = 'barrier' OR c.state = 'waiting' AND NOT EXISTS (
    SELECT 1 FROM wait_runs r WHERE r.wait_set_id = c.wait_set_id AND (NOT r.in_lds OR r.is_mbarrier))))),
found AS (
  SELECT s.*, min(s.shape_id), nullif(d.waves_per_workgroup - s.wave_count, 0) AS ended
  FROM stuck s LEFT JOIN dispatches d USING (dispatch_id) GROUP BY s.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'workgroup_deadlock', snapshot_id, group_id, first_workgroup_id, 'suspected', fault_key,
  printf('In %s, %s waits for %s in LDS, but no wave of its workgroup is free to %s it.', label, place,
    CASE WHEN p.is_lock THEN 'a lock' ELSE 'a word' END, CASE WHEN p.is_lock THEN 'release' ELSE 'write' END),
  printf('%s %s Waves of the workgroup: %d polling LDS%s%s.', sentence(label), description,
    f.wave_count - coalesce(at_barrier, 0), ', ' || at_barrier || ' at a barrier', ', ' || ended || ' ended')
FROM found f JOIN actors USING (snapshot_id, group_id) JOIN places p USING (snapshot_id, group_id);
