-- The waves that were replayed as if their waits had ended, to learn what they would store. Only
-- some workgroups of a large dispatch are, and none in the earlier look of a dump.
CREATE TABLE lookaheads (
  snapshot_id INTEGER NOT NULL, -- the process
  dispatch_id INTEGER,          -- NULL if the hardware did not record it
  wave_id     INTEGER,          -- NULL for a wave of a kernel that has not started
  class_id    INTEGER,          -- NULL likewise
  ending      TEXT NOT NULL     -- `ended`, `trapped`, `limit` or `unknown`; after the last two it may store more.
                                -- `endless` for a sample of the running waves, if each of those loops for ever
);
CREATE INDEX lookaheads_by_snapshot ON lookaheads (snapshot_id);

-- What those waves would store, as runs of evenly spaced words.
CREATE TABLE future_stores (
  snapshot_id  INTEGER NOT NULL, -- the process
  dispatch_id  INTEGER,          -- NULL if the hardware did not record it
  wave_id      INTEGER,          -- NULL for a wave of a kernel that has not started
  class_id     INTEGER,          -- NULL likewise
  position     INTEGER NOT NULL, -- the order of the stores within a workgroup, from 0
  waits_before INTEGER NOT NULL, -- how many waits its workgroup must get past first
  address      INTEGER NOT NULL, -- of the first word, in this process; an offset if `in_lds`
  word_count   INTEGER NOT NULL, -- 1 to 64
  stride       INTEGER NOT NULL, -- bytes from one word to the next
  size         INTEGER NOT NULL, -- of a word, in bytes: 1 to 16
  lanes        INTEGER NOT NULL, -- the lanes that store the first word
  lane_step    INTEGER NOT NULL, -- how far that mask moves left for each further word
  operation    TEXT NOT NULL,    -- `store`, or an atomic such as `add` or `exchange`
  value        INTEGER,          -- the operand; NULL if unknown, wider than 8 bytes, or not the same for all
  in_lds       INTEGER NOT NULL, -- 1 if the word is in the workgroup's LDS
  region_kind  TEXT,             -- as in `wait_runs`; NULL if unnamed
  region       TEXT,             -- NULL likewise
  offset       INTEGER,          -- the first word's bytes into the region; NULL likewise
  function     TEXT,             -- the innermost function that makes the store; NULL if unknown
  file         TEXT,             -- its source file; NULL if unknown
  line         INTEGER           -- NULL if unknown
);
CREATE INDEX future_stores_by_address ON future_stores (snapshot_id, address);
