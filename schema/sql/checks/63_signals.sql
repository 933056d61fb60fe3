-- Signals that were sent and have not arrived.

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
