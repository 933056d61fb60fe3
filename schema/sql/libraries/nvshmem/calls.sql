SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM frame_names WHERE base_name GLOB 'nvshmem*' OR base_name GLOB '*_on_stream_kernel*');

-- NVSHMEM's names are rocSHMEM's, with `nvshmem_` or `nvshmemx_` before and `_block` or `_warp` after.
-- Its inner functions start with `nvshmemi_`. Each stack counts at its outermost API frame, or without
-- one at its outermost inner frame.
CREATE TEMP TABLE entries AS
SELECT side, stack, depth, level, function, base_name,
  CASE WHEN base_name NOT GLOB 'nvshmemi_*' THEN base_name END AS call,
  substr(base_name, instr(base_name, '_') + 1) || '_' AS words,
  max(((base_name NOT GLOB 'nvshmemi_*') << 32) + depth)
FROM named_frames
WHERE (base_name GLOB 'nvshmem_*' OR base_name GLOB 'nvshmem[xi]_*')
  AND (NOT is_kernel OR base_name GLOB 'nvshmemi_*')
GROUP BY side, stack;

-- What each distinct name means, once its modifiers are dropped word by word.
CREATE TEMP TABLE meanings (words TEXT PRIMARY KEY, operation, is_collective) WITHOUT ROWID;
WITH RECURSIVE stems(words, rest, stem) AS (
  SELECT DISTINCT words, words, '' FROM entries WHERE call IS NOT NULL AND length(words) <= 128
  UNION ALL
  SELECT words, substr(rest, instr(rest, '_') + 1),
    CASE WHEN substr(rest, 1, instr(rest, '_') - 1) IN (
        SELECT * FROM name_modifiers UNION ALL VALUES ('block'), ('warp'), ('warpgroup'), ('bfloat16'))
      THEN stem ELSE stem || substr(rest, 1, instr(rest, '_')) END
  FROM stems WHERE instr(rest, '_'))
INSERT OR IGNORE INTO meanings
SELECT words, operation, is_collective FROM stems
CROSS JOIN operations ON replace(rtrim(stem, '_'), 'reducescatter', 'reduce_scatter') GLOB pattern
WHERE rest = '';

INSERT OR IGNORE INTO group_calls (group_id, library, depth, level, function, call, operation, scope, is_collective)
SELECT stack, 'nvshmem', depth, level, function, call, operation,
  CASE WHEN call GLOB '*_block' THEN 'wg' WHEN call GLOB '*_warp' THEN 'wave'
    WHEN call IS NOT NULL THEN 'thread' END,
  is_collective
FROM entries LEFT JOIN meanings USING (words) WHERE side = 'gpu';

-- A collective on the host launches one of these kernels, which are global functions.
INSERT OR REPLACE INTO group_calls (group_id, library, depth, level, function, call, operation, is_collective)
WITH kernels(pattern, call, operation) AS (VALUES
  ('barrier_on_stream_kernel*', 'nvshmemx_barrier_on_stream', 'barrier'),
  ('sync_on_stream_kernel*', 'nvshmemx_team_sync_on_stream', 'sync'),
  ('broadcast_on_stream_kernel*', 'nvshmemx_broadcast_on_stream', 'broadcast'),
  ('alltoall_on_stream_kernel*', 'nvshmemx_alltoall_on_stream', 'alltoall'),
  ('fcollect_on_stream_kernel*', 'nvshmemx_fcollect_on_stream', 'fcollect'),
  ('rdxn_on_stream_kernel*', 'nvshmemx_reduce_on_stream', 'reduce'),
  ('reducescatter_on_stream_kernel*', 'nvshmemx_reducescatter_on_stream', 'reduce_scatter'))
SELECT stack, 'nvshmem', depth, level, function, call, operation, 1
FROM named_frames CROSS JOIN kernels ON base_name GLOB pattern
WHERE side = 'gpu' AND is_kernel AND scope = '';

-- A call on a stream only queues a kernel, so it does not block.
INSERT OR REPLACE INTO host_calls (stack_hash, activity, depth, call, operation, is_collective, priority)
SELECT stack, activity, depth, call, operation, 1, 80
FROM entries JOIN meanings USING (words) JOIN blocking_operations USING (operation)
WHERE side = 'host' AND words NOT GLOB '*_on_stream_';
