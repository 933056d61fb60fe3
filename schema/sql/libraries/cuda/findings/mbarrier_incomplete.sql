-- Warps wait on mbarriers, and no warp of their kernel is left that could arrive or start a copy.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('mbarrier_incomplete', 240, 'wait', 'verdict',
  'Compare each mbarrier''s count with the threads that arrive on it, its expected bytes with the copies, and the parity that is awaited.');
SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM mbarrier_waits);

CREATE TEMP TABLE stalled AS
SELECT m.*, c.dispatch_id, c.first_wave_id FROM mbarrier_waits m JOIN wave_classes c USING (class_id)
WHERE m.snapshot_id NOT IN gpu_gaps AND c.dispatch_id NOT IN (
  SELECT dispatch_id FROM wave_classes
  WHERE snapshot_id IN (SELECT snapshot_id FROM mbarrier_waits) AND dispatch_id IS NOT NULL
    AND state <> 'barrier' AND class_id NOT IN (SELECT class_id FROM mbarrier_waits));
CREATE INDEX temp.stalled_by_dispatch ON stalled (dispatch_id);

WITH found AS (
  SELECT snapshot_id, dispatch_id, group_id, min(first_wave_id) AS wave_id, count(DISTINCT address) AS mbarriers
  FROM stalled GROUP BY dispatch_id)
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'mbarrier_incomplete', snapshot_id, found.group_id, workgroup_id, 'suspected', group_places.fault_key,
  printf('In %s, warps wait in %s on %s that no other warp can complete.', label, place,
    CASE mbarriers WHEN 1 THEN 'an mbarrier' ELSE mbarriers || ' mbarriers' END),
  printf('Every warp of the kernel waits on an mbarrier or at a barrier, and %s%s.',
    (SELECT group_concat(lack, '; ') FROM (
      SELECT min(lack) AS lack FROM stalled s WHERE s.dispatch_id = found.dispatch_id GROUP BY address LIMIT 4)),
    CASE WHEN mbarriers > 4 THEN printf('; and %d more', mbarriers - 4) END)
FROM found JOIN wave_rows USING (wave_id) JOIN group_places USING (group_id) JOIN activities USING (snapshot_id)
WHERE NOT is_moving;
