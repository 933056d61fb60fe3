-- Waves and lanes that pass different values to one _wg or _wave call.

-- The parameters of the API frames of each group that is inside a collective or a _wg or _wave call.
CREATE TEMP TABLE call_parameters (
  group_id INTEGER, level INTEGER, position INTEGER, function, name, kind, scope,
  PRIMARY KEY (group_id, level, position)) WITHOUT ROWID;
INSERT INTO call_parameters
SELECT k.group_id, p.level, p.position, f.base_name, p.name, p.kind, k.scope
FROM group_calls k JOIN groups g USING (group_id)
JOIN stack_frames f ON f.stack_id = g.stack_id AND f.level >= k.level AND f.base_name GLOB 'rocshmem_*'
JOIN stack_parameters p ON p.stack_id = f.stack_id AND p.level = f.level
WHERE (k.scope IN ('wg', 'wave') OR k.is_collective) AND p.name IS NOT NULL;

CREATE TEMP VIEW changed_values AS SELECT ' These are its values now; the call may have changed them.';

-- when: EXISTS (SELECT 1 FROM call_parameters WHERE scope = 'wg')
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, workgroup_id, argument, certainty, fault_key, message, evidence)
SELECT 'wave_argument_mismatch', a.round_id, a.snapshot_id, a.pe, x.group_id, x.first_id, x.argument,
  CASE WHEN x.at_entry THEN 'shown' ELSE 'suspected' END,
  printf('%s of %s', x.argument, x.fault_key),
  printf('In %s of %s, waves pass different values of %s to %s.',
    CASE WHEN x.workgroups > 1 THEN x.workgroups || ' workgroups' ELSE coalesce(w.name, 'a workgroup') END,
    a.label, x.argument, x.place),
  'It is ' || x.evidence || '.' || CASE WHEN x.at_entry THEN '' ELSE (SELECT * FROM changed_values) END
FROM (
  SELECT *, min(first_workgroup_id) AS first_id, sum(workgroup_count) AS workgroups FROM (
    SELECT *, min(level) FROM (
      SELECT *, sum(changeable) = 0 AS at_entry,
        group_concat(value || ' in ' || coalesce('wave(s) ' || bit_ranges(mask), count || ' wave(s)'), '; ')
          AS evidence
      FROM (
        SELECT s.snapshot_id, s.shape_id, s.first_workgroup_id, s.workgroup_count, s.call_key, s.name,
          s.place, s.fault_key, s.group_id, p.level, p.function, p.name AS argument,
          sum(NOT v.is_entry_value) AS changeable, sum(s.wave_mask) AS mask, sum(s.wave_count) AS count,
          CASE WHEN p.kind IN ('signed', 'unsigned') THEN word_text(v.value, p.kind = 'signed')
            ELSE hex64(v.value) END AS value
        FROM siblings s CROSS JOIN call_parameters p USING (group_id)
        CROSS JOIN argument_values v ON v.argument_set_id IN (s.argument_set_id, s.shared_set_id)
          AND v.level = p.level AND v.position = p.position AND v.lanes IS NULL AND v.in_group
        WHERE s.scope = 'wg'
        GROUP BY s.shape_id, s.call_key, p.level, p.function, p.name, v.value)
      GROUP BY shape_id, call_key, level, function, argument HAVING count(*) > 1)
    GROUP BY shape_id, call_key, argument)
  GROUP BY snapshot_id, call_key, argument) x
JOIN activities a USING (snapshot_id) JOIN workgroup_names w ON w.workgroup_id = x.first_id;

-- when: EXISTS (SELECT 1 FROM group_calls WHERE scope IN ('wg', 'wave') AND operation NOT GLOB '*_all')
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, workgroup_id, argument, certainty, fault_key, message, evidence)
SELECT 'lane_argument_mismatch', a.round_id, a.snapshot_id, a.pe, x.group_id, w.workgroup_id, x.argument,
  CASE WHEN x.is_entry_value THEN 'shown' ELSE 'suspected' END,
  printf('%s of %s', x.argument, g.fault_key),
  printf('In %s, the lanes of a wave pass different values of %s to %s.', a.label, x.argument, g.place),
  printf('In %s, it is %s.',
    coalesce('wave ' || r.wave_in_group || ' of ' || w.name, 'wave ' || r.wave_id),
    (SELECT group_concat(printf('%s in lane(s) %s',
       CASE WHEN x.kind IN ('signed', 'unsigned') THEN word_text(value, x.kind = 'signed')
         ELSE hex64(value) END,
       lanes), '; ')
     FROM (SELECT ranges(n) AS lanes, v.value + (n - v.first_lane) * v.step AS value
           FROM argument_values v CROSS JOIN numbers ON v.lanes >> n & 1
           WHERE v.argument_set_id = x.argument_set_id AND v.level = x.level AND v.position = x.position
           GROUP BY 2 ORDER BY min(n) LIMIT 4)))
  || CASE WHEN x.is_entry_value THEN '' ELSE (SELECT * FROM changed_values) END
FROM (
  SELECT c.snapshot_id, c.group_id, c.argument_set_id, p.level, p.position, p.kind, p.name AS argument,
    v.is_entry_value, min(c.first_wave_id) AS wave_id
  FROM places pl CROSS JOIN call_parameters p USING (group_id) JOIN group_places g USING (group_id)
  CROSS JOIN wave_classes c ON c.snapshot_id = pl.snapshot_id AND c.group_id = pl.group_id
  CROSS JOIN argument_values v ON v.argument_set_id = c.argument_set_id AND v.level = p.level
    AND v.position = p.position AND v.lanes IS NOT NULL AND v.in_group
  WHERE p.scope IN ('wg', 'wave')
  GROUP BY c.snapshot_id, g.call_key, p.name) x
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = x.group_id
JOIN wave_rows r ON r.wave_id = x.wave_id JOIN workgroup_names w USING (workgroup_id);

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
  WHERE k.scope IN ('wg', 'wave') AND k.operation NOT GLOB '*_all'
  GROUP BY pl.round_id, g.name, p.position)
WHERE NOT known GROUP BY round_id, name;

-- when: EXISTS (SELECT 1 FROM runtimes)
INSERT INTO unmade_checks
SELECT DISTINCT p.round_id,
  'The use of _wg and _wave calls could not be checked where they are inlined: '
    || 'the GPU code has no debug information.'
FROM places p JOIN runtimes USING (snapshot_id)
WHERE p.group_id IN (
  SELECT group_id FROM groups g
  WHERE NOT EXISTS (SELECT 1 FROM stack_frames f WHERE f.stack_id = g.stack_id AND f.file IS NOT NULL));
