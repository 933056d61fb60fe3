-- Processes that work for a rank: its forked children, such as DataLoader workers, and a script that wraps it.
-- They inherit its rank, but do not stand for its PE.
CREATE TABLE helpers (
  snapshot_id INTEGER PRIMARY KEY, -- the helper
  owner_id    INTEGER NOT NULL     -- the rank's own process, in the same look
);

-- A launcher that passes no rank, such as torch.multiprocessing.spawn, leaves it to the library.
CREATE TEMP TABLE told (snapshot_id INTEGER PRIMARY KEY, rank, size, source);
INSERT OR IGNORE INTO told
SELECT snapshot_id, rank, size, 'torch' FROM torch_groups WHERE name = '0'
UNION ALL SELECT snapshot_id, world_rank, world_size, 'mpi' FROM mpi_processes WHERE world_size > 1
UNION ALL SELECT snapshot_id, rank, rank_count, 'nccl' FROM nccl_world_ranks;
UPDATE snapshots SET (pe, rank, rank_count, pe_source, launcher) = (
  SELECT rank, rank, size, 'launcher', source FROM told WHERE told.snapshot_id = snapshots.snapshot_id)
WHERE pe IS NULL AND snapshot_id IN (SELECT snapshot_id FROM told);

SELECT 'done' WHERE (SELECT min(pid) IS max(pid) FROM snapshots);

CREATE TEMP TABLE looks AS
SELECT snapshot_id, printf('%s/%s/%s', host, capture_id, sample) AS look, pid, parent_pid, rank, launcher, program
FROM snapshots WHERE pid IS NOT NULL AND capture_id IS NOT NULL;
CREATE INDEX temp.looks_by_pid ON looks (look, pid);

-- A family is a process and the descendants that have its rank, or none.
CREATE TEMP TABLE families AS
WITH RECURSIVE links AS (
  SELECT child.snapshot_id, parent.snapshot_id AS parent_id
  FROM looks child CROSS JOIN looks parent ON parent.look = child.look AND parent.pid = child.parent_pid
  WHERE CASE WHEN parent.rank IS NULL THEN child.rank IS NULL AND child.program = parent.program
    ELSE child.rank IS NULL OR child.rank = parent.rank AND child.launcher = parent.launcher END),
descent(snapshot_id, family, generation) AS (
  SELECT parent_id, parent_id, 0 FROM (
    SELECT parent_id FROM links
    UNION SELECT snapshot_id FROM looks WHERE (look, rank) IN (SELECT look, rank FROM looks GROUP BY 1, 2 HAVING count(*) > 1))
  WHERE parent_id NOT IN (SELECT snapshot_id FROM links)
  UNION ALL
  SELECT l.snapshot_id, family, generation + 1 FROM descent d JOIN links l ON l.parent_id = d.snapshot_id
  WHERE generation < 16)
SELECT d.*,
  -- A fork copies the libraries' memory, but not their threads or the GPU's queues.
  CASE WHEN s.forked_after_gpu_init THEN 0
    WHEN s.wave_count > 0 OR EXISTS (SELECT 1 FROM queues q WHERE q.snapshot_id = d.snapshot_id)
      OR EXISTS (SELECT 1 FROM mpi_calls c WHERE c.snapshot_id = d.snapshot_id)
      OR EXISTS (SELECT 1 FROM thread_frames f WHERE f.snapshot_id = d.snapshot_id AND f.scope GLOB 'c10d::ProcessGroup*')
      THEN 3
    WHEN s.pe_source <> 'launcher' OR d.snapshot_id IN (SELECT snapshot_id FROM mpi_processes) THEN 2
    ELSE EXISTS (SELECT 1 FROM modules m WHERE m.snapshot_id = d.snapshot_id
                 AND (m.name GLOB 'lib*mpi*' OR m.name GLOB 'lib*shmem*' OR m.name GLOB 'libtorch*')) END AS involvement
FROM descent d CROSS JOIN snapshots s USING (snapshot_id);

-- Shells have no dumps, so what a rank starts with `system`, or the `tee` of `app | tee`, is not linked to it. A family
-- that uses no library joins the one family of its rank that does.
CREATE TEMP TABLE kin AS
SELECT family, max(involvement) AS involvement, printf('%s/%s/%s/%d', look, job, l.launcher, l.rank) AS rank_key
FROM families f JOIN looks l ON l.snapshot_id = f.family JOIN snapshots s ON s.snapshot_id = f.family
WHERE l.rank IS NOT NULL GROUP BY family;
CREATE INDEX temp.kin_by_rank ON kin (rank_key);
CREATE INDEX temp.kin_by_family ON kin (family);
UPDATE families SET family = coalesce((
  SELECT CASE count(*) WHEN 1 THEN min(other.family) END FROM kin own JOIN kin other USING (rank_key)
  WHERE own.family = families.family AND own.involvement = 0 AND other.involvement > 0), family);

INSERT OR IGNORE INTO helpers
SELECT snapshot_id, owner_id FROM (
  SELECT *, first_value(snapshot_id) OVER (PARTITION BY family ORDER BY involvement DESC, generation, snapshot_id) AS owner_id
  FROM families)
WHERE snapshot_id <> owner_id AND involvement < 3;
