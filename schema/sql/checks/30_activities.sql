-- Puts into words where each group is and what each process is doing.

INSERT INTO group_places
SELECT group_id, name,
  name || coalesce(' (' || file_name(file) || ':' || nullif(line, 0) || ')',
    CASE WHEN is_called THEN ' (in ' || kernel || ')' END, ''),
  kernel, name || coalesce(CASE WHEN is_called THEN ' in ' || kernel END, ''), call_key
FROM (
  SELECT g.group_id, f.file, f.line, coalesce(c.level, f.level) > 0 AS is_called,
    coalesce(c.call, c.function, f.function, 'unnamed code at ' || hex64(f.code_offset), 'unnamed code')
      AS name,
    (SELECT k.base_name FROM stack_frames k WHERE k.stack_id = g.stack_id AND k.level = 0) AS kernel,
    coalesce(c.call, c.function) || coalesce(
      (SELECT group_concat(printf(' %s:%s', k.function, coalesce(k.line, k.code_offset)), '')
       FROM stack_frames k WHERE k.stack_id = g.stack_id AND k.level < c.level), '') AS call_key
  FROM groups g
  LEFT JOIN group_calls c USING (group_id)
  -- The line of the user's call, or the innermost frame that is not the compiler's own.
  LEFT JOIN stack_frames f ON f.stack_id = g.stack_id AND f.depth = CASE
    WHEN c.level > 0 THEN c.depth + 1
    WHEN c.level = 0 THEN c.depth
    ELSE coalesce((SELECT min(k.depth) FROM stack_frames k
                   WHERE k.stack_id = g.stack_id AND k.base_name NOT GLOB '__*'), 0) END);

-- One class for each group of each process, with its first polled word.
CREATE TEMP TABLE places (
  snapshot_id INTEGER, group_id INTEGER, round_id INTEGER, pe INTEGER, label, state, reason,
  wave_count INTEGER, running INTEGER, wait_set_id INTEGER, is_lock, region_kind, has_more_words, wait,
  PRIMARY KEY (snapshot_id, group_id)) WITHOUT ROWID;
INSERT INTO places
SELECT sg.snapshot_id, sg.group_id, m.round_id, m.pe, m.label,
  CASE WHEN sg.stopped THEN 'stopped' WHEN sg.waiting THEN 'waiting'
    WHEN sg.running AND c.wait_set_id IS NOT NULL THEN 'satisfied'
    WHEN sg.running THEN 'running' WHEN sg.unknown THEN 'unknown' ELSE 'barrier' END,
  c.reason, sg.wave_count, sg.running, c.wait_set_id, r.is_lock, r.region_kind,
  r.word_count > 1 OR next.run IS NOT NULL,
  (SELECT printf(
     CASE WHEN w.is_lock THEN 'waiting for the lock %s%.0s%s. It holds %s.'
       WHEN w.op IS NULL THEN 'polling %s%.0s%s. It holds %s.'
       ELSE 'waiting for %s %s%s. It holds %s.' END,
     coalesce(w.name, hex64(w.address)), w.op || ' ' || word_text(w.awaited, w.is_signed),
     CASE WHEN r.word_count > 1 OR next.run IS NOT NULL THEN ', among other words' ELSE '' END,
     word_text(w.value, w.is_signed))
   FROM wait_words w WHERE w.wait_set_id = r.wait_set_id AND w.run = 0 LIMIT 1)
FROM rounds JOIN round_members m USING (round_id)
CROSS JOIN snapshot_groups sg ON sg.snapshot_id = m.snapshot_id
CROSS JOIN wave_classes c ON c.class_id = (
  SELECT min(class_id) FROM wave_classes k
  WHERE k.snapshot_id = sg.snapshot_id AND k.group_id = sg.group_id
    AND (k.state = 'waiting' OR NOT sg.waiting))
LEFT JOIN wait_runs r ON r.wait_set_id = c.wait_set_id AND r.run = 0
LEFT JOIN wait_runs next ON next.wait_set_id = c.wait_set_id AND next.run = 1
WHERE rounds.is_latest;

-- Host frames outside the C library.
CREATE TEMP VIEW own_frames AS
SELECT * FROM thread_frames WHERE module NOT GLOB 'libc[.-]*' AND module NOT GLOB 'libpthread*';

-- A thread in a call that others must join says most, then the main thread.
CREATE TEMP TABLE host_places (
  snapshot_id INTEGER PRIMARY KEY, tid INTEGER, activity, name, place, is_busy);
INSERT INTO host_places
SELECT t.snapshot_id, t.tid, h.activity, coalesce(h.call, own.function, top.function),
  coalesce(h.call, top.function, top.module) || coalesce(
    (SELECT printf(', under %s (%s:%s)', y.function, file_name(y.file), y.line)
     FROM python_frames y WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid AND y.depth = 0),
    CASE WHEN own.depth > coalesce(h.depth, 0) THEN ', called from ' || own.function END
      || coalesce(' (' || file_name(own.file) || ':' || own.line || ')', ''),
    ''),
  h.activity IS NULL AND t.stopped
    AND EXISTS (SELECT 1 FROM own_frames k WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid AND depth = 0)
FROM rounds JOIN round_members m USING (round_id)
CROSS JOIN threads t ON t.snapshot_id = m.snapshot_id AND t.tid = (
  SELECT k.tid FROM threads k LEFT JOIN host_calls kh USING (stack_hash) WHERE k.snapshot_id = m.snapshot_id
  ORDER BY coalesce(kh.is_collective, 0) DESC, k.is_main DESC, k.tid LIMIT 1)
LEFT JOIN host_calls h USING (stack_hash)
LEFT JOIN thread_frames top ON top.snapshot_id = t.snapshot_id AND top.tid = t.tid AND top.depth = 0
LEFT JOIN thread_frames own ON own.snapshot_id = t.snapshot_id AND own.tid = t.tid AND own.depth = (
  SELECT min(k.depth) FROM own_frames k
  WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid AND k.depth > coalesce(h.depth, -1)
    AND k.function IS NOT NULL)
WHERE rounds.is_latest;

-- `may_work` marks a process that shows neither progress nor a sure wait: waves outside rocSHMEM's waits
-- that replay could not follow or has a doubt about, waves all at barriers, or a host that computes or is
-- between two kernels.
CREATE TEMP TABLE process_states AS
SELECT *,
  has_running OR coalesce(changed, state = 'host' AND is_busy, 0) AS is_moving,
  coalesce(NOT changed AND NOT has_running, 0) AS is_still,
  has_unfollowed OR state = 'barrier' OR state = 'host' AND (is_busy OR awaits_gpu OR queued IS NOT NULL)
    AS may_work
FROM (
  SELECT m.snapshot_id, m.round_id, m.pe, m.label, p.group_id, p.reason, p.wait, g.place, g.fault_key,
    h.tid, h.activity, h.place AS host_place, h.name AS host_name, coalesce(h.is_busy, 0) AS is_busy,
    coalesce(h.activity IN ('gpu_wait', 'hidden_sync'), 0) AS awaits_gpu,
    coalesce(p.state, CASE WHEN m.snapshot_id IN gpu_gaps THEN 'unseen' ELSE 'host' END) AS state,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id AND k.state = 'running')
      AS has_running,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id AND k.running AND k.wait NOT NULL)
      AS has_satisfied,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id
            AND (k.state = 'unknown' OR k.state = 'waiting' AND k.reason IS NOT NULL)
            AND k.group_id NOT IN (
              SELECT group_id FROM group_calls WHERE is_collective OR operation IN ('wait_until', 'quiet')))
      AS has_unfollowed,
    -- With a gap in either snapshot, only a change is known.
    (SELECT nullif(max(v.moved AND (v.subject <> 'main thread' OR s.wave_count = 0)),
       CASE WHEN m.snapshot_id IN gpu_gaps OR m.earlier_id IN gpu_gaps THEN 0 END)
     FROM movements v WHERE v.snapshot_id = m.snapshot_id) AS changed,
    (SELECT printf(', but queue %d holds %s', d.queue_id,
       CASE d.type WHEN 'kernel' THEN 'a launch of ' || coalesce(d.kernel, 'a kernel')
         ELSE 'a ' || d.type || ' packet' END)
     FROM dispatches d WHERE s.wave_count = 0 AND d.snapshot_id = m.snapshot_id AND d.type <> 'invalid'
     ORDER BY d.dispatch_id LIMIT 1) AS queued
  FROM rounds JOIN round_members m USING (round_id)
  CROSS JOIN snapshots s ON s.snapshot_id = m.snapshot_id
  -- Waves at a lock or a barrier follow another wave, so they say least.
  LEFT JOIN places p ON p.snapshot_id = m.snapshot_id AND p.group_id = (
    SELECT k.group_id FROM places k WHERE k.snapshot_id = m.snapshot_id
    ORDER BY CASE k.state WHEN 'stopped' THEN 0 WHEN 'running' THEN 1 WHEN 'satisfied' THEN 2
      WHEN 'waiting' THEN 3 + (k.is_lock OR k.region_kind IS 'lds') WHEN 'unknown' THEN 5 ELSE 6 END,
      k.wave_count DESC, k.group_id LIMIT 1)
  LEFT JOIN group_places g ON g.group_id = p.group_id
  LEFT JOIN host_places h ON h.snapshot_id = m.snapshot_id
  WHERE rounds.is_latest
  -- The limit keeps SQLite from repeating these subqueries at each use.
  LIMIT -1 OFFSET 0);
CREATE INDEX temp.process_states_by_snapshot ON process_states (snapshot_id);

INSERT INTO activities
SELECT snapshot_id, round_id, pe, label, state, group_id, is_moving, is_still, tid, activity, host_place,
  CASE WHEN group_id IS NOT NULL THEN fault_key
    WHEN state = 'host' THEN 'host ' || coalesce(host_name, '') ELSE state END,
  CASE state
    WHEN 'stopped' THEN printf('has stopped in %s: %s.', place, reason)
    WHEN 'waiting' THEN printf('is in %s, %s%s', place, wait, ' But ' || reason || '.')
    WHEN 'satisfied' THEN printf('is in %s, %s That already ends the wait.', place, wait)
    WHEN 'running' THEN printf('is running in %s.', place)
    WHEN 'barrier' THEN printf('is at a workgroup barrier in %s.', place)
    WHEN 'unknown' THEN printf('is in %s. Whether it waits there is unknown: %s.', place, reason)
    ELSE printf('%s%s%s.',
      CASE state WHEN 'host' THEN 'has no waves on a GPU' ELSE 'has GPU state that the dump does not show' END,
      queued, '. On the host it is ' || CASE WHEN is_busy THEN 'running in ' ELSE 'in ' END || host_place) END
FROM process_states;

-- The polled words that some check looks at, so that the rest are passed over once.
CREATE TEMP TABLE notable_waits AS
SELECT c.class_id, c.group_id, c.wave_count, c.first_wave_id, r.*,
  r.is_lock OR r.region_kind IS 'lock'
    OR coalesce(r.region GLOB '*lock' AND r.region_kind IN ('queue_pair', 'ring'), 0) AS awaits_lock
FROM wait_runs r CROSS JOIN wave_classes c ON c.wait_set_id = r.wait_set_id
WHERE c.state = 'waiting'
  AND (r.is_lock OR r.region_kind IN ('sync', 'peer_heap', 'queue_pair', 'ring', 'lock')
       OR r.op = '==' AND r.value > r.awaited)
  AND +c.snapshot_id IN (SELECT snapshot_id FROM activities)
ORDER BY c.class_id, r.run;
CREATE INDEX temp.notable_waits_by_snapshot ON notable_waits (snapshot_id, group_id);

-- How messages name the first word of each run.
CREATE TEMP VIEW run_names AS
SELECT wait_set_id, run, coalesce(name, hex64(address)) AS name FROM wait_words;
