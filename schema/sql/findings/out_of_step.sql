-- In an array with a slot for each rank, a few ranks count their calls differently from the rest.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('out_of_step', 705, 'job', 'value_passed wait_cycle',
   'It has skipped a call, or made one more than the others. Every rank must make each, even with nothing to send.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM unset_slots);

CREATE TEMP TABLE slots AS
SELECT o.*, s.pe AS owner, w.value, w.op, w.awaited, count(*) OVER (PARTITION BY o.actor_id) AS unset
FROM unset_slots s JOIN open_waits o USING (actor_id)
CROSS JOIN wait_words w ON w.wait_set_id = o.wait_set_id AND w.lanes = 1 << s.pe;

-- Either its slot has passed the awaited value, or most ranks wait for it alone, while it waits in the same
-- code for another value.
WITH ahead AS (
  SELECT s.*, min(s.pe), pe_list(s.pe) AS waiters, s.value AS count FROM slots s
  WHERE op = '==' AND value > awaited AND awaited > 0 GROUP BY round_id, owner
  UNION ALL
  SELECT s.*, min(s.pe), pe_list(s.pe), r.awaited FROM slots s JOIN rounds USING (round_id)
  JOIN open_waits own ON own.round_id = s.round_id AND own.pe = s.owner AND own.group_id = s.group_id
  CROSS JOIN wait_runs r ON r.wait_set_id = own.wait_set_id AND r.run = 0
  WHERE s.unset = 1 AND r.awaited <> s.awaited GROUP BY s.round_id, s.owner HAVING 2 * count(DISTINCT s.pe) > pe_count),
found AS (
  SELECT *, count(*) OVER (PARTITION BY round_id) AS owners FROM (SELECT * FROM ahead GROUP BY round_id, owner))
INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'out_of_step', f.round_id, j.snapshot_id, owner, 'suspected', fault_key,
  printf('PE %d is out of step in %s: it has counted to %d, and %s to %d.', owner, place, count, waiters, awaited),
  printf('%s %s That is the slot of PE %d.', label, description, owner)
FROM found f JOIN actors USING (actor_id) JOIN rounds r ON r.round_id = f.round_id
JOIN job_pes j ON j.round_id = f.round_id AND j.pe = owner
WHERE 2 * owners < pe_count;
