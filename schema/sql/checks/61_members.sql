-- Whose signal each collective waits for, and which members it lacks.

-- when: EXISTS (SELECT 1 FROM collectives)
-- The slots that PEs poll inside each collective. An alltoall's array may serve either protocol, so
-- without frames its `protocol` is NULL.
CREATE TEMP TABLE slot_waits AS
SELECT p.collective_id, p.pe, p.scope, c.round_id, c.pe_start, c.stride, c.size, w.*,
  CASE WHEN w.kind = 'reduce' THEN 'reduce'
    WHEN w.kind <> 'alltoall' OR p.algorithm GLOB '*_barrier' THEN 'barrier'
    WHEN p.algorithm = 'alltoall_puts' THEN 'alltoall' END AS protocol
FROM present p JOIN collectives c USING (collective_id)
CROSS JOIN sync_waits w ON w.snapshot_id = p.snapshot_id AND w.group_id = p.group_id;
CREATE INDEX temp.slot_waits_by_pe ON slot_waits (collective_id, pe);

-- Every PE that each collective is for. With an unknown team, that is every PE of the job.
CREATE TEMP TABLE members (
  collective_id INTEGER, member INTEGER, pe INTEGER, snapshot_id INTEGER,
  PRIMARY KEY (collective_id, member)) WITHOUT ROWID;
WITH RECURSIVE counted(collective_id, round_id, member, pe, snapshot_id, stride, size) AS (
  SELECT collective_id, round_id, 0, j.pe, j.snapshot_id, coalesce(stride, team = ''), size
  FROM collectives c JOIN job_pes j USING (round_id) WHERE j.pe = coalesce(c.pe_start, 0)
  UNION ALL
  SELECT collective_id, round_id, member + 1, j.pe, j.snapshot_id, stride, size
  FROM counted c CROSS JOIN job_pes j USING (round_id)
  WHERE j.pe = c.pe + stride AND stride <> 0 AND (size IS NULL OR member + 1 < size))
INSERT INTO members SELECT collective_id, member, pe, snapshot_id FROM counted;

-- The member whose write each polled slot stands for. In a barrier, a member's slot 0 is only its
-- release, and the slots of the atomic barrier and the ring name nobody.
CREATE TEMP TABLE awaited_signals (
  collective_id INTEGER, sender INTEGER, receiver INTEGER, name, slot INTEGER,
  PRIMARY KEY (collective_id, sender, receiver)) WITHOUT ROWID;
INSERT OR IGNORE INTO awaited_signals
SELECT collective_id, CASE protocol WHEN 'reduce' THEN polled ELSE pe_start + polled % size * stride END,
  pe, name, polled
FROM (SELECT *, slot + n * slot_step AS polled FROM slot_waits CROSS JOIN numbers ON n < word_count)
WHERE awaited = 1 AND size > 0 AND (polled > 0 OR protocol IN ('reduce', 'alltoall'));

-- The root of a direct barrier polls one slot at a time, so later slots that hold 0 are missing too.
-- Not so in GDA's workgroup form, where other waves may have counted and cleared them.
CREATE TEMP TABLE scanning_roots AS
SELECT collective_id, w.pe, snapshot_id, array_id, name, max(slot) AS slot
FROM slot_waits w LEFT JOIN runtimes r USING (snapshot_id)
WHERE w.pe = pe_start AND protocol = 'barrier' AND readable AND slot > 0
  AND (r.backend = 'ipc' OR scope IN ('thread', 'wave'))
GROUP BY collective_id;

INSERT OR IGNORE INTO awaited_signals
SELECT x.collective_id, m.pe, x.pe, x.name, m.member
FROM scanning_roots x CROSS JOIN members m ON m.collective_id = x.collective_id AND m.member > x.slot
WHERE NOT EXISTS (
  SELECT 1 FROM sync_slots s
  WHERE s.snapshot_id = x.snapshot_id AND s.array_id = x.array_id AND s.slot = m.member);

-- The members that are not seen inside. `lead` is how many more alltoalls one has finished than the
-- PE that waits for it.
CREATE TEMP TABLE outsiders AS
SELECT m.*, s.receiver, s.name, s.slot,
  coalesce(CASE c.side WHEN 'host' THEN a.tid IS NOT NULL ELSE a.snapshot_id NOT IN gpu_gaps AND NOT EXISTS (
    SELECT 1 FROM places p JOIN groups USING (group_id) JOIN stacks USING (stack_id)
    WHERE p.snapshot_id = m.snapshot_id AND end_reason IS NOT NULL AND p.region_kind IS NULL) END
    AND m.snapshot_id, 0) AS is_seen,
  (SELECT t.alltoall_sequence - r.alltoall_sequence FROM present r CROSS JOIN teams t
   WHERE c.operation = 'alltoall' AND r.collective_id = m.collective_id AND r.pe = s.receiver
     AND t.snapshot_id = m.snapshot_id AND t.name = r.team_name) AS lead
FROM members m JOIN collectives c USING (collective_id) LEFT JOIN activities a USING (snapshot_id)
LEFT JOIN awaited_signals s ON s.collective_id = m.collective_id AND s.sender = m.pe AND s.receiver = (
  SELECT min(receiver) FROM awaited_signals k WHERE k.collective_id = m.collective_id AND k.sender = m.pe)
WHERE NOT EXISTS (SELECT 1 FROM present p WHERE p.collective_id = m.collective_id AND p.pe = m.pe);

-- Barriers whose root is outside while members wait for their release. If it holds no arrival, the
-- others have not failed to join: they have left.
CREATE TEMP TABLE rootless AS
SELECT o.collective_id, y.name,
  NOT EXISTS (SELECT 1 FROM sync_slots s WHERE s.snapshot_id = y.snapshot_id AND s.array_id = y.array_id)
    AS is_released
FROM outsiders o
CROSS JOIN sync_arrays y ON y.snapshot_id = o.snapshot_id AND y.readable AND NOT y.is_peer AND y.name = (
  SELECT name FROM slot_waits w WHERE w.collective_id = o.collective_id AND protocol = 'barrier')
WHERE o.member = 0 AND o.is_seen;

-- Collectives that no member can have left yet: arrivals are still being counted, or there are no
-- slots to say so and it is a barrier that does not wait for the NIC.
CREATE TEMP TABLE gathering AS
SELECT collective_id FROM slot_waits
WHERE protocol = 'reduce' OR protocol = 'barrier' AND (slot > 0 OR awaited > 1)
UNION SELECT collective_id FROM rootless WHERE NOT is_released
UNION SELECT collective_id FROM collectives
WHERE (side = 'host' OR operation GLOB 'barrier*') AND collective_id NOT IN (
  SELECT collective_id FROM slot_waits
  UNION ALL
  SELECT collective_id FROM present JOIN places USING (snapshot_id, group_id)
  WHERE region_kind = 'queue_pair');

-- Where slots name all the missing, nobody else is. Where a PE cannot be seen, only a slot can name it.
INSERT INTO absent
SELECT collective_id, o.pe, c.round_id, o.snapshot_id,
  'PE ' || receiver || ' has no signal from it in ' || o.name || '[' || slot || ']',
  CASE WHEN is_seen AND c.team <> '' AND (lead <= 0 OR collective_id IN gathering)
    AND collective_id IN (SELECT collective_id FROM present WHERE state = 'waiting')
  THEN 'shown' ELSE 'suspected' END
FROM outsiders o JOIN collectives c USING (collective_id)
WHERE coalesce(lead, 0) <= 0 AND collective_id NOT IN (SELECT collective_id FROM rootless WHERE is_released)
  AND (receiver IS NOT NULL OR is_seen AND collective_id NOT IN (
    SELECT collective_id FROM scanning_roots
    UNION ALL
    SELECT collective_id FROM slot_waits
    WHERE protocol = 'alltoall' OR slot > 0 AND (protocol IS NULL OR team_id = -1)));
