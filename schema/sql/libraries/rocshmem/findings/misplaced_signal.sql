-- An alltoall's signals have arrived, but in other slots than those that are polled.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('misplaced_signal', 605, 'job', 'lost_signal unreachable_host',
   'Compare the slot that the sender computes with the waiter''s: one may count by team and the other by world.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM sync_waits WHERE kind = 'alltoall');

-- Each member has one slot in a call. With all of them in the same call, no more slots can be in use.
WITH polls AS (
  SELECT p.collective_id, p.snapshot_id, p.group_id, w.array_id, w.name, w.awaited, c.size, count(*) AS count,
    ranges(w.slot + n * w.slot_step) AS slots
  FROM collectives c CROSS JOIN present p USING (collective_id)
  CROSS JOIN sync_waits w ON w.snapshot_id = p.snapshot_id AND w.group_id = p.group_id
  CROSS JOIN numbers ON n < w.word_count
  WHERE w.kind = 'alltoall' AND c.pe_count = c.size AND c.collective_id IN (
    SELECT collective_id FROM present JOIN rocshmem_calls USING (actor_id)
    GROUP BY collective_id HAVING count(DISTINCT alltoall_sequence) < 2)
  GROUP BY p.collective_id, p.pe),
found AS (
  SELECT p.*, ranges(s.slot) AS set_slots FROM polls p CROSS JOIN sync_slots s USING (snapshot_id, array_id)
  WHERE s.value = p.awaited GROUP BY p.collective_id, p.snapshot_id HAVING count(*) + p.count > p.size)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'misplaced_signal', snapshot_id, group_id, 'suspected', operation,
  printf('In %s, the signals of %s have landed in other slots than those that it polls.', label, c.name),
  printf('It polls %s[%s], but %s[%s] are set. Together those are more slots than the team''s %d members use.',
    f.name, slots, f.name, set_slots, c.size)
FROM found f JOIN collectives c USING (collective_id) JOIN round_members USING (snapshot_id);
