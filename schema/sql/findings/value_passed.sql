-- A word is above the value that an `==` test awaits.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('value_passed', 710, 'wait',
  'If the word only rises, wait with >= rather than ==. Otherwise look for a later call that reuses it too soon.');

-- A word that is awaited to be 0 is a lock or a countdown, and one with its top bit set is a marker.
WITH found AS (
  SELECT n.snapshot_id, n.group_id, min(n.class_id), wait_set_id, run, region_kind
  FROM notable_waits n CROSS JOIN wait_runs USING (wait_set_id, run)
  WHERE op = '==' AND awaited > 0 AND value > awaited AND value >> (size * 8 - 1) = 0 AND NOT awaits_lock
  GROUP BY n.snapshot_id, n.group_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'value_passed', snapshot_id, group_id, CASE region_kind WHEN 'sync' THEN 'shown' ELSE 'suspected' END,
  fault_key,
  printf('In %s, the word at %s has gone past the value that %s waits for.', label,
    (SELECT coalesce(w.name, hex64(w.address)) FROM wait_words w WHERE w.wait_set_id = found.wait_set_id AND w.run = found.run), place),
  (SELECT printf('It holds %s, and the wait is for %s.', holds, condition)
   FROM wait_words w WHERE w.wait_set_id = found.wait_set_id AND w.run = found.run)
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id);
