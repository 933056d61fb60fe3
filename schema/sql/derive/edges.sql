-- Completes the wait-for graph: collectives, the network, and edges that name only a rank.

INSERT INTO actors (round_id, kind, collective_id, state, call, label, fault_key)
SELECT round_id, 'collective', collective_id, 'waiting', name, name, operation FROM collectives;
CREATE TEMP TABLE collective_actors (collective_id INTEGER PRIMARY KEY, actor_id INTEGER);
INSERT INTO collective_actors SELECT collective_id, actor_id FROM actors WHERE kind = 'collective';

INSERT INTO awaits
SELECT p.actor_id, c.actor_id, NULL, CASE p.state WHEN 'waiting' THEN 'shown' ELSE 'suspected' END, 'waits in'
FROM present p JOIN collective_actors c USING (collective_id) WHERE p.state IN ('waiting', 'unknown')
UNION ALL
SELECT actor_id, NULL, pe, certainty, 'not joined' FROM absent JOIN collective_actors USING (collective_id)
UNION ALL
SELECT t.actor_id, a.waves_id, NULL, 'shown', 'waits for the GPU'
FROM actors t JOIN activities a USING (snapshot_id)
WHERE t.activity IN ('gpu_wait', 'hidden_sync') AND a.waves_id IS NOT NULL;

-- A broken link is a root of its own: its sender has done its part.
INSERT INTO actors (round_id, pe, kind, state, label, description)
SELECT DISTINCT round_id, sender, 'network', 'blocked', 'the network',
  printf('has not delivered the writes of PE %d.', sender)
FROM undelivered;

INSERT INTO awaits
SELECT a.waves_id, n.actor_id, NULL, 'suspected', 'write not delivered'
FROM actors n CROSS JOIN undelivered u ON u.round_id = n.round_id AND u.sender = n.pe
CROSS JOIN activities a ON a.round_id = u.round_id AND a.pe = u.receiver
WHERE n.kind = 'network' AND a.state = 'waiting';

-- Ranks that are awaited, but whose dump is missing or shows nothing.
INSERT INTO actors (round_id, snapshot_id, pe, kind, state, label, fault_key, description)
SELECT DISTINCT w.round_id, a.snapshot_id, e.awaited_pe, 'no dump', 'unknown', 'PE ' || e.awaited_pe,
  coalesce(a.fault_key, 'no dump'), coalesce(a.description, 'has no dump.')
FROM awaits e CROSS JOIN actors w USING (actor_id)
LEFT JOIN activities a ON a.round_id = w.round_id AND a.pe = e.awaited_pe
WHERE e.awaited_id IS NULL AND (a.thread_id IS NULL OR a.state = 'unseen');

-- A PE's host and its GPU go on apart. Waves wait for a PE's waves, or for its host to launch some. A
-- thread waits for a PE's host.
CREATE TEMP TABLE stand_ins (
  round_id INTEGER, pe INTEGER, side TEXT, actor_id INTEGER, PRIMARY KEY (round_id, pe, side)) WITHOUT ROWID;
INSERT OR IGNORE INTO stand_ins
SELECT * FROM (
  SELECT round_id, pe, 'gpu', coalesce(waves_id, CASE state WHEN 'host' THEN thread_id END) AS actor_id
  FROM activities
  UNION ALL SELECT round_id, pe, 'host', thread_id FROM activities
  UNION ALL
  SELECT round_id, pe, side, actor_id FROM actors, (SELECT 'gpu' AS side UNION ALL SELECT 'host')
  WHERE kind = 'no dump')
WHERE actor_id IS NOT NULL;

UPDATE awaits SET awaited_id = (
  SELECT s.actor_id FROM actors w LEFT JOIN collectives c USING (collective_id)
  CROSS JOIN stand_ins s ON s.round_id = w.round_id AND s.pe = awaits.awaited_pe
    AND s.side = coalesce(c.side, CASE w.kind WHEN 'thread' THEN 'host' ELSE 'gpu' END)
  WHERE w.actor_id = awaits.actor_id)
WHERE awaited_id IS NULL;
DELETE FROM awaits
WHERE awaited_id IS NULL OR awaited_pe IS NOT NULL AND actor_id IN (
  SELECT actor_id FROM actors JOIN rounds USING (round_id) WHERE repeated_pes IS NOT NULL);
