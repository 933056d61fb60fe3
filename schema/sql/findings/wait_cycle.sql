-- The wait-for graph has a cycle that waits for nothing outside itself.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('wait_cycle', 750, 'job',
  'Each waits before it does what the next one needs. Change that order in one of them.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM cycles UNION ALL SELECT 1 FROM open_waits);

WITH found AS (
  SELECT c.*, min(c.root_id), count(DISTINCT c.root_id) AS count, count(DISTINCT a.pe) AS pe_count,
    pe_list(a.pe) AS pes
  FROM actors a CROSS JOIN cycles c USING (root_id) WHERE a.role = 'cycle' AND NOT c.is_deadlock
  GROUP BY c.round_id, c.fault_key, c.certainty)
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'wait_cycle', round_id, certainty, fault_key,
  CASE WHEN pe_count > 1
    THEN printf('%s wait for each other in %s.', pes, CASE count WHEN 1 THEN 'a cycle' ELSE count || ' cycles' END)
    ELSE printf('The waits of %s form a cycle.', coalesce(pes, 'the job')) END,
  story
FROM found;

INSERT INTO suspects SELECT round_id, 'wait_cycle', pe FROM actors WHERE role = 'cycle';

-- Every PE waits for a word, and would write one like it only afterwards. Idle servers also all wait, but
-- they would write no such word, and their hosts are free to.
WITH waits AS (
  SELECT a.*, o.wait_set_id, p.region_kind IS 'heap' OR k.operation IS 'wait_until' AS is_symmetric
  FROM activities a JOIN open_waits o ON o.actor_id = a.waves_id
  JOIN places p ON p.snapshot_id = a.snapshot_id AND p.group_id = a.group_id
  LEFT JOIN group_calls k ON k.group_id = a.group_id
  WHERE a.pe IS NOT NULL AND NOT p.is_lock AND a.snapshot_id NOT IN gpu_gaps AND a.host_state IS 'waiting'),
polled AS (
  SELECT DISTINCT round_id, address % 4096 AS offset FROM waits CROSS JOIN wait_words USING (wait_set_id)),
writers AS (
  SELECT w.snapshot_id FROM waits w CROSS JOIN peer_stores s ON s.actor_id = w.waves_id
  WHERE (w.round_id, s.page_offset) IN polled AND s.is_flag AND s.value IS NOT 0 AND NOT s.is_queued AND s.waits_before
  UNION
  -- A write through a NIC is no store to the word. Replay stops at the atomics with which the library sends it.
  SELECT snapshot_id FROM waits w CROSS JOIN future_stores s USING (snapshot_id)
  WHERE w.is_symmetric AND NOT s.in_lds AND s.wave_id IS NOT NULL AND s.waits_before
    AND (s.region_kind IN ('queue_pair', 'ring') OR s.operation = 'compare-and-swap')
  UNION
  SELECT snapshot_id FROM waits WHERE is_symmetric AND snapshot_id NOT IN (SELECT snapshot_id FROM lookaheads)),
found AS (
  SELECT w.round_id, min(w.fault_key) AS fault_key, pe_list(w.pe) AS pes,
    list_of(w.label || ' ' || w.description, ' ', 2) AS story
  FROM waits w JOIN rounds r USING (round_id)
  WHERE r.missing_pes IS NULL AND r.repeated_pes IS NULL AND w.snapshot_id IN writers
    AND r.round_id NOT IN (SELECT round_id FROM wait_edges)
  GROUP BY w.round_id
  HAVING count(*) > 1 AND count(*) = (SELECT count(*) FROM job_pes j WHERE j.round_id = w.round_id))
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'wait_cycle', round_id, 'suspected', fault_key,
  printf('%s all wait, and each would signal a peer only after its own wait.', pes), story
FROM found;

INSERT INTO suspects SELECT round_id, 'wait_cycle', pe FROM job_pes
WHERE round_id NOT IN (SELECT round_id FROM cycles) AND round_id IN (SELECT round_id FROM findings WHERE kind = 'wait_cycle');
