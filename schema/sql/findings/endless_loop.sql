-- Running waves keep coming back to the same state.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('endless_loop', 250, 'wait',
  'Read the loop''s exit test with the data that it has: a full table, a list with a cycle, a step of 0 or a NaN. '
  || 'If it should poll, the compiler has moved the load out: make it atomic or volatile.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM places WHERE state = 'endless');

WITH found AS (
  SELECT a.*, g.routine, sum(p.running) AS waves
  FROM activities a JOIN group_places g USING (group_id) JOIN places p ON p.snapshot_id = a.snapshot_id
  WHERE a.state = 'endless' AND p.state = 'endless' GROUP BY a.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'endless_loop', f.snapshot_id, f.group_id, 'suspected', routine,
  printf('In %s, a loop in %s never ends.', f.label, w.place),
  printf('Replay brings %s back to the same registers and memory, and the loop polls no word.%s',
    CASE waves WHEN 1 THEN 'the one running wave' ELSE 'a sample of the ' || waves || ' running waves' END,
    (SELECT ' It holds up ' || victims || '.' FROM roots r WHERE r.actor_id = w.actor_id))
FROM found f JOIN actors w ON w.actor_id = f.waves_id;
