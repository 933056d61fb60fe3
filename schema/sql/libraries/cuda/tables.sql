-- The barriers of each block on an NVIDIA GPU whose warps all wait at barriers that none of them can fill.
CREATE TABLE blocked_barriers (
  snapshot_id     INTEGER NOT NULL, -- the process
  wave_index      INTEGER NOT NULL, -- the first wave there, counted from the process's first
  barrier         INTEGER NOT NULL, -- its number; `__syncthreads()` uses 0
  warps           INTEGER NOT NULL, -- the mask of the warps that wait at it
  arrived_threads INTEGER NOT NULL, -- how many threads they count for
  awaited_threads INTEGER           -- how many threads must arrive; NULL if unknown
);
