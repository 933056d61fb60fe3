-- Waves of one workgroup pass different values to one _wg call.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES
  ('wave_argument_mismatch', 630, 'usage', 'listed',
   'Every parameter of a _wg call, pointers too, must be equal across the workgroup.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM call_parameters);

WITH camps AS (
  SELECT s.snapshot_id, s.shape_id, s.first_workgroup_id, s.workgroup_count, s.group_id, g.call_key, p.level,
    p.function, p.name AS argument, p.kind, v.value, sum(NOT v.is_entry_value) AS changeable,
    sum(s.wave_mask) AS mask, sum(s.wave_count) AS count
  FROM siblings s CROSS JOIN call_parameters p USING (group_id) JOIN group_places g USING (group_id)
  CROSS JOIN argument_values v ON v.argument_set_id IN (s.argument_set_id, s.shared_set_id)
    AND v.level = p.level AND v.position = p.position AND v.lanes IS NULL AND v.in_group
  WHERE s.scope = 'wg'
  GROUP BY s.shape_id, g.call_key, p.level, p.function, p.name, v.value),
splits AS (
  SELECT *, sum(changeable) = 0 AS at_entry,
    group_concat(parameter_text(value, kind) || ' in ' || coalesce('wave(s) ' || bit_ranges(mask), count || ' wave(s)'),
      '; ') AS passed
  FROM camps GROUP BY shape_id, call_key, level, function, argument HAVING count(*) > 1),
found AS (
  SELECT *, min(first_workgroup_id) AS workgroup_id, sum(workgroup_count) AS workgroups
  FROM (SELECT *, min(level) FROM splits GROUP BY shape_id, call_key, argument)
  GROUP BY snapshot_id, call_key, argument)
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, argument, certainty, fault_key, message, evidence)
SELECT 'wave_argument_mismatch', snapshot_id, group_id, workgroup_id, argument,
  CASE WHEN at_entry THEN 'shown' ELSE 'suspected' END, printf('%s of %s', argument, fault_key),
  printf('In %s of %s, waves pass different values of %s to %s.',
    CASE WHEN workgroups > 1 THEN workgroups || ' workgroups' ELSE coalesce(w.name, 'a workgroup') END,
    label, argument, place),
  printf('It is %s.', passed)
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id)
JOIN workgroup_names w USING (workgroup_id);
