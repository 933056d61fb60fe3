-- Host frames outside the C library.
CREATE TEMP VIEW own_frames AS
SELECT * FROM thread_frames WHERE module NOT GLOB 'libc[.-]*' AND module NOT GLOB 'libpthread*';

-- The thread that stands for a process is one in a call that others must join, or else the main thread.
WITH leads AS (
  SELECT t.snapshot_id, t.tid, h.activity, coalesce(h.call, own.function, top.function) AS call,
    CASE WHEN h.activity IN ('sleep', 'background') THEN 'idle' WHEN h.activity IS NOT NULL THEN 'waiting'
      WHEN t.stopped AND top.module NOT GLOB 'libc[.-]*' AND top.module NOT GLOB 'libpthread*' THEN 'running'
      ELSE 'idle' END AS state,
    coalesce(h.call, top.function, top.module, 'unnamed code') || coalesce(
      (SELECT printf(', under %s (%s:%s)', y.function, file_name(y.file), y.line)
       FROM python_frames y WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid AND y.depth = 0),
      CASE WHEN own.depth > coalesce(h.depth, 0) THEN ', called from ' || own.function END
        || coalesce(' (' || file_name(own.file) || ':' || own.line || ')', ''),
      '') AS place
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
  WHERE rounds.is_latest)
INSERT INTO actors (snapshot_id, kind, tid, is_lead, state, activity, call, place, fault_key, description)
SELECT snapshot_id, 'thread', tid, 1, state, activity, call, place, 'host ' || coalesce(call, ''),
  printf('is %sin %s.', CASE state WHEN 'running' THEN 'running ' END, place)
FROM leads;
