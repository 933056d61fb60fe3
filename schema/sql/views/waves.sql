-- Every wave on every GPU.
CREATE VIEW waves AS SELECT
  w.wave_id,       -- unique across snapshots
  s.snapshot_id,   -- the process
  s.pe,            -- its PE; NULL if unknown
  g.queue_id,      -- the queue that launched it
  g.workgroup_id,  -- unique across dispatches and snapshots
  g.wg_x,          -- the workgroup's coordinates; NULL if the hardware did not record them
  g.wg_y,          -- as `wg_x`
  g.wg_z,          -- as `wg_x`
  w.wave_in_group, -- its number in the workgroup; NULL if the hardware did not record it
  w.pc,            -- the saved program counter; NULL if its registers are not in the dump
  w.exec,          -- the mask of active lanes; NULL likewise
  c.state,         -- `waiting`, `barrier`, `running`, `stopped` or `unknown`
  c.group_id,      -- shared by waves in the same place under the same callers
  c.reason,        -- why it is stopped or unknown, or may be at work though `waiting`; otherwise NULL
  g.dispatch_id,   -- its launch; NULL if the hardware did not record it
  w.stack_id,      -- its stack at the saved PC
  c.class_id,      -- its row in `wave_classes`
  g.lane_count     -- 32 or 64; NULL in a database that did not record it
FROM wave_rows w
-- The ranges repeat what the ids say. They lead to the waves without an index on every wave.
JOIN wave_classes c ON c.class_id = w.class_id
  AND w.wave_id BETWEEN c.first_wave_id AND c.last_wave_id
JOIN workgroups g ON g.workgroup_id = w.workgroup_id
  AND w.wave_id BETWEEN g.first_wave_id AND g.last_wave_id
JOIN snapshots s ON s.snapshot_id = g.snapshot_id
  AND w.wave_id BETWEEN s.first_wave_id AND s.last_wave_id;

-- Each wave's stack at its saved PC.
CREATE VIEW frames AS SELECT
  w.wave_id,   -- the wave
  f.depth,     -- 0 is innermost
  w.pc + f.pc_delta AS pc, -- a return address in outer frames; inlined frames share their holder's
  f.function,  -- the qualified name; NULL if no symbol covers the address
  f.file,      -- the source file; NULL without line information
  f.line,      -- NULL if unknown
  f.inlined,   -- 1 if it was inlined into the next frame out
  f.scope,     -- the function's namespaces and classes, or '' if global; NULL without a name
  f.base_name, -- its name less scope and template arguments; NULL without a name
  f.found_by   -- how the real frame that holds it was found
FROM wave_rows w JOIN stack_frames f ON f.stack_id = w.stack_id;

-- Each group's stack.
CREATE VIEW group_frames AS SELECT
  g.group_id,  -- the group
  f.depth,     -- 0 is innermost
  f.level,     -- 0 is outermost
  f.function,  -- the qualified name; NULL if no symbol covers the address
  f.scope,     -- its namespaces and classes, or '' if global; NULL without a name
  f.base_name, -- its name less scope and template arguments; NULL without a name
  f.file,      -- the source file; NULL without line information
  CASE WHEN g.place <> 'function' OR f.depth > 0 THEN f.line END
    AS line,   -- NULL if unknown, and in frame 0 of a `function` group
  f.inlined,   -- 1 if it was inlined into the next frame out
  f.found_by,  -- how the real frame that holds it was found
  f.code_hash, -- the code object; NULL if none holds the address
  f.code_offset -- the address in the code object's file; NULL likewise
FROM groups g JOIN stack_frames f ON f.stack_id = g.stack_id;

-- Totals for each group, over all snapshots.
CREATE VIEW group_stats AS SELECT
  sg.group_id,                                -- the group
  sum(sg.wave_count) AS wave_count,           -- its waves
  sum(sg.workgroup_count) AS workgroup_count, -- the workgroups that they are in
  count(*) AS snapshot_count,                 -- the snapshots that have any
  count(DISTINCT s.pe) AS pe_count,           -- the known PEs that have any
  min(sg.wave_count) AS min_waves,            -- the fewest in one of those snapshots
  max(sg.wave_count) AS max_waves,            -- the most
  sum(sg.waiting) AS waiting,                 -- how many of the waves are in this state
  sum(sg.barrier) AS barrier,                 -- as `waiting`
  sum(sg.running) AS running,                 -- as `waiting`
  sum(sg.stopped) AS stopped,                 -- as `waiting`
  sum(sg.unknown) AS unknown,                 -- as `waiting`
  sum(sg.active_lanes) AS active_lanes        -- the bits that are set in their `exec` masks
FROM snapshot_groups sg JOIN snapshots s ON s.snapshot_id = sg.snapshot_id
GROUP BY sg.group_id;
