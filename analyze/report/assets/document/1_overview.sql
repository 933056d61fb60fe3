-- One report for each job, and what goes on its first screen. gather.h explains the directives.

-- @list reports
WITH nvidia AS (SELECT snapshot_id FROM devices WHERE vendor = 'nvidia')
SELECT r.round_id AS _round, r.job, r.sample,
  strftime('%Y-%m-%dT%H:%M:%SZ', r.time_ms / 1000, 'unixepoch') AS time, r.spread_ms,
  r.process_count, r.pe_count, r.missing_pes, r.repeated_pes,
  ranges(s.pid, 16) AS pids, count(DISTINCT s.host) AS host_count,
  max(sum(a.pe IS NOT NULL OR s.wave_count > 0), 1) AS _peers,
  sum(s.wave_count) AS wave_count, sum(a.state = 'unseen') AS unseen_count,
  max(s.wave_count > 0 OR s.gpu_status <> 'none' OR a.state = 'unseen' AND s.gpu_status IS NULL
    OR EXISTS (SELECT 1 FROM queues q WHERE q.snapshot_id = s.snapshot_id)) IS 1 AS has_gpu,
  max(s.snapshot_id IN (SELECT snapshot_id FROM runtimes)) OR EXISTS (
    SELECT 1 FROM report_groups g WHERE g.round_id = r.round_id AND in_library) AS has_rocshmem,
  CASE WHEN max(s.snapshot_id IN nvidia) THEN 'warp' ELSE 'wavefront' END AS wave_name,
  CASE WHEN max(s.snapshot_id IN nvidia) THEN 'warp' ELSE 'wf' END AS _wave_abbreviation,
  (SELECT max(1, min(8, 20000 / sum(process_count))) FROM report_groups g WHERE g.round_id = r.round_id)
    AS _word_limit,
  max(m.earlier_id IS NOT NULL) AS _has_earlier,
  EXISTS (SELECT 1 FROM queue_pairs) AS _has_pairs, EXISTS (SELECT 1 FROM ro_commands) AS _has_commands,
  EXISTS (SELECT 1 FROM mpi_messages) AS _has_messages, EXISTS (SELECT 1 FROM nccl_operations) AS _has_operations,
  EXISTS (SELECT 1 FROM problems) AS _has_problems, EXISTS (SELECT 1 FROM python_frames) AS _has_python
FROM rounds r CROSS JOIN activities a USING (round_id) CROSS JOIN snapshots s USING (snapshot_id)
CROSS JOIN round_members m USING (snapshot_id)
GROUP BY r.round_id
ORDER BY (SELECT CASE outcome WHEN 'shown' THEN 0 WHEN 'suspected' THEN 1 WHEN 'cannot tell' THEN 2 ELSE 3 END
          FROM verdicts v WHERE v.round_id = r.round_id), r.time_ms DESC, r.round_id;

-- @one reports.verdict
SELECT v.outcome, v.kind, v.summary, v.detail, v.advice, v.signature, v.signed
FROM verdicts v WHERE v.round_id = :_round;

-- @values reports.verdict.blamed_pes
SELECT pe FROM blamed WHERE round_id = :_round ORDER BY pe;

-- @one reports.totals
SELECT coalesce(sum(NOT is_culled), 0) AS groups, coalesce(sum(is_culled), 0) AS culled_groups,
  coalesce(sum(is_culled * wave_count), 0) AS culled_waves,
  coalesce(sum(in_library * wave_count), 0) AS library_waves,
  coalesce(sum((NOT in_library) * wave_count), 0) AS other_waves,
  :_has_patterns AS has_custom_cull,
  (SELECT count(*) FROM report_threads WHERE round_id = :_round) AS thread_groups
FROM report_groups WHERE round_id = :_round;

-- @list reports.findings
SELECT s.kind, k.area, s.certainty, s.count, s.message, s.evidence, k.advice,
  s.finding_id IN (SELECT finding_id FROM verdicts WHERE finding_id IS NOT NULL) AS is_verdict,
  f.pe, f.group_id, f.argument, '(' || w.wg_x || ',' || w.wg_y || ',' || w.wg_z || ')' AS workgroup,
  (SELECT name FROM group_places p WHERE p.group_id = f.group_id) AS call
FROM finding_summaries s CROSS JOIN findings f USING (finding_id)
CROSS JOIN finding_kinds k ON k.kind = s.kind
LEFT JOIN workgroups w ON w.workgroup_id = f.workgroup_id
WHERE s.round_id = :_round ORDER BY s.position;

-- @list reports.unmade_checks
SELECT DISTINCT message FROM unmade_checks WHERE round_id = :_round ORDER BY 1;

-- A class's `example` is that of its first process. Its `place` has a line only if all share it.
-- @list reports.nodes
SELECT n.node_id AS id, n.kind, n.label, n.is_root, n.process_count, r.is_helper IS 1 AS is_helper,
  CASE n.process_count WHEN 1 THEN (SELECT pid FROM snapshots s WHERE s.snapshot_id = n.snapshot_id) END
    AS pid,
  a.state, a.is_moving, a.group_id,
  CASE WHEN a.group_id IS NOT NULL THEN p.name WHEN h.places > 1 THEN printf('%s, at %d different lines',
    (SELECT call FROM thread_places k WHERE k.snapshot_id = a.snapshot_id AND k.tid = a.tid), h.places)
    ELSE a.host_place END AS place,
  a.label || ' ' || a.description AS example,
  CASE WHEN a.state IN ('waiting', 'barrier', 'unknown') AND NOT a.is_moving
    THEN (SELECT hint FROM group_hints h WHERE h.group_id = a.group_id) END AS hint,
  coalesce(t.group_count, 0) AS group_count, coalesce(t.wave_count, 0) AS wave_count,
  coalesce(t.place_waves, 0) AS place_waves
FROM graph_nodes n LEFT JOIN activities a ON a.snapshot_id = n.snapshot_id
LEFT JOIN report_ranks r ON r.snapshot_id = n.snapshot_id LEFT JOIN group_places p ON p.group_id = a.group_id
LEFT JOIN (
  SELECT m.node_id, count(DISTINCT k.host_place) AS places
  FROM activities k CROSS JOIN graph_members m USING (snapshot_id)
  WHERE k.round_id = :_round GROUP BY m.node_id) h ON h.node_id = n.node_id
LEFT JOIN (
  SELECT m.node_id, count(DISTINCT sg.group_id) AS group_count, sum(sg.wave_count) AS wave_count,
    sum(sg.wave_count * (here.name = telling.name)) AS place_waves
  FROM activities k CROSS JOIN graph_members m USING (snapshot_id)
  CROSS JOIN snapshot_groups sg USING (snapshot_id)
  CROSS JOIN group_places here ON here.group_id = sg.group_id
  CROSS JOIN group_places telling ON telling.group_id = k.group_id
  WHERE k.round_id = :_round GROUP BY m.node_id) t ON t.node_id = n.node_id
WHERE n.round_id = :_round ORDER BY n.is_root DESC, n.process_count = 0, a.pe IS NULL, n.process_count,
  n.node_id;

-- The text's summary. Unlike `nodes`, it merges processes that differ only in whom they wait for.
-- @list reports._classes
SELECT process_list(a.snapshot_id, a.pe, a.label) AS label, r.is_helper, a.is_moving,
  CASE WHEN a.state = 'endless' AND a.is_moving THEN 'running' ELSE a.state END AS state,
  CASE WHEN a.group_id IS NULL THEN a.host_place ELSE p.name END AS place,
  count(DISTINCT sg.group_id) AS group_count, sum(sg.wave_count * (here.name = p.name)) AS place_waves
FROM activities a CROSS JOIN report_ranks r USING (snapshot_id) CROSS JOIN graph_members m USING (snapshot_id)
CROSS JOIN graph_nodes n USING (node_id) LEFT JOIN group_places p ON p.group_id = a.group_id
LEFT JOIN snapshot_groups sg ON sg.snapshot_id = a.snapshot_id LEFT JOIN group_places here ON here.group_id = sg.group_id
WHERE a.round_id = :_round
GROUP BY a.snapshot_id IN report_blamed, n.is_root, a.pe IS NULL, r.is_helper, a.state, a.is_moving,
  coalesce(p.place, a.host_place)
ORDER BY a.snapshot_id IN report_blamed DESC, n.is_root DESC, a.pe IS NULL, count(DISTINCT a.snapshot_id),
  min(n.node_id);

-- The text's graph. A collective shares one line with its callers and those that it lacks, as in
-- `PEs 0-1,3 -> MPI_Barrier -> PE 2`. Waits for a root come first.
-- @list reports._links
WITH edges AS (
  SELECT e.*, w.kind = 'collective' AS is_from_call, w.label AS waiter_label, n.kind, n.label, n.is_root,
    n.kind = 'collective' AND w.kind = 'pes' AND e.awaited IN (SELECT waiter FROM graph_edges) AS is_merged
  FROM graph_edges e CROSS JOIN graph_nodes w ON w.node_id = e.waiter CROSS JOIN graph_nodes n ON n.node_id = e.awaited
  WHERE w.round_id = :_round),
members AS (
  SELECT m.node_id, a.snapshot_id, a.pe, a.label FROM activities a CROSS JOIN graph_members m USING (snapshot_id)
  WHERE a.round_id = :_round),
callers AS (
  SELECT e.awaited AS waiter, process_list(m.snapshot_id, m.pe, m.label) AS who
  FROM edges e JOIN members m ON m.node_id = e.waiter WHERE e.is_merged GROUP BY e.awaited)
SELECT c.who AS callers, e.waiter_label AS waiter, e.reason, e.certainty,
  CASE WHEN e.waiter = e.awaited AND count(*) > 1 THEN 'each other' WHEN count(DISTINCT e.awaited) = 1 THEN e.label
    ELSE process_list(m.snapshot_id, m.pe, m.label) END AS awaited
FROM edges e LEFT JOIN callers c USING (waiter) LEFT JOIN members m ON m.node_id = e.awaited
WHERE NOT e.is_merged
GROUP BY e.waiter, e.reason, e.certainty, e.is_root,
  CASE WHEN e.is_from_call AND e.kind = 'pes' THEN 0 ELSE e.awaited END
ORDER BY e.is_root DESC, min(e.awaited), e.is_from_call DESC, e.waiter;

-- @list reports.edges
SELECT e.waiter, e.awaited, w.label AS waiter_label, a.label AS awaited_label, e.certainty, e.reason
FROM graph_edges e CROSS JOIN graph_nodes w ON w.node_id = e.waiter
CROSS JOIN graph_nodes a ON a.node_id = e.awaited
WHERE w.round_id = :_round ORDER BY e.awaited, e.waiter;

-- @list reports.chain
SELECT a.actor_id AS id, a.kind, a.name AS label, a.place, a.role, a.snapshot_id AS process_id, c.step = 0 AS is_start,
  next.actor_id AS awaited, next.name AS awaited_label, e.reason, e.certainty
FROM report_chains c CROSS JOIN report_actors a USING (actor_id)
LEFT JOIN report_actors next ON next.actor_id = a.next_id AND a.next_id IN (SELECT actor_id FROM report_chains)
LEFT JOIN awaits e ON e.rowid = (
  SELECT rowid FROM awaits k WHERE k.actor_id = a.actor_id AND k.awaited_id = next.actor_id ORDER BY certainty)
WHERE c.round_id = :_round AND (next.actor_id IS NOT NULL OR c.step > 0) ORDER BY c.step;

-- @list reports.movements if _has_earlier
SELECT v.subject, v.moved AS has_moved, process_list(a.snapshot_id, a.pe, a.label) AS who,
  'in ' || a.label || ', ' || v.detail AS example, min(a.snapshot_id) AS _first,
  s.time_ms - (SELECT e.time_ms FROM round_members m CROSS JOIN snapshots e ON e.snapshot_id = m.earlier_id
               WHERE m.snapshot_id = a.snapshot_id) AS interval_ms
FROM activities a CROSS JOIN movements v USING (snapshot_id) CROSS JOIN snapshots s USING (snapshot_id)
WHERE a.round_id = :_round GROUP BY v.subject, v.moved ORDER BY v.moved DESC, who, v.subject;
