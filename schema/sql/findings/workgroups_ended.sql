-- Part of a grid has ended, and the rest waits for a word that nothing left in the job would write.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('workgroups_ended', 790, 'wait', 1,
  'If the workgroups signal each other, look for one that returns early or syncs fewer times, and compare the awaited count with the grid.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM stuck_waits);

-- Workgroups start in order, so the others have ended if the last is resident, or if the GPU has room.
WITH found AS (
  SELECT o.*, min(actor_id), d.kernel, d.grid_workgroups, d.grid_workgroups - d.resident_workgroups AS ended
  FROM stuck_waits o
  CROSS JOIN wave_classes c ON c.snapshot_id = o.snapshot_id AND c.group_id = o.group_id AND c.wait_set_id = o.wait_set_id
  JOIN dispatches d ON d.dispatch_id = c.dispatch_id JOIN snapshots s ON s.snapshot_id = o.snapshot_id
  WHERE d.resident_workgroups < d.grid_workgroups
    AND (d.last_workgroup + 1 = d.grid_workgroups
      OR d.resident_workgroups < d.residency_limit AND d.resident_waves = s.wave_count)
  GROUP BY o.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'workgroups_ended', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, %d of the %d workgroups of %s have ended, and the rest wait for a word that none of them would write.',
    label, ended, grid_workgroups, coalesce(kernel, 'a kernel')),
  printf('%s %s%s', sentence(label), description, ' It holds up ' || victims || '.')
FROM found f JOIN actors USING (actor_id);
