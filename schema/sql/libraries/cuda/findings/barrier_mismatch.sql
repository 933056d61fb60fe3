-- All warps of a block wait at numbered barriers, and none of those has the threads that it needs. That a
-- warp waits is inferred from its PC, so a kernel with a warp at work shows nothing.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('barrier_mismatch', 230, 'wait', 'verdict',
  'Check the number and the thread count that each warp gives to the barrier.');
SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM blocked_barriers);

CREATE TEMP TABLE arrivals AS
SELECT b.*, w.workgroup_id, c.group_id, c.dispatch_id
FROM blocked_barriers b CROSS JOIN snapshots s USING (snapshot_id)
CROSS JOIN wave_rows w ON w.wave_id = s.first_wave_id + b.wave_index CROSS JOIN wave_classes c ON c.class_id = w.class_id
WHERE b.snapshot_id IN (SELECT snapshot_id FROM places);
CREATE INDEX temp.arrivals_by_workgroup ON arrivals (workgroup_id);

WITH found AS (
  SELECT snapshot_id, group_id, min(workgroup_id) AS workgroup_id, count(DISTINCT workgroup_id) AS blocks
  FROM arrivals GROUP BY dispatch_id
  HAVING NOT EXISTS (
    SELECT 1 FROM wave_classes c WHERE c.snapshot_id = arrivals.snapshot_id
      AND c.dispatch_id = arrivals.dispatch_id AND c.state NOT IN ('barrier', 'waiting')))
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'barrier_mismatch', snapshot_id, found.group_id, workgroup_id, 'suspected', coalesce(kernel, group_places.fault_key),
  printf('In %s, the warps of a block of %s wait at %s, and no warp is left to arrive.', label,
    coalesce(kernel, 'a kernel'),
    (SELECT group_concat('barrier ' || barrier, ' and ') FROM arrivals a WHERE a.workgroup_id = found.workgroup_id)),
  (SELECT group_concat(printf('Barrier %d, in %s, has %d%s threads.', barrier, place, arrived_threads,
     ' of its ' || awaited_threads), ' ')
   FROM arrivals a JOIN group_places USING (group_id) WHERE a.workgroup_id = found.workgroup_id)
    || CASE WHEN blocks > 1 THEN printf(' %d blocks wait like this.', blocks) ELSE '' END
FROM found JOIN group_places USING (group_id) JOIN activities USING (snapshot_id)
WHERE NOT is_moving;
