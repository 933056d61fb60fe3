-- What each running kernel of RCCL or NCCL is doing, in the latest rounds.
CREATE TABLE nccl_operations (
  operation_id    INTEGER PRIMARY KEY, -- counts from 1
  round_id        INTEGER NOT NULL, -- the round
  snapshot_id     INTEGER NOT NULL, -- the process
  queue_id        INTEGER NOT NULL, -- with `packet_id`, the row of `nccl_kernels`
  packet_id       INTEGER NOT NULL, -- see `queue_id`
  communicator_id INTEGER,          -- its row in `nccl_communicators`; NULL only until that is filled
  rank            INTEGER NOT NULL, -- in the communicator
  rank_count      INTEGER NOT NULL, -- the communicator's size
  operation       TEXT,    -- such as `AllReduce` or `SendRecv`; NULL if unknown, or if it runs several
  elements        INTEGER, -- the count, which is of bytes for a broadcast or gather; NULL if unknown
  type            TEXT,    -- such as `float32`; NULL if unknown
  reduction       TEXT,    -- such as `sum`; NULL if unknown, or if it reduces nothing
  algorithm       TEXT,    -- such as `ring` or `tree`; NULL if unknown
  protocol        TEXT,    -- `Simple`, `LL` or `LL128`; NULL if unknown
  root            INTEGER, -- of a broadcast or reduce; otherwise NULL
  function_id     INTEGER, -- as in `nccl_channels`; NULL if unknown, or if it runs several
  name            TEXT     -- how messages name it, such as `AllReduce (8,192 float32, ring)`; NULL until filled in
);
CREATE INDEX nccl_operations_by_snapshot ON nccl_operations (snapshot_id);
CREATE INDEX nccl_operations_by_rank ON nccl_operations (communicator_id, rank);

-- The waves of those kernels.
CREATE TABLE nccl_classes (
  operation_id INTEGER NOT NULL, -- the kernel
  class_id     INTEGER NOT NULL, -- its waves
  group_id     INTEGER NOT NULL, -- their group
  PRIMARY KEY (operation_id, class_id)
) WITHOUT ROWID;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_kernels);

INSERT INTO nccl_operations
  (round_id, snapshot_id, queue_id, packet_id, rank, rank_count, operation, elements, root, function_id)
SELECT round_id, snapshot_id, queue_id, packet_id, k.rank, k.rank_count,
  CASE WHEN min(is_send_recv) THEN 'SendRecv' END,
  CASE WHEN min(elements) = max(elements) AND coalesce(max(work_count), 1) = 1 THEN min(elements) END,
  min(root), CASE WHEN min(function_id) = max(function_id) THEN min(function_id) END
FROM nccl_kernels k JOIN round_members USING (snapshot_id) JOIN rounds r USING (round_id)
CROSS JOIN nccl_channels c USING (snapshot_id, queue_id, packet_id)
WHERE r.is_latest GROUP BY snapshot_id, queue_id, packet_id;

INSERT OR IGNORE INTO nccl_classes
SELECT operation_id, c.class_id, c.group_id
FROM shapes s CROSS JOIN nccl_operations o USING (snapshot_id)
CROSS JOIN workgroups w ON w.workgroup_id = s.first_workgroup_id AND w.queue_id = o.queue_id
LEFT JOIN dispatches d ON d.dispatch_id = s.dispatch_id
CROSS JOIN shape_members m ON m.shape_id = s.shape_id CROSS JOIN wave_classes c USING (class_id)
WHERE coalesce(d.packet_id = o.packet_id, 1);

-- One kernel runs any operation, by calling its device function. A kernel's own name counts only where it
-- is seen to have called none.
CREATE TEMP TABLE entries (group_id INTEGER PRIMARY KEY, depth, level, function, base_name);
INSERT OR IGNORE INTO entries
SELECT g.group_id, f.depth, f.level, coalesce(f.function, 'unnamed code'),
  CASE WHEN f.base_name GLOB 'ncclDevFunc_*' OR f.base_name GLOB 'ncclFunction_*' THEN f.base_name
    WHEN f.base_name NOT GLOB '*_SendRecv*' AND NOT EXISTS (
      SELECT 1 FROM stack_frames k WHERE k.stack_id = g.stack_id AND k.function IS NULL) THEN f.base_name END
FROM groups g CROSS JOIN stack_frames f USING (stack_id)
WHERE g.group_id IN (SELECT group_id FROM nccl_classes)
  AND (f.level = 0 OR f.base_name GLOB 'ncclDevFunc_*' OR f.base_name GLOB 'ncclFunction_*')
ORDER BY f.level DESC;

CREATE TEMP TABLE functions (operation_id INTEGER PRIMARY KEY, function);
INSERT OR IGNORE INTO functions
SELECT operation_id, function || '_' FROM (
  SELECT operation_id, c.function, 0 AS choice FROM nccl_operations o
  CROSS JOIN nccl_channels c USING (snapshot_id, queue_id, packet_id, function_id)
  UNION ALL
  SELECT operation_id, base_name, 1 + (level = 0)
  FROM nccl_operations o CROSS JOIN nccl_classes USING (operation_id) JOIN entries USING (group_id)
  WHERE o.function_id IS NOT NULL)
WHERE function IS NOT NULL ORDER BY choice;

-- The words of a function's name come in a different order in each version. NCCL runs signed sums as unsigned.
CREATE TEMP TABLE words (kind, word, meaning);
INSERT INTO words VALUES
  ('operation', 'AllReduce', NULL), ('operation', 'AllGather', NULL), ('operation', 'ReduceScatter', NULL),
  ('operation', 'Broadcast', NULL), ('operation', 'Reduce', NULL), ('operation', 'AllToAllPivot', 'AllToAll'),
  ('operation', 'AlltoAllPivot', 'AllToAll'),
  ('algorithm', 'NVLS_TREE', 'NVLS tree'), ('algorithm', 'RING', 'ring'), ('algorithm', 'TREE', 'tree'),
  ('algorithm', 'COLLNET', 'CollNet'), ('algorithm', 'NVLS', NULL), ('algorithm', 'PAT', NULL),
  ('protocol', 'SIMPLE', 'Simple'), ('protocol', 'LL', NULL), ('protocol', 'LL128', NULL),
  ('reduction', 'Sum', 'sum'), ('reduction', 'Prod', 'product'), ('reduction', 'Max', 'max'),
  ('reduction', 'Min', 'min'), ('reduction', 'MinMax', 'min or max'), ('reduction', 'PreMulSum', 'scaled sum'),
  ('reduction', 'SumPostDiv', 'average'),
  ('type', 'float8', NULL), ('type', 'bfloat8', NULL), ('type', 'f8e4m3', 'float8'), ('type', 'f8e5m2', 'bfloat8'),
  ('type', 'half', 'float16'), ('type', 'f16', 'float16'), ('type', 'bfloat16', NULL), ('type', 'bf16', 'bfloat16'),
  ('type', 'float', 'float32'), ('type', 'f32', 'float32'), ('type', 'double', 'float64'), ('type', 'f64', 'float64'),
  ('type', 'int8', NULL), ('type', 'uint8', NULL), ('type', 'i8', 'int8'), ('type', 'u8', '8-bit integers'),
  ('type', 'int32', NULL), ('type', 'uint32', NULL), ('type', 'i32', 'int32'), ('type', 'u32', '32-bit integers'),
  ('type', 'int64', NULL), ('type', 'uint64', NULL), ('type', 'i64', 'int64'), ('type', 'u64', '64-bit integers');

CREATE TEMP TABLE meanings (function TEXT, kind TEXT, meaning, PRIMARY KEY (function, kind)) WITHOUT ROWID;
INSERT OR IGNORE INTO meanings
SELECT function, kind, coalesce(meaning, word)
FROM (SELECT DISTINCT function FROM functions) JOIN words ON instr(function, '_' || word || '_')
ORDER BY words.rowid;

UPDATE nccl_operations SET (operation, type, reduction, algorithm, protocol) = (
  SELECT max(CASE kind WHEN 'operation' THEN meaning END), max(CASE kind WHEN 'type' THEN meaning END),
    max(CASE kind WHEN 'reduction' THEN meaning END), max(CASE kind WHEN 'algorithm' THEN meaning END),
    max(CASE kind WHEN 'protocol' THEN meaning END)
  FROM functions f JOIN meanings USING (function) WHERE f.operation_id = nccl_operations.operation_id)
WHERE operation IS NULL;
UPDATE nccl_operations SET type = 'bytes', reduction = NULL WHERE operation IN ('Broadcast', 'AllGather', 'AllToAll');
UPDATE nccl_operations SET root = NULL WHERE coalesce(operation NOT IN ('Broadcast', 'Reduce'), 1);

UPDATE nccl_operations SET name =
  coalesce(operation, 'collective number ' || function_id, 'a group of collectives') || coalesce(' (' || nullif(substr(
    printf('%s%s%s', CASE WHEN elements NOT NULL THEN printf(', %,d %s', elements, coalesce(type, 'elements')) ELSE ', ' || type END,
      ', root ' || root, ', ' || algorithm), 3), '') || ')', '');

INSERT OR REPLACE INTO group_calls (group_id, library, depth, level, function, call, operation, is_collective)
SELECT group_id, 'nccl', depth, level, function, coalesce('nccl' || min(o.operation), 'an NCCL collective'),
  'nccl', 1
FROM nccl_classes JOIN nccl_operations o USING (operation_id) JOIN entries USING (group_id) GROUP BY group_id;
