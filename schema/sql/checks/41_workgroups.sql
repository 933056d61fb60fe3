-- Workgroups in which only some waves make a _wg call.

CREATE TEMP VIEW workgroup_names AS
SELECT workgroup_id, 'workgroup (' || wg_x || ',' || wg_y || ',' || wg_z || ')' AS name FROM workgroups;

-- when: EXISTS (SELECT 1 FROM group_calls WHERE scope = 'wg')
-- The classes of each workgroup shape that has a wave held up inside a _wg call.
CREATE TEMP TABLE siblings AS
SELECT s.shape_id, s.snapshot_id, s.workgroup_count, s.first_workgroup_id, c.class_id, c.group_id,
  c.state, c.argument_set_id, c.shared_set_id, m.wave_mask, m.wave_count, k.scope,
  g.call_key, g.name, g.place, g.fault_key,
  coalesce('wave(s) ' || bit_ranges(m.wave_mask), m.wave_count || ' wave(s)') AS waves
FROM shapes s CROSS JOIN shape_members m USING (shape_id)
CROSS JOIN wave_classes c ON c.class_id = m.class_id
JOIN group_places g ON g.group_id = c.group_id LEFT JOIN group_calls k ON k.group_id = c.group_id
WHERE s.class_count > 1 AND c.state IN ('waiting', 'barrier')
  AND s.snapshot_id IN (SELECT snapshot_id FROM places JOIN group_calls USING (group_id) WHERE scope = 'wg');
CREATE INDEX temp.siblings_by_shape ON siblings (shape_id);

-- A sibling whose stack ends early may be inside the call. So may one in code without debug
-- information, where part of the call can be inlined unseen. One that waits may be on its way there.
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'split_workgroup', a.round_id, a.snapshot_id, a.pe, x.group_id, x.first_id, x.certainty,
  printf('%s against %s', x.fault_key, x.other_name),
  printf('In %s of %s, only some waves are in %s.',
    CASE WHEN x.workgroups > 1 THEN x.workgroups || ' workgroups' ELSE coalesce(w.name, 'a workgroup') END,
    a.label, x.name),
  x.evidence
FROM (
  SELECT *, min(first_workgroup_id) AS first_id, sum(workgroup_count) AS workgroups FROM (
    SELECT inside.snapshot_id, inside.first_workgroup_id, inside.workgroup_count, inside.name,
      inside.fault_key, outside.group_id, outside.name AS other_name,
      min(inside.call_key, coalesce(outside.call_key, inside.call_key)) AS call_key,
      CASE WHEN f.file IS NULL OR outside.state = 'waiting' THEN 'suspected' ELSE 'shown' END AS certainty,
      printf('Its %s wait at a barrier inside %s, while its %s %s in %s.',
        inside.waves, inside.place, outside.waves,
        CASE outside.state WHEN 'waiting' THEN 'wait for memory' ELSE 'are at another barrier' END,
        outside.place)
      || CASE outside.state WHEN 'waiting' THEN ' They may yet join, if that wait ends.' ELSE '' END
        AS evidence,
      min(inside.class_id)
    FROM siblings inside JOIN siblings outside USING (shape_id)
    JOIN groups g ON g.group_id = outside.group_id JOIN stacks st USING (stack_id)
    JOIN stack_frames f ON f.stack_id = g.stack_id AND f.depth = 0
    WHERE inside.state = 'barrier' AND inside.scope = 'wg' AND outside.call_key IS NOT inside.call_key
      AND st.end_reason IS NULL
      AND (SELECT end_reason FROM groups JOIN stacks USING (stack_id)
        WHERE group_id = inside.group_id) IS NULL
    GROUP BY inside.shape_id)
  GROUP BY snapshot_id, call_key) x
JOIN activities a USING (snapshot_id) JOIN workgroup_names w ON w.workgroup_id = x.first_id;
