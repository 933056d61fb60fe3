-- Why a collective lacks members: they wait in another, or have not come.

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
     CASE WHEN k.group_id IS NULL THEN 'is on the host, in ' || a.host_place || '.'
       ELSE a.description END, ' ')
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
      SELECT s.host FROM present p JOIN snapshots s USING (snapshot_id)
      WHERE p.collective_id = k.collective_id)
    THEN min(host) END AS host
  FROM culprits k GROUP BY collective_id, fault_key, certainty) every
  USING (collective_id, fault_key, certainty);
