-- Groups of waves, merged across PEs. Nothing here visits every wave.

-- Without --all, text gives a brief group one line, so its frames and words are not gathered.
-- @list reports.groups if wave_count
WITH ranked AS (
  SELECT r.*, row_number() OVER (ORDER BY r.culprit_rank IS NULL, r.culprit_rank, r.stopped > 0 DESC, r.is_telling DESC,
      r.barrier = r.wave_count, r.in_culprit DESC, CASE WHEN r.is_telling THEN r.process_count END, r.wave_count DESC,
      r.hold DESC, r.waiting DESC, r.group_id) AS position,
    r.barrier = r.wave_count AND NOT r.is_telling
      AND (SELECT state FROM activities WHERE snapshot_id = r.first_id) <> 'barrier' AND NOT EXISTS (
        SELECT 1 FROM findings f CROSS JOIN finding_kinds USING (kind)
        WHERE f.round_id = :_round AND area = 'usage' AND f.snapshot_id = r.first_id) AS only_follows
  FROM report_groups r WHERE r.round_id = :_round AND NOT r.is_culled),
listed AS (
  SELECT *, culprit_rank IS NULL
    AND (only_follows OR sum(culprit_rank IS NULL AND NOT only_follows) OVER (ORDER BY position) > 4) AS is_brief
  FROM ranked)
SELECT r.group_id AS id, r.first_id AS _first, r.wave_count, r.workgroup_count, r.process_count, r.pes, r.who,
  CASE WHEN :_peers = 1 THEN NULL WHEN r.process_count = :_peers THEN 'common'
    WHEN r.process_count = 1 THEN 'unique' ELSE 'uncommon' END AS spread,
  2 * r.process_count > :_peers AS is_in_most, r.first_pes AS _first_pes,
  r.culprit_rank IS NOT NULL AS is_culprit, r.culprit_rank AS _rank,
  r.only_follows AS _only_follows, r.is_brief AS _is_brief, :_wants_all_groups OR NOT r.is_brief AS _is_detailed,
  r.culprit_rank IS NOT NULL AND :_wants_sources AS _wants_source,
  CASE r.hold WHEN 4 THEN 'stopped' WHEN 3 THEN 'stuck' WHEN 2 THEN 'suspected' WHEN 1 THEN 'transient'
    ELSE 'running' END AS status,
  r.waiting, r.barrier, r.running, r.stopped, r.unknown, r.active_lanes,
  (SELECT c.reason FROM activities a
   CROSS JOIN wave_classes c ON c.snapshot_id = a.snapshot_id AND c.group_id = r.group_id
   WHERE r.has_reason AND a.round_id = r.round_id AND c.reason IS NOT NULL LIMIT 1) AS reason,
  p.place, p.kernel, r.in_library AS is_in_library, k.name AS library, coalesce(k.call, k.function) AS call,
  CASE WHEN k.call IS NOT NULL THEN k.depth END AS entry_depth,
  CASE WHEN r.hold IN (2, 3) THEN replace(h.hint, 'RCCL', CASE k.name WHEN 'NCCL' THEN k.name ELSE 'RCCL' END) END
    AS hint,
  CASE WHEN r.hold IN (2, 3) THEN h.depth END AS hint_depth,
  s.end_reason, (SELECT label FROM activities WHERE snapshot_id = r.first_id) AS first_process,
  sg.first_wave_id, hex64(sg.pc) AS pc,
  r.waiting + r.running AND (:_wants_all_groups OR NOT r.is_brief) AS _wants_waits,
  min(16, 1 + 63 / r.process_count) AS _sampled_classes,
  (SELECT count(*) FROM report_boxes b WHERE b.snapshot_id = r.first_id AND b.group_id = r.group_id)
    AS box_count
FROM listed r CROSS JOIN groups g USING (group_id) CROSS JOIN stacks s USING (stack_id)
CROSS JOIN snapshot_groups sg ON sg.snapshot_id = r.first_id AND sg.group_id = r.group_id
LEFT JOIN group_places p ON p.group_id = r.group_id LEFT JOIN report_libraries k ON k.group_id = r.group_id
LEFT JOIN group_hints h ON h.group_id = r.group_id
ORDER BY r.position;

-- The frames whose source to look for, innermost first. excerpts.h explains the columns.
-- @list reports.groups._sites if _wants_source
SELECT f.file, f.line, f.base_name AS function, callee.base_name AS callee, s.host, s.start_time_ms, s.program
FROM group_frames f CROSS JOIN report_origins s ON s.snapshot_id = :_first
LEFT JOIN group_frames callee ON callee.group_id = f.group_id AND callee.depth = f.depth - 1
WHERE f.group_id = :id AND f.line > 0 AND f.base_name NOT GLOB '__*'
  AND f.depth > coalesce((SELECT depth FROM group_calls WHERE group_id = :id AND level > 0), -1)
ORDER BY f.depth LIMIT 4;

-- @list reports.groups.boxes if _is_detailed
SELECT queue_id, x, y, z, bit_ranges(mask) AS waves, wave_count
FROM report_boxes WHERE snapshot_id = :_first AND group_id = :id ORDER BY position LIMIT 32;

-- An argument is shown only if every wave of the group has that value, in every process. A library's inner
-- frames are folded, and so are those by which its own kernel dispatches to the call.
-- @list reports.groups.frames if _is_detailed
SELECT f.depth, f.function, a.arguments, f.file, nullif(f.line, 0) AS line, f.inlined AS is_inlined,
  f.found_by, hex64(f.code_offset) AS offset,
  (SELECT name FROM report_libraries k WHERE k.group_id = :id AND k.level > 0
     AND (f.depth < k.depth OR f.depth > k.depth AND f.level > 0 AND k.group_id IN (SELECT group_id FROM nccl_classes))
     AND f.depth NOT IN (0, :hint_depth)) AS folded_into
FROM group_frames f LEFT JOIN (
  SELECT level, group_concat(text, ', ') AS arguments FROM (
    SELECT p.level, coalesce(p.name, '#' || p.position) || '=' || argument_text(x.value, p.kind, p.type)
      AS text
    FROM (
      SELECT v.level, v.position, min(v.value) AS value
      FROM activities a CROSS JOIN snapshot_groups sg ON sg.snapshot_id = a.snapshot_id AND sg.group_id = :id
      CROSS JOIN argument_values v ON v.argument_set_id = sg.shared_set_id
      WHERE a.round_id = :_round
      GROUP BY v.level, v.position HAVING min(v.value) = max(v.value) AND count(*) = :process_count) x
    CROSS JOIN stack_parameters p ON p.stack_id = (SELECT stack_id FROM groups WHERE group_id = :id)
      AND p.level = x.level AND p.position = x.position
    ORDER BY p.level, p.position)
  GROUP BY level) a USING (level)
WHERE f.group_id = :id ORDER BY f.depth;

-- A sample of up to 8 runs of words, from the first few classes of each process. They are picked
-- round-robin, so that one process cannot fill the list. `is_sample` is set if any were left out.
-- @list reports.groups.waits if _wants_waits
SELECT x.wait_set_id AS _set, x.run AS _run, w.name, hex64(r.address) AS address, r.size, r.word_count, r.stride,
  w.holds GLOB '0x*' AS _in_hex, w.holds AS value, r.op, word_text(r.awaited, r.is_signed) AS awaited,
  w.condition, r.is_impossible, r.is_signed, r.is_lock, r.in_lds AS is_in_lds, x.has_deadline,
  x.state = 'running' AS is_satisfied, x.who, x.label AS first_process,
  CASE WHEN x.is_cut THEN 1 ELSE EXISTS (
    SELECT 1 FROM activities a WHERE a.round_id = :_round AND EXISTS (
      SELECT 1 FROM wave_classes k WHERE k.snapshot_id = a.snapshot_id AND k.group_id = :id
      LIMIT 1 OFFSET :_sampled_classes)) END AS is_sample
FROM (
  SELECT *, count(*) OVER () > 8 OR max(has_more_runs) OVER () AS is_cut FROM (
    SELECT r.wait_set_id, r.run, c.state, c.has_deadline, a.label, min(c.class_id) AS first_class,
      count(DISTINCT a.snapshot_id) AS process_count, total(a.snapshot_id = :_first) > 0 AS in_first,
      row_number() OVER (PARTITION BY a.snapshot_id ORDER BY min(c.class_id), r.run) AS turn,
      process_list(a.snapshot_id, a.pe, a.label) AS who,
      sum(CASE WHEN r.run = 3 THEN EXISTS (
        SELECT 1 FROM wait_runs o WHERE o.wait_set_id = r.wait_set_id AND o.run = 4) ELSE 0 END) AS has_more_runs
    FROM activities a
    CROSS JOIN wave_classes c ON c.class_id IN (
      SELECT class_id FROM wave_classes k WHERE k.snapshot_id = a.snapshot_id AND k.group_id = :id
      ORDER BY class_id LIMIT :_sampled_classes)
    CROSS JOIN wait_runs r ON r.wait_set_id = c.wait_set_id AND r.run < 4
    WHERE a.round_id = :_round
    GROUP BY r.region, coalesce(r.offset, r.address), r.size, r.word_count, r.stride, r.value, r.op,
      r.awaited, r.field_mask, r.field_op, r.field_awaited, r.is_lock, c.state, c.has_deadline
    ORDER BY turn, in_first DESC, process_count DESC, first_class, r.run LIMIT 9)) x
CROSS JOIN wait_runs r USING (wait_set_id, run)
CROSS JOIN wait_words w ON w.wait_set_id = r.wait_set_id AND w.run = r.run AND w.address = r.address
GROUP BY x.wait_set_id, x.run, x.state, x.has_deadline
ORDER BY turn, in_first DESC, x.process_count DESC, x.first_class, x.run LIMIT 8;

-- @list reports.groups.waits.neighbours
SELECT distance, CASE WHEN :_in_hex THEN hex64(value) ELSE word_text(value, :is_signed) END AS value
FROM neighbours WHERE wait_set_id = :_set AND run = :_run ORDER BY distance;
