-- Compares each snapshot with the one before it of the same process.

-- when: EXISTS (SELECT 1 FROM round_members WHERE earlier_id IS NOT NULL)
CREATE TEMP TABLE compared (snapshot_id INTEGER PRIMARY KEY);
INSERT INTO compared
SELECT snapshot_id FROM round_members WHERE earlier_id IS NOT NULL
UNION SELECT earlier_id FROM round_members WHERE earlier_id IS NOT NULL;

-- A row that only one snapshot has is a change, unless `is_optional` says that it may be unread.
CREATE TEMP TABLE readings (
  snapshot_id INTEGER, subject, item, value, is_optional,
  PRIMARY KEY (snapshot_id, subject, item)) WITHOUT ROWID;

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
FROM compared CROSS JOIN queues q USING (snapshot_id) WHERE q.read_index IS NOT NULL
UNION ALL
SELECT c.snapshot_id, 'counters', c.name, c.value, 1
FROM compared CROSS JOIN counters c USING (snapshot_id) WHERE c.complete
UNION ALL
SELECT t.snapshot_id, 'counters', printf('the alltoall count of %s', t.name), t.alltoall_sequence, 1
FROM compared CROSS JOIN teams t USING (snapshot_id) WHERE t.alltoall_sequence IS NOT NULL
UNION ALL
SELECT a.snapshot_id, 'sync slots', a.name,
  (SELECT coalesce(group_concat(printf('[%d]=%d', s.slot, s.value), ' '), 'all 0') FROM sync_slots s
   WHERE s.snapshot_id = a.snapshot_id AND s.array_id = a.array_id), 1
FROM compared CROSS JOIN sync_arrays a USING (snapshot_id) WHERE a.readable AND NOT a.is_peer
UNION ALL
SELECT q.snapshot_id, 'queue pairs', printf('qp[%d]', q.pair_id),
  printf('posted %d, completed %d', q.posted, q.completed), 1
FROM compared CROSS JOIN queue_pairs q USING (snapshot_id)
WHERE q.posted IS NOT NULL AND q.completed IS NOT NULL
UNION ALL
SELECT t.snapshot_id, 'main thread', 'its call',
  coalesce(h.call, (SELECT f.function FROM thread_frames f
                    WHERE f.snapshot_id = t.snapshot_id AND f.tid = t.tid AND f.depth = 0), '?'), 1
FROM compared CROSS JOIN threads t USING (snapshot_id) LEFT JOIN host_calls h USING (stack_hash)
WHERE t.is_main;

INSERT OR IGNORE INTO readings
SELECT r.snapshot_id, 'polled words',
  printf('%s (awaiting %s)', coalesce(printf('%s+0x%x', r.region, r.offset), hex64(r.address)),
    coalesce(r.op || ' ' || r.awaited, 'a change')),
  r.value, r.wait_set_id IN (SELECT wait_set_id FROM wave_classes
    WHERE reason IS NOT NULL AND state = 'waiting')
FROM wait_runs r WHERE r.snapshot_id IN compared AND NOT r.in_lds;

INSERT INTO movements
SELECT snapshot_id, subject, count(change) > 0, min(change) FROM (
  SELECT m.snapshot_id, now.subject,
    CASE WHEN now.value <> before.value OR before.item IS NULL AND NOT now.is_optional
      THEN printf('%s went from %s to %s', now.item, coalesce(before.value, 'none'), now.value) END AS change
  FROM round_members m CROSS JOIN readings now USING (snapshot_id)
  LEFT JOIN readings before
    ON before.snapshot_id = m.earlier_id AND before.subject = now.subject AND before.item = now.item
  WHERE m.earlier_id IS NOT NULL
  UNION ALL
  SELECT m.snapshot_id, before.subject, printf('%s went from %s to none', before.item, before.value)
  FROM round_members m CROSS JOIN readings before ON before.snapshot_id = m.earlier_id
  WHERE NOT before.is_optional AND NOT EXISTS (
    SELECT 1 FROM readings now
    WHERE now.snapshot_id = m.snapshot_id AND now.subject = before.subject AND now.item = before.item))
GROUP BY snapshot_id, subject;

-- A GPU that one of the two snapshots lacks has not moved: it is unknown.
DELETE FROM movements WHERE subject IN ('waves', 'polled words') AND snapshot_id IN (
  SELECT snapshot_id FROM round_members WHERE snapshot_id IN gpu_gaps OR earlier_id IN gpu_gaps);

-- Nor has anything moved that damage took from one of them.
DELETE FROM movements WHERE EXISTS (
  SELECT 1 FROM round_members m JOIN problems p ON p.snapshot_id IN (m.snapshot_id, m.earlier_id)
  WHERE m.snapshot_id = movements.snapshot_id AND p.part = 'file');
