-- The open waits that only a fault on the GPU can explain: two looks agree, the host waits too, every PE has
-- a dump and a kernel, and the graph leads no further.
CREATE TABLE stuck_waits (
  actor_id    INTEGER PRIMARY KEY, -- the waves
  round_id    INTEGER NOT NULL, -- the round
  snapshot_id INTEGER NOT NULL, -- their process
  group_id    INTEGER NOT NULL, -- their group
  wait_set_id INTEGER NOT NULL, -- the words that the first of them polls
  victims     TEXT              -- the other PEs that wait for them; NULL if there are none
);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits);

INSERT INTO stuck_waits
SELECT actor_id, o.round_id, o.snapshot_id, o.group_id, o.wait_set_id, r.victims
FROM open_waits o JOIN activities a USING (snapshot_id) JOIN actors w USING (actor_id) LEFT JOIN roots r USING (actor_id)
WHERE a.is_still AND a.host_state IS 'waiting' AND coalesce(w.role, 'root') = 'root'
  AND o.round_id NOT IN (SELECT round_id FROM idle_peers UNION ALL SELECT round_id FROM rounds WHERE missing_pes NOT NULL);
