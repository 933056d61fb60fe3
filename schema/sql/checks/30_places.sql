-- Puts into words where each group and each host is.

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
    AND EXISTS (SELECT 1 FROM own_frames k
      WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid AND depth = 0)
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
