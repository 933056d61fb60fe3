-- Part of a grid has ended, and the rest waits for a word that nothing left in the job would write.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('workgroups_ended', 790, 'wait', 1,
  'If the workgroups signal each other, look for one that returns early, and compare the awaited count with the grid.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits JOIN activities USING (snapshot_id) WHERE is_still);

-- Workgroups start in order, so the others have ended if the last is resident, or if the GPU has room.
WITH found AS (
  SELECT o.*, min(actor_id), d.kernel, d.grid_workgroups, d.grid_workgroups - d.resident_workgroups AS ended
  FROM open_waits o JOIN activities a USING (snapshot_id) JOIN actors w USING (actor_id)
  JOIN rounds r ON r.round_id = o.round_id
  CROSS JOIN wave_classes c ON c.snapshot_id = o.snapshot_id AND c.group_id = o.group_id AND c.wait_set_id = o.wait_set_id
  JOIN dispatches d ON d.dispatch_id = c.dispatch_id JOIN snapshots s ON s.snapshot_id = o.snapshot_id
  WHERE a.is_still AND a.host_state IS 'waiting' AND coalesce(w.role, 'root') = 'root' AND r.missing_pes IS NULL
    AND o.round_id NOT IN (SELECT round_id FROM idle_peers) AND d.resident_workgroups < d.grid_workgroups
    AND (d.last_workgroup + 1 = d.grid_workgroups
      OR d.resident_workgroups < d.residency_limit AND d.resident_waves = s.wave_count)
  GROUP BY o.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'workgroups_ended', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, %d of the %d workgroups of %s have ended, and the rest wait for a word that none of them would write.',
    label, ended, grid_workgroups, coalesce(kernel, 'a kernel')),
  printf('%s %s%s', sentence(label), description,
    (SELECT ' It holds up ' || victims || '.' FROM roots r WHERE r.actor_id = f.actor_id))
FROM found f JOIN actors USING (actor_id);
