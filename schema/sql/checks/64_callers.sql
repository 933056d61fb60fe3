-- Collectives that are called with unequal arguments, or by several callers at once.

-- when: EXISTS (SELECT 1 FROM present JOIN call_parameters USING (group_id))
-- Pointers are compared as heap offsets, since each PE maps its heap at its own address.
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, argument, certainty, fault_key, message, evidence)
WITH passed AS (
  SELECT p.collective_id, p.pe, p.snapshot_id, p.group_id, k.function, k.name, k.level, v.is_entry_value,
    CASE WHEN k.kind <> 'pointer' THEN word_text(v.value, k.kind = 'signed')
      WHEN v.value - r.heap_address BETWEEN 0 AND r.heap_size - 1
      THEN printf('heap+0x%x', v.value - r.heap_address) END AS value
  FROM collectives c CROSS JOIN present p USING (collective_id) CROSS JOIN call_parameters k USING (group_id)
  CROSS JOIN snapshot_groups sg ON sg.snapshot_id = p.snapshot_id AND sg.group_id = p.group_id
  CROSS JOIN argument_values v
    ON v.argument_set_id = sg.shared_set_id AND v.level = k.level AND v.position = k.position
  LEFT JOIN runtimes r ON r.snapshot_id = p.snapshot_id
  WHERE c.team <> '' AND c.operation <> 'alltoallv' AND p.state = 'waiting'
    AND k.kind IN ('signed', 'unsigned', 'pointer') AND k.name NOT GLOB '*team*' AND k.name NOT GLOB '*ctx*'
    AND NOT EXISTS (
      SELECT 1 FROM present o WHERE c.operation = 'alltoall' AND o.collective_id = c.collective_id
        AND o.pe = c.pe_start AND o.alltoall_sequence <> p.alltoall_sequence)),
camps AS (
  SELECT collective_id, function, name, level, value, count(*) AS count, pe_list(pe) AS pes, min(pe) AS pe,
    snapshot_id, group_id, sum(NOT is_entry_value) AS changeable
  FROM passed WHERE value IS NOT NULL GROUP BY collective_id, function, name, value),
-- The smallest camp is blamed, and of equal ones the last.
splits AS (
  SELECT *, min((count << 32) - pe), group_concat(printf('%s: %s=%s', pes, name, value), '; ') AS camps,
    sum(changeable) = 0 AS at_entry
  FROM camps GROUP BY collective_id, function, name HAVING count(*) > 1)
SELECT 'collective_argument_mismatch', c.round_id, s.snapshot_id, s.pe, s.group_id, s.name,
  CASE WHEN s.at_entry THEN 'shown' ELSE 'suspected' END,
  printf('%s of %s', s.name, c.operation),
  printf('The PEs in %s disagree on %s: %s %s %s.',
    c.name, s.name, s.pes, CASE s.count WHEN 1 THEN 'passes' ELSE 'pass' END, s.value),
  substr(s.camps, 1, 400) || '.' || CASE WHEN s.at_entry THEN '' ELSE (SELECT * FROM changed_values) END
FROM (SELECT *, min(level) FROM splits GROUP BY collective_id, name) s
  JOIN collectives c USING (collective_id);

-- when: EXISTS (SELECT 1 FROM runtimes UNION ALL SELECT 1 FROM group_calls WHERE is_collective)
-- Only one caller in a grid may use the world's sync array at a time. Lanes go in step, so they harm
-- only the barrier of 64 or more PEs, which counts arrivals; otherwise an absent PE explains more.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'concurrent_callers', a.round_id, a.snapshot_id, a.pe, x.group_id, 'shown', g.fault_key,
  printf('In %s, several %ss are inside %s at once, and compete for its slots.', a.label,
    CASE WHEN x.workgroups > 1 THEN 'workgroup' WHEN x.waves > 1 THEN 'wave' ELSE 'lane' END, g.place),
  printf('The call holds %d wave(s) of at least %d workgroup(s). %s %s',
    x.waves, x.workgroups, a.label, a.description)
FROM (
  SELECT v.snapshot_id, min(v.group_id) AS group_id, max(v.scope) AS scope, sum(sg.wave_count) AS waves,
    max(max(sg.workgroup_count), count(DISTINCT r.workgroup_id)) AS workgroups,
    max(EXISTS (SELECT 1 FROM sync_waits w WHERE w.snapshot_id = v.snapshot_id AND w.group_id = v.group_id
                AND w.lanes & (w.lanes - 1) <> 0 AND w.lanes <> 1 << 63)) AS many_lanes
  FROM gpu_visits v JOIN snapshot_groups sg USING (snapshot_id, group_id)
  JOIN wave_rows r ON r.wave_id = sg.first_wave_id
  WHERE v.operation = 'barrier_all' GROUP BY v.snapshot_id HAVING max(v.state = 'waiting')) x
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = x.group_id
JOIN rounds USING (round_id)
WHERE x.workgroups > 1 OR x.scope IN ('wave', 'thread') AND x.waves > 1
  OR x.scope = 'thread' AND x.many_lanes
    AND (pe_count >= 64 OR round_id NOT IN (SELECT round_id FROM absent));

-- Competing callers take each other's signals, which is no fault of the network.
DELETE FROM findings
WHERE kind IN ('lost_signal', 'unreachable_host')
  AND round_id IN (SELECT round_id FROM findings WHERE kind = 'concurrent_callers');
