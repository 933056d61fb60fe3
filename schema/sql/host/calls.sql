-- What each distinct host stack is doing. Join it to `threads` on `stack_hash`. A stack that
-- nothing is known about has no row.
CREATE TABLE host_calls (
  stack_hash    INTEGER PRIMARY KEY, -- the stack
  activity      TEXT NOT NULL, -- `init`, `finalize`, `malloc`, `team`, `barrier` or `collective`
                               -- (rocSHMEM's host calls); `rocshmem` (its others); `mpi_collective`;
                               -- `mpi_poll` (MPI_Test and the like); `mpi`; `shmem_collective`; `shmem`; `torch`;
                               -- `communicator` (NCCL sets one up); `gpu_wait`; `hidden_sync`; `sleep`; or `background`
  depth         INTEGER NOT NULL, -- the frame that shows it
  call          TEXT NOT NULL,    -- that frame's name, such as `rocshmem_malloc` or `MPI_Barrier`
  operation     TEXT,             -- for a rocSHMEM call, as in `group_calls`; otherwise NULL
  is_collective INTEGER NOT NULL, -- 1 if other processes must make the same call
  priority      INTEGER NOT NULL  -- as in `host_activities`; a library replaces a row with a higher one
);

-- Under `shmemcap run`, a thread that waits for the watcher to finish this very dump is in no wait of the program's.
DELETE FROM thread_waits WHERE kind = 'socket' AND EXISTS (
  SELECT 1 FROM thread_frames f WHERE f.snapshot_id = thread_waits.snapshot_id AND f.tid = thread_waits.tid
    AND f.depth = 0 AND f.module GLOB 'catcher-*.so');

CREATE TEMP TABLE known_names AS
SELECT n.*, a.activity, a.operation, a.is_collective, a.priority FROM frame_names n
CROSS JOIN host_activities a ON n.side = 'host' AND n.base_name GLOB a.base_name AND n.scope GLOB a.scope;
CREATE INDEX temp.known_names_by_name ON known_names (base_name, scope, side);

-- The first row for a stack is the one that stays.
WITH matches AS (SELECT * FROM known_frames CROSS JOIN known_names USING (base_name, scope, side))
INSERT OR IGNORE INTO host_calls
SELECT stack, activity, depth, base_name, operation, is_collective, priority FROM matches
WHERE activity <> 'hidden_sync' OR stack IN (SELECT stack FROM matches WHERE activity = 'gpu_wait')
ORDER BY priority DESC, depth DESC;
