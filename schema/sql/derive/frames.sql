-- One thread for each distinct host stack.
CREATE TABLE host_stacks (
  stack_hash  INTEGER NOT NULL UNIQUE, -- the stack, as in `threads`
  snapshot_id INTEGER NOT NULL, -- a process that has it
  tid         INTEGER NOT NULL  -- the thread there; rows are in this order, as the frames are
);
INSERT OR IGNORE INTO host_stacks SELECT stack_hash, snapshot_id, tid FROM threads;

-- The named frames of each distinct stack, for matching against patterns.
CREATE VIEW named_frames AS SELECT
  'gpu' AS side,       -- `gpu` or `host`
  g.group_id AS stack, -- a group's id, or a host stack's hash
  f.depth,             -- 0 is innermost
  f.level,             -- 0 is outermost; NULL on the host
  f.function,          -- the qualified name
  f.scope,             -- its namespaces and classes, or '' if global
  f.base_name,         -- its name less scope and template arguments, with `PMPI_` as `MPI_`
  f.level = 0 AND s.end_reason IS NULL AS is_kernel -- 1 for a kernel's own frame
FROM groups g JOIN stacks s USING (stack_id) JOIN stack_frames f USING (stack_id)
WHERE f.function IS NOT NULL AND f.scope IS NOT NULL AND f.base_name IS NOT NULL
UNION ALL
SELECT 'host', t.stack_hash, f.depth, NULL, f.function, f.scope,
  CASE WHEN f.base_name GLOB 'PMPI_*' THEN substr(f.base_name, 2) ELSE f.base_name END, 0
FROM host_stacks t CROSS JOIN thread_frames f USING (snapshot_id, tid)
WHERE f.function IS NOT NULL AND f.scope IS NOT NULL AND f.base_name IS NOT NULL;

-- The distinct names in `named_frames`. Patterns are tried on these, which are few.
CREATE TABLE frame_names (
  base_name TEXT NOT NULL, -- as in `named_frames`
  scope     TEXT NOT NULL, -- as in `named_frames`
  side      TEXT NOT NULL, -- as in `named_frames`
  PRIMARY KEY (base_name, scope, side)
) WITHOUT ROWID;
INSERT OR IGNORE INTO frame_names
SELECT base_name, scope, side FROM named_frames WHERE side = 'gpu'
UNION ALL
SELECT CASE WHEN base_name GLOB 'PMPI_*' THEN substr(base_name, 2) ELSE base_name END, scope, 'host'
FROM (SELECT DISTINCT base_name, scope FROM host_stacks CROSS JOIN thread_frames USING (snapshot_id, tid));

-- The rows of `named_frames` whose name some hint or host activity has. A job may have a million others.
CREATE TABLE known_frames (
  side      TEXT NOT NULL,    -- as in `named_frames`
  stack     INTEGER NOT NULL, -- as in `named_frames`
  depth     INTEGER NOT NULL, -- as in `named_frames`
  scope     TEXT NOT NULL,    -- as in `named_frames`
  base_name TEXT NOT NULL     -- as in `named_frames`
);
CREATE TEMP TABLE known_names AS
SELECT n.base_name FROM frame_names n
JOIN (SELECT base_name, scope FROM hint_rules UNION ALL SELECT base_name, scope FROM host_activities) r
WHERE n.base_name GLOB r.base_name AND n.scope GLOB r.scope;

INSERT OR IGNORE INTO known_frames
SELECT side, stack, depth, scope, base_name FROM named_frames WHERE side = 'gpu' AND base_name IN known_names
UNION ALL
SELECT 'host', stack_hash, depth, scope, CASE WHEN base_name GLOB 'PMPI_*' THEN substr(base_name, 2) ELSE base_name END
FROM host_stacks CROSS JOIN thread_frames USING (snapshot_id, tid)
WHERE base_name IN (SELECT base_name FROM known_names UNION SELECT 'P' || base_name FROM known_names);

-- The library call that each group's stack is in. Groups outside any library have no row.
CREATE TABLE group_calls (
  group_id      INTEGER PRIMARY KEY, -- the group
  library       TEXT NOT NULL,    -- such as `rocshmem`
  depth         INTEGER NOT NULL, -- the API frame; without one, the library's outermost frame
  level         INTEGER NOT NULL, -- the same frame, counted from the outermost
  function      TEXT NOT NULL,    -- that frame's qualified name
  call          TEXT,    -- the API function, such as `rocshmem_barrier_all_wg`; NULL if no frame names one
  operation     TEXT,    -- such as `barrier_all`, `reduce`, `put` or `wait_until`; NULL if unknown
  scope         TEXT,    -- who calls it together: `thread`, `wave` or `wg`; NULL if unknown
  is_collective INTEGER, -- 1 if every PE of a team must call it; NULL if unknown
  algorithm     TEXT     -- `direct_barrier`, `atomic_barrier`, `direct_reduce`, `ring_reduce` or
                         -- `alltoall_puts`; NULL if no frame names one
);
