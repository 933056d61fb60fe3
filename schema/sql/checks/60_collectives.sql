-- Which PEs are inside which collective.

-- The PEs inside each collective, and the members that it lacks.
CREATE TEMP TABLE present (
  collective_id INTEGER, pe INTEGER, snapshot_id INTEGER, group_id INTEGER, state, scope, algorithm,
  is_unnamed, team_name, alltoall_sequence,
  PRIMARY KEY (collective_id, pe)) WITHOUT ROWID;
CREATE INDEX temp.present_by_snapshot ON present (snapshot_id);
CREATE TEMP TABLE absent (
  collective_id INTEGER, pe INTEGER, round_id INTEGER, snapshot_id INTEGER, word, certainty,
  PRIMARY KEY (collective_id, pe)) WITHOUT ROWID;
CREATE INDEX temp.absent_by_snapshot ON absent (snapshot_id);

CREATE TEMP VIEW collective_calls AS
SELECT 1 FROM group_calls WHERE is_collective UNION ALL SELECT 1 FROM host_calls WHERE is_collective;

-- when: EXISTS (SELECT 1 FROM runtimes UNION ALL SELECT 1 FROM collective_calls)
-- Waits on a PE's own sync arrays. These name the collective even where no frame does.
CREATE TEMP TABLE sync_waits AS
SELECT n.snapshot_id, n.group_id, n.offset / y.slot_size AS slot, n.word_count,
  n.stride / y.slot_size AS slot_step, n.awaited, n.lanes, y.array_id, y.kind, y.team_id, y.name, y.readable
FROM notable_waits n
CROSS JOIN sync_arrays y ON y.snapshot_id = n.snapshot_id AND y.name = n.region AND NOT y.is_peer
WHERE n.region_kind = 'sync';

-- With no debug information the arrays have no names, but a direct barrier has a pattern: members
-- await 1 at one place in a page, and PE 0 awaits it as many slots on as the number of a PE that is
-- not among them. Such a barrier gets the team -1, which is never more than suspected.
INSERT INTO sync_waits
WITH flags AS (
  SELECT p.round_id, p.snapshot_id, p.group_id, p.pe, r.address & 4095 AS offset, r.lanes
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
CREATE INDEX temp.sync_waits_by_snapshot ON sync_waits (snapshot_id, group_id);

CREATE TEMP TABLE gpu_visits AS
SELECT p.round_id, p.snapshot_id, p.pe, p.group_id, p.state, k.scope, k.algorithm, k.call,
  w.name AS array_name,
  CASE WHEN k.is_collective THEN replace(k.operation, 'sync', 'barrier') ELSE w.kind END AS operation,
  CASE WHEN k.operation IN ('barrier_all', 'sync_all') THEN 0 ELSE coalesce(w.team_id,
    (SELECT t.team_id FROM snapshot_group_arguments v
     JOIN teams t ON t.snapshot_id = v.snapshot_id AND t.address = v.value
     WHERE v.snapshot_id = p.snapshot_id AND v.group_id = p.group_id AND v.level >= k.level)) END AS team_id
FROM places p LEFT JOIN group_calls k USING (group_id)
LEFT JOIN sync_waits w ON w.rowid = (
  SELECT min(rowid) FROM sync_waits s WHERE s.snapshot_id = p.snapshot_id AND s.group_id = p.group_id)
WHERE k.is_collective OR w.kind IS NOT NULL;
CREATE INDEX temp.gpu_visits_by_snapshot ON gpu_visits (snapshot_id, operation);

-- Waves at a workgroup barrier follow the ones that poll, which alone tell the team.
CREATE TEMP TABLE visits AS
SELECT v.round_id, v.snapshot_id, v.pe, 'gpu' AS side, v.operation, v.group_id, v.state, v.scope,
  v.algorithm,
  coalesce(v.call, CASE v.team_id WHEN -1 THEN 'what looks like a rocSHMEM barrier'
    ELSE printf('rocSHMEM''s %s (%s)', v.operation, v.array_name) END) AS call,
  v.call IS NULL AS is_unnamed,
  CASE WHEN v.team_id = 0 THEN 'world' WHEN t.size IS NULL THEN ''
    ELSE printf('%s %d+%dk<%d', t.name, t.pe_start, t.stride, t.size) END AS team,
  t.name AS team_name, t.alltoall_sequence,
  CASE WHEN v.team_id <= 0 THEN 0 ELSE t.pe_start END AS pe_start,
  CASE WHEN v.team_id <= 0 THEN 1 ELSE nullif(t.stride, 0) END AS stride,
  CASE WHEN v.team_id <= 0 THEN r.pe_count ELSE t.size END AS size
FROM gpu_visits v JOIN rounds r USING (round_id)
LEFT JOIN teams t ON t.snapshot_id = v.snapshot_id AND t.team_id = v.team_id
  AND (t.team_id = 0 OR t.pe_start IS NOT NULL AND t.stride IS NOT NULL)
WHERE v.pe IS NOT NULL AND r.repeated_pes IS NULL AND (v.state <> 'barrier' OR NOT EXISTS (
  SELECT 1 FROM gpu_visits o
  WHERE o.snapshot_id = v.snapshot_id AND o.operation = v.operation AND o.state <> 'barrier'))
UNION ALL
-- MPI's communicators and the host's teams are not in the dump.
SELECT a.round_id, a.snapshot_id, a.pe, 'host', replace(coalesce(h.operation, h.call), 'sync', 'barrier'),
  NULL, 'waiting', NULL, NULL, h.call, 0, CASE WHEN world THEN 'world' ELSE '' END, NULL, NULL,
  CASE WHEN world THEN 0 END, CASE WHEN world THEN 1 END, CASE WHEN world THEN r.pe_count END
FROM activities a JOIN rounds r USING (round_id)
CROSS JOIN threads t ON t.snapshot_id = a.snapshot_id AND t.tid = a.tid
JOIN (SELECT *, activity IN ('init', 'finalize', 'malloc') OR operation IN ('barrier_all', 'sync_all')
  AS world
      FROM host_calls WHERE is_collective) h USING (stack_hash)
WHERE a.pe IS NOT NULL AND r.repeated_pes IS NULL;

-- A PE that does not show its team is taken to be in the only one that others show, if it is a member.
CREATE TEMP TABLE sole_teams AS
SELECT round_id, side, operation, team, team_name, pe_start, stride, size FROM visits WHERE team <> ''
GROUP BY round_id, side, operation HAVING count(DISTINCT team) = 1;

UPDATE visits SET (team, team_name, pe_start, stride, size) = (
  SELECT team, team_name, pe_start, stride, size FROM sole_teams o
  WHERE (o.round_id, o.side, o.operation) = (visits.round_id, visits.side, visits.operation))
WHERE rowid IN (
  SELECT v.rowid FROM visits v JOIN sole_teams o USING (round_id, side, operation)
  WHERE v.team = '' AND (o.team = 'world'
    OR (v.pe - o.pe_start) % o.stride = 0 AND (v.pe - o.pe_start) / o.stride BETWEEN 0 AND o.size - 1));

INSERT INTO collectives (round_id, side, operation, team, name, pe_start, stride, size, pes, pe_count)
SELECT round_id, side, operation, team,
  min(call) || CASE
    WHEN side = 'host' THEN ' on the host'
    WHEN operation = 'barrier_all' OR min(is_unnamed) OR team = '' THEN ''
    WHEN team = 'world' THEN ' on the world team'
    ELSE printf(CASE max(stride) WHEN 1 THEN ' on %s (PEs %d-%d)'
      ELSE ' on %s (PEs %d to %d in steps of %d)' END,
      max(team_name), max(pe_start), max(pe_start + (size - 1) * coalesce(stride, 0)), max(stride)) END,
  max(pe_start), max(stride), max(size), pe_list(pe), count(DISTINCT pe)
FROM visits GROUP BY round_id, side, operation, team
HAVING max(state IN ('waiting', 'unknown'))
ORDER BY round_id, count(DISTINCT pe) DESC, min(pe);

INSERT OR IGNORE INTO present
SELECT c.collective_id, v.pe, v.snapshot_id, v.group_id, v.state, v.scope, v.algorithm, v.is_unnamed,
  v.team_name, v.alltoall_sequence
FROM visits v JOIN collectives c USING (round_id, side, operation, team)
ORDER BY v.state <> 'waiting', v.group_id;
