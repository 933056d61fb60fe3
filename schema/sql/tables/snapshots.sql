-- One process at one moment.
CREATE TABLE snapshots (
  snapshot_id   INTEGER PRIMARY KEY, -- counts from 1, in the order of the inputs
  pe            INTEGER, -- the rocSHMEM PE; NULL if nothing tells it
  pid           INTEGER, -- as the capturing machine numbers it; NULL if unknown
  host          TEXT,    -- the machine's name; NULL if unknown
  pe_source     TEXT,    -- where `pe` came from: `rocshmem`, `launcher` or `file name`; NULL without one
  pe_count      INTEGER, -- how many PEs rocSHMEM has; NULL if unknown
  job           TEXT,    -- the launcher's job id; NULL if there is none
  launcher      TEXT,    -- the launcher that gave the rank; NULL if there is none
  rank          INTEGER, -- the launcher's rank, which need not be the PE; NULL if there is none
  rank_count    INTEGER, -- how many ranks the launcher started; NULL if unknown
  inner_pid     INTEGER, -- the pid as the process sees it, in its container; NULL if unknown
  parent_pid    INTEGER, -- the parent's pid; NULL if unknown
  program       TEXT,    -- the executable; NULL if unknown
  start_time_ms INTEGER, -- when the process began, in milliseconds since 1970; NULL if unknown
  time_ms       INTEGER, -- when it was captured, in milliseconds since 1970; NULL if unknown
  capture_id    INTEGER, -- shared by the dumps of one shmemcap command on one host; NULL for other tools' cores
  sample        INTEGER, -- its place in a series of samples, from 1, or 0 for the earlier of a dump's two looks;
                         -- NULL for other tools' cores
  pause_ns      INTEGER, -- how long the process was stopped; NULL if unknown
  memory_level  TEXT,    -- `minimal`, `stacks`, `heap` or `all`; NULL for other tools' cores
  trigger       TEXT,    -- what set off the capture: `request`, `signal`, `after` or `stall`; NULL if unknown
  signal        INTEGER, -- the signal that the process was about to take; NULL if none
  signalled_tid INTEGER, -- the thread that was about to take it; NULL if none
  gpu_status    TEXT,    -- `captured`, `partial`, `failed`, `unread` (NVIDIA, without `--attach-cuda`) or `none` (no GPU runtime); NULL if unknown
  forked_after_gpu_init INTEGER, -- 1 if it was forked after the GPU runtime started; NULL if unknown
  missing_half  TEXT,    -- `host` or `gpu`, for one of a pair of cores given alone; otherwise NULL
  tool_version  TEXT,    -- the version of shmemcap; NULL for other tools' cores
  source        TEXT NOT NULL, -- the file that it was loaded from
  wave_count    INTEGER NOT NULL, -- how many waves were decoded
  first_wave_id INTEGER, -- its waves have consecutive ids from this one; NULL without waves
  last_wave_id  INTEGER, -- the last of them; NULL without waves
  hash          INTEGER NOT NULL -- identifies the snapshot, so that a copy of it counts once
);
CREATE INDEX snapshots_by_pe ON snapshots (pe);

-- The rank and rocSHMEM variables of a process. No others are captured.
CREATE TABLE environment (
  snapshot_id INTEGER NOT NULL, -- the process
  name        TEXT NOT NULL,    -- the variable
  value       TEXT NOT NULL     -- its value when the process began
);

-- The mappings of a process that its dump holds any bytes of.
CREATE TABLE mappings (
  snapshot_id INTEGER NOT NULL, -- the process
  address     INTEGER NOT NULL, -- the first byte
  size        INTEGER NOT NULL  -- of the whole mapping; in other tools' cores, of the segment
);
CREATE INDEX mappings_by_snapshot ON mappings (snapshot_id);

-- What went wrong while a snapshot was captured or loaded.
CREATE TABLE problems (
  snapshot_id INTEGER NOT NULL, -- the snapshot
  part        TEXT NOT NULL,    -- such as `file`, `gpu`, `host` or `rocshmem`
  message     TEXT NOT NULL     -- what is missing or damaged, and why
);

-- Inputs that gave no snapshot.
CREATE TABLE failed_inputs (
  source  TEXT NOT NULL, -- the file
  message TEXT NOT NULL  -- why it was refused
);

-- What wrote this database. It has one row.
CREATE TABLE database_info (
  tool_version TEXT NOT NULL,   -- the version of shmemanalyze
  schema_hash  INTEGER NOT NULL, -- identifies its tables, hints and checks
  declarations INTEGER NOT NULL -- how many tables, views and indexes it was written with
);

-- The numbers 0 to 63, for views that spread a row over lanes.
CREATE TABLE numbers (
  n INTEGER PRIMARY KEY -- the number
);
WITH RECURSIVE counter(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counter WHERE n < 63)
INSERT INTO numbers SELECT n FROM counter;
