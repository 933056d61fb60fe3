-- Lanes of one wave pass different values to a _wave or _wg call.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES
  ('lane_argument_mismatch', 640, 'usage', 'listed',
   'Every parameter of a _wave or _wg call, pointers too, must be equal across the wave.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM call_parameters);

WITH found AS (
  SELECT c.snapshot_id, c.group_id, c.argument_set_id, p.level, p.position, p.kind, p.name AS argument,
    v.is_entry_value, min(c.first_wave_id) AS wave_id
  FROM call_parameters p CROSS JOIN places pl USING (group_id) JOIN group_places g USING (group_id)
  CROSS JOIN wave_classes c ON c.snapshot_id = pl.snapshot_id AND c.group_id = pl.group_id
  CROSS JOIN argument_values v ON v.argument_set_id = c.argument_set_id AND v.level = p.level
    AND v.position = p.position AND v.lanes IS NOT NULL AND v.in_group
  WHERE p.scope IN ('wg', 'wave')
  GROUP BY c.snapshot_id, g.call_key, p.name)
INSERT INTO findings (kind, snapshot_id, group_id, workgroup_id, argument, certainty, fault_key, message, evidence)
SELECT 'lane_argument_mismatch', snapshot_id, group_id, workgroup_id, argument,
  CASE WHEN is_entry_value THEN 'shown' ELSE 'suspected' END, printf('%s of %s', argument, fault_key),
  printf('In %s, the lanes of a wave pass different values of %s to %s.', label, argument, place),
  printf('In %s, it is %s.', coalesce('wave ' || wave_in_group || ' of ' || w.name, 'wave ' || wave_id),
    (SELECT list_of(printf('%s in lane(s) %s', parameter_text(value, x.kind), lanes), '; ', 4)
     FROM (SELECT ranges(n) AS lanes, v.value + (n - v.first_lane) * v.step AS value
           FROM argument_values v CROSS JOIN numbers ON v.lanes >> n & 1
           WHERE v.argument_set_id = x.argument_set_id AND v.level = x.level AND v.position = x.position
           GROUP BY 2 ORDER BY min(n))))
FROM found x JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id)
JOIN wave_rows USING (wave_id) JOIN workgroup_names w USING (workgroup_id);
