-- The workgroups that are on a GPU.
CREATE TABLE workgroups (
  workgroup_id  INTEGER PRIMARY KEY, -- unique across dispatches and snapshots
  snapshot_id   INTEGER NOT NULL, -- the process
  queue_id      INTEGER NOT NULL, -- the queue
  dispatch_id   INTEGER,          -- NULL if the hardware did not record it
  wg_x          INTEGER,          -- its coordinates; NULL if the hardware did not record them
  wg_y          INTEGER,          -- as `wg_x`
  wg_z          INTEGER,          -- as `wg_x`
  shape_id      INTEGER NOT NULL, -- what its waves are doing
  first_wave_id INTEGER NOT NULL, -- its waves have consecutive ids from this one
  last_wave_id  INTEGER NOT NULL, -- the last of them
  lane_count    INTEGER           -- the lanes in each; NULL in a database that did not record it
);

-- What is stored for each wave. Query `waves` instead.
CREATE TABLE wave_rows (
  wave_id       INTEGER PRIMARY KEY, -- unique across snapshots, in the order of the save areas
  workgroup_id  INTEGER NOT NULL, -- its workgroup
  class_id      INTEGER NOT NULL, -- what it is doing
  stack_id      INTEGER NOT NULL, -- its stack at the saved PC
  wave_in_group INTEGER,          -- NULL if the hardware did not record it
  pc            INTEGER,          -- NULL if its registers are not in the dump
  exec          INTEGER           -- NULL likewise
);

-- The waves of one dispatch that have the same group, state, waits and arguments. Checks read
-- this, and never every wave.
CREATE TABLE wave_classes (
  class_id        INTEGER PRIMARY KEY, -- unique across snapshots
  snapshot_id     INTEGER NOT NULL, -- the process
  dispatch_id     INTEGER,          -- NULL if the hardware did not record it
  group_id        INTEGER NOT NULL, -- where its waves are
  state           TEXT NOT NULL,    -- `waiting`, `barrier`, `running`, `stopped` or `unknown`
  reason          TEXT,             -- why they are stopped or unknown, or may be at work though
                                    -- `waiting`; otherwise NULL
  has_deadline    INTEGER NOT NULL, -- 1 if their loop also ends on the clock
  wait_set_id     INTEGER,          -- the words that each polls; NULL if none
  argument_set_id INTEGER,          -- known arguments, less the shared ones; NULL if none
  shared_set_id   INTEGER,          -- arguments that the group shares in this snapshot; NULL if none
  wave_count      INTEGER NOT NULL, -- how many waves
  first_wave_id   INTEGER NOT NULL, -- the first of them
  last_wave_id    INTEGER NOT NULL  -- the last; others may lie between
);
CREATE INDEX wave_classes_by_snapshot ON wave_classes (snapshot_id, group_id);

-- The workgroups of one dispatch whose waves are in the same classes.
CREATE TABLE shapes (
  shape_id           INTEGER PRIMARY KEY, -- unique across snapshots
  snapshot_id        INTEGER NOT NULL, -- the process
  dispatch_id        INTEGER,          -- NULL if the hardware did not record it
  class_count        INTEGER NOT NULL, -- its rows in `shape_members`
  group_count        INTEGER NOT NULL, -- how many groups those are in
  wave_count         INTEGER NOT NULL, -- the resident waves of each workgroup
  workgroup_count    INTEGER NOT NULL, -- how many workgroups have this shape
  first_workgroup_id INTEGER NOT NULL, -- the first of them
  last_workgroup_id  INTEGER NOT NULL  -- the last; others may lie between
);

-- The classes that make up each shape.
CREATE TABLE shape_members (
  shape_id   INTEGER NOT NULL, -- the shape
  class_id   INTEGER NOT NULL, -- the class
  wave_count INTEGER NOT NULL, -- its waves in each workgroup
  wave_mask  INTEGER,          -- bit n is set for `wave_in_group` n; NULL if not recorded
  PRIMARY KEY (shape_id, class_id)
) WITHOUT ROWID;

-- How many waves each snapshot has in each group.
CREATE TABLE snapshot_groups (
  snapshot_id     INTEGER NOT NULL, -- the process
  group_id        INTEGER NOT NULL, -- the group
  wave_count      INTEGER NOT NULL, -- its waves here
  workgroup_count INTEGER NOT NULL, -- the workgroups that they are in
  waiting         INTEGER NOT NULL, -- how many of the waves are in this state
  barrier         INTEGER NOT NULL, -- as `waiting`
  running         INTEGER NOT NULL, -- as `waiting`
  stopped         INTEGER NOT NULL, -- as `waiting`
  unknown         INTEGER NOT NULL, -- as `waiting`
  active_lanes    INTEGER NOT NULL, -- the bits that are set in their `exec` masks
  pc              INTEGER,          -- the address of the group's place here; NULL if unknown
  shared_set_id   INTEGER,          -- the arguments that all these waves share; NULL if none
  first_wave_id   INTEGER NOT NULL, -- the first of the waves
  last_wave_id    INTEGER NOT NULL, -- the last; others may lie between
  fault_address   INTEGER,          -- where the first wave's faulting access probably starts, as worked
                                    -- out from its registers; NULL if unknown, or if it has no such fault
  fault_size      INTEGER,          -- the bytes from there to the end of its highest lane's; NULL likewise
  PRIMARY KEY (snapshot_id, group_id)
) WITHOUT ROWID;
CREATE INDEX snapshot_groups_by_group ON snapshot_groups (group_id);

-- Polled words, as runs of evenly spaced words that hold and await the same. Waves of a snapshot
-- that poll the same words share a set. `wait_words` has a row for each word.
CREATE TABLE wait_runs (
  wait_set_id  INTEGER NOT NULL, -- the set; unique across snapshots
  run          INTEGER NOT NULL, -- counts from 0 within the set
  snapshot_id  INTEGER NOT NULL, -- the process
  address      INTEGER NOT NULL, -- of the first word; an offset if `in_lds`
  word_count   INTEGER NOT NULL, -- 1 to 64
  stride       INTEGER NOT NULL, -- bytes from one word to the next
  lanes        INTEGER NOT NULL, -- the lanes that poll the first word
  lane_step    INTEGER NOT NULL, -- how far that mask moves left for each further word
  size         INTEGER NOT NULL, -- of a word, in bytes
  value        INTEGER NOT NULL, -- what each word holds
  op           TEXT,             -- the wait ends when `value op awaited`; NULL if the test is not that simple
  awaited      INTEGER,          -- NULL if `op` is
  is_signed    INTEGER NOT NULL, -- 1 if both are sign-extended and compared as signed
  is_lock      INTEGER NOT NULL, -- 1 if an atomic takes the word when it is free
  in_lds       INTEGER NOT NULL, -- 1 if the word is in the workgroup's LDS
  region_kind  TEXT,             -- `lds`, `variable`, `argument`, or a `kind` of `regions`; NULL if unnamed
  region       TEXT,             -- the region's name, the same in every PE; NULL if unnamed
  offset       INTEGER,          -- the first word's bytes into the region; NULL if unnamed
  element_size INTEGER,          -- bytes for each slot, if the region is an array; otherwise NULL
  field_mask    INTEGER,         -- the bits that are compared, if not all are; `op` is then NULL
  field_op      TEXT,            -- compares those bits, shifted down to bit 0; NULL without a mask
  field_awaited INTEGER,         -- what they are compared with; NULL likewise
  is_impossible INTEGER,         -- 1 if no value of the word meets the condition; NULL if unknown
  is_mbarrier   INTEGER,         -- 1 if the word is one of NVIDIA's mbarriers; NULL if unknown
  PRIMARY KEY (wait_set_id, run)
) WITHOUT ROWID;

-- The four words on each side of polled words, where a misplaced write would land. Each group of
-- a snapshot has them for its first 16 runs; `memory()` reads the others.
CREATE TABLE neighbours (
  wait_set_id INTEGER NOT NULL, -- the set that polls the word
  run         INTEGER NOT NULL, -- its run in `wait_runs`
  distance    INTEGER NOT NULL, -- in words: before the run's first if negative, else after its last
  address     INTEGER NOT NULL, -- of the neighbour
  value       INTEGER NOT NULL, -- read as the polled word is; words not in the dump have no row
  PRIMARY KEY (wait_set_id, run, distance)
) WITHOUT ROWID;

-- Known values of arguments. An argument that differs between lanes has a row for each run of
-- lanes whose values rise evenly. Only lanes known to have entered the call count.
CREATE TABLE argument_values (
  argument_set_id INTEGER NOT NULL, -- the set; unique across snapshots
  level           INTEGER NOT NULL, -- the frame; 0 is outermost
  position        INTEGER NOT NULL, -- the parameter, in `stack_parameters`
  first_lane      INTEGER NOT NULL, -- the lowest of `lanes`; 0 if they all agree
  lanes           INTEGER,          -- the lanes of this run; NULL if all known lanes agree
  value           INTEGER NOT NULL, -- in `first_lane`; sign-extended if signed, the bits of a float
  step            INTEGER NOT NULL, -- what each further lane number adds
  in_group        INTEGER NOT NULL, -- 1 if the group's stack has the same call at this level
  is_entry_value  INTEGER NOT NULL, -- 0 if the function may have changed it since it was called
  PRIMARY KEY (argument_set_id, level, position, first_lane)
) WITHOUT ROWID;
