-- The members that a collective lacks, and what its connections show of each.
CREATE TABLE nccl_absentees (
  collective_id INTEGER NOT NULL, -- the collective
  pe            INTEGER NOT NULL, -- a member that is not in it
  rank          INTEGER NOT NULL, -- that PE's rank in the communicator
  waiter_id     INTEGER, -- a row of `nccl_operations` that waits for it; NULL if none does directly
  has_begun     INTEGER, -- 1 if it has sent or consumed part of this operation; NULL if it is nobody's neighbour
  is_ahead      INTEGER NOT NULL, -- 1 if it is in a later operation of the communicator
  PRIMARY KEY (collective_id, pe)
) WITHOUT ROWID;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

CREATE TEMP TABLE inside AS
SELECT p.collective_id, o.*
FROM collectives c CROSS JOIN present p USING (collective_id) CROSS JOIN nccl_operations o USING (snapshot_id)
WHERE c.team = 'nccl ' || o.communicator_id;
CREATE INDEX temp.inside_by_collective ON inside (collective_id);

CREATE TEMP TABLE neighbours_seen AS
SELECT collective_id, n.peer AS rank,
  max(CASE n.direction WHEN 'send' THEN n.head > n.first_step AND NOT n.has_proxy
    ELSE n.tail > n.first_step OR n.has_first_line END) AS has_begun,
  min(w.operation_id) AS waiter_id,
  -- A rank can finish while what it sent is still with a proxy, unless that data must come back round the ring.
  min(CASE WHEN w.awaits = CASE n.direction WHEN 'send' THEN 'room' ELSE 'data' END
    THEN w.awaits = 'data' AND n.has_proxy AND NOT (i.operation IS 'AllReduce' AND i.algorithm IS 'ring') END) AS may_be_lost
FROM inside i CROSS JOIN nccl_connections n USING (snapshot_id, queue_id, packet_id)
LEFT JOIN nccl_waits w ON w.operation_id = i.operation_id AND w.channel = n.channel AND w.peer = n.peer
WHERE collective_id IN (SELECT collective_id FROM members WHERE is_outside)
GROUP BY 1, 2;
CREATE INDEX temp.neighbours_seen_by_rank ON neighbours_seen (collective_id, rank);

-- Steps are written back when an operation ends, but in a tree those of the way up as soon as that half has.
CREATE TEMP TABLE later AS
SELECT DISTINCT i.collective_id, p.collective_id AS later_id
FROM nccl_links l JOIN inside i ON i.operation_id = CASE WHEN lead > 0 THEN receiver_id ELSE sender_id END
JOIN inside p ON p.operation_id = sender_id + receiver_id - i.operation_id
WHERE lead <> 0 AND NOT (goes_up AND p.algorithm IS 'tree');

INSERT OR IGNORE INTO nccl_absentees
SELECT c.collective_id, m.pe, m.rank, waiter_id, has_begun,
  EXISTS (SELECT 1 FROM later CROSS JOIN present p ON p.collective_id = later_id AND p.pe = m.pe
          WHERE later.collective_id = c.collective_id)
FROM (SELECT DISTINCT collective_id, communicator_id FROM inside) c CROSS JOIN nccl_members m USING (communicator_id)
CROSS JOIN members x ON x.collective_id = c.collective_id AND x.pe = m.pe AND x.is_outside
LEFT JOIN neighbours_seen n ON n.collective_id = c.collective_id AND n.rank = m.rank;

DELETE FROM absent WHERE collective_id IN (SELECT collective_id FROM inside);

-- `lag` is a sentence that shows, from the member's own dump, that it has yet to start the operation.
CREATE TEMP TABLE outside AS
SELECT x.*, m.snapshot_id, m.is_certain, coalesce(n.may_be_lost, 0) AS may_be_lost,
  coalesce(
    (SELECT ' Its kernel for a communicator of this size is queued, and has not started.' FROM nccl_kernels k
     WHERE k.snapshot_id = m.snapshot_id AND k.rank = x.rank AND k.rank_count = c.size AND NOT is_running LIMIT 1),
    CASE WHEN m.launches < c.launches
      THEN printf(' Its host has made %d launches on the communicator, and the others up to %d.', m.launches, c.launches) END) AS lag
FROM (SELECT collective_id, communicator_id, max(rank_count) AS size,
        (SELECT max(launches) FROM nccl_members k WHERE k.communicator_id = i.communicator_id) AS launches
      FROM inside i GROUP BY collective_id) c
CROSS JOIN nccl_absentees x USING (collective_id)
CROSS JOIN nccl_members m ON m.communicator_id = c.communicator_id AND m.rank = x.rank
LEFT JOIN neighbours_seen n ON n.collective_id = x.collective_id AND n.rank = x.rank;
CREATE INDEX temp.outside_by_collective ON outside (collective_id);
UPDATE outside SET may_be_lost = 0 WHERE lag IS NOT NULL;

-- The other collectives that hold a member for which this one waits.
CREATE TEMP TABLE rivals AS
SELECT DISTINCT x.collective_id, p.collective_id AS rival_id
FROM outside x CROSS JOIN present p USING (snapshot_id) WHERE waiter_id NOT NULL;

-- Nobody can have finished a collective that holds all, while one member has not begun it. Otherwise a member
-- counts only if some wave waits for it, or for another in its call: the ranks before a late one can finish a
-- broadcast and go on. One that has begun, and is in no collective now, has left.
WITH states AS (
  SELECT collective_id, communicator_id, max(holds_all) AS holds_all,
    EXISTS (SELECT 1 FROM outside k
            WHERE k.collective_id = i.collective_id AND waiter_id NOT NULL AND NOT has_begun AND NOT may_be_lost) AS lacks_one,
    NOT max(EXISTS (SELECT 1 FROM nccl_waits w WHERE w.operation_id = i.operation_id)) AS is_blind
  FROM inside i JOIN present p USING (collective_id, snapshot_id) JOIN collective_calls USING (actor_id)
  GROUP BY collective_id),
found AS (
  SELECT x.*, s.*, c.round_id,
    x.snapshot_id NOT NULL AND x.snapshot_id NOT IN gpu_gaps AS is_seen,
    EXISTS (SELECT 1 FROM nccl_operations o WHERE o.communicator_id = s.communicator_id AND o.rank = x.rank) AS has_kernel
  FROM outside x JOIN states s USING (collective_id) JOIN collectives c USING (collective_id) WHERE NOT is_ahead)
INSERT INTO absent (collective_id, pe, round_id, snapshot_id, certainty, evidence)
SELECT collective_id, pe, round_id, snapshot_id,
  CASE WHEN is_seen AND is_certain AND (has_kernel OR waiter_id NOT NULL AND NOT may_be_lost OR holds_all AND lacks_one)
    THEN 'shown' ELSE 'suspected' END,
  printf('%s%s%s',
    CASE WHEN pe = rank THEN 'It is' ELSE printf('PE %d is', pe) END || printf(' rank %d of the communicator', rank),
    coalesce((SELECT printf(', and %s waits for it%s.', label, CASE
                WHEN may_be_lost THEN '. Proxy threads relay that link, so it may instead have finished, and its data be held up on the way'
                WHEN NOT has_begun THEN ': it has sent and consumed nothing of this operation' END)
              FROM nccl_operations o JOIN round_members USING (snapshot_id) WHERE o.operation_id = waiter_id), '.'),
    lag)
FROM found f
WHERE CASE WHEN has_kernel THEN holds_all OR is_blind OR waiter_id NOT NULL OR EXISTS (
    SELECT 1 FROM present p WHERE p.snapshot_id = f.snapshot_id AND (f.collective_id, p.collective_id) IN rivals)
  ELSE has_begun IS NOT 1 AND (waiter_id NOT NULL OR is_seen AND (is_blind OR holds_all AND lacks_one)) END;

-- Where a collective lacks a member, its ranks' waits for each other add nothing to the graph.
DELETE FROM awaits WHERE reason IN ('waits for data', 'waits for room') AND actor_id IN (
  SELECT a.actor_id FROM inside i CROSS JOIN nccl_classes k USING (operation_id)
  CROSS JOIN actors a ON a.snapshot_id = i.snapshot_id AND a.group_id = k.group_id
  WHERE i.collective_id IN (SELECT collective_id FROM absent WHERE certainty = 'shown'));
