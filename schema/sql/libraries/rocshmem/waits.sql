-- Waits on a PE's own sync arrays. These name the collective even where no frame does.
CREATE TABLE sync_waits (
  snapshot_id INTEGER NOT NULL, -- the process
  group_id    INTEGER NOT NULL, -- the waves
  slot        INTEGER, -- the first slot that they poll; NULL only in a damaged dump
  word_count  INTEGER NOT NULL, -- how many slots
  slot_step   INTEGER, -- from one to the next; NULL as `slot`
  awaited     INTEGER, -- as in `wait_runs`, so it may be NULL
  lanes       INTEGER NOT NULL, -- as in `wait_runs`
  array_id    INTEGER, -- the row of `sync_arrays`; NULL if only the pattern of the waits suggests one
  kind        TEXT NOT NULL,    -- as in `sync_arrays`
  team_id     INTEGER NOT NULL, -- as in `sync_arrays`; -1 without an `array_id`
  name        TEXT NOT NULL,    -- as in `sync_arrays`
  readable    INTEGER NOT NULL  -- as in `sync_arrays`
);
CREATE INDEX sync_waits_by_snapshot ON sync_waits (snapshot_id, group_id);

-- The waves that are inside a rocSHMEM collective.
CREATE TABLE rocshmem_calls (
  actor_id    INTEGER PRIMARY KEY, -- the waves
  snapshot_id INTEGER NOT NULL, -- their process
  group_id    INTEGER NOT NULL, -- their group
  operation   TEXT,    -- as in `group_calls`, with `sync` read as `barrier`; NULL if unknown
  team_id     INTEGER, -- as in `sync_waits`; NULL if unknown
  call        TEXT,    -- as in `group_calls`, so it may be NULL
  scope       TEXT,    -- as `call`
  algorithm   TEXT,    -- as `call`
  array_name  TEXT,    -- the sync array that they poll; NULL if none
  alltoall_sequence INTEGER -- as in `teams`, so it may be NULL
);
CREATE INDEX rocshmem_calls_by_snapshot ON rocshmem_calls (snapshot_id, operation);

-- The parameters of the API frames of each group that is inside a collective or a `_wg` or `_wave` call.
CREATE TABLE call_parameters (
  group_id INTEGER NOT NULL, -- the group
  level    INTEGER NOT NULL, -- the frame
  position INTEGER NOT NULL, -- the parameter
  function TEXT NOT NULL,    -- the frame's `base_name`
  name     TEXT NOT NULL,    -- as in `stack_parameters`
  kind     TEXT NOT NULL,    -- as in `stack_parameters`
  scope    TEXT,             -- as in `group_calls`, so it may be NULL
  PRIMARY KEY (group_id, level, position)
) WITHOUT ROWID;

-- The classes of waves that wait side by side in a workgroup, in processes that are inside a `_wg` call.
CREATE VIEW siblings AS SELECT
  s.shape_id,           -- the workgroups
  s.snapshot_id,        -- their process
  s.workgroup_count,    -- as in `shapes`
  s.first_workgroup_id, -- as in `shapes`
  c.class_id,           -- the waves
  c.group_id,           -- their group
  c.state,              -- `waiting` or `barrier`
  c.argument_set_id,    -- as in `wave_classes`
  c.shared_set_id,      -- as in `wave_classes`
  m.wave_mask,          -- as in `shape_members`
  m.wave_count,         -- as in `shape_members`
  k.scope               -- as in `group_calls`
FROM shapes s CROSS JOIN shape_members m USING (shape_id)
CROSS JOIN wave_classes c ON c.class_id = m.class_id LEFT JOIN group_calls k ON k.group_id = c.group_id
WHERE EXISTS (SELECT 1 FROM group_calls WHERE scope = 'wg')
  AND s.class_count > 1 AND c.state IN ('waiting', 'barrier')
  AND s.snapshot_id IN (SELECT snapshot_id FROM places JOIN group_calls USING (group_id) WHERE scope = 'wg');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM runtimes UNION ALL SELECT 1 FROM group_calls);

INSERT INTO sync_waits
SELECT n.snapshot_id, n.group_id, r.offset / y.slot_size, r.word_count, r.stride / y.slot_size, r.awaited,
  r.lanes, y.array_id, y.kind, y.team_id, y.name, y.readable
FROM notable_waits n CROSS JOIN wait_runs r USING (wait_set_id, run)
CROSS JOIN sync_arrays y ON y.snapshot_id = n.snapshot_id AND y.name = r.region AND NOT y.is_peer
WHERE r.region_kind = 'sync';

-- With no debug information the arrays have no names, but a direct barrier has a pattern: the members
-- await 1 at one offset in a page, and PE 0 awaits it N slots further on, where PE N is not among them.
INSERT INTO sync_waits
WITH flags AS (
  SELECT p.round_id, p.snapshot_id, p.group_id, p.pe, r.address % 4096 AS offset, r.lanes
  FROM runtimes CROSS JOIN places p USING (snapshot_id)
  CROSS JOIN wait_runs r ON r.wait_set_id = p.wait_set_id AND r.run = 0
  WHERE p.state = 'waiting' AND r.region IS NULL AND r.size = 8 AND r.word_count = 1
    AND r.op = '==' AND r.awaited = 1),
barriers AS (
  SELECT round_id, min(offset) AS start FROM flags WHERE pe > 0
  GROUP BY round_id HAVING min(offset) = max(offset))
SELECT f.snapshot_id, f.group_id, (f.offset - b.start) / 8, 1, 0, 1, f.lanes, NULL, 'barrier', -1, 'pSync', 0
FROM barriers b JOIN rounds USING (round_id) JOIN flags root ON root.round_id = b.round_id AND root.pe = 0
JOIN flags f ON f.round_id = b.round_id
WHERE (root.offset - b.start) / 8 BETWEEN 1 AND pe_count - 1
  AND (root.offset - b.start) / 8 NOT IN (SELECT pe FROM flags k WHERE k.round_id = b.round_id);

INSERT INTO rocshmem_calls
SELECT a.actor_id, a.snapshot_id, a.group_id,
  CASE WHEN k.is_collective THEN replace(k.operation, 'sync', 'barrier') ELSE w.kind END,
  CASE WHEN k.operation IN ('barrier_all', 'sync_all') THEN 0 ELSE coalesce(w.team_id,
    (SELECT t.team_id FROM snapshot_group_arguments v
     JOIN teams t ON t.snapshot_id = v.snapshot_id AND t.address = v.value
     WHERE v.snapshot_id = a.snapshot_id AND v.group_id = a.group_id AND v.level >= k.level)) END,
  k.call, k.scope, k.algorithm, w.name, NULL
FROM actors a LEFT JOIN group_calls k ON k.group_id = a.group_id AND k.library = 'rocshmem'
LEFT JOIN sync_waits w ON w.rowid = (
  SELECT min(rowid) FROM sync_waits s WHERE s.snapshot_id = a.snapshot_id AND s.group_id = a.group_id)
WHERE a.kind = 'waves' AND (k.is_collective OR w.kind IS NOT NULL);

UPDATE rocshmem_calls SET alltoall_sequence = (
  SELECT alltoall_sequence FROM teams t
  WHERE t.snapshot_id = rocshmem_calls.snapshot_id AND t.team_id = rocshmem_calls.team_id);

-- Waves at a workgroup barrier follow the ones that poll, which alone tell the team.
CREATE TEMP TABLE visits AS
SELECT v.*, a.round_id, a.pe, t.name AS team_name,
  CASE WHEN v.team_id = 0 THEN 'world' WHEN t.size IS NULL THEN ''
    ELSE printf('%s %d+%dk<%d', t.name, t.pe_start, t.stride, t.size) END AS team,
  CASE WHEN v.team_id < 0 THEN 0 ELSE t.pe_start END AS pe_start,
  CASE WHEN v.team_id < 0 THEN 1 ELSE nullif(t.stride, 0) END AS stride,
  CASE WHEN v.team_id < 0 THEN r.pe_count ELSE t.size END AS size
FROM rocshmem_calls v CROSS JOIN actors a USING (actor_id) JOIN rounds r USING (round_id)
LEFT JOIN teams t ON t.snapshot_id = v.snapshot_id AND t.team_id = v.team_id
  AND (t.team_id = 0 OR t.pe_start IS NOT NULL AND t.stride IS NOT NULL)
WHERE a.state <> 'barrier' OR NOT EXISTS (
  SELECT 1 FROM rocshmem_calls o CROSS JOIN actors k USING (actor_id)
  WHERE o.snapshot_id = v.snapshot_id AND o.operation = v.operation AND k.state <> 'barrier');

-- A PE that does not show its team is taken to be in the only one that others show, if it is a member.
CREATE TEMP TABLE sole_teams AS
SELECT round_id, operation, team, team_name, pe_start, stride, size FROM visits WHERE team <> ''
GROUP BY round_id, operation HAVING count(DISTINCT team) = 1;

UPDATE visits SET (team, team_name, pe_start, stride, size) = (
  SELECT team, team_name, pe_start, stride, size FROM sole_teams o
  WHERE (o.round_id, o.operation) = (visits.round_id, visits.operation))
WHERE rowid IN (
  SELECT v.rowid FROM visits v JOIN sole_teams o USING (round_id, operation)
  WHERE v.team = '' AND (o.team = 'world'
    OR (v.pe - o.pe_start) % o.stride = 0 AND (v.pe - o.pe_start) / o.stride BETWEEN 0 AND o.size - 1));

INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, pe_start, stride, size, name)
SELECT actor_id, operation, team, pe_start, stride, size,
  CASE
    WHEN team_id = -1 AND call IS NULL THEN 'what looks like a rocSHMEM barrier'
    WHEN call IS NULL THEN printf('rocSHMEM''s %s (%s)', operation, array_name)
    WHEN operation = 'barrier_all' OR team = '' THEN call
    WHEN team = 'world' THEN call || ' on the world team'
    ELSE printf(CASE WHEN stride = 1 THEN '%s on %s (PEs %d-%d)' WHEN size = 2 THEN '%s on %s (PEs %d,%d)'
        ELSE '%s on %s (PEs %d to %d in steps of %d)' END,
      call, team_name, pe_start, pe_start + (size - 1) * coalesce(stride, 0), stride) END
FROM visits;

-- Waves that poll a word in another PE's heap wait for that PE.
INSERT INTO awaits (actor_id, awaited_pe, certainty, reason)
SELECT a.actor_id, r.owner_pe, 'suspected', 'polls its memory'
FROM (SELECT DISTINCT n.snapshot_id, n.group_id, w.region
      FROM notable_waits n CROSS JOIN wait_runs w USING (wait_set_id, run)
      WHERE w.region_kind = 'peer_heap' AND NOT n.awaits_lock) n
CROSS JOIN actors a USING (snapshot_id, group_id)
CROSS JOIN regions r ON r.snapshot_id = n.snapshot_id AND r.name = n.region
WHERE a.pe <> r.owner_pe;
INSERT INTO call_parameters
SELECT k.group_id, p.level, p.position, f.base_name, p.name, p.kind, k.scope
FROM group_calls k JOIN groups g USING (group_id)
JOIN stack_frames f ON f.stack_id = g.stack_id AND f.level >= k.level AND f.base_name GLOB 'rocshmem_*'
JOIN stack_parameters p ON p.stack_id = f.stack_id AND p.level = f.level
WHERE (k.scope IN ('wg', 'wave') OR k.is_collective) AND p.name IS NOT NULL;
