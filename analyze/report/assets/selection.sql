-- What several of the document's queries share. `activities` lists the processes of the latest
-- rounds, so earlier samples are never counted.

CREATE TEMP VIEW report_blamed AS
SELECT snapshot_id FROM blamed CROSS JOIN activities USING (round_id, pe);

-- The process that each report starts from: that of the verdict's finding, else one that is blamed or
-- awaited, else one in the rarest place. `actor_id` is its waves or, if it has none, a host thread.
CREATE TEMP TABLE report_starts AS
SELECT v.round_id, a.snapshot_id, a.pe,
  coalesce((SELECT actor_id FROM actors k WHERE k.snapshot_id = f.snapshot_id AND k.group_id = f.group_id),
    a.waves_id, a.thread_id) AS actor_id
FROM verdicts v LEFT JOIN findings f ON f.finding_id = v.finding_id
CROSS JOIN activities a ON a.snapshot_id = coalesce(f.snapshot_id, (
  SELECT k.snapshot_id FROM activities k CROSS JOIN graph_members USING (snapshot_id)
  CROSS JOIN graph_nodes n USING (node_id) CROSS JOIN verdicts said ON said.round_id = k.round_id
  WHERE k.round_id = v.round_id
  ORDER BY k.snapshot_id NOT IN report_blamed, NOT n.is_root, k.pe IS NULL,
    said.outcome = 'cannot tell' AND instr(said.detail, k.label || ' ') <> 1,
    count(*) OVER (PARTITION BY k.fault_key), k.group_id IS NULL, n.process_count, k.pe
  LIMIT 1))
WHERE v.outcome <> 'none';

-- The chain of waits from that actor, and from any cycle in its process, as far as it stays in one rank.
CREATE TEMP TABLE report_chains AS
WITH RECURSIVE walk(round_id, actor_id, step) AS (
  SELECT round_id, actor_id, 0 FROM report_starts
  UNION
  SELECT round_id, root_id, 1 FROM cycles JOIN report_starts USING (round_id, snapshot_id)
  UNION
  SELECT w.round_id, next.actor_id, w.step + 1
  FROM walk w CROSS JOIN actors a ON a.actor_id = w.actor_id CROSS JOIN actors next ON next.actor_id = a.next_id
  WHERE w.step < 8 AND next.snapshot_id IS NOT NULL AND next.pe IS a.pe)
SELECT round_id, actor_id, min(step) AS step FROM walk GROUP BY round_id, actor_id ORDER BY step LIMIT 1000;

-- What goes under "Start Here", in the order of `rank`: a thread that faulted, then the chain from its
-- root backwards, then the other places in a cycle of ranks.
CREATE TEMP TABLE report_culprits (snapshot_id INTEGER, group_id INTEGER, tid INTEGER, rank INTEGER);
WITH candidates(actor_id, step) AS (
  SELECT actor_id, step FROM report_chains
  UNION ALL
  SELECT min(k.actor_id), 100 FROM report_starts s CROSS JOIN actors a USING (actor_id)
  CROSS JOIN actors k ON k.root_id = a.root_id AND k.role = 'cycle'
  WHERE a.role = 'cycle' AND k.pe <> a.pe AND k.place IS NOT a.place GROUP BY k.round_id, k.place)
INSERT INTO report_culprits
SELECT snapshot_id, group_id, tid, rank FROM (
  SELECT a.snapshot_id, a.group_id, a.tid, row_number() OVER (PARTITION BY a.round_id
    ORDER BY a.role IS 'victim', CASE a.role WHEN 'cycle' THEN step ELSE -step END) AS rank
  FROM candidates CROSS JOIN actors a USING (actor_id) WHERE a.kind IN ('waves', 'thread'))
WHERE rank <= 3
UNION ALL
SELECT t.snapshot_id, NULL, min(t.tid), 0 FROM report_starts CROSS JOIN threads t USING (snapshot_id)
WHERE t.signal IS NOT NULL AND t.fault_address IS NOT NULL GROUP BY t.snapshot_id;
CREATE INDEX temp.report_culprits_by_snapshot ON report_culprits (snapshot_id, tid);

-- What a source file is checked against. Another tool's core names its program without a folder.
CREATE TEMP VIEW report_origins AS
SELECT snapshot_id, host, start_time_ms, coalesce(
  (SELECT path FROM modules m WHERE m.snapshot_id = s.snapshot_id AND m.name = s.program), program) AS program
FROM snapshots s;

CREATE TEMP VIEW report_libraries AS
SELECT *, CASE WHEN library = 'rocshmem' THEN 'rocSHMEM'
  WHEN library = 'nccl' AND NOT EXISTS (SELECT 1 FROM devices WHERE vendor = 'nvidia') THEN 'RCCL'
  ELSE upper(library) END AS name
FROM group_calls;

-- Each group of each round. `hold` is the document's `status` as a number, from 0 (running) to 4 (stopped).
CREATE TEMP TABLE report_groups AS
SELECT a.round_id, sg.group_id, coalesce(max(c.snapshot_id), max(s.snapshot_id), min(a.snapshot_id)) AS first_id,
  count(*) AS process_count, min(c.rank) AS culprit_rank,
  max(a.group_id = sg.group_id) AS is_telling, max(s.snapshot_id IS NOT NULL) AS in_culprit,
  ranges(a.pe, 12) AS first_pes,
  ranges(a.pe) AS pes, process_list(a.snapshot_id, a.pe, a.label) AS who,
  sum(sg.wave_count) AS wave_count, sum(sg.workgroup_count) AS workgroup_count,
  sum(sg.waiting) AS waiting, sum(sg.barrier) AS barrier, sum(sg.running) AS running,
  sum(sg.stopped) AS stopped, sum(sg.unknown) AS unknown, sum(sg.active_lanes) AS active_lanes,
  max(CASE WHEN sg.stopped THEN 4
    WHEN sg.running = sg.wave_count THEN 0
    WHEN NOT a.is_still AND (a.is_moving OR a.state = 'satisfied' OR v.outcome = 'none') THEN 1
    WHEN sg.waiting AND d.group_id IS NOT NULL THEN 2
    WHEN sg.waiting OR sg.barrier AND (a.is_still OR a.state IN ('waiting', 'stopped')) THEN 3
    ELSE 2 END) AS hold,
  max(d.group_id IS NOT NULL) AS has_reason,
  sg.group_id IN (SELECT group_id FROM group_calls WHERE library = 'rocshmem') AS in_library, 0 AS is_culled
FROM activities a CROSS JOIN snapshot_groups sg USING (snapshot_id)
LEFT JOIN verdicts v ON v.round_id = a.round_id
LEFT JOIN report_starts s ON s.snapshot_id = a.snapshot_id
LEFT JOIN report_culprits c ON c.snapshot_id = a.snapshot_id AND c.group_id = sg.group_id
LEFT JOIN (SELECT DISTINCT snapshot_id, group_id FROM wave_classes WHERE reason IS NOT NULL) d
  ON d.snapshot_id = sg.snapshot_id AND d.group_id = sg.group_id
GROUP BY a.round_id, sg.group_id;

-- `workgroups` has no index by snapshot, so this finds a process's through its waves.
CREATE TEMP VIEW process_workgroups AS
SELECT s.snapshot_id AS process, w.* FROM snapshots s CROSS JOIN workgroups w ON w.workgroup_id
  BETWEEN (SELECT workgroup_id FROM wave_rows WHERE wave_id = s.first_wave_id)
  AND (SELECT workgroup_id FROM wave_rows WHERE wave_id = s.last_wave_id);

-- Each group's waves in its first process, as boxes of workgroups that have the same waves in it.
CREATE TEMP TABLE report_boxes (snapshot_id INTEGER, group_id INTEGER, position INTEGER, queue_id, x, y, z, mask, wave_count,
  PRIMARY KEY (snapshot_id, group_id, position)) WITHOUT ROWID;
INSERT INTO report_boxes
SELECT snapshot_id, group_id, min(position), queue_id, x, y, ranges(wg_z), mask, sum(wave_count) FROM (
  SELECT snapshot_id, group_id, min(position) AS position, queue_id, dispatch_id, x, every_x,
    ranges(wg_y) AS y, wg_z, mask, sum(wave_count) AS wave_count FROM (
    SELECT snapshot_id, group_id, min(workgroup_id) AS position, queue_id, dispatch_id, ranges(wg_x, 16) AS x,
      ranges(wg_x) AS every_x, wg_y, wg_z, mask, sum(wave_count) AS wave_count FROM (
      SELECT w.snapshot_id, c.group_id, w.workgroup_id, w.queue_id, w.dispatch_id, w.wg_x, w.wg_y, w.wg_z,
        sum(m.wave_mask) AS mask, sum(m.wave_count) AS wave_count
      FROM process_workgroups w
      CROSS JOIN shape_members m ON m.shape_id = w.shape_id
      CROSS JOIN wave_classes c ON c.class_id = m.class_id
      WHERE w.process IN (SELECT first_id FROM report_groups)
      GROUP BY w.workgroup_id, c.group_id)
    GROUP BY snapshot_id, group_id, queue_id, dispatch_id, mask, wg_z, wg_y)
  GROUP BY snapshot_id, group_id, queue_id, dispatch_id, mask, every_x, wg_z)
GROUP BY snapshot_id, group_id, queue_id, dispatch_id, mask, every_x, y;

-- The rank of each process. A helper has its owner's.
CREATE TEMP TABLE report_ranks (snapshot_id INTEGER PRIMARY KEY, pe INTEGER, is_helper INTEGER);
INSERT INTO report_ranks
SELECT a.snapshot_id, coalesce(a.pe, owner.pe), h.owner_id IS NOT NULL
FROM activities a LEFT JOIN helpers h USING (snapshot_id) LEFT JOIN activities owner ON owner.snapshot_id = h.owner_id;

-- Host threads that are in the same call from the same lines. `first` is snapshot_id << 32 | tid for
-- one of them, the culprit if it is among them. `position` goes round-robin over places, so that the first
-- few groups show different calls.
CREATE TEMP TABLE report_threads AS
SELECT *, row_number() OVER (PARTITION BY round_id ORDER BY
    culprit_rank IS NULL, culprit_rank, signal IS NULL, stopped, is_background, follows_waves, turn, pes IS NULL,
    telling_ids IS NULL, NOT in_culprit, NOT has_main,
    CASE WHEN telling_ids IS NULL THEN -thread_count ELSE thread_count END, first) AS position
FROM (
  SELECT *, row_number() OVER (PARTITION BY round_id, place, telling_ids IS NULL
    ORDER BY culprit_rank IS NULL, NOT in_culprit, thread_count, first) AS turn
  FROM (
    SELECT a.round_id, min(p.place) AS place, t.signal, t.stopped,
      coalesce(max((c.snapshot_id << 32) + c.tid), min((s.snapshot_id << 32) + t.tid),
        min((t.snapshot_id << 32) + t.tid)) AS first,
      min(c.rank) AS culprit_rank, max(s.snapshot_id IS NOT NULL) AS in_culprit,
      count(*) AS thread_count, count(DISTINCT t.snapshot_id) AS process_count, count(DISTINCT r.pe) AS pe_count,
      ranges(a.pe) AS pes, ranges(a.pe, 12) AS first_pes, ranges(t.snapshot_id) AS process_ids,
      ranges(CASE WHEN t.tid = a.tid THEN t.snapshot_id END) AS telling_ids,
      process_list(a.snapshot_id, a.pe, a.label) || CASE WHEN min(r.is_helper)
        THEN coalesce(' helping ' || pe_list(r.pe), '') ELSE '' END AS who,
      first_few(t.name) AS names, max(t.is_main) AS has_main,
      min(p.activity = 'gpu_wait' AND a.group_id IS NOT NULL AND t.signal IS NULL AND t.stopped
        AND NOT EXISTS (SELECT 1 FROM python_frames y WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid)) IS 1 AS follows_waves,
      min(t.tid <> a.tid AND t.signal IS NULL AND t.stopped AND c.rank IS NULL
        AND (p.activity IS 'background' OR coalesce(p.own_depth, p.python_depth) IS NULL)) IS 1 AS is_background
    FROM activities a CROSS JOIN report_ranks r USING (snapshot_id) CROSS JOIN threads t USING (snapshot_id)
    CROSS JOIN thread_places p ON p.snapshot_id = t.snapshot_id AND p.tid = t.tid
    LEFT JOIN report_starts s ON s.snapshot_id = a.snapshot_id
    LEFT JOIN (SELECT snapshot_id, tid, min(rank) AS rank FROM report_culprits GROUP BY 1, 2) c
      ON c.snapshot_id = t.snapshot_id AND c.tid = t.tid
    GROUP BY a.round_id, p.place_hash, t.signal, t.stopped, t.kernel_wait, (
      SELECT group_concat(printf('%s:%d', file, line)) FROM owned_python_frames y
      WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid AND y.owner IS NULL)));

-- A main thread is labelled as its process, which is ambiguous in a chain that has more of that process.
CREATE TEMP TABLE report_main_threads AS
SELECT a.snapshot_id, a.tid FROM report_chains CROSS JOIN actors a USING (actor_id)
CROSS JOIN activities p ON p.snapshot_id = a.snapshot_id AND p.label = a.label
CROSS JOIN threads t ON t.snapshot_id = a.snapshot_id AND t.tid = a.tid AND t.is_main
WHERE (SELECT count(*) FROM report_chains CROSS JOIN actors k USING (actor_id) WHERE k.snapshot_id = a.snapshot_id) > 1;

-- `name` is a label that is unique within the rank. `remark` is the part of the description after the
-- place, such as `waiting for the mutex a.`; NULL if there is none.
CREATE TEMP VIEW report_actors AS
SELECT *, CASE kind WHEN 'waves' THEN printf('Group %d of ', group_id)
    WHEN 'packet' THEN printf('the queued %s of ',
      (SELECT coalesce(kernel, type || ' packet') FROM dispatches d WHERE d.dispatch_id = actors.dispatch_id))
    WHEN 'thread' THEN CASE WHEN (snapshot_id, tid) IN (SELECT snapshot_id, tid FROM report_main_threads)
      THEN 'the main thread of ' ELSE '' END
    ELSE '' END || rtrim(label, ',') AS name,
  nullif(CASE WHEN instr(description, ' in ' || place)
    THEN ltrim(substr(description, instr(description, ' in ' || place) + length(place) + 4), ',. ')
    ELSE description END, '') AS remark
FROM actors;

-- What the threads at each place wait for. Threads that say the same share a row.
CREATE TEMP TABLE report_thread_waits AS
SELECT k.round_id, p.place_hash, CASE WHEN k.remark GLOB 'on *' THEN 'in ' || p.call || ' ' ELSE '' END || k.remark AS remark,
  min(k.actor_id) AS actor_id, ranges(k.snapshot_id) AS process_ids,
  CASE count(*) WHEN 1 THEN k.name ELSE process_list(a.snapshot_id, a.pe, a.label) END AS who,
  max(k.actor_id IN (SELECT actor_id FROM report_chains)) AS in_chain
FROM report_actors k CROSS JOIN thread_places p ON p.snapshot_id = k.snapshot_id AND p.tid = k.tid
CROSS JOIN activities a ON a.snapshot_id = k.snapshot_id
WHERE k.kind = 'thread' AND k.remark IS NOT NULL
GROUP BY k.round_id, p.place_hash, k.remark;
CREATE INDEX temp.report_thread_waits_by_place ON report_thread_waits (round_id, place_hash);
