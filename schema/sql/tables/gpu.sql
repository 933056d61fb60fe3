-- The GPUs that a process can see, whether or not it uses them.
CREATE TABLE devices (
  snapshot_id        INTEGER NOT NULL, -- the process
  gpu_id             INTEGER NOT NULL, -- the driver's id for the GPU
  target             TEXT NOT NULL,    -- such as `gfx942`
  is_decoded         INTEGER NOT NULL, -- 0 if this version cannot decode its waves
  can_replay         INTEGER NOT NULL, -- 0 if its waves get stacks but no waits
  xcc_count          INTEGER,          -- its accelerator dies; NULL unless it is AMD's
  simd_count         INTEGER NOT NULL, -- its SIMD units, in all
  max_waves_per_simd INTEGER NOT NULL, -- the wave slots of each
  records_identity   INTEGER NOT NULL, -- 0 if its waves carry no coordinates and no dispatch
  vendor             TEXT              -- its maker, in lower case; NULL in a database that did not record it
);

-- The queues through which a process gives work to its GPUs.
CREATE TABLE queues (
  snapshot_id      INTEGER NOT NULL, -- the process
  queue_id         INTEGER NOT NULL, -- the driver's id, unique within the process
  gpu_id           INTEGER,          -- the GPU; NULL if the driver did not list it
  type             TEXT NOT NULL,    -- `aql` (kernels), `pm4`, `sdma`, `sdma-xgmi` or `other`
  ring_address     INTEGER,          -- where its packets lie; NULL if the driver does not show them
  ring_size        INTEGER,          -- in bytes; NULL likewise
  read_index       INTEGER,          -- the first packet that is not done with; NULL if unknown
  write_index      INTEGER,          -- the next packet to be written; NULL if unknown
  exception_status INTEGER NOT NULL, -- the driver's mask of exceptions
  wave_count       INTEGER NOT NULL, -- its resident waves
  waves_known      INTEGER NOT NULL  -- 0 if it may have more, because its saved state is damaged or undecoded
);
CREATE INDEX queues_by_snapshot ON queues (snapshot_id);

-- The packets in each queue that are running or yet to run.
CREATE TABLE dispatches (
  dispatch_id         INTEGER PRIMARY KEY, -- unique across snapshots
  snapshot_id         INTEGER NOT NULL, -- the process
  queue_id            INTEGER NOT NULL, -- the queue
  packet_id           INTEGER NOT NULL, -- its index in the queue
  type                TEXT NOT NULL,    -- `kernel`, `barrier-and`, `barrier-or`, `agent`, `vendor` or `invalid`
  kernel              TEXT,    -- the kernel's name; NULL if unknown, or not a kernel
  kernel_entry        INTEGER, -- the address of its first instruction; NULL likewise
  kernarg             INTEGER, -- the address of its arguments; NULL if not a kernel
  grid_x              INTEGER, -- the grid's size in work-items; NULL if not a kernel
  grid_y              INTEGER, -- as `grid_x`
  grid_z              INTEGER, -- as `grid_x`
  workgroup_x         INTEGER, -- a workgroup's size in work-items; NULL if not a kernel
  workgroup_y         INTEGER, -- as `workgroup_x`
  workgroup_z         INTEGER, -- as `workgroup_x`
  lds_size            INTEGER, -- LDS bytes for each workgroup; NULL if not a kernel
  private_size        INTEGER, -- scratch bytes for each work-item; NULL if not a kernel
  grid_workgroups     INTEGER, -- how many workgroups the grid has; NULL if not a kernel
  resident_workgroups INTEGER, -- how many are on the GPU; NULL if waves do not record their dispatch
  resident_waves      INTEGER, -- their waves; NULL likewise
  last_workgroup      INTEGER, -- the highest resident workgroup, counted from 0 along x, y, z; NULL if none
  waves_per_workgroup INTEGER, -- the waves that a full workgroup starts with; NULL with none resident
  residency_limit     INTEGER, -- the most workgroups that an empty GPU could hold; NULL if unknown
  limited_by          TEXT,    -- what sets that: `waves`, `vgprs`, `sgprs` or `lds`; NULL if unknown
  completion_signal   INTEGER, -- the address of the signal that it lowers when done; NULL if none
  completion_value    INTEGER  -- what that signal holds; NULL if unknown
);
CREATE INDEX dispatches_by_snapshot ON dispatches (snapshot_id);

-- The signals that a barrier packet waits for. Each must reach 0, or one for `barrier-or`.
CREATE TABLE dispatch_signals (
  dispatch_id INTEGER NOT NULL, -- the barrier packet
  signal      INTEGER NOT NULL, -- the signal's address
  value       INTEGER           -- what it holds; NULL if unknown
);

-- The arguments that a kernel was launched with, from its kernarg segment.
CREATE TABLE kernel_arguments (
  dispatch_id INTEGER NOT NULL, -- the launch
  position    INTEGER NOT NULL, -- counts from 0
  name        TEXT,             -- NULL if the code object does not name it
  kind        TEXT NOT NULL,    -- the compiler's kind, such as `global_buffer` or `by_value`
  offset      INTEGER NOT NULL, -- in the segment
  size        INTEGER NOT NULL, -- in bytes
  value       INTEGER,          -- its bits; NULL if unknown, or wider than 8 bytes
  PRIMARY KEY (dispatch_id, position)
) WITHOUT ROWID;

-- The GPU code that a process has loaded.
CREATE TABLE code_objects (
  snapshot_id    INTEGER NOT NULL, -- the process
  uri            TEXT NOT NULL,    -- where the runtime loaded it from
  load_bias      INTEGER NOT NULL, -- an address in the process, less the address in the file
  code_hash      INTEGER,          -- equal for equal contents; NULL if the contents are not at hand
  size           INTEGER,          -- of the file, in bytes; NULL likewise
  origin         TEXT,             -- `dump`, `memory`, `loaded segments` or the file that was read; NULL likewise
  has_debug_info INTEGER           -- 1 if it has DWARF; NULL likewise
);
CREATE INDEX code_objects_by_snapshot ON code_objects (snapshot_id);
