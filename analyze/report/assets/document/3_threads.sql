-- Groups of host threads.

-- Inside a library, frames can differ within a group, so they are those of one named thread.
-- @list reports.thread_groups
SELECT x.position AS id, x.first >> 32 AS _first, x.thread_count, x.process_count, x.pes, x.who,
  x.first_pes AS _first_pes, x.process_ids, x.telling_ids,
  CASE WHEN :process_count = 1 THEN NULL WHEN x.process_count = 1 THEN 'unique'
    WHEN x.process_count = :process_count OR x.pe_count = :_peers THEN 'common' ELSE 'uncommon' END AS spread,
  2 * x.process_count > :process_count OR 2 * x.pe_count > :_peers AS is_in_most, x.is_background,
  x.is_background OR x.follows_waves AS _is_brief, t.name AS _name,
  x.culprit_rank IS NOT NULL AS is_culprit,
  x.culprit_rank AS _rank, x.culprit_rank IS NOT NULL AND :_wants_sources AS _wants_source,
  x.names, x.has_main, a.label AS first_process, t.tid AS first_tid,
  t.signal, hex64(t.fault_address) AS fault_address, NOT t.stopped AS is_unstoppable, t.kernel_wait,
  c.activity, c.call, c.depth AS call_depth, h.hint, h.depth AS hint_depth, t.end_reason,
  p.place, coalesce(p.entry_depth, 0) AS shared_depth, p.python_depth AS _python_depth
FROM report_threads x CROSS JOIN threads t ON t.snapshot_id = x.first >> 32 AND t.tid = x.first & 0xffffffff
CROSS JOIN thread_places p ON p.snapshot_id = t.snapshot_id AND p.tid = t.tid
CROSS JOIN activities a ON a.snapshot_id = t.snapshot_id
LEFT JOIN host_calls c ON c.stack_hash = t.stack_hash LEFT JOIN host_hints h ON h.stack_hash = t.stack_hash
WHERE x.round_id = :_round AND (x.position <= 200 OR :_wants_all_stacks)
ORDER BY x.position;

-- @list reports.thread_groups.frames
SELECT depth, function, file, nullif(line, 0) AS line, inlined AS is_inlined, found_by, module,
  hex64(offset) AS offset, hex64(pc) AS pc,
  CASE WHEN depth > 0 AND (depth < :shared_depth OR depth NOT IN (:shared_depth, :call_depth, :hint_depth))
    THEN coalesce(owner, CASE WHEN depth < :shared_depth THEN 'the library' END) END AS folded_into
FROM owned_frames WHERE snapshot_id = :_first AND tid = :first_tid ORDER BY depth;

-- All are folded but the innermost, the user's own, and the library function that the user called.
-- @list reports.thread_groups.python_frames if _has_python
SELECT depth, function, file, line, holds_gil AS has_gil,
  CASE WHEN depth NOT IN (0, :_python_depth - 1) THEN owner END AS folded_into
FROM owned_python_frames WHERE snapshot_id = :_first AND tid = :first_tid ORDER BY depth;

-- @list reports.thread_groups.waits
SELECT who, process_ids, remark AS description, count(*) OVER () AS total FROM report_thread_waits
WHERE round_id = :_round
  AND place_hash = (SELECT place_hash FROM thread_places WHERE snapshot_id = :_first AND tid = :first_tid)
ORDER BY in_chain DESC, actor_id LIMIT 16;

-- The frames whose source to look for, Python's first. excerpts.h explains the columns.
-- @list reports.thread_groups._sites if _wants_source
SELECT f.file, f.line, f.function, f.callee, s.host, s.start_time_ms,
  CASE WHEN is_compiled THEN s.program END AS program,
  (SELECT call FROM thread_places p WHERE p.snapshot_id = :_first AND p.tid = :first_tid
     AND NOT is_compiled AND p.python_depth = f.depth AND p.call IS NOT f.function) AS call
FROM (
  SELECT 0 AS is_compiled, depth, owner, file, line, CASE WHEN function NOT GLOB '<*' THEN function END AS function,
    lag(function) OVER (ORDER BY depth) AS callee
  FROM owned_python_frames WHERE snapshot_id = :_first AND tid = :first_tid
  UNION ALL
  SELECT 1, depth, CASE WHEN depth <= :call_depth AND :call_depth THEN 'call' ELSE owner END, file, line, base_name,
    lag(base_name) OVER (ORDER BY depth)
  FROM owned_frames WHERE snapshot_id = :_first AND tid = :first_tid) f
CROSS JOIN report_origins s ON s.snapshot_id = :_first
WHERE f.owner IS NULL AND f.line > 0 ORDER BY is_compiled, depth LIMIT 4;

-- @list reports.thread_places
SELECT p.place, count(*) AS thread_count, process_list(a.snapshot_id, a.pe, a.label) AS who,
  count(*) OVER () AS total
FROM activities a CROSS JOIN threads t USING (snapshot_id)
CROSS JOIN thread_places p ON p.snapshot_id = t.snapshot_id AND p.tid = t.tid
WHERE a.round_id = :_round GROUP BY p.place ORDER BY max(t.tid = a.tid) DESC, count(*) DESC, p.place LIMIT 1000;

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
