-- The communicators that have a running kernel, matched across the processes of the latest rounds.
CREATE TABLE nccl_communicators (
  communicator_id INTEGER PRIMARY KEY, -- counts from 1
  round_id        INTEGER NOT NULL, -- the round
  size            INTEGER NOT NULL, -- how many ranks it has
  hash            INTEGER, -- the library's own id; NULL if its kernels were matched by their ranks alone
  block           INTEGER  -- without a hash, tells apart those of one size; otherwise NULL
);
CREATE INDEX nccl_communicators_by_key ON nccl_communicators (round_id, size, hash, block);

-- The ranks of each communicator whose PE or process is known.
CREATE TABLE nccl_members (
  communicator_id INTEGER NOT NULL, -- the communicator
  rank            INTEGER NOT NULL, -- in it
  pe              INTEGER, -- NULL if the process has none
  snapshot_id     INTEGER, -- NULL if it has no dump
  is_certain      INTEGER NOT NULL, -- 0 if the PE was inferred from the spacing of the others
  launches        INTEGER, -- as in `nccl_host_communicators`, so it may be NULL
  PRIMARY KEY (communicator_id, rank)
) WITHOUT ROWID;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

CREATE TEMP TABLE kernels AS
SELECT o.operation_id, o.round_id, o.snapshot_id, m.pe, o.rank, o.rank_count AS size,
  max(r.pe_count / o.rank_count, 1) AS spacing,
  (SELECT hash FROM nccl_host_communicators h
   WHERE h.snapshot_id = k.snapshot_id AND h.communicator = k.communicator) AS hash, NULL AS block
FROM nccl_operations o CROSS JOIN nccl_kernels k USING (snapshot_id, queue_id, packet_id)
JOIN round_members m USING (snapshot_id) JOIN rounds r ON r.round_id = o.round_id;
CREATE INDEX temp.kernels_by_operation ON kernels (operation_id);

-- A kernel that lacks its hash would seem to be in a communicator of its own.
UPDATE kernels SET hash = NULL WHERE (round_id, size) IN (SELECT round_id, size FROM kernels WHERE hash IS NULL);

-- Without hashes, communicators of one size are taken to be runs of PEs, or PEs that are evenly spaced.
CREATE TEMP TABLE patterns AS
SELECT round_id, size, CASE
    WHEN min(pe % size = rank) THEN 'runs'
    WHEN min(pe / spacing = rank) THEN 'spaced'
    WHEN count(DISTINCT rank) = count(DISTINCT printf('%d %d', rank, snapshot_id)) THEN 'one'
    WHEN count(DISTINCT printf('%d %d', pe / size, rank)) = count(DISTINCT pe) THEN 'runs' END AS pattern
FROM kernels WHERE hash IS NULL GROUP BY round_id, size;

UPDATE kernels SET block = (
  SELECT coalesce(CASE pattern WHEN 'runs' THEN kernels.pe / size WHEN 'spaced' THEN kernels.pe % kernels.spacing
    WHEN 'one' THEN 0 END, -kernels.operation_id)
  FROM patterns p WHERE p.round_id = kernels.round_id AND p.size = kernels.size);

INSERT INTO nccl_communicators (round_id, size, hash, block)
SELECT round_id, size, hash, block FROM kernels GROUP BY 1, 2, 3, 4 ORDER BY round_id, count(*) DESC, min(pe);

UPDATE nccl_operations SET communicator_id = (
  SELECT communicator_id FROM kernels k CROSS JOIN nccl_communicators c USING (round_id, size)
  WHERE k.operation_id = nccl_operations.operation_id AND c.hash IS k.hash AND c.block IS k.block);

INSERT OR IGNORE INTO nccl_members
SELECT communicator_id, h.rank, m.pe, snapshot_id, 1, launches
FROM nccl_host_communicators h JOIN round_members m USING (snapshot_id)
CROSS JOIN nccl_communicators c ON c.round_id = m.round_id AND c.size = h.rank_count AND c.hash = h.hash
WHERE snapshot_id NOT IN (SELECT snapshot_id FROM helpers)
UNION ALL
SELECT communicator_id, rank, pe, snapshot_id, 1, NULL FROM nccl_operations JOIN round_members USING (snapshot_id);

-- The other ranks continue the line that the known ones lie on. A communicator of the whole job leaves no doubt.
WITH ends AS (
  SELECT communicator_id, min(rank) AS low, max(rank) AS high FROM nccl_members WHERE pe NOT NULL GROUP BY 1),
lines AS (
  SELECT communicator_id, low, a.pe AS low_pe,
    CASE WHEN high > low THEN (b.pe - a.pe) / (high - low) WHEN a.pe % size = low THEN 1 END AS stride
  FROM ends JOIN nccl_communicators USING (communicator_id)
  JOIN nccl_members a USING (communicator_id) JOIN nccl_members b USING (communicator_id)
  WHERE a.rank = low AND b.rank = high AND coalesce(block, 0) >= 0)
INSERT OR IGNORE INTO nccl_members
SELECT communicator_id, ranks.pe, j.pe, j.snapshot_id, c.size = r.pe_count, NULL
FROM lines l CROSS JOIN nccl_communicators c USING (communicator_id) JOIN rounds r USING (round_id)
CROSS JOIN job_pes ranks ON ranks.round_id = c.round_id AND ranks.pe < c.size
CROSS JOIN job_pes j ON j.round_id = c.round_id AND j.pe = low_pe + (ranks.pe - low) * stride
WHERE communicator_id IN (
  SELECT communicator_id FROM lines CROSS JOIN nccl_members m USING (communicator_id)
  GROUP BY communicator_id HAVING min(m.pe IS low_pe + (m.rank - low) * stride) AND stride <> 0);

UPDATE nccl_members SET launches = (
  SELECT min(launches) FROM nccl_communicators c CROSS JOIN nccl_host_communicators h ON h.rank_count = c.size
  WHERE c.communicator_id = nccl_members.communicator_id AND h.snapshot_id = nccl_members.snapshot_id
    AND h.rank = nccl_members.rank
  GROUP BY h.rank HAVING count(*) = 1)
WHERE launches IS NULL;

-- Now that the peers' PEs are known, sends and receives can be named.
UPDATE nccl_operations SET name = (
  SELECT coalesce(list_of(call, ' and ', 4), 'SendRecv') FROM (
    SELECT DISTINCT printf('%s rank %d%s', CASE direction WHEN 'send' THEN 'Send to' ELSE 'Recv from' END, peer,
      ' (PE ' || nullif(m.pe, peer) || ')') AS call
    FROM nccl_transfers t LEFT JOIN nccl_members m ON m.communicator_id = nccl_operations.communicator_id AND m.rank = peer
    WHERE t.snapshot_id = nccl_operations.snapshot_id
      AND t.queue_id = nccl_operations.queue_id AND t.packet_id = nccl_operations.packet_id))
WHERE operation = 'SendRecv';
