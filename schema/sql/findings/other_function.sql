-- Every PE waits on its GPU, most of them in one function and a few in another.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, is_last_resort, supersedes, advice) VALUES
  ('other_function', 740, 'job', 1, 1, 'wait_cycle', 'Make every PE launch the same operations in the same order.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits GROUP BY round_id HAVING min(pe) <> max(pe));

CREATE TEMP TABLE positions AS
SELECT a.*, g.kernel, g.routine FROM waiting_pes a JOIN group_places g USING (group_id);

-- With no majority, two PEs differ in their order if each has queued the kernel that the other runs.
WITH camps AS (
  SELECT round_id, kernel, routine, count(*) AS count, pe_list(pe) AS pes, min(pe), snapshot_id, label, description,
    row_number() OVER (PARTITION BY round_id ORDER BY count(*) DESC, min(pe)) AS place,
    sum(count(*)) OVER (PARTITION BY round_id) AS total
  FROM positions GROUP BY round_id, kernel, routine),
pairs AS (
  SELECT few.*, most.count AS most_count, most.pes AS most_pes, most.routine AS most_routine,
    most.label || ' ' || most.description AS most_story,
    most.kernel <> few.kernel AND 2 = (
      SELECT count(DISTINCT snapshot_id) FROM dispatches d
      WHERE (d.snapshot_id = few.snapshot_id AND instr(d.kernel, most.kernel)
          OR d.snapshot_id = most.snapshot_id AND instr(d.kernel, few.kernel))
        AND d.dispatch_id NOT IN (
          SELECT dispatch_id FROM class_launches l WHERE l.snapshot_id = d.snapshot_id AND dispatch_id)) AS is_swapped
  FROM camps most JOIN camps few USING (round_id) WHERE most.place = 1 AND few.place > 1),
found AS (SELECT * FROM pairs WHERE 2 * most_count > total OR is_swapped)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence, headline)
SELECT 'other_function', p.snapshot_id, p.group_id, 'suspected',
  printf('%s against %s', min(routine, most_routine), max(routine, most_routine)),
  printf('%s waits in %s, and %s in %s.', p.label, routine, most_pes, most_routine),
  printf('%s %s %s%s', p.label, p.description, most_story,
    CASE WHEN is_swapped THEN ' Each has queued the kernel that the other runs, so they launch them in opposite orders.' END),
  printf('%s %s in %s, while %s %s in %s.', pes, CASE count WHEN 1 THEN 'waits' ELSE 'wait' END, routine,
    most_pes, CASE most_count WHEN 1 THEN 'waits' ELSE 'wait' END, most_routine)
FROM found JOIN positions p USING (round_id, routine) WHERE p.kernel IS found.kernel;
