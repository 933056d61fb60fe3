-- Several workgroups, waves or lanes are in one barrier_all. They take each other's signals, which is no
-- fault of the network.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('concurrent_callers', 210, 'usage', 'lost_signal unreachable_host',
   'Let only one thread, wave or workgroup of the grid call it. Check the wave size that the launch assumed.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM rocshmem_calls);

WITH callers AS (
  SELECT v.snapshot_id, min(v.group_id) AS group_id, max(v.scope) AS scope, sum(sg.wave_count) AS waves,
    max(max(sg.workgroup_count), count(DISTINCT r.workgroup_id)) AS workgroups,
    max(EXISTS (SELECT 1 FROM sync_waits w WHERE w.snapshot_id = v.snapshot_id AND w.group_id = v.group_id
                AND w.lanes & (w.lanes - 1) <> 0 AND w.lanes <> 1 << 63)) AS many_lanes
  FROM rocshmem_calls v JOIN snapshot_groups sg USING (snapshot_id, group_id)
  JOIN wave_rows r ON r.wave_id = sg.first_wave_id
  WHERE v.operation = 'barrier_all' GROUP BY v.snapshot_id HAVING max(sg.waiting)),
-- Lanes go in step, so they harm only the barrier of 64 or more PEs, which counts arrivals. In a smaller
-- job an absent PE explains more.
found AS (
  SELECT x.*, a.label, a.description FROM callers x JOIN activities a USING (snapshot_id) JOIN rounds USING (round_id)
  WHERE workgroups > 1 OR scope IN ('wave', 'thread') AND waves > 1
    OR scope = 'thread' AND many_lanes AND (pe_count >= 64 OR round_id NOT IN (SELECT round_id FROM absent)))
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'concurrent_callers', snapshot_id, group_id, 'shown', fault_key,
  printf('In %s, several %ss are inside %s at once, and compete for its slots.', label,
    CASE WHEN workgroups > 1 THEN 'workgroup' WHEN waves > 1 THEN 'wave' ELSE 'lane' END, place),
  printf('The call holds %d wave(s) of at least %d workgroup(s). %s %s', waves, workgroups, label, description)
FROM found JOIN group_places USING (group_id);
