-- The workgroups on a full GPU all wait, and more of their grid has yet to start.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('grid_not_resident', 700, 'wait',
  'If workgroups wait for each other, launch no more than fit at once.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM dispatches WHERE resident_workgroups < grid_workgroups);

-- The part of its GPU that each kernel takes.
CREATE TEMP VIEW shares AS
SELECT d.*, q.gpu_id, 1.0 * resident_workgroups / residency_limit AS share
FROM dispatches d JOIN queues q USING (snapshot_id, queue_id) WHERE resident_workgroups;

-- Workgroups that are not resident may also have finished, so only a full GPU counts. Waves that wait
-- in a collective, at a lock or for the network have another reason to, as do those with a late peer.
WITH found AS (
  SELECT d.*, p.group_id, p.wait FROM shares d
  CROSS JOIN places p ON p.snapshot_id = d.snapshot_id AND p.group_id = (
    SELECT min(c.group_id) FROM places k CROSS JOIN wave_classes c USING (snapshot_id, group_id)
    WHERE k.snapshot_id = d.snapshot_id AND c.dispatch_id = d.dispatch_id AND k.state = 'waiting'
      AND NOT k.is_lock AND coalesce(k.region_kind, '') NOT IN ('sync', 'queue_pair', 'ring', 'lock', 'lds')
      AND k.group_id NOT IN (SELECT group_id FROM group_calls WHERE operation IS NOT 'wait_until'))
  WHERE d.last_workgroup + 1 < d.grid_workgroups
    AND (SELECT total(share) FROM shares k WHERE k.snapshot_id = d.snapshot_id AND k.gpu_id IS d.gpu_id)
      > 1 - 0.999 / d.residency_limit
    AND p.round_id NOT IN (SELECT round_id FROM idle_peers WHERE reading <> 'passed')
    AND NOT EXISTS (
      SELECT 1 FROM places k WHERE k.snapshot_id = d.snapshot_id AND k.state NOT IN ('waiting', 'barrier')))
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'grid_not_resident', snapshot_id, group_id, 'suspected', fault_key,
  printf('In %s, the resident workgroups of %s all wait, while the rest of its grid cannot start.', label,
    coalesce(found.kernel, 'a kernel')),
  printf('%d of %d workgroups are resident, and the GPU fits %d (limited by %s)%s. They are in %s, %s',
    resident_workgroups, grid_workgroups, residency_limit, limited_by,
    CASE WHEN share < 1 THEN ', less what other kernels take' END, place, wait)
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id);
