-- A wave has trapped or faulted.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('gpu_fault', 100, 'fault', 'verdict',
  'Check the accesses and assertions at that line and just before it. On AMD GPUs, a bad access stops a wave a few instructions late.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM places WHERE state = 'stopped');

WITH found AS (
  SELECT p.*, w.wave_id, w.workgroup_id, w.pc, sg.fault_address, sg.fault_size
  FROM places p CROSS JOIN snapshot_groups sg USING (snapshot_id, group_id)
  CROSS JOIN wave_rows w ON w.wave_id = sg.first_wave_id
  WHERE p.state = 'stopped')
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'gpu_fault', snapshot_id, group_id, workgroup_id, 'shown', printf('%s in %s', reason, fault_key),
  printf('%s has a GPU fault in %s: %s.', label, place, reason),
  printf('%d wave(s) stopped there; the first is wave %d, at pc %s.', wave_count, wave_id, hex64(pc))
  || CASE WHEN fault_address IS NOT NULL
      THEN printf(' By its registers, the bad access is probably to the %d bytes from %s.', fault_size, hex64(fault_address))
    WHEN reason = 'page fault' OR reason GLOB '*address'
      THEN ' The address is unknown: the dump does not record it, and the saved registers do not give it.'
    ELSE '' END
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id);
