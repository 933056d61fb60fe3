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

-- What changed between two snapshots of a process, and what did not.
CREATE TABLE movements (
  snapshot_id INTEGER NOT NULL, -- the later snapshot; `round_members` gives the earlier
  subject     TEXT NOT NULL,    -- such as `waves`, `polled words`, `queue indices` or `counters`
  moved       INTEGER NOT NULL, -- 1 if it made progress
  detail      TEXT,             -- one of the changes; NULL if there was none
  PRIMARY KEY (snapshot_id, subject)
) WITHOUT ROWID;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM round_members WHERE earlier_id);

INSERT INTO compared
SELECT snapshot_id FROM round_members WHERE earlier_id IS NOT NULL
UNION SELECT earlier_id FROM round_members WHERE earlier_id IS NOT NULL;

-- A wave stays in its group while replay can tell that it waits. It wanders from group to group if replay
-- has doubts, or its loop has a barrier or no end. Such waves are counted by their library call or kernel instead.
CREATE TEMP TABLE counted_groups AS
SELECT sg.*, p.process, coalesce(k.function, f.function, 'unnamed code') AS call,
  sg.unknown OR sg.snapshot_id IN (SELECT snapshot_id FROM lookaheads WHERE ending = 'endless') OR EXISTS (
    SELECT 1 FROM wave_classes c WHERE c.snapshot_id = sg.snapshot_id AND c.group_id = sg.group_id
      AND (c.state = 'waiting' AND c.reason IS NOT NULL OR c.state = 'running' AND c.wait_set_id IS NOT NULL))
    AS may_wander
FROM compared CROSS JOIN processes p USING (snapshot_id) CROSS JOIN snapshot_groups sg USING (snapshot_id)
JOIN groups g USING (group_id) LEFT JOIN group_calls k USING (group_id)
LEFT JOIN stack_frames f ON f.stack_id = g.stack_id AND f.level = 0;

CREATE TEMP TABLE wanderers (process TEXT, call TEXT, PRIMARY KEY (process, call)) WITHOUT ROWID;
INSERT OR IGNORE INTO wanderers
SELECT process, call FROM counted_groups GROUP BY snapshot_id, call HAVING max(may_wander) OR sum(barrier) = sum(wave_count);

-- The host's write index is left out: it may go on queueing work behind a kernel that hangs.
INSERT OR IGNORE INTO readings
SELECT snapshot_id, 'waves',
  'the count of waves in ' || CASE WHEN (process, call) IN wanderers THEN call ELSE 'group ' || group_id END AS item,
  sum(wave_count), 0
FROM counted_groups GROUP BY snapshot_id, item
UNION ALL
SELECT d.snapshot_id, 'waves',
  printf('the last workgroup of packet %d in queue %d', d.packet_id, d.queue_id), d.last_workgroup, 0
FROM compared CROSS JOIN dispatches d USING (snapshot_id) WHERE d.last_workgroup IS NOT NULL
UNION ALL
SELECT q.snapshot_id, 'queue indices', printf('the read index of queue %d', q.queue_id), q.read_index, 1
FROM compared CROSS JOIN queues q USING (snapshot_id) WHERE q.read_index IS NOT NULL;

-- One look may miss the words of a wave that wanders, but a sure wait that only one look shows has begun or ended.
-- A word in LDS stands for that of every workgroup.
INSERT OR IGNORE INTO readings
SELECT r.snapshot_id, 'polled words', coalesce(r.region || printf('+0x%x', r.offset), hex64(r.address)) AS item,
  CASE WHEN min(r.value) = max(r.value) THEN r.value ELSE min(r.value) || '..' || max(r.value) END
    || coalesce(' (awaiting ' || max(coalesce(r.awaited, r.field_awaited)) || ')', ''),
  min(c.state <> 'waiting' OR c.reason IS NOT NULL OR g.process IN (SELECT process FROM counted_groups WHERE unknown))
FROM counted_groups g CROSS JOIN wave_classes c USING (snapshot_id, group_id) CROSS JOIN wait_runs r USING (wait_set_id)
GROUP BY r.snapshot_id, r.in_lds, r.address;

-- A fast job's waves are mostly caught in waits that are already over, each time on another word.
INSERT OR IGNORE INTO readings
SELECT r.snapshot_id, 'polled words', 'the highest value that a finished wait was for', max(r.awaited), 1
FROM compared CROSS JOIN wave_classes c USING (snapshot_id) CROSS JOIN wait_runs r USING (wait_set_id)
WHERE c.state = 'running' AND r.awaited IS NOT NULL GROUP BY r.snapshot_id;
