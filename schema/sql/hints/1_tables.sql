-- Advice for stacks that have a certain frame. `--rules FILE` inserts more rows. Patterns are GLOBs.
-- Of the rules that match a stack, the highest priority wins, then the innermost frame, then the
-- rule that was inserted first.
CREATE TABLE hint_rules (
  rule_id   INTEGER PRIMARY KEY, -- counts from 1
  name      TEXT, -- a short label that stays the same between versions; NULL if a site's rule gives none
  side      TEXT NOT NULL DEFAULT 'gpu' CHECK (side IN ('gpu', 'host')), -- the stacks that it is for
  scope     TEXT NOT NULL DEFAULT '*', -- matches the frame's namespaces and classes; '' is global
  base_name TEXT NOT NULL, -- matches its name less scope and template arguments; `PMPI_` is read as `MPI_`
  caller    TEXT, -- matches `scope::base_name` of some frame further out; NULL if any will do
  priority  INTEGER NOT NULL DEFAULT 100, -- built-in rules have less than 100
  hint      TEXT NOT NULL -- what the stack is doing, and where to look next
);

-- What `--cull` hides when it is given no list: groups with a function that contains one of these.
CREATE TABLE cull_patterns (
  pattern TEXT NOT NULL -- part of a qualified function name
);

-- rocSHMEM's operations, as they are spelled in the names of its functions.
CREATE TABLE operations (
  pattern       TEXT NOT NULL, -- a GLOB for the name less `rocshmem_` and the `name_modifiers`
  operation     TEXT NOT NULL, -- the same for every spelling
  is_collective INTEGER NOT NULL -- 1 if every PE of a team must call it
);

-- The words in the names of rocSHMEM's functions that do not change the operation.
CREATE TABLE name_modifiers (
  word TEXT PRIMARY KEY -- such as `ctx`, `long`, `nbi` or `wg`
) WITHOUT ROWID;

-- The frames, other than rocSHMEM's API, that show what a host thread is doing. Patterns are GLOBs.
-- The highest priority wins, then the outermost frame.
CREATE TABLE host_activities (
  scope         TEXT NOT NULL, -- matches the frame's namespaces and classes; '' is global
  base_name     TEXT NOT NULL, -- matches its name; `PMPI_` is read as `MPI_`
  activity      TEXT NOT NULL, -- as in `host_calls`; `hidden_sync` also needs a `gpu_wait` frame
  operation     TEXT,          -- as in `host_calls`; NULL if it is none of rocSHMEM's
  is_collective INTEGER NOT NULL, -- as in `host_calls`
  priority      INTEGER NOT NULL  -- a known rocSHMEM call has 80, and its other frames have 40
);

-- The rocSHMEM call that each group's stack is in. Groups outside the library have no row.
CREATE TABLE group_calls (
  group_id      INTEGER PRIMARY KEY, -- the group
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

-- The hint for each group that has one.
CREATE TABLE group_hints (
  group_id INTEGER PRIMARY KEY, -- the group
  depth    INTEGER NOT NULL, -- the frame that the rule matched
  rule_id  INTEGER NOT NULL, -- the rule
  name     TEXT,             -- its label; NULL if it has none
  hint     TEXT NOT NULL     -- its advice
);

-- What each distinct host stack is doing. Join it to `threads` on `stack_hash`. A stack that
-- nothing is known about has no row.
CREATE TABLE host_calls (
  stack_hash    INTEGER PRIMARY KEY, -- the stack
  activity      TEXT NOT NULL, -- `init`, `finalize`, `malloc`, `team`, `barrier` or `collective`
                               -- (rocSHMEM's host calls); `rocshmem` (its others); `mpi_collective`;
                               -- `mpi`; `gpu_wait`; `hidden_sync`; `sleep`; or `background`
  depth         INTEGER NOT NULL, -- the frame that shows it
  call          TEXT NOT NULL,    -- that frame's name, such as `rocshmem_malloc` or `MPI_Barrier`
  operation     TEXT,             -- for a rocSHMEM call, as in `group_calls`; otherwise NULL
  is_collective INTEGER NOT NULL  -- 1 if other processes must make the same call
);

-- The hint for each distinct host stack that has one.
CREATE TABLE host_hints (
  stack_hash INTEGER PRIMARY KEY, -- the stack, as in `threads`
  depth      INTEGER NOT NULL, -- the frame that the rule matched
  rule_id    INTEGER NOT NULL, -- the rule
  name       TEXT,             -- its label; NULL if it has none
  hint       TEXT NOT NULL     -- its advice
);
