-- Faults in who takes part in a collective, and with what.

-- Members that one collective lacks because they wait in another.
CREATE TEMP TABLE held_up (
  collective_id INTEGER, pe INTEGER, other_id INTEGER, is_shown,
  PRIMARY KEY (collective_id, pe, other_id)) WITHOUT ROWID;

-- when: EXISTS (SELECT 1 FROM absent JOIN present USING (snapshot_id))
-- A PE's host and GPU go on apart. A host call holds up no kernel that is already there, and a kernel
-- holds up only a host that waits for it. Two host calls may pair up inside MPI, and a team barrier that
-- no frame names may be the last step of the very same reduction.
INSERT INTO held_up
SELECT x.collective_id, x.pe, p.collective_id,
  x.certainty = 'shown' AND (c.side = 'gpu' OR other.side = 'gpu' AND s.awaits_gpu)
    AND NOT (p.is_unnamed AND other.operation = 'barrier' AND c.operation = 'reduce')
FROM absent x CROSS JOIN present p USING (snapshot_id) CROSS JOIN process_states s USING (snapshot_id)
JOIN collectives c ON c.collective_id = x.collective_id
JOIN collectives other ON other.collective_id = p.collective_id
WHERE p.state IN ('waiting', 'unknown') AND CASE WHEN c.side = other.side THEN 1
  WHEN c.side = 'gpu' THEN s.group_id IS NULL ELSE s.is_still OR NOT s.is_busy END;

CREATE TEMP TABLE blocked_by AS
SELECT collective_id, other_id, min(is_shown) AS is_shown FROM held_up GROUP BY collective_id, other_id;

INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT
  CASE WHEN most.side <> few.side THEN 'host_device_barrier'
    WHEN most.operation = few.operation THEN 'team_mismatch' ELSE 'collective_mismatch' END,
  few.round_id, p.snapshot_id, p.pe, p.group_id,
  CASE WHEN one.is_shown AND back.is_shown THEN 'shown' ELSE 'suspected' END,
  printf('%s against %s', min(most.side || ' ' || most.operation, few.side || ' ' || few.operation),
    max(most.side || ' ' || most.operation, few.side || ' ' || few.operation)),
  printf('%s %s in %s, while %s %s in %s; each side is waiting for the other.',
    few.pes, CASE few.pe_count WHEN 1 THEN 'is' ELSE 'are' END, few.name,
    most.pes, CASE most.pe_count WHEN 1 THEN 'is' ELSE 'are' END, most.name),
  (SELECT group_concat(a.label || ' ' ||
     CASE WHEN k.group_id IS NULL THEN 'is on the host, in ' || a.host_place || '.' ELSE a.description END, ' ')
   FROM present k JOIN activities a USING (snapshot_id)
   WHERE k.collective_id IN (few.collective_id, most.collective_id)
     AND k.pe = (SELECT min(pe) FROM present f WHERE f.collective_id = k.collective_id))
FROM blocked_by one
JOIN blocked_by back ON back.collective_id = one.other_id AND back.other_id = one.collective_id
JOIN collectives most ON most.collective_id = one.collective_id
JOIN collectives few ON few.collective_id = one.other_id
JOIN present p ON p.collective_id = few.collective_id
  AND p.pe = (SELECT min(pe) FROM present k WHERE k.collective_id = few.collective_id)
WHERE most.collective_id < few.collective_id;

-- when: EXISTS (SELECT 1 FROM absent)
-- A PE that is held up in another collective only follows that one's absentees, and one that is
-- running may yet arrive. One that waits on an unnamed word, in unnamed code, may be in a
-- collective of its own.
CREATE TEMP TABLE culprits AS
SELECT x.*, a.group_id, a.description, coalesce(a.fault_key, 'no dump') AS fault_key, s.host
FROM absent x JOIN collectives c USING (collective_id) LEFT JOIN activities a USING (snapshot_id)
LEFT JOIN snapshots s USING (snapshot_id) LEFT JOIN host_places h USING (snapshot_id)
WHERE a.is_moving IS NOT 1 AND a.state IS NOT 'satisfied'
  AND (c.side = 'gpu' OR h.is_busy IS NOT 1 OR a.is_still)
  AND NOT EXISTS (SELECT 1 FROM held_up k WHERE k.collective_id = x.collective_id AND k.pe = x.pe)
  AND (x.word IS NOT NULL OR NOT EXISTS (
    SELECT 1 FROM places p JOIN groups USING (group_id) JOIN stack_frames f USING (stack_id)
    WHERE p.snapshot_id = a.snapshot_id AND p.group_id = a.group_id AND p.state = 'waiting'
      AND p.region_kind IS NULL AND f.depth = 0 AND f.file IS NULL
      AND p.group_id NOT IN (SELECT group_id FROM group_calls)));

INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence, headline)
SELECT 'absent_pe', x.round_id, x.snapshot_id, x.pe, x.group_id, x.certainty,
  printf('%s lacks %s', c.operation, x.fault_key),
  printf(CASE WHEN x.snapshot_id IS NULL THEN 'The signal of PE %d has not reached %s; %s waiting for it.'
    ELSE 'PE %d has not joined %s; %s waiting for it.' END, x.pe, c.name, waiters),
  printf('PE %d %s', x.pe, coalesce(x.description, 'has no dump, so whether it sent one is unknown.'))
    || coalesce(' ' || x.word || '.', '')
    || CASE WHEN c.team = '' THEN ' The dumps do not show which PEs the call is for.' ELSE '' END,
  CASE WHEN every.count > 1 AND x.snapshot_id IS NOT NULL THEN
    printf('%s%s have not joined %s; %s waiting for them.',
      every.pes, ', all on ' || every.host || ',', c.name, waiters) END
FROM (SELECT *, min((certainty <> 'shown') << 32 | collective_id) FROM culprits GROUP BY round_id, pe) x
JOIN (SELECT *, pes || CASE pe_count WHEN 1 THEN ' is' ELSE ' are' END AS waiters FROM collectives) c
  USING (collective_id)
LEFT JOIN (
  SELECT collective_id, fault_key, certainty, count(*) AS count, pe_list(pe) AS pes,
    CASE WHEN min(host) = max(host) AND min(host) NOT IN (
      SELECT s.host FROM present p JOIN snapshots s USING (snapshot_id) WHERE p.collective_id = k.collective_id)
    THEN min(host) END AS host
  FROM culprits k GROUP BY collective_id, fault_key, certainty) every
  USING (collective_id, fault_key, certainty);

-- when: EXISTS (SELECT 1 FROM collectives)
-- A PE sends its signal before it polls, or leaves. IPC lets the sender's dump show the root's slots
-- too: a signal that is there came after the root's snapshot.
CREATE TEMP TABLE lost AS
SELECT s.* FROM awaited_signals s
CROSS JOIN present p ON p.collective_id = s.collective_id AND p.pe = s.sender
CROSS JOIN present r ON r.collective_id = s.collective_id AND r.pe = s.receiver
WHERE EXISTS (
    SELECT 1 FROM slot_waits w WHERE w.collective_id = s.collective_id AND w.pe = p.pe AND w.name = s.name)
  AND coalesce(p.alltoall_sequence >= r.alltoall_sequence, 1)
  AND NOT EXISTS (
    SELECT 1 FROM sync_arrays y JOIN sync_slots t USING (snapshot_id, array_id)
    WHERE y.snapshot_id = p.snapshot_id AND y.is_peer AND y.owner_pe = s.receiver
      AND substr(y.name, -length(s.name)) = s.name AND t.slot = s.slot)
UNION ALL
SELECT collective_id, pe, receiver, name, slot FROM outsiders WHERE lead > 0;

INSERT OR IGNORE INTO undelivered
SELECT round_id, sender, receiver FROM lost JOIN collectives USING (collective_id) WHERE sender <> receiver;

INSERT INTO findings (kind, round_id, group_id, certainty, fault_key, message, evidence)
SELECT 'lost_signal', c.round_id, r.group_id, 'suspected', c.operation || ' arrival',
  printf('In %s, signals that were sent from %s to %s have not arrived.', c.name, senders, receivers),
  printf('PE %d is past its write, yet %s[%d] on PE %d is not set.', l.sender, l.name, l.slot, l.receiver)
FROM (SELECT *, min(rowid), pe_list(sender) AS senders, pe_list(receiver) AS receivers
      FROM lost GROUP BY collective_id) l
JOIN collectives c USING (collective_id)
JOIN present r ON r.collective_id = l.collective_id AND r.pe = l.receiver
UNION ALL
SELECT 'lost_signal', c.round_id, NULL, 'suspected', c.operation || ' release',
  printf('%s still %s in %s, but its root, PE %d, holds no arrival: a release or an arrival was lost.',
    c.pes, CASE c.pe_count WHEN 1 THEN 'waits' ELSE 'wait' END, c.name, c.pe_start),
  printf('Every slot of %s on PE %d is 0. PE %d %s', r.name, c.pe_start, c.pe_start, a.description)
FROM rootless r JOIN collectives c USING (collective_id)
JOIN activities a ON a.round_id = c.round_id AND a.pe = c.pe_start
WHERE r.is_released;

-- when: EXISTS (SELECT 1 FROM undelivered)
-- Every undelivered write crosses between hosts, and one host has a part in them all.
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
WITH crossings AS (
  SELECT u.*, s.host AS from_host, r.host AS to_host FROM undelivered u
  LEFT JOIN job_pes js ON js.round_id = u.round_id AND js.pe = u.sender
  LEFT JOIN job_pes jr ON jr.round_id = u.round_id AND jr.pe = u.receiver
  LEFT JOIN snapshots s ON s.snapshot_id = js.snapshot_id
  LEFT JOIN snapshots r ON r.snapshot_id = jr.snapshot_id),
totals AS (
  SELECT round_id, count(*) AS total, pe_list(sender) AS senders, pe_list(receiver) AS receivers
  FROM crossings GROUP BY round_id HAVING min(coalesce(from_host <> to_host, 0)) AND count(*) > 1),
ends AS (
  SELECT round_id, host, count(*) AS count, pe_list(pe) AS pes FROM (
    SELECT round_id, from_host AS host, sender AS pe FROM crossings
    UNION ALL SELECT round_id, to_host, receiver FROM crossings)
  GROUP BY round_id, host)
SELECT 'unreachable_host', round_id, 'suspected', '',
  printf('Writes are not getting through between %s%s.', group_concat(printf('%s (%s)', host, pes), ' and '),
    CASE count(*) WHEN 1 THEN ' and the other hosts' END),
  printf('Writes from %s have not reached %s. ', senders, receivers)
    || printf('All %d such paths cross between hosts; none within a host is affected.', total)
FROM totals JOIN ends USING (round_id) WHERE count = total GROUP BY round_id;

-- when: EXISTS (SELECT 1 FROM present JOIN call_parameters USING (group_id))
-- Pointers are compared as heap offsets, since each PE maps its heap at its own address.
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, argument, certainty, fault_key, message, evidence)
WITH passed AS (
  SELECT p.collective_id, p.pe, p.snapshot_id, p.group_id, k.function, k.name, k.level, v.is_entry_value,
    CASE WHEN k.kind <> 'pointer' THEN word_text(v.value, k.kind = 'signed')
      WHEN v.value - r.heap_address BETWEEN 0 AND r.heap_size - 1
      THEN printf('heap+0x%x', v.value - r.heap_address) END AS value
  FROM collectives c CROSS JOIN present p USING (collective_id) CROSS JOIN call_parameters k USING (group_id)
  CROSS JOIN snapshot_groups sg ON sg.snapshot_id = p.snapshot_id AND sg.group_id = p.group_id
  CROSS JOIN argument_values v
    ON v.argument_set_id = sg.shared_set_id AND v.level = k.level AND v.position = k.position
  LEFT JOIN runtimes r ON r.snapshot_id = p.snapshot_id
  WHERE c.team <> '' AND c.operation <> 'alltoallv' AND p.state = 'waiting'
    AND k.kind IN ('signed', 'unsigned', 'pointer') AND k.name NOT GLOB '*team*' AND k.name NOT GLOB '*ctx*'
    AND NOT EXISTS (
      SELECT 1 FROM present o WHERE c.operation = 'alltoall' AND o.collective_id = c.collective_id
        AND o.pe = c.pe_start AND o.alltoall_sequence <> p.alltoall_sequence)),
camps AS (
  SELECT collective_id, function, name, level, value, count(*) AS count, pe_list(pe) AS pes, min(pe) AS pe,
    snapshot_id, group_id, sum(NOT is_entry_value) AS changeable
  FROM passed WHERE value IS NOT NULL GROUP BY collective_id, function, name, value),
-- The smallest camp is blamed, and of equal ones the last.
splits AS (
  SELECT *, min((count << 32) - pe), group_concat(printf('%s: %s=%s', pes, name, value), '; ') AS camps,
    sum(changeable) = 0 AS at_entry
  FROM camps GROUP BY collective_id, function, name HAVING count(*) > 1)
SELECT 'collective_argument_mismatch', c.round_id, s.snapshot_id, s.pe, s.group_id, s.name,
  CASE WHEN s.at_entry THEN 'shown' ELSE 'suspected' END,
  printf('%s of %s', s.name, c.operation),
  printf('The PEs in %s disagree on %s: %s %s %s.',
    c.name, s.name, s.pes, CASE s.count WHEN 1 THEN 'passes' ELSE 'pass' END, s.value),
  substr(s.camps, 1, 400) || '.' || CASE WHEN s.at_entry THEN '' ELSE (SELECT * FROM changed_values) END
FROM (SELECT *, min(level) FROM splits GROUP BY collective_id, name) s JOIN collectives c USING (collective_id);

-- when: EXISTS (SELECT 1 FROM runtimes UNION ALL SELECT 1 FROM group_calls WHERE is_collective)
-- Only one caller in a grid may use the world's sync array at a time. Lanes go in step, so they harm
-- only the barrier of 64 or more PEs, which counts arrivals; otherwise an absent PE explains more.
INSERT INTO findings (kind, round_id, snapshot_id, pe, group_id, certainty, fault_key, message, evidence)
SELECT 'concurrent_callers', a.round_id, a.snapshot_id, a.pe, x.group_id, 'shown', g.fault_key,
  printf('In %s, several %ss are inside %s at once, and compete for its slots.', a.label,
    CASE WHEN x.workgroups > 1 THEN 'workgroup' WHEN x.waves > 1 THEN 'wave' ELSE 'lane' END, g.place),
  printf('The call holds %d wave(s) of at least %d workgroup(s). %s %s',
    x.waves, x.workgroups, a.label, a.description)
FROM (
  SELECT v.snapshot_id, min(v.group_id) AS group_id, max(v.scope) AS scope, sum(sg.wave_count) AS waves,
    max(max(sg.workgroup_count), count(DISTINCT r.workgroup_id)) AS workgroups,
    max(EXISTS (SELECT 1 FROM sync_waits w WHERE w.snapshot_id = v.snapshot_id AND w.group_id = v.group_id
                AND w.lanes & (w.lanes - 1) <> 0 AND w.lanes <> 1 << 63)) AS many_lanes
  FROM gpu_visits v JOIN snapshot_groups sg USING (snapshot_id, group_id)
  JOIN wave_rows r ON r.wave_id = sg.first_wave_id
  WHERE v.operation = 'barrier_all' GROUP BY v.snapshot_id HAVING max(v.state = 'waiting')) x
JOIN activities a USING (snapshot_id) JOIN group_places g ON g.group_id = x.group_id
JOIN rounds USING (round_id)
WHERE x.workgroups > 1 OR x.scope IN ('wave', 'thread') AND x.waves > 1
  OR x.scope = 'thread' AND x.many_lanes AND (pe_count >= 64 OR round_id NOT IN (SELECT round_id FROM absent));

-- Competing callers take each other's signals, which is no fault of the network.
DELETE FROM findings
WHERE kind IN ('lost_signal', 'unreachable_host')
  AND round_id IN (SELECT round_id FROM findings WHERE kind = 'concurrent_callers');
