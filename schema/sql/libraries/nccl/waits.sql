-- Which rank each polled word of RCCL or NCCL belongs to.
CREATE TABLE nccl_waits (
  operation_id INTEGER NOT NULL, -- the kernel that waits
  channel      INTEGER NOT NULL, -- its channel
  peer         INTEGER NOT NULL, -- the rank that it waits for
  awaits       TEXT NOT NULL,    -- `data` from the peer, or `room` at it
  group_id     INTEGER NOT NULL, -- the waves
  steps        INTEGER,          -- how far into the operation the awaited step is; NULL if unknown
  wait_set_id  INTEGER NOT NULL, -- with `run`, the first such row of `wait_runs`
  run          INTEGER NOT NULL, -- see `wait_set_id`
  PRIMARY KEY (operation_id, channel, peer, awaits, group_id)
) WITHOUT ROWID;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

-- A word's name has its channel, so only that channel's few connections are tried.
INSERT OR IGNORE INTO nccl_waits
SELECT operation_id, n.channel, n.peer, CASE n.direction WHEN 'send' THEN 'room' ELSE 'data' END, c.group_id,
  r.awaited - n.first_step % (1 << CASE r.size WHEN 4 THEN 32 ELSE 62 END), r.wait_set_id, r.run
FROM nccl_operations o CROSS JOIN nccl_classes USING (operation_id) CROSS JOIN wave_classes c USING (class_id)
CROSS JOIN wait_runs r USING (wait_set_id)
CROSS JOIN nccl_connections n ON n.snapshot_id = o.snapshot_id AND n.queue_id = o.queue_id
  AND n.packet_id = o.packet_id AND n.channel = CAST(substr(r.region, 8) AS INTEGER)
WHERE c.state = 'waiting' AND r.region_kind = 'nccl'
  AND r.address - r.offset IN (n.counter_address, n.ll_address, n.ll128_address);

CREATE TEMP TABLE kernel_actors AS
SELECT k.operation_id, a.actor_id, a.group_id, a.state, p.wait,
  p.region_kind IS 'lds' OR a.state = 'barrier' AS only_follows
FROM (SELECT DISTINCT operation_id, group_id FROM nccl_classes) k JOIN nccl_operations o USING (operation_id)
CROSS JOIN actors a ON a.snapshot_id = o.snapshot_id AND a.group_id = k.group_id
CROSS JOIN places p ON p.snapshot_id = o.snapshot_id AND p.group_id = k.group_id;
CREATE INDEX temp.kernel_actors_by_operation ON kernel_actors (operation_id, group_id);
CREATE INDEX temp.kernel_actors_by_actor ON kernel_actors (actor_id);

UPDATE actors SET (call, place, fault_key, description) = (
  SELECT o.name, o.name, coalesce(o.operation, 'a collective'),
    printf('is in %s as rank %d of %d%s', o.name, o.rank, o.rank_count, coalesce((
      SELECT printf(', waiting for %s rank %d%s: %s%s. It holds %s.',
        CASE w.awaits WHEN 'data' THEN 'data from' ELSE 'room at' END, w.peer,
        ' (PE ' || nullif(m.pe, w.peer) || ')', x.name, ' ' || x.condition, x.holds)
      FROM nccl_waits w CROSS JOIN wait_words x USING (wait_set_id, run)
      LEFT JOIN nccl_members m ON m.communicator_id = o.communicator_id AND m.rank = w.peer
      WHERE w.operation_id = o.operation_id AND w.group_id = k.group_id LIMIT 1), ', ' || k.wait, '.'))
  FROM kernel_actors k JOIN nccl_operations o USING (operation_id) WHERE k.actor_id = actors.actor_id)
WHERE actor_id IN (SELECT actor_id FROM kernel_actors WHERE state IN ('waiting', 'barrier', 'unknown'));

-- Kernels of one communicator are in the same collective if their functions, counts and roots agree.
WITH camps AS (
  SELECT communicator_id, operation, function_id, elements, root,
    row_number() OVER (PARTITION BY communicator_id, operation ORDER BY count(*) DESC, min(rank)) AS place
  FROM nccl_operations WHERE operation IS NOT 'SendRecv' GROUP BY 1, 2, 3, 4, 5)
INSERT OR REPLACE INTO collective_calls (actor_id, operation, team, name, holds_all, size)
SELECT actor_id, coalesce(o.operation, 'a collective') || CASE place WHEN 1 THEN '' ELSE ' with other arguments' END,
  'nccl ' || o.communicator_id,
  printf('%s of %s communicator of %d', name, CASE WHEN EXISTS (
      SELECT 1 FROM nccl_communicators k WHERE k.round_id = o.round_id AND k.size = o.rank_count
        AND k.hash NOT NULL AND k.communicator_id < o.communicator_id) THEN 'another' ELSE 'a' END, rank_count),
  coalesce(o.operation IN ('AllReduce', 'AllGather', 'ReduceScatter', 'AllToAll'), 0), rank_count
FROM camps c CROSS JOIN nccl_operations o USING (communicator_id) CROSS JOIN kernel_actors k USING (operation_id)
WHERE o.operation IS c.operation AND o.function_id IS c.function_id AND o.elements IS c.elements AND o.root IS c.root
  AND (NOT only_follows OR NOT EXISTS (
    SELECT 1 FROM kernel_actors x WHERE x.operation_id = o.operation_id AND NOT x.only_follows));

INSERT OR IGNORE INTO team_members
SELECT round_id, 'nccl ' || communicator_id, pe FROM nccl_members JOIN nccl_communicators USING (communicator_id)
WHERE pe IS NOT NULL;

-- A wave waits for the peer's waves on its channel, or else for whatever the peer is doing.
INSERT INTO awaits (actor_id, awaited_id, awaited_pe, certainty, reason)
SELECT DISTINCT own.actor_id, far.actor_id, CASE WHEN far.actor_id IS NULL THEN m.pe END,
  CASE WHEN m.is_certain THEN 'shown' ELSE 'suspected' END, 'waits for ' || w.awaits
FROM nccl_waits w JOIN nccl_operations o USING (operation_id)
CROSS JOIN kernel_actors own ON own.operation_id = w.operation_id AND own.group_id = w.group_id
CROSS JOIN nccl_members m ON m.communicator_id = o.communicator_id AND m.rank = w.peer
LEFT JOIN nccl_operations peer ON peer.communicator_id = o.communicator_id AND peer.rank = w.peer
LEFT JOIN nccl_waits x ON x.operation_id = peer.operation_id AND x.channel = w.channel
LEFT JOIN kernel_actors far ON far.operation_id = x.operation_id AND far.group_id = x.group_id
WHERE coalesce(far.actor_id, m.pe) IS NOT NULL;

-- Without debug information no frame matches a hint, but the waves' state does.
INSERT OR IGNORE INTO group_hints
SELECT group_id, 0, rule_id, name, hint FROM (
  SELECT group_id, CASE WHEN r.region GLOB '*.LL*' THEN 'rccl_flag' ELSE 'rccl_step' END AS name
  FROM nccl_waits JOIN wait_runs r USING (wait_set_id, run)
  UNION SELECT group_id, 'rccl_barrier' FROM kernel_actors WHERE only_follows)
JOIN hint_rules USING (name) ORDER BY rule_id;
