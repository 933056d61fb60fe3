-- No value of a polled word can end the wait.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('impossible_wait', 200, 'wait', 'absent_pe lost_signal',
   'The awaited value does not fit in the bits that are compared. Look for a counter that is wider than its field.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM wait_runs WHERE is_impossible);

WITH found AS (
  SELECT p.snapshot_id, p.group_id, w.name, w.address, w.condition, w.holds
  FROM places p CROSS JOIN wait_words w USING (wait_set_id)
  WHERE p.state = 'waiting' AND w.is_impossible GROUP BY p.snapshot_id, p.group_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'impossible_wait', snapshot_id, group_id, 'shown', fault_key,
  printf('In %s, %s waits for a condition that no value can meet%s.', label, place, ': ' || condition),
  printf('It polls %s, which holds %s.', coalesce(found.name, hex64(address)), holds)
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id);
