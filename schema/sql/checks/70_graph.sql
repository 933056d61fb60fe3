-- The wait-for graph and its cycles.

INSERT OR IGNORE INTO wait_edges
SELECT c.round_id, p.pe, -c.collective_id,
  CASE p.state WHEN 'waiting' THEN 'shown' ELSE 'suspected' END, 'waits in'
FROM present p JOIN collectives c USING (collective_id) WHERE p.state IN ('waiting', 'unknown')
UNION ALL
SELECT round_id, -collective_id, pe, certainty, 'not joined' FROM absent
UNION ALL
SELECT a.round_id, a.pe, r.owner_pe, 'suspected', 'polls its memory'
FROM (SELECT DISTINCT snapshot_id, region FROM notable_waits
      WHERE region_kind = 'peer_heap' AND NOT awaits_lock) n
JOIN activities a USING (snapshot_id)
CROSS JOIN regions r ON r.snapshot_id = n.snapshot_id AND r.name = n.region
WHERE a.pe <> r.owner_pe
UNION ALL
SELECT round_id, receiver, sender, 'suspected', 'write not delivered' FROM undelivered u
WHERE EXISTS (
  SELECT 1 FROM activities a WHERE a.round_id = u.round_id AND a.pe = u.receiver AND a.state = 'waiting');

CREATE TEMP VIEW chained_edges AS
SELECT 1 FROM wait_edges
WHERE awaited >= 0 AND (round_id, awaited) IN (SELECT round_id, waiter FROM wait_edges);

-- when: EXISTS (SELECT 1 FROM chained_edges)
-- Only edges that stand for a PE's own progress can close a cycle; a broken link is a cause itself.
CREATE TEMP TABLE holding_edges (
  round_id INTEGER, waiter INTEGER, awaited INTEGER,
  PRIMARY KEY (round_id, awaited, waiter)) WITHOUT ROWID;
INSERT INTO holding_edges
SELECT round_id, waiter, awaited FROM wait_edges WHERE reason IN ('waits in', 'polls its memory')
UNION ALL
SELECT round_id, -collective_id, pe FROM absent x
WHERE NOT EXISTS (SELECT 1 FROM present p WHERE p.snapshot_id = x.snapshot_id)
  OR EXISTS (SELECT 1 FROM held_up h WHERE h.collective_id = x.collective_id AND h.pe = x.pe);

-- A node from which no chain leads to a free one is in a cycle or behind one.
CREATE TEMP TABLE next_in_cycle (
  round_id INTEGER, waiter INTEGER, awaited INTEGER,
  PRIMARY KEY (round_id, waiter)) WITHOUT ROWID;
WITH RECURSIVE free(round_id, node) AS (
  SELECT round_id, awaited FROM holding_edges EXCEPT SELECT round_id, waiter FROM holding_edges
  UNION
  SELECT e.round_id, e.waiter
  FROM free f CROSS JOIN holding_edges e ON e.round_id = f.round_id AND e.awaited = f.node)
INSERT INTO next_in_cycle
SELECT round_id, waiter, min(awaited) FROM holding_edges
WHERE (round_id, waiter) NOT IN free GROUP BY round_id, waiter;

INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
WITH RECURSIVE
walk(round_id, node, steps) AS (
  SELECT round_id, max(waiter), count(*) FROM next_in_cycle GROUP BY round_id
  UNION ALL
  SELECT w.round_id, n.awaited, w.steps - 1
  FROM walk w CROSS JOIN next_in_cycle n ON n.round_id = w.round_id AND n.waiter = w.node
  WHERE w.steps > 0),
cycle(round_id, node) AS (
  SELECT round_id, node FROM walk WHERE steps = 0
  UNION
  SELECT c.round_id, n.awaited
  FROM cycle c CROSS JOIN next_in_cycle n ON n.round_id = c.round_id AND n.waiter = c.node)
SELECT 'wait_cycle', c.round_id, max(e.certainty), min(a.fault_key),
  printf('%s wait for each other in a cycle.', pe_list(a.pe)),
  substr(group_concat(a.label || CASE WHEN k.name IS NULL THEN ' polls the memory of PE ' || e.awaited
    ELSE printf(' waits for PE %d in %s', next.awaited, k.name) END, '; '), 1, 400) || '.'
FROM cycle c CROSS JOIN next_in_cycle n ON n.round_id = c.round_id AND n.waiter = c.node
CROSS JOIN wait_edges e ON e.round_id = n.round_id AND e.waiter = n.waiter AND e.awaited = n.awaited
LEFT JOIN activities a ON a.round_id = c.round_id AND a.pe = c.node
LEFT JOIN collectives k ON k.collective_id = -e.awaited
LEFT JOIN next_in_cycle next ON next.round_id = c.round_id AND next.waiter = e.awaited
WHERE c.round_id NOT IN (
  SELECT round_id FROM findings WHERE kind IN ('collective_mismatch', 'team_mismatch', 'host_device_barrier'))
GROUP BY c.round_id;

-- when: EXISTS (SELECT round_id FROM rounds WHERE process_count > 1 EXCEPT SELECT round_id FROM wait_edges)
-- Nothing records who should write a word in a PE's own heap. But when every PE waits for one, each
-- can only be waiting for another that waits. Other words may be a NIC's or the host's to write.
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'wait_cycle', r.round_id, 'suspected', min(a.fault_key),
  printf('%s all wait for words that none of them is left to write.', pe_list(a.pe)),
  (SELECT group_concat(label || ' ' || description, ' ')
   FROM (SELECT * FROM activities k WHERE k.round_id = r.round_id AND pe IS NOT NULL ORDER BY pe LIMIT 2))
FROM rounds r JOIN activities a USING (round_id) LEFT JOIN places p USING (snapshot_id, group_id)
WHERE r.missing_pes IS NULL AND r.repeated_pes IS NULL AND a.pe IS NOT NULL
  AND r.round_id NOT IN (SELECT round_id FROM wait_edges)
GROUP BY r.round_id
HAVING count(*) > 1 AND min(a.state = 'waiting' AND NOT p.is_lock AND a.snapshot_id NOT IN gpu_gaps
  AND (p.region_kind IS 'heap'
       OR a.group_id IN (SELECT group_id FROM group_calls WHERE operation = 'wait_until')));
