-- On a busy host, a look often finds a thread whose sleep has ended but which has not run since. It is judged as asleep.
INSERT OR IGNORE INTO thread_waits (snapshot_id, tid, kind, is_timed, is_writing, holder_has_exited)
SELECT snapshot_id, tid, 'sleep', 1, 0, 0 FROM thread_places JOIN threads USING (snapshot_id, tid)
WHERE activity = 'sleep' AND NOT in_system_call;

-- Whether each thread left its call since the earlier snapshot of its process. A library that has more evidence
-- may fill in `has_left`.
CREATE TABLE thread_changes (
  snapshot_id      INTEGER NOT NULL, -- the later snapshot
  tid              INTEGER NOT NULL, -- the thread
  is_main          INTEGER NOT NULL, -- as in `threads`
  activity         TEXT,    -- as in `thread_places`; NULL if it has none
  earlier_activity TEXT,    -- the same at the earlier snapshot; NULL likewise
  call             TEXT NOT NULL, -- as in `thread_places`
  earlier_call     TEXT NOT NULL, -- the same at the earlier snapshot
  has_left         INTEGER, -- 1 if the earlier call returned, 0 if it is proved not to have; NULL if unknown
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- A thread that waits for the GIL wakes every few milliseconds. Its call is the interpreter's, one frame up.
-- Python's stacks are read while the process runs, so a native call that stayed outweighs them.
WITH calls AS (
  SELECT p.*, t.is_main, m.earlier_id, CASE WHEN w.kind = 'gil' THEN (
      SELECT min(depth) FROM thread_frames f
      WHERE f.snapshot_id = p.snapshot_id AND f.tid = p.tid AND f.depth > p.entry_depth AND NOT f.inlined)
    ELSE coalesce(p.entry_depth, 0) END AS depth
  FROM round_members m CROSS JOIN thread_places p USING (snapshot_id) CROSS JOIN threads t USING (snapshot_id, tid)
  LEFT JOIN thread_waits w USING (snapshot_id, tid)
  WHERE m.earlier_id IS NOT NULL AND p.activity IS NOT 'background')
INSERT INTO thread_changes
SELECT now.snapshot_id, now.tid, now.is_main, now.activity, before.activity, now.call, before.call,
  CASE WHEN g.new_depth >= now.depth THEN 1 WHEN g.stayed_depth <= now.depth THEN 0
    WHEN now.place_hash <> before.place_hash THEN 1 END
FROM calls now CROSS JOIN thread_places before ON before.snapshot_id = now.earlier_id AND before.tid = now.tid
LEFT JOIN thread_progress g ON g.snapshot_id = now.snapshot_id AND g.tid = now.tid;

-- Progress is to enter or leave a call that waits for other ranks or for the GPU. Polling is none, nor is what
-- other threads do while the main one stays in such a call. While a kernel runs, only the GPU's progress counts.
CREATE TEMP VIEW judged AS
SELECT *, coalesce(activity NOT IN ('sleep', 'mpi_poll'), 0) AS blocks,
  coalesce(earlier_activity NOT IN ('sleep', 'mpi_poll'), 0) AS blocked
FROM thread_changes WHERE snapshot_id NOT IN (SELECT snapshot_id FROM snapshot_groups);

INSERT INTO movements
SELECT snapshot_id, 'host calls', count(change) > 0, min(change) FROM (
  SELECT snapshot_id, CASE WHEN has_left AND (blocks OR blocked) AND (is_main OR snapshot_id NOT IN (
      SELECT snapshot_id FROM judged WHERE is_main AND blocks AND has_left = 0))
    THEN printf('%s %s', CASE WHEN is_main THEN 'its main thread' ELSE 'its thread ' || tid END,
      CASE WHEN blocked THEN 'returned from ' || earlier_call ELSE 'reached ' || call END) END AS change
  FROM judged)
GROUP BY snapshot_id;
