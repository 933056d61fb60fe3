-- The sends and receives that threads wait for.
CREATE TABLE mpi_waits (
  actor_id     INTEGER NOT NULL, -- the thread
  snapshot_id  INTEGER NOT NULL, -- its process
  direction    TEXT NOT NULL,    -- `send` or `receive`
  communicator INTEGER, -- as in `mpi_messages`; NULL if unknown
  world_peer   INTEGER, -- as in `mpi_messages`; NULL if unknown
  tag          INTEGER, -- as in `mpi_messages`; NULL if unknown
  peer_pe      INTEGER, -- the peer's PE; NULL if unknown or any
  peer_id      INTEGER, -- its snapshot; NULL likewise, or if it has no dump
  is_sure      INTEGER NOT NULL, -- 1 if the call cannot return before this one ends
  is_matched   INTEGER NOT NULL, -- 1 if the peer is in the matching call, so that the data may be on its way
  wording      TEXT NOT NULL     -- such as `to receive tag 8 from PE 0`
);
CREATE INDEX mpi_waits_by_actor ON mpi_waits (actor_id);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM host_calls WHERE activity GLOB 'mpi*' UNION ALL SELECT 1 FROM mpi_processes);

-- The PE of each rank of MPI_COMM_WORLD. Ranks without a dump are taken to be their PEs if all others are.
CREATE TEMP TABLE ranks (round_id INTEGER, world_rank INTEGER, pe INTEGER, snapshot_id INTEGER,
  PRIMARY KEY (round_id, world_rank)) WITHOUT ROWID;
INSERT OR IGNORE INTO ranks
SELECT round_id, world_rank, pe, snapshot_id FROM mpi_processes JOIN round_members USING (snapshot_id)
JOIN rounds USING (round_id) WHERE is_latest AND pe IS NOT NULL;
INSERT OR IGNORE INTO ranks
SELECT round_id, pe, pe, snapshot_id FROM job_pes
WHERE round_id IN (SELECT round_id FROM ranks GROUP BY round_id HAVING min(pe = world_rank));

-- Each distinct communicator, with one process that knows it. `team` is as in `collective_calls`.
CREATE TEMP TABLE communicators AS
SELECT round_id, communicator, members_hash, is_world, min(snapshot_id) AS snapshot_id, NULL AS label,
  CASE WHEN is_world THEN 'world' WHEN members_hash IS NULL THEN ''
    ELSE printf('mpi %d/%d', communicator, members_hash) END AS team,
  CASE WHEN name NOT GLOB 'MPI COMM*' THEN name ELSE communicator END AS name
FROM mpi_communicators JOIN round_members USING (snapshot_id) JOIN rounds USING (round_id)
WHERE is_latest GROUP BY round_id, communicator, members_hash, is_world;
CREATE INDEX temp.communicators_by_id ON communicators (round_id, communicator, members_hash);

WITH RECURSIVE spread(round_id, team, world_rank, stride, count) AS (
  SELECT round_id, team, world_rank, stride, count
  FROM communicators CROSS JOIN mpi_members USING (snapshot_id, communicator) WHERE team GLOB 'mpi *'
  UNION ALL
  SELECT round_id, team, s.world_rank + stride, stride, count - 1
  FROM spread s CROSS JOIN ranks USING (round_id, world_rank) WHERE count > 1 AND stride <> 0)
INSERT OR IGNORE INTO team_members SELECT round_id, team, pe FROM spread CROSS JOIN ranks USING (round_id, world_rank);

UPDATE communicators SET label = CASE WHEN is_world THEN 'MPI_COMM_WORLD' ELSE 'communicator ' || name || coalesce(
  (SELECT ' (' || pe_list(pe) || ')' FROM team_members t
   WHERE t.round_id = communicators.round_id AND t.team = communicators.team), '') END;

CREATE TEMP VIEW own_communicators AS
SELECT own.snapshot_id, own.communicator, c.team, c.label, c.is_world
FROM mpi_communicators own CROSS JOIN round_members m USING (snapshot_id)
CROSS JOIN communicators c
  ON c.round_id = m.round_id AND c.communicator = own.communicator AND c.members_hash IS own.members_hash;

-- Collectives. Calls with different roots do not pair up.
INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT a.actor_id, a.call || coalesce(' with root ' || k.world_root, ''),
  coalesce(c.team, CASE WHEN a.call GLOB 'MPI_Init*' OR a.call = 'MPI_Finalize' THEN 'world' ELSE '' END),
  a.call || coalesce(' with root ' || k.world_root, '') || CASE
    WHEN NOT c.is_world OR c.is_world AND a.round_id IN (SELECT round_id FROM communicators WHERE NOT is_world)
    THEN ' on ' || c.label ELSE '' END,
  a.call GLOB 'MPI_All*' OR a.call GLOB 'MPI_Comm_*' OR a.call GLOB 'MPI_Reduce_scatter*' OR a.call GLOB 'MPI_Init*'
    OR a.call IN ('MPI_Barrier', 'MPI_Finalize', 'MPI_Cart_create', 'MPI_File_open', 'MPI_Win_create')
FROM actors a LEFT JOIN mpi_calls k ON k.snapshot_id = a.snapshot_id AND k.tid = a.tid
LEFT JOIN own_communicators c ON c.snapshot_id = a.snapshot_id AND c.communicator = k.communicator
WHERE a.activity = 'mpi_collective';

-- A wait for a nonblocking collective. Its request does not say which one it is.
INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT a.actor_id, 'MPI nonblocking', coalesce(c.team, ''),
  'a nonblocking collective' || coalesce(' on ' || c.label, ''), 0
FROM actors a CROSS JOIN mpi_messages m ON m.snapshot_id = a.snapshot_id AND m.tid = a.tid
LEFT JOIN own_communicators c ON c.snapshot_id = a.snapshot_id AND c.communicator = m.communicator
WHERE m.direction = 'collective' AND a.activity = 'mpi';

-- A call whose communicator or root could not be read may be the very one that other ranks are in.
CREATE TEMP TABLE vague_calls AS
SELECT round_id, call FROM actors JOIN collective_calls USING (actor_id) WHERE activity = 'mpi_collective'
GROUP BY round_id, call HAVING max(team = '') OR max(operation = call) AND max(operation <> call);
UPDATE collective_calls SET (operation, name, team) = (
  SELECT call, call, '' FROM actors WHERE actors.actor_id = collective_calls.actor_id)
WHERE actor_id IN (SELECT actor_id FROM actors JOIN vague_calls USING (round_id, call));

-- A thread polls if it is in MPI_Test or the like at each look, or keeps waking from short sleeps while a
-- receive is posted. It then waits for the posted receives, or for the message that it probes for.
CREATE TEMP TABLE pollers (actor_id INTEGER PRIMARY KEY);
INSERT INTO pollers
SELECT actor_id FROM actors a LEFT JOIN thread_changes c USING (snapshot_id, tid)
LEFT JOIN thread_progress p USING (snapshot_id, tid)
WHERE a.kind = 'thread' AND (a.activity = 'mpi_poll' AND coalesce(c.earlier_activity, '') = 'mpi_poll'
  OR a.is_lead AND a.activity IN ('sleep', 'mpi_poll') AND p.wakeups * 200 >= p.watched_ms AND p.cpu_ms * 2 < p.watched_ms
    AND EXISTS (SELECT 1 FROM mpi_messages m
                WHERE m.snapshot_id = a.snapshot_id AND m.tid IS NULL AND m.direction = 'receive'));
UPDATE actors SET state = 'waiting', description = printf('is polling in %s.', place) WHERE actor_id IN pollers;

INSERT INTO mpi_waits
SELECT a.actor_id, a.snapshot_id, m.direction, m.communicator, m.world_peer, m.tag, r.pe, r.snapshot_id,
  a.actor_id NOT IN pollers AND a.call NOT GLOB 'MPI_Wait[as][no]*' AND (m.is_pending IS 1 OR a.call NOT GLOB 'MPI_Sendrecv*'),
  EXISTS (SELECT 1 FROM mpi_messages other JOIN mpi_processes own ON own.snapshot_id = a.snapshot_id
          WHERE other.snapshot_id = r.snapshot_id AND other.communicator = m.communicator
            AND other.direction = CASE m.direction WHEN 'send' THEN 'receive' ELSE 'send' END
            AND coalesce(other.world_peer = own.world_rank, 1) AND coalesce(other.tag = m.tag, 1)),
  printf('to %s %s %s %s%s', m.direction, coalesce('tag ' || m.tag, 'a message'),
    CASE m.direction WHEN 'send' THEN 'to' ELSE 'from' END,
    CASE WHEN m.is_any_source THEN 'any rank' ELSE coalesce('PE ' || r.pe, 'its rank ' || m.peer, 'an unknown rank') END,
    CASE WHEN NOT c.is_world THEN ' on ' || c.label END)
FROM actors a CROSS JOIN mpi_messages m ON m.snapshot_id = a.snapshot_id
  AND CASE WHEN a.actor_id IN pollers THEN m.direction = 'receive' AND (m.tid IS NULL OR m.tid = a.tid AND a.call GLOB '*probe')
    ELSE m.tid = a.tid AND a.activity = 'mpi' AND m.direction <> 'collective' END
LEFT JOIN ranks r ON r.round_id = a.round_id AND r.world_rank = m.world_peer
LEFT JOIN own_communicators c ON c.snapshot_id = a.snapshot_id AND c.communicator = m.communicator
-- Of MPI_Sendrecv's two halves, one that is known to be pending is the one that holds it up.
WHERE a.kind = 'thread' AND (m.is_pending OR NOT EXISTS (
  SELECT 1 FROM mpi_messages k WHERE k.snapshot_id = m.snapshot_id AND k.tid = m.tid AND k.is_pending));

UPDATE actors SET description = rtrim(description, '.') || (
  SELECT ', waiting ' || list_of(wording, ', and ', 3) || '.' FROM mpi_waits w WHERE w.actor_id = actors.actor_id)
WHERE actor_id IN (SELECT actor_id FROM mpi_waits);

UPDATE actors SET description = (
  SELECT printf('is in %s, on %s.', actors.place, c.label) FROM mpi_calls k
  JOIN own_communicators c USING (snapshot_id, communicator) WHERE k.snapshot_id = actors.snapshot_id AND k.tid = actors.tid)
WHERE activity = 'mpi_collective' AND (snapshot_id, tid) IN (
  SELECT snapshot_id, tid FROM mpi_calls JOIN own_communicators USING (snapshot_id, communicator));

INSERT INTO awaits (actor_id, awaited_pe, certainty, reason)
SELECT actor_id, peer_pe, CASE WHEN max(is_sure) THEN 'shown' ELSE 'suspected' END, min(direction)
FROM mpi_waits WHERE peer_pe IS NOT NULL AND NOT is_matched GROUP BY actor_id, peer_pe;
