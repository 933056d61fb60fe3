-- What the polled words themselves show.

-- when: EXISTS (SELECT 1 FROM notable_waits WHERE awaits_lock)
-- Waves at a barrier, or outside the library when the lock is the library's, cannot be holding it.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'leaked_lock', a.round_id, a.snapshot_id, a.pe, x.group_id,
  CASE WHEN x.is_library THEN 'shown' ELSE 'suspected' END,
  g.fault_key,
  printf('In %s, the lock %s is held, but no wave is in a place to release it.', a.label, x.name),
  printf('It holds %s. %d wave(s) try to take it in %s, and no other wave of the process is past that point.',
    word_text(x.value, x.is_signed), x.waves, g.place)
FROM (
  SELECT n.snapshot_id, n.address, n.value, n.is_signed, min(n.group_id) AS group_id,
    sum(n.wave_count) AS waves,
    coalesce(n.region_kind IN ('queue_pair', 'ring', 'lock'), 0) AS is_library,
    coalesce(n.region_kind IN ('heap', 'peer_heap'), 0) AS in_heap,
    (SELECT name FROM run_names w WHERE w.wait_set_id = n.wait_set_id AND w.run = n.run) AS name
  FROM notable_waits n WHERE n.awaits_lock AND NOT n.in_lds GROUP BY n.snapshot_id, n.address) x
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = x.group_id
WHERE NOT a.is_moving AND a.snapshot_id NOT IN gpu_gaps AND x.waves = (
  SELECT sum(sg.wave_count - sg.barrier)
  FROM snapshot_groups sg JOIN groups USING (group_id) JOIN stacks USING (stack_id)
  WHERE sg.snapshot_id = x.snapshot_id AND NOT (
    x.is_library AND x.group_id IN (SELECT group_id FROM group_calls) AND end_reason IS NULL
    AND sg.group_id NOT IN (SELECT group_id FROM group_calls)
    AND EXISTS (SELECT 1 FROM stack_frames f WHERE f.stack_id = stacks.stack_id AND f.file IS NOT NULL)))
  -- Another PE may hold a lock in the symmetric heap.
  AND NOT (x.in_heap AND a.round_id IN (
    SELECT round_id FROM rounds WHERE missing_pes IS NOT NULL
    UNION ALL SELECT round_id FROM round_members WHERE snapshot_id IN gpu_gaps
    UNION ALL SELECT round_id FROM places WHERE state <> 'barrier' AND is_lock IS NOT 1));

-- when: EXISTS (SELECT 1 FROM notable_waits WHERE value > awaited)
-- A word that is awaited to be 0 is a lock or a countdown, and one with its top bit set a marker.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'value_passed', a.round_id, a.snapshot_id, a.pe, n.group_id,
  CASE n.region_kind WHEN 'sync' THEN 'shown' ELSE 'suspected' END,
  g.fault_key,
  printf('In %s, %s has gone past the value that %s waits for.', a.label,
    (SELECT name FROM run_names w WHERE w.wait_set_id = n.wait_set_id AND w.run = n.run), g.place),
  printf('It holds %s, and the wait ends only when it equals %s.',
    word_text(n.value, 0), word_text(n.awaited, 0))
FROM (
  SELECT *, min(class_id) FROM notable_waits
  WHERE op = '==' AND awaited > 0 AND value > awaited AND value >> (size * 8 - 1) = 0 AND NOT awaits_lock
  GROUP BY snapshot_id, group_id) n
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = n.group_id;

-- when: EXISTS (SELECT 1 FROM neighbours WHERE value <> 0)
-- Among flags that several senders set, many neighbours hold the awaited value. A lone one stands out,
-- unless a sender may still be on its way, or the wait is for an array of flags.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'misplaced_write', p.round_id, p.snapshot_id, p.pe, p.group_id, 'suspected',
  g.fault_key,
  printf('In %s, the write that %s waits for may have landed one word too %s.', p.label, g.place,
    CASE WHEN n.distance < 0 THEN 'low' ELSE 'high' END),
  printf('It is %s The word at %s holds %s, and no other near it differs.', p.wait,
    coalesce(r.region || printf('+0x%x', r.offset + n.address - r.address), hex64(n.address)),
    word_text(n.value, r.is_signed))
FROM places p JOIN group_places g USING (group_id)
CROSS JOIN wait_runs r ON r.wait_set_id = p.wait_set_id AND r.run = 0
CROSS JOIN neighbours n ON n.wait_set_id = r.wait_set_id AND n.run = 0
WHERE p.state = 'waiting' AND NOT r.is_lock AND r.op IN ('==', '>=', '>') AND abs(n.distance) = 1
  AND r.region_kind NOT IN ('sync', 'queue_pair', 'ring', 'lock') AND NOT p.has_more_words
  AND g.name NOT GLOB '*wait_until_[as]*'
  AND p.group_id NOT IN (SELECT group_id FROM group_calls WHERE is_collective)
  AND p.round_id NOT IN (
    SELECT round_id FROM activities
    WHERE group_id IS NOT NULL AND group_id NOT IN (SELECT group_id FROM group_calls WHERE is_collective)
    GROUP BY round_id HAVING count(DISTINCT group_id) > 1)
  AND n.value <> 0 AND n.value - (r.op = '>') = r.awaited
  AND (SELECT count(*) FROM neighbours k
       WHERE k.wait_set_id = r.wait_set_id AND k.run = 0 AND k.value <> r.value) = 1;

-- when: EXISTS (SELECT 1 FROM snapshot_groups WHERE running)
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'condition_holds', a.round_id, a.snapshot_id, a.pe, c.group_id, 'suspected',
  g.fault_key,
  printf('In %s, the condition that %s waits for already holds: %s.', a.label, g.place,
    CASE WHEN a.is_still THEN 'the waves do not see the write'
      ELSE 'either the waves do not see the write, or they are not stuck' END),
  (SELECT printf('%s holds %s%s.', coalesce(w.name, hex64(w.address)), word_text(w.value, w.is_signed),
     ', and the wait is for ' || w.op || ' ' || word_text(w.awaited, w.is_signed))
   FROM wait_words w WHERE w.wait_set_id = c.wait_set_id LIMIT 1)
  || CASE WHEN a.is_still THEN ' The waves were there in the earlier snapshot too.' ELSE '' END
FROM (
  SELECT k.snapshot_id, k.group_id, min(k.wait_set_id) AS wait_set_id
  FROM snapshot_groups sg CROSS JOIN wave_classes k USING (snapshot_id, group_id)
  WHERE sg.running AND k.state = 'running' AND k.wait_set_id IS NOT NULL
  GROUP BY k.snapshot_id, k.group_id) c
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = c.group_id;

-- when: EXISTS (SELECT 1 FROM dispatches WHERE resident_workgroups >= residency_limit)
-- Workgroups that are not resident may also have finished, so only a full GPU counts. Waves that wait
-- in a collective, at a lock or for the network have another reason to.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'grid_not_resident', a.round_id, a.snapshot_id, a.pe, p.group_id, 'suspected',
  g.fault_key,
  printf('In %s, the resident workgroups of %s all wait, while the rest of its grid cannot start.', a.label,
    coalesce(d.kernel, 'a kernel')),
  printf('%d of %d workgroups are resident, and the GPU fits %d (limited by %s). They are in %s, %s',
    d.resident_workgroups, d.grid_workgroups, d.residency_limit, d.limited_by, g.place, p.wait)
FROM dispatches d JOIN activities a USING (snapshot_id)
CROSS JOIN places p ON p.snapshot_id = d.snapshot_id AND p.group_id = (
  SELECT min(c.group_id) FROM places k CROSS JOIN wave_classes c USING (snapshot_id, group_id)
  WHERE k.snapshot_id = d.snapshot_id AND c.dispatch_id = d.dispatch_id AND k.state = 'waiting'
    AND NOT k.is_lock AND coalesce(k.region_kind, '') NOT IN ('sync', 'queue_pair', 'ring', 'lock', 'lds')
    AND k.group_id NOT IN (SELECT group_id FROM group_calls WHERE operation IS NOT 'wait_until'))
JOIN group_places g ON g.group_id = p.group_id
WHERE d.resident_workgroups >= d.residency_limit AND d.last_workgroup + 1 < d.grid_workgroups
  AND NOT EXISTS (
    SELECT 1 FROM places k WHERE k.snapshot_id = d.snapshot_id AND k.state NOT IN ('waiting', 'barrier'));
