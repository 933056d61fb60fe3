-- Waves are at a barrier inside a _wg call, while a sibling waits or is at a barrier outside it.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('split_workgroup', 500, 'usage', 'listed',
  'Every work-item of a workgroup must make a _wg call, from the same place.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM group_calls WHERE scope = 'wg');

-- A sibling whose stack ends early may be inside the call, so it does not count.
CREATE TEMP TABLE whole AS
SELECT s.*, p.call_key, p.name, p.place, p.fault_key, f.file,
  coalesce('wave(s) ' || bit_ranges(wave_mask), wave_count || ' wave(s)') AS waves
FROM siblings s JOIN group_places p USING (group_id) JOIN groups USING (group_id) JOIN stacks USING (stack_id)
JOIN stack_frames f USING (stack_id) WHERE end_reason IS NULL AND f.depth = 0;
CREATE INDEX temp.whole_by_shape ON whole (shape_id);

-- Without debug information, part of the call may be inlined unseen. A sibling that waits may be on its
-- way to the call.
WITH splits AS (
  SELECT inside.*, min(inside.class_id), outside.group_id AS other_group_id, outside.name AS other_name,
    outside.place AS other_place, outside.waves AS other_waves, outside.state AS other_state,
    min(inside.call_key, coalesce(outside.call_key, inside.call_key)) AS split_key,
    CASE WHEN outside.file IS NULL OR outside.state = 'waiting' THEN 'suspected' ELSE 'shown' END AS certainty
  FROM whole inside JOIN whole outside USING (shape_id)
  WHERE inside.state = 'barrier' AND inside.scope = 'wg' AND outside.call_key IS NOT inside.call_key
  GROUP BY inside.shape_id),
found AS (
  SELECT *, min(first_workgroup_id) AS workgroup_id, sum(workgroup_count) AS workgroups
  FROM splits GROUP BY snapshot_id, split_key)
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'split_workgroup', snapshot_id, other_group_id, workgroup_id, certainty,
  printf('%s against %s', fault_key, other_name),
  printf('In %s of %s, only some waves are in %s.',
    CASE WHEN workgroups > 1 THEN workgroups || ' workgroups' ELSE coalesce(w.name, 'a workgroup') END,
    label, found.name),
  printf(CASE other_state WHEN 'waiting'
      THEN 'Its %s wait at a barrier inside %s, while its %s wait for memory in %s. They may yet join, if that wait ends.'
      ELSE 'Its %s wait at a barrier inside %s, while its %s are at another barrier in %s.' END,
    waves, place, other_waves, other_place)
FROM found JOIN round_members USING (snapshot_id) JOIN workgroup_names w USING (workgroup_id);
