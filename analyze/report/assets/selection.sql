-- What several of the document's queries share. `activities` lists the processes of the latest
-- rounds, so earlier samples are never counted.

-- Each group of each round. `hold` says how surely its waves are held up; see `status`.
CREATE TEMP TABLE report_groups AS
SELECT a.round_id, sg.group_id, min(a.snapshot_id) AS first_id, count(*) AS process_count,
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
  sg.group_id IN (SELECT group_id FROM group_calls) AS in_library, 0 AS is_culled
FROM activities a CROSS JOIN snapshot_groups sg USING (snapshot_id)
LEFT JOIN verdicts v ON v.round_id = a.round_id
LEFT JOIN (SELECT DISTINCT snapshot_id, group_id FROM wave_classes WHERE reason IS NOT NULL) d
  ON d.snapshot_id = sg.snapshot_id AND d.group_id = sg.group_id
GROUP BY a.round_id, sg.group_id;

-- `workgroups` has no index by snapshot, so this finds a process's through its waves.
CREATE TEMP VIEW process_workgroups AS
SELECT s.snapshot_id AS process, w.* FROM snapshots s CROSS JOIN workgroups w ON w.workgroup_id
  BETWEEN (SELECT workgroup_id FROM wave_rows WHERE wave_id = s.first_wave_id)
  AND (SELECT workgroup_id FROM wave_rows WHERE wave_id = s.last_wave_id);

-- Each group's waves in its first process, as boxes of workgroups that have the same waves in it.
CREATE TEMP TABLE report_boxes (snapshot_id, group_id, position, queue_id, x, y, z, mask, wave_count,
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
