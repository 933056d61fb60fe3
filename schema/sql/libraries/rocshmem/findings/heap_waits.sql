-- Nothing records who should write a word in a PE's own heap. But when every PE waits for one, each
-- can only be waiting for another that waits. Other words may be a NIC's or the host's to write.
WITH found AS (
  SELECT r.round_id, min(a.fault_key) AS fault_key, pe_list(a.pe) AS pes,
    list_of(a.label || ' ' || a.description, ' ', 2) AS story
  FROM rounds r JOIN activities a USING (round_id) LEFT JOIN places p USING (snapshot_id, group_id)
  WHERE r.missing_pes IS NULL AND r.repeated_pes IS NULL AND a.pe IS NOT NULL
    AND r.round_id NOT IN (SELECT round_id FROM wait_edges)
  GROUP BY r.round_id
  HAVING count(*) > 1 AND min(a.state = 'waiting' AND NOT p.is_lock AND a.snapshot_id NOT IN gpu_gaps
    AND (p.region_kind IS 'heap' OR a.group_id IN (SELECT group_id FROM group_calls WHERE operation = 'wait_until'))))
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'wait_cycle', round_id, 'suspected', fault_key,
  printf('%s all wait for words that none of them is left to write.', pes), story
FROM found;
