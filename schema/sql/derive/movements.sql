-- Values that change only when a process makes progress. Those of two looks are compared.
CREATE TABLE readings (
  snapshot_id INTEGER NOT NULL, -- the process; only one that was looked at more than once
  subject     TEXT NOT NULL,    -- as in `movements`
  item        TEXT NOT NULL,    -- what was read, as a message names it
  value       NOT NULL,         -- a number or text
  is_optional INTEGER NOT NULL, -- 1 if a look may lack it for other reasons than a change
  PRIMARY KEY (snapshot_id, subject, item)
) WITHOUT ROWID;

-- The snapshots of processes that were looked at more than once.
CREATE TABLE compared (
  snapshot_id INTEGER PRIMARY KEY -- the snapshot
);
INSERT INTO compared
SELECT snapshot_id FROM round_members WHERE earlier_id IS NOT NULL
UNION SELECT earlier_id FROM round_members WHERE earlier_id IS NOT NULL;

-- What changed between two snapshots of a process, and what did not.
CREATE TABLE movements (
  snapshot_id INTEGER NOT NULL, -- the later snapshot; `round_members` gives the earlier
  subject     TEXT NOT NULL,    -- such as `waves`, `polled words`, `queue indices` or `counters`
  moved       INTEGER NOT NULL, -- 1 if it made progress
  detail      TEXT,             -- one of the changes; NULL if there was none
  PRIMARY KEY (snapshot_id, subject)
) WITHOUT ROWID;

-- A wave that replay cannot follow changes its group as it goes round a loop, but not its call. So
-- does one whose loop has a barrier in it.
CREATE TEMP TABLE counted_groups AS
SELECT sg.snapshot_id, sg.group_id, sg.wave_count, sg.barrier,
  coalesce(k.function, f.function, 'unnamed code') AS call,
  sg.unknown OR sg.waiting AND EXISTS (
    SELECT 1 FROM wave_classes c
    WHERE c.snapshot_id = sg.snapshot_id AND c.group_id = sg.group_id AND c.reason IS NOT NULL) AS may_wander
FROM compared CROSS JOIN snapshot_groups sg USING (snapshot_id) JOIN groups g USING (group_id)
LEFT JOIN group_calls k USING (group_id) LEFT JOIN stack_frames f ON f.stack_id = g.stack_id AND f.level = 0;

INSERT OR IGNORE INTO readings
SELECT snapshot_id, 'waves',
  'the count of waves in ' || CASE
    WHEN may_wander OR barrier AND call IN (SELECT call FROM counted_groups WHERE may_wander) THEN call
    ELSE 'group ' || group_id END AS item,
  sum(wave_count), 0
FROM counted_groups GROUP BY snapshot_id, item
UNION ALL
SELECT sg.snapshot_id, 'waves', printf('the PC of a running wave in group %d', sg.group_id), hex64(w.pc), 1
FROM compared CROSS JOIN snapshot_groups sg USING (snapshot_id)
CROSS JOIN wave_rows w ON w.wave_id = sg.first_wave_id CROSS JOIN wave_classes c USING (class_id)
WHERE c.state = 'running' AND c.wait_set_id IS NULL
UNION ALL
SELECT d.snapshot_id, 'waves',
  printf('the last workgroup of packet %d in queue %d', d.packet_id, d.queue_id), d.last_workgroup, 0
FROM compared CROSS JOIN dispatches d USING (snapshot_id) WHERE d.last_workgroup IS NOT NULL
UNION ALL
SELECT q.snapshot_id, 'queue indices', printf('queue %d', q.queue_id),
  printf('read %d, write %d', q.read_index, q.write_index), 1
FROM compared CROSS JOIN queues q USING (snapshot_id) WHERE q.read_index IS NOT NULL;

INSERT OR IGNORE INTO readings
SELECT r.snapshot_id, 'polled words',
  printf('%s (awaiting %s)', coalesce(printf('%s+0x%x', r.region, r.offset), hex64(r.address)),
    coalesce(r.op || ' ' || r.awaited, 'a change')),
  r.value, r.wait_set_id IN (SELECT wait_set_id FROM wave_classes
    WHERE reason IS NOT NULL AND state = 'waiting')
FROM wait_runs r WHERE r.snapshot_id IN compared AND NOT r.in_lds;
