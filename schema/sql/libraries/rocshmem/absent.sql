-- Reads rocSHMEM's sync slots, to tell a member that has not come from one that has left or whose signal
-- was lost.

-- rocSHMEM barriers whose root is outside while members wait for their release.
CREATE TABLE rootless_barriers (
  collective_id INTEGER PRIMARY KEY, -- the barrier
  name          TEXT NOT NULL,    -- its sync array
  is_released   INTEGER NOT NULL  -- 1 if the root holds no arrival, so it has left rather than not come
);

-- Signals inside rocSHMEM's collectives that were sent and have not arrived.
CREATE TABLE lost_signals (
  collective_id INTEGER NOT NULL, -- the collective
  sender        INTEGER NOT NULL, -- the PE that is past its write
  receiver      INTEGER NOT NULL, -- the PE that waits for it
  name          TEXT NOT NULL,    -- the sync array
  slot          INTEGER NOT NULL  -- the slot that is not set
);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM rocshmem_calls);

-- The slots that PEs poll inside each collective. An alltoall's array may serve either protocol, so
-- without frames its `protocol` is NULL.
CREATE TEMP TABLE slot_waits AS
SELECT p.collective_id, p.pe, k.scope, k.alltoall_sequence, c.pe_start, c.stride, c.size, w.*,
  CASE WHEN w.kind = 'reduce' THEN 'reduce'
    WHEN w.kind <> 'alltoall' OR k.algorithm GLOB '*_barrier' THEN 'barrier'
    WHEN k.algorithm = 'alltoall_puts' THEN 'alltoall' END AS protocol
FROM present p CROSS JOIN rocshmem_calls k USING (actor_id) JOIN collectives c USING (collective_id)
CROSS JOIN sync_waits w ON w.snapshot_id = p.snapshot_id AND w.group_id = p.group_id;
CREATE INDEX temp.slot_waits_by_pe ON slot_waits (collective_id, pe);

-- The member whose write each polled slot stands for. In a barrier, a member's slot 0 is only its
-- release. The slots of the atomic barrier and of the ring belong to no one sender.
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

CREATE TEMP TABLE ours AS
SELECT DISTINCT collective_id FROM rocshmem_calls CROSS JOIN present USING (snapshot_id, actor_id);

-- The members that are not seen inside. `lead` is how many more alltoalls one has finished than the
-- PE that waits for it, or else than any PE inside.
CREATE TEMP TABLE outsiders AS
SELECT m.*, s.receiver, s.name, s.slot,
  (SELECT t.alltoall_sequence - w.alltoall_sequence FROM slot_waits w
   CROSS JOIN teams own ON own.snapshot_id = w.snapshot_id AND own.team_id = w.team_id
   CROSS JOIN teams t ON t.snapshot_id = m.snapshot_id AND t.name = own.name
   WHERE c.operation = 'alltoall' AND w.collective_id = m.collective_id
     AND w.pe BETWEEN coalesce(s.receiver, 0) AND coalesce(s.receiver, 1 << 32)) AS lead
FROM ours CROSS JOIN members m USING (collective_id) JOIN collectives c USING (collective_id)
LEFT JOIN awaited_signals s ON s.collective_id = m.collective_id AND s.sender = m.pe AND s.receiver = (
  SELECT min(receiver) FROM awaited_signals k WHERE k.collective_id = m.collective_id AND k.sender = m.pe)
WHERE m.is_outside;
INSERT OR IGNORE INTO rootless_barriers
SELECT o.collective_id, y.name,
  NOT EXISTS (SELECT 1 FROM sync_slots s WHERE s.snapshot_id = y.snapshot_id AND s.array_id = y.array_id)
FROM outsiders o
CROSS JOIN sync_arrays y ON y.snapshot_id = o.snapshot_id AND y.readable AND NOT y.is_peer AND y.name = (
  SELECT name FROM slot_waits w WHERE w.collective_id = o.collective_id AND protocol = 'barrier')
WHERE o.member = 0 AND o.is_seen;

-- Collectives that no member can have left yet: arrivals are still being counted, or there are no
-- slots to say so and it is a barrier that does not wait for the NIC.
CREATE TEMP TABLE gathering AS
SELECT collective_id FROM slot_waits
WHERE protocol = 'reduce' OR protocol = 'barrier' AND (slot > 0 OR awaited > 1)
UNION SELECT collective_id FROM rootless_barriers WHERE NOT is_released
UNION SELECT collective_id FROM collectives
WHERE operation GLOB 'barrier*' AND collective_id NOT IN (
  SELECT collective_id FROM slot_waits
  UNION ALL
  SELECT collective_id FROM present JOIN places USING (snapshot_id, group_id) WHERE region_kind = 'queue_pair');

-- An alltoall's lanes poll one slot each, so in a team larger than the workgroup, the members past the
-- last polled slot have yet to be looked at.
CREATE TEMP TABLE last_polled (collective_id INTEGER PRIMARY KEY, member INTEGER);
INSERT INTO last_polled
SELECT collective_id, max((slot + (word_count - 1) * slot_step) % size) FROM slot_waits
WHERE protocol = 'alltoall' OR protocol IS NULL AND slot > 0 GROUP BY collective_id;

-- If the slots account for every missing signal, only their senders are absent. A PE whose waves cannot
-- be seen is absent only if a slot says so.
DELETE FROM absent WHERE collective_id IN ours;
INSERT INTO absent
SELECT collective_id, o.pe, c.round_id, o.snapshot_id,
  CASE WHEN is_seen AND c.team <> '' AND (lead <= 0 OR collective_id IN gathering)
    AND collective_id IN (SELECT collective_id FROM present WHERE state = 'waiting')
  THEN 'shown' ELSE 'suspected' END,
  'PE ' || receiver || ' has no signal from it in ' || o.name || '[' || slot || '].'
FROM outsiders o JOIN collectives c USING (collective_id) LEFT JOIN last_polled l USING (collective_id)
WHERE coalesce(lead, 0) <= 0
  AND collective_id NOT IN (SELECT collective_id FROM rootless_barriers WHERE is_released)
  AND (receiver IS NOT NULL OR is_seen AND coalesce(o.member > l.member, 1) AND collective_id NOT IN (
    SELECT collective_id FROM scanning_roots
    UNION ALL SELECT collective_id FROM slot_waits WHERE slot > 0 AND team_id = -1));
-- A PE sends its signal before it polls, or leaves. IPC lets the sender's dump show the root's slots
-- too: a signal that is there came after the root's snapshot.
INSERT INTO lost_signals
SELECT s.* FROM awaited_signals s
WHERE EXISTS (
  SELECT 1 FROM slot_waits p CROSS JOIN slot_waits r ON r.collective_id = s.collective_id AND r.pe = s.receiver
  WHERE p.collective_id = s.collective_id AND p.pe = s.sender AND p.name = s.name
    AND coalesce(p.alltoall_sequence >= r.alltoall_sequence, 1)
    AND NOT EXISTS (
      SELECT 1 FROM sync_arrays y JOIN sync_slots t USING (snapshot_id, array_id)
      WHERE y.snapshot_id = p.snapshot_id AND y.is_peer AND y.owner_pe = s.receiver
        AND substr(y.name, -length(s.name)) = s.name AND t.slot = s.slot))
UNION ALL
SELECT collective_id, pe, receiver, name, slot FROM outsiders WHERE lead > 0 AND receiver IS NOT NULL;

INSERT OR IGNORE INTO undelivered
SELECT round_id, sender, receiver FROM lost_signals JOIN collectives USING (collective_id)
WHERE sender <> receiver;
