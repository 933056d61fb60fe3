SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM runtimes UNION ALL SELECT 1 FROM group_calls);

-- The checks of _wg and _wave calls that the build gives no values for.
INSERT INTO unmade_checks
SELECT round_id, printf('The arguments of %s could not be compared between waves or lanes: %s.', name,
  CASE WHEN declared THEN 'no value is known for ' || group_concat(argument, ', ')
    ELSE 'the build has no debug information for them' END)
FROM (
  SELECT pl.round_id, g.name, p.name AS argument, p.name IS NOT NULL AS declared,
    max(EXISTS (
      SELECT 1 FROM wave_classes c CROSS JOIN argument_values v
        ON v.argument_set_id IN (c.argument_set_id, c.shared_set_id)
        AND v.level = p.level AND v.position = p.position
      WHERE c.snapshot_id = pl.snapshot_id AND c.group_id = pl.group_id AND v.in_group)) AS known
  FROM (SELECT round_id, group_id, min(snapshot_id) AS snapshot_id FROM places GROUP BY round_id, group_id) pl
  JOIN group_calls k USING (group_id) JOIN group_places g USING (group_id) JOIN groups USING (group_id)
  JOIN stack_frames f ON f.stack_id = groups.stack_id AND f.level = k.level
  LEFT JOIN call_parameters p ON p.group_id = k.group_id AND p.level = k.level
  WHERE k.library = 'rocshmem' AND k.scope IN ('wg', 'wave') AND k.operation NOT GLOB '*_all'
  GROUP BY pl.round_id, g.name, p.position)
WHERE NOT known GROUP BY round_id, name;

INSERT INTO unmade_checks
SELECT DISTINCT p.round_id,
  'The use of _wg and _wave calls could not be checked where they are inlined: '
    || 'the GPU code has no debug information.'
FROM places p JOIN runtimes USING (snapshot_id)
WHERE p.group_id IN (
  SELECT group_id FROM groups g
  WHERE NOT EXISTS (SELECT 1 FROM stack_frames f WHERE f.stack_id = g.stack_id AND f.file IS NOT NULL));
