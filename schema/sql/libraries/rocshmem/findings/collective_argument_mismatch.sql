-- The PEs in a collective differ in a count, a root or a heap offset.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('collective_argument_mismatch', 620, 'job',
  'The count, the root and the heap offsets must be the same on every PE.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM call_parameters);

-- Pointers are compared as heap offsets, since each PE maps its heap at its own address. PEs that have
-- made unequal numbers of alltoall calls are not in the same one.
WITH passed AS (
  SELECT p.collective_id, p.pe, p.snapshot_id, p.group_id, k.function, k.name, k.level, v.is_entry_value,
    CASE WHEN k.kind <> 'pointer' THEN parameter_text(v.value, k.kind)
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
      SELECT 1 FROM present o CROSS JOIN rocshmem_calls first USING (actor_id), rocshmem_calls own
      WHERE c.operation = 'alltoall' AND o.collective_id = c.collective_id AND o.pe = c.pe_start
        AND own.actor_id = p.actor_id AND first.alltoall_sequence <> own.alltoall_sequence)),
camps AS (
  SELECT collective_id, function, name, level, value, count(*) AS count, pe_list(pe) AS pes, min(pe) AS pe,
    snapshot_id, group_id, sum(NOT is_entry_value) AS changeable
  FROM passed WHERE value IS NOT NULL GROUP BY collective_id, function, name, value),
-- The smallest camp is blamed, and of equal ones the last.
splits AS (
  SELECT *, min((count << 32) - pe), list_of(printf('%s: %s=%s', pes, name, value), '; ', 8) AS camps,
    sum(changeable) = 0 AS at_entry
  FROM camps GROUP BY collective_id, function, name HAVING count(*) > 1),
found AS (SELECT *, min(level) FROM splits GROUP BY collective_id, name)
INSERT INTO findings (kind, snapshot_id, group_id, argument, certainty, fault_key, message, evidence)
SELECT 'collective_argument_mismatch', snapshot_id, group_id, f.name,
  CASE WHEN at_entry THEN 'shown' ELSE 'suspected' END, printf('%s of %s', f.name, operation),
  printf('The PEs in %s disagree on %s: %s %s %s.',
    c.name, f.name, f.pes, CASE count WHEN 1 THEN 'passes' ELSE 'pass' END, value),
  camps || '.'
FROM found f JOIN collectives c USING (collective_id);
