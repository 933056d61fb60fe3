SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM frame_names WHERE scope GLOB 'rocshmem*' OR base_name GLOB 'rocshmem_*');

-- The frames that may be rocSHMEM's. `api` is its C++ API, or a helper that stands for it in a build
-- without debug info. A `global` function is a C wrapper or the user's own.
CREATE TEMP TABLE library_frames AS
SELECT *, CASE
    WHEN scope = '' THEN 'global'
    WHEN scope = 'rocshmem' AND base_name GLOB 'rocshmem_*' OR base_name GLOB 'direct_ctx_*' THEN 'api'
    WHEN scope GLOB '*Context' OR scope = 'rocshmem::HostInterface' THEN 'method'
    ELSE 'other' END AS role,
  CASE
    WHEN base_name GLOB 'rocshmem_*' THEN substr(base_name, 10)
    WHEN base_name GLOB 'direct_ctx_*' THEN substr(base_name, 12)
    ELSE base_name END || '_' AS words
FROM named_frames
WHERE CASE WHEN is_kernel THEN scope = 'rocshmem' AND base_name GLOB 'rocshmem_*_kernel'
  ELSE scope = 'rocshmem' OR scope GLOB 'rocshmem::*' OR scope = '' AND base_name GLOB 'rocshmem_*' END;

-- What each distinct name means, once its modifiers are dropped word by word.
CREATE TEMP TABLE meanings (words TEXT PRIMARY KEY, operation, is_collective) WITHOUT ROWID;
WITH RECURSIVE stems(words, rest, stem) AS (
  SELECT DISTINCT words, words, '' FROM library_frames WHERE role <> 'other' AND length(words) <= 128
  UNION ALL
  SELECT words, substr(rest, instr(rest, '_') + 1),
    CASE WHEN substr(rest, 1, instr(rest, '_') - 1) IN name_modifiers THEN stem
      ELSE stem || substr(rest, 1, instr(rest, '_')) END
  FROM stems WHERE instr(rest, '_'))
INSERT OR IGNORE INTO meanings
SELECT words, operation, is_collective FROM stems CROSS JOIN operations ON rtrim(stem, '_') GLOB pattern
WHERE rest = '';

-- A method names the operation only if no other operation is built on it, since its callers may have
-- been inlined out of sight.
CREATE TEMP TABLE call_frames (side TEXT, stack INTEGER, depth INTEGER, level, function, base_name, role, words, operation,
  is_collective, PRIMARY KEY (side, stack, depth)) WITHOUT ROWID;
INSERT INTO call_frames
SELECT side, stack, depth, level, function, base_name, role, f.words, operation, is_collective
FROM library_frames f LEFT JOIN meanings m ON m.words = f.words AND role <> 'other' AND (role <> 'method'
  OR is_collective AND operation NOT IN ('barrier', 'sync') AND f.words NOT GLOB 'internal_*');

-- A wrapper spells an operation and calls no other. None is called plain `rocshmem_test`.
DELETE FROM call_frames WHERE role = 'global' AND (operation IS NULL OR words = 'test_' OR operation <> (
  SELECT called.operation FROM call_frames called
  WHERE called.side = call_frames.side AND called.stack = call_frames.stack
    AND called.depth < call_frames.depth AND called.role = 'api'
  ORDER BY called.depth DESC LIMIT 1));

-- Each stack's outermost API frame; or else the outermost that names an operation, or that is there.
CREATE TEMP TABLE entries AS
SELECT side, stack, depth, level, function, base_name, words, operation, is_collective,
  CASE WHEN role IN ('api', 'global') THEN 'rocshmem_' || rtrim(words, '_') END AS call,
  max(((role IN ('api', 'global')) << 33) + ((role = 'method' AND operation IS NOT NULL) << 32) + depth)
FROM call_frames GROUP BY side, stack;

INSERT INTO group_calls
SELECT stack, 'rocshmem', depth, level, function, call, operation,
  CASE
    WHEN '_' || words GLOB '*_wg_*' AND (call IS NOT NULL OR operation IS NOT NULL) THEN 'wg'
    WHEN words GLOB '*_wave_*' AND (call IS NOT NULL OR operation IS NOT NULL) THEN 'wave'
    WHEN call NOT GLOB '*_kernel' THEN 'thread' END,
  is_collective AND operation NOT IN ('init', 'finalize'),
  (SELECT algorithm FROM (
    SELECT depth, CASE
      WHEN base_name GLOB 'internal_direct_barrier*' THEN 'direct_barrier'
      WHEN base_name GLOB 'internal_atomic_barrier*' THEN 'atomic_barrier'
      WHEN base_name GLOB 'internal_direct_allreduce*' THEN 'direct_reduce'
      WHEN base_name GLOB 'internal_ring_allreduce*' THEN 'ring_reduce'
      WHEN base_name GLOB '*alltoall*thread_puts*' THEN 'alltoall_puts' END AS algorithm
    FROM call_frames f WHERE f.side = 'gpu' AND f.stack = e.stack)
   WHERE algorithm IS NOT NULL ORDER BY depth LIMIT 1)
FROM entries e WHERE side = 'gpu';

-- A call on a stream only queues a kernel, so it does not block.
INSERT OR REPLACE INTO host_calls
SELECT stack, coalesce(b.activity, 'rocshmem'), depth, base_name, e.operation, b.activity IS NOT NULL, priority
FROM (SELECT *, CASE WHEN operation IS NULL THEN 40 ELSE 80 END AS priority FROM entries WHERE side = 'host') e
LEFT JOIN blocking_operations b ON b.operation = e.operation AND words NOT GLOB '*_on_stream_'
WHERE NOT EXISTS (SELECT 1 FROM host_calls h WHERE h.stack_hash = e.stack AND h.priority > e.priority);
