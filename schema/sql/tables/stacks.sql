-- Each distinct GPU call stack, once for all waves, PEs and load addresses.
CREATE TABLE stacks (
  stack_id    INTEGER PRIMARY KEY, -- counts from 1
  frame_count INTEGER NOT NULL, -- inlined frames included
  end_reason  TEXT,             -- why unwinding stopped early; NULL if it reached the kernel
  hash        INTEGER NOT NULL  -- equal for the same stack in another database
);

-- The frames of each stack.
CREATE TABLE stack_frames (
  stack_id    INTEGER NOT NULL, -- the stack
  depth       INTEGER NOT NULL, -- 0 is innermost
  level       INTEGER NOT NULL, -- 0 is outermost
  function    TEXT,             -- the qualified name; NULL if no symbol covers the address
  scope       TEXT,             -- its namespaces and classes, or '' if global; NULL without a name
  base_name   TEXT,             -- its name less scope and template arguments; NULL without a name
  file        TEXT,             -- the source file; NULL without line information
  line        INTEGER,          -- NULL if unknown
  inlined     INTEGER NOT NULL, -- 1 if it was inlined into the next frame out
  found_by    TEXT NOT NULL,    -- how the real frame that holds it was found
  code_hash   INTEGER,          -- the code object; NULL if none holds the address
  code_offset INTEGER,          -- the address in the code object's file; NULL likewise
  pc_delta    INTEGER NOT NULL, -- its address less that of frame 0
  PRIMARY KEY (stack_id, depth)
) WITHOUT ROWID;

-- The parameters that each frame's function declares. Code without DWARF has none.
CREATE TABLE stack_parameters (
  stack_id INTEGER NOT NULL, -- the stack
  level    INTEGER NOT NULL, -- the frame; 0 is outermost
  position INTEGER NOT NULL, -- counts from 0
  name     TEXT,             -- NULL if it has none
  type     TEXT,             -- as in the source; NULL if unknown
  kind     TEXT NOT NULL,    -- how to read the value: `signed`, `unsigned`, `pointer`, `float` or `other`
  PRIMARY KEY (stack_id, level, position)
) WITHOUT ROWID;

-- Waves that are in the same place under the same callers, in any PE.
CREATE TABLE groups (
  group_id INTEGER PRIMARY KEY, -- counts from 1
  stack_id INTEGER NOT NULL, -- the stack at that place; for a `function` group, its first wave's
  place    TEXT NOT NULL,    -- `loop` (its deciding load), `barrier`, `stop` (a trap or fault), or
                             -- `function` (anywhere in one, for running and unknown waves)
  hash     INTEGER NOT NULL  -- equal for the same group in another database
);
