-- A compare-and-swap is retried for ever on a word that holds a NaN.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('nan_retry', 260, 'wait', 1,
  'Compare the old and the expected value as integers, and find where the NaN comes from.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits JOIN wait_runs USING (wait_set_id) WHERE op IS NULL);

-- A NaN has all of its exponent set, and some of its mantissa. A word of all ones is more likely a marker.
WITH found AS (
  SELECT o.*, min(actor_id) FROM open_waits o CROSS JOIN wait_runs r USING (wait_set_id)
  WHERE r.op IS NULL AND r.field_op IS NULL AND r.value NOT IN (-1, 0xffffffff)
    AND CASE r.size WHEN 4 THEN r.value & 0x7fffffff > 0x7f800000
      WHEN 8 THEN r.value & 0x7fffffffffffffff > 0x7ff0000000000000 END
    AND EXISTS (SELECT 1 FROM local_writers w
      WHERE w.wait_set_id = r.wait_set_id AND w.run = r.run AND w.operation = 'compare-and-swap')
  GROUP BY o.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'nan_retry', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, %s keeps retrying a compare-and-swap on a NaN, which never equals itself.', label, place),
  printf('%s %s As a float, that is a NaN.', sentence(label), description)
FROM found f JOIN actors USING (actor_id);
