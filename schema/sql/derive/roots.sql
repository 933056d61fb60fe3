-- The actors at which chains of waits end.
CREATE TABLE roots (
  actor_id    INTEGER PRIMARY KEY, -- the root
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER, -- its rank; NULL if unknown
  snapshot_id INTEGER, -- the rank's own process, even if the root is in a helper; NULL without a dump
  state       TEXT NOT NULL, -- the actor's
  victims     TEXT,    -- the other PEs that wait for it, however indirectly; NULL if there are none
  is_blamed   INTEGER NOT NULL, -- 0 if it is at work, or itself waits while the job has a surer root
  fault_key   TEXT NOT NULL, -- the actor's
  story       TEXT NOT NULL  -- what the rank and the root are doing, in sentences
);
CREATE INDEX roots_by_pe ON roots (round_id, pe);

CREATE TEMP TABLE victims (root_id INTEGER PRIMARY KEY, pes);
INSERT INTO victims
SELECT v.root_id, pe_list(v.pe) FROM actors v CROSS JOIN actors r ON r.actor_id = v.root_id
WHERE v.role = 'victim' AND v.pe IS NOT r.pe GROUP BY v.root_id;

INSERT INTO roots
SELECT r.actor_id, r.round_id, r.pe, a.snapshot_id, r.state, v.pes,
  r.state NOT IN ('running', 'satisfied') AND a.is_moving IS NOT 1
    AND (r.state IN ('idle', 'blocked', 'stopped', 'endless') OR r.round_id NOT IN (
      SELECT round_id FROM actors
      WHERE role = 'cycle' OR role = 'root' AND kind <> 'network' AND state IN ('idle', 'blocked', 'running'))),
  r.fault_key,
  coalesce(sentence(a.label || ' ' || a.description), '') || CASE
    WHEN r.actor_id = coalesce(a.waves_id, a.thread_id) OR r.kind = 'no dump' AND a.snapshot_id THEN ''
    WHEN r.actor_id = a.thread_id THEN ' On the host it ' || r.description
    ELSE CASE WHEN a.snapshot_id THEN ' ' ELSE '' END || sentence(r.label || ' ' || r.description) END
FROM actors r LEFT JOIN victims v ON v.root_id = r.actor_id LEFT JOIN helpers h USING (snapshot_id)
LEFT JOIN activities a ON a.snapshot_id = coalesce(h.owner_id, r.snapshot_id)
WHERE r.role = 'root' AND r.kind NOT IN ('collective', 'network');

-- The cycles of waits that wait for nothing outside themselves.
CREATE TABLE cycles (
  root_id       INTEGER PRIMARY KEY, -- the `root_id` of its actors
  round_id      INTEGER NOT NULL, -- the round
  snapshot_id   INTEGER, -- the process, if all its actors are in one; otherwise NULL
  certainty     TEXT NOT NULL, -- `suspected` if any of its edges is; else `shown`
  is_deadlock   INTEGER NOT NULL, -- 1 if it is shown, and among the threads of one process
  fault_key     TEXT NOT NULL, -- those of its first and last actor, in alphabetical order
  story         TEXT NOT NULL  -- what its first few actors are doing, in sentences
);
-- The story names a collective after a PE that waits in it, so it cannot begin with one.
WITH RECURSIVE walk(root_id, first_id, actor_id, step) AS (
  SELECT root_id, first_id, first_id, 0 FROM (
    SELECT root_id, CASE kind WHEN 'collective' THEN next_id ELSE actor_id END AS first_id
    FROM actors WHERE role = 'cycle' AND actor_id = root_id)
  UNION ALL
  SELECT w.root_id, first_id, a.next_id, step + 1 FROM walk w JOIN actors a USING (actor_id) WHERE a.next_id <> first_id)
INSERT INTO cycles
SELECT w.root_id, a.round_id,
  CASE WHEN min(a.snapshot_id) = max(a.snapshot_id) THEN a.snapshot_id END,
  max(e.certainty), min(a.kind = 'thread' AND e.certainty = 'shown' AND a.snapshot_id IS next.snapshot_id),
  printf('%s%s', min(a.fault_key), ' and ' || nullif(max(a.fault_key), min(a.fault_key))),
  group_concat(CASE WHEN w.step >= 6 THEN NULL
    WHEN a.kind = 'collective' THEN printf('That call lacks PE %d.', next.pe)
    ELSE sentence(printf('%s%s %s', CASE WHEN t.is_main AND a.is_lead AND a.snapshot_id = next.snapshot_id
      THEN 'the main thread of ' END, a.label, a.description)) END, ' ')
    || CASE WHEN count(*) > 6 THEN ' And so on, round the cycle.' ELSE '' END
FROM walk w CROSS JOIN actors a USING (actor_id) CROSS JOIN actors next ON next.actor_id = a.next_id
CROSS JOIN awaits e ON e.rowid = (
  SELECT rowid FROM awaits k WHERE k.actor_id = a.actor_id AND k.awaited_id = a.next_id ORDER BY certainty)
LEFT JOIN threads t ON t.snapshot_id = a.snapshot_id AND t.tid = a.tid
GROUP BY w.root_id;
