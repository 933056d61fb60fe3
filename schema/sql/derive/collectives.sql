-- The collectives that some PE is inside.
CREATE TABLE collectives (
  collective_id INTEGER PRIMARY KEY, -- counts from 1
  round_id      INTEGER NOT NULL, -- the round
  side          TEXT NOT NULL,    -- `gpu` or `host`
  operation     TEXT NOT NULL,    -- such as `barrier_all`; calls that pair up have the same one
  team          TEXT NOT NULL,    -- identifies the team across PEs; '' if it is unknown
  name          TEXT NOT NULL,    -- how messages name it
  pe_start      INTEGER, -- the team's first PE; NULL unless its members are evenly spaced
  stride        INTEGER, -- from one member to the next; NULL likewise
  size          INTEGER, -- how many members; NULL if unknown
  pes           TEXT NOT NULL,    -- the PEs inside it, such as `PEs 0-1,3`
  pe_count      INTEGER NOT NULL  -- how many they are
);

-- The PEs inside each collective.
CREATE TABLE present (
  collective_id INTEGER NOT NULL, -- the collective
  pe            INTEGER NOT NULL, -- the PE
  snapshot_id   INTEGER NOT NULL, -- its process
  actor_id      INTEGER NOT NULL, -- its waves or its thread in the call
  group_id      INTEGER,          -- those waves; NULL for a thread
  state         TEXT NOT NULL,    -- the actor's
  PRIMARY KEY (collective_id, pe)
) WITHOUT ROWID;
CREATE INDEX present_by_snapshot ON present (snapshot_id);

-- Every PE that each collective is for. With an unknown team, that is every PE of the job.
CREATE TABLE members (
  collective_id INTEGER NOT NULL, -- the collective
  pe            INTEGER NOT NULL, -- the PE
  member        INTEGER, -- its number in the team; NULL unless the team is evenly spaced
  snapshot_id   INTEGER, -- its process; NULL if it has no dump
  is_outside    INTEGER NOT NULL, -- 1 if it is not in `present`
  is_seen       INTEGER NOT NULL, -- 1 if its dump would show it inside, were it there
  PRIMARY KEY (collective_id, pe)
) WITHOUT ROWID;

-- The members that each collective is waiting for. A library may know better, and replace its rows.
CREATE TABLE absent (
  collective_id INTEGER NOT NULL, -- the collective
  pe            INTEGER NOT NULL, -- the member
  round_id      INTEGER NOT NULL, -- the round
  snapshot_id   INTEGER,          -- its process; NULL if it has no dump
  certainty     TEXT NOT NULL,    -- `suspected` if it may have left already, or may be no member; else `shown`
  evidence      TEXT,             -- a sentence on what the library's own state shows; NULL if it shows nothing
  PRIMARY KEY (collective_id, pe)
) WITHOUT ROWID;
CREATE INDEX absent_by_snapshot ON absent (snapshot_id);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM collective_calls);

CREATE TEMP TABLE calls AS
SELECT a.round_id, a.pe, a.snapshot_id, a.group_id, a.state, c.*,
  CASE a.kind WHEN 'thread' THEN 'host' ELSE 'gpu' END AS side
FROM collective_calls c CROSS JOIN actors a USING (actor_id) JOIN rounds r USING (round_id)
WHERE a.pe IS NOT NULL AND r.repeated_pes IS NULL;

INSERT INTO collectives (round_id, side, operation, team, name, pe_start, stride, size, pes, pe_count)
SELECT round_id, side, operation, team, min(name),
  CASE team WHEN 'world' THEN 0 ELSE max(pe_start) END, CASE team WHEN 'world' THEN 1 ELSE max(stride) END,
  CASE team WHEN 'world' THEN r.pe_count ELSE coalesce(max(size),
    (SELECT nullif(count(*), 0) FROM team_members t WHERE t.round_id = c.round_id AND t.team = c.team)) END,
  pe_list(pe), count(DISTINCT pe)
FROM calls c JOIN rounds r USING (round_id) GROUP BY round_id, side, operation, team
HAVING max(state IN ('waiting', 'unknown'))
ORDER BY round_id, count(DISTINCT pe) DESC, min(pe);

INSERT OR IGNORE INTO present
SELECT collective_id, pe, snapshot_id, actor_id, group_id, state
FROM calls JOIN collectives USING (round_id, side, operation, team) ORDER BY state <> 'waiting', actor_id;

WITH RECURSIVE spaced(collective_id, round_id, member, pe, stride, size) AS (
  SELECT collective_id, round_id, 0, coalesce(pe_start, 0), coalesce(stride, team = ''), size
  FROM collectives WHERE pe_start IS NOT NULL OR team = ''
  UNION ALL
  SELECT collective_id, round_id, member + 1, j.pe, stride, size
  FROM spaced c CROSS JOIN job_pes j USING (round_id)
  WHERE j.pe = c.pe + stride AND stride <> 0 AND (size IS NULL OR member + 1 < size)),
listed AS (
  SELECT collective_id, pe, member FROM spaced
  UNION ALL
  SELECT collective_id, pe, NULL FROM collectives CROSS JOIN team_members USING (round_id, team))
INSERT OR IGNORE INTO members
SELECT collective_id, l.pe, member, j.snapshot_id,
  NOT EXISTS (SELECT 1 FROM present p WHERE p.collective_id = l.collective_id AND p.pe = l.pe),
  j.snapshot_id IS NOT NULL AND CASE c.side WHEN 'host' THEN a.tid IS NOT NULL
    ELSE j.snapshot_id NOT IN gpu_gaps AND NOT EXISTS (
      SELECT 1 FROM places p JOIN groups USING (group_id) JOIN stacks USING (stack_id)
      WHERE p.snapshot_id = j.snapshot_id AND end_reason IS NOT NULL AND p.region_kind IS NULL) END
FROM listed l CROSS JOIN collectives c USING (collective_id)
CROSS JOIN job_pes j ON j.round_id = c.round_id AND j.pe = l.pe
LEFT JOIN activities a ON a.snapshot_id = j.snapshot_id;

INSERT INTO absent
SELECT collective_id, pe, round_id, snapshot_id,
  CASE WHEN team <> '' AND collective_id IN (
    SELECT collective_id FROM present JOIN collective_calls USING (actor_id) WHERE holds_all AND state = 'waiting')
  THEN 'shown' ELSE 'suspected' END, NULL
FROM members JOIN collectives USING (collective_id) WHERE is_outside AND is_seen;
