-- Host threads, grouped by their functions and their Python lines.

-- Lines and offsets can differ within a group, so its frames are those of one named thread.
-- @list reports.thread_groups
SELECT x.first >> 32 AS _first, x.thread_count, x.process_count, x.pes, x.who, x.process_ids, x.telling_ids,
  CASE WHEN :process_count = 1 THEN NULL WHEN x.process_count = :process_count THEN 'common'
    WHEN x.process_count = 1 THEN 'unique' ELSE 'uncommon' END AS spread,
  substr(x.names, 1, 200) AS names, x.has_main, a.label AS first_process, t.tid AS first_tid,
  t.signal, hex64(t.fault_address) AS fault_address, NOT t.stopped AS is_unstoppable, t.kernel_wait,
  c.activity, c.call, c.depth AS call_depth, h.hint, h.depth AS hint_depth, t.end_reason
FROM (
  SELECT min((t.snapshot_id << 32) + t.tid) AS first, count(*) AS thread_count,
    count(DISTINCT t.snapshot_id) AS process_count, ranges(a.pe) AS pes,
    ranges(t.snapshot_id) AS process_ids,
    ranges(CASE WHEN t.tid = a.tid THEN t.snapshot_id END) AS telling_ids,
    process_list(a.snapshot_id, a.pe, a.label) AS who,
    group_concat(DISTINCT t.name) AS names, max(t.is_main) AS has_main
  FROM activities a CROSS JOIN threads t USING (snapshot_id) WHERE a.round_id = :_round
  GROUP BY t.stack_hash, t.signal, t.stopped, t.kernel_wait, CASE WHEN :_has_python THEN (
    SELECT group_concat(printf('%d %s %s:%d', depth, function, file, line)) FROM python_frames y
    WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid) END) x
CROSS JOIN threads t ON t.snapshot_id = x.first >> 32 AND t.tid = x.first & 0xffffffff
CROSS JOIN activities a ON a.snapshot_id = t.snapshot_id
LEFT JOIN host_calls c ON c.stack_hash = t.stack_hash LEFT JOIN host_hints h ON h.stack_hash = t.stack_hash
ORDER BY t.signal IS NULL, c.activity IS 'background', NOT x.has_main, x.thread_count DESC, x.first;

-- @list reports.thread_groups.frames
SELECT depth, function, file, nullif(line, 0) AS line, inlined AS is_inlined, found_by, module,
  hex64(offset) AS offset, hex64(pc) AS pc
FROM thread_frames WHERE snapshot_id = :_first AND tid = :first_tid ORDER BY depth;

-- @list reports.thread_groups.python_frames if _has_python
SELECT depth, function, file, line, holds_gil AS has_gil
FROM python_frames WHERE snapshot_id = :_first AND tid = :first_tid ORDER BY depth;

-- @list notes
SELECT 'A Python process has no Python frames in its dump. With py-spy on the PATH, shmemcap records them.'
  AS message
FROM activities a CROSS JOIN snapshots s USING (snapshot_id)
WHERE NOT EXISTS (SELECT 1 FROM python_frames y WHERE y.snapshot_id = a.snapshot_id)
  AND a.snapshot_id NOT IN (SELECT snapshot_id FROM problems WHERE instr(message, 'py-spy'))
  AND (s.program GLOB '*/python[0-9]*' OR s.program GLOB '*/python' OR EXISTS (
    SELECT 1 FROM thread_frames f
    WHERE f.snapshot_id = a.snapshot_id AND f.tid = a.tid AND f.function GLOB '_PyEval_Eval*'))
LIMIT 1;
