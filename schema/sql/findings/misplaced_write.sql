-- The word beside a polled one holds the awaited value.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('misplaced_write', 720, 'wait',
  'Compare the index that the sender computes with the waiter''s.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM neighbours WHERE value <> 0);

-- Among flags that several senders set, many neighbours hold the awaited value. A lone one stands out,
-- unless a sender may still be on its way, or the wait is for an array of flags.
WITH found AS (
  SELECT p.snapshot_id, p.group_id, p.wait, n.distance, n.address, n.value, r.is_signed, r.region,
    r.offset + n.address - r.address AS offset
  FROM places p CROSS JOIN wait_runs r ON r.wait_set_id = p.wait_set_id AND r.run = 0
  CROSS JOIN neighbours n ON n.wait_set_id = r.wait_set_id AND n.run = 0
  WHERE p.state = 'waiting' AND NOT r.is_lock AND r.op IN ('==', '>=', '>') AND abs(n.distance) = 1
    AND r.region_kind NOT IN ('sync', 'queue_pair', 'ring', 'lock') AND NOT p.has_more_words
    AND p.group_id NOT IN (SELECT group_id FROM group_calls WHERE is_collective OR call GLOB '*wait_until_[as]*')
    AND p.round_id NOT IN (
      SELECT round_id FROM activities
      WHERE group_id IS NOT NULL AND group_id NOT IN (SELECT group_id FROM group_calls WHERE is_collective)
      GROUP BY round_id HAVING count(DISTINCT group_id) > 1)
    AND n.value <> 0 AND n.value - (r.op = '>') = r.awaited
    AND (SELECT count(*) FROM neighbours k
         WHERE k.wait_set_id = r.wait_set_id AND k.run = 0 AND k.value <> r.value) = 1)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'misplaced_write', snapshot_id, group_id, 'suspected', fault_key,
  printf('In %s, the write that %s waits for may have landed one word too %s.', label, place,
    CASE WHEN distance < 0 THEN 'low' ELSE 'high' END),
  printf('It is %s The word at %s holds %s, and no other near it differs.', wait,
    coalesce(region || printf('+0x%x', offset), hex64(address)), word_text(value, is_signed))
FROM found JOIN group_places USING (group_id) JOIN round_members USING (snapshot_id);
