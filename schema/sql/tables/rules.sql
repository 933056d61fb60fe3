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
