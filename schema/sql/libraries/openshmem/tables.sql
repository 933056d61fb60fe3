-- Host threads that are in one of OpenSHMEM's `wait_until` calls. The wait ends when `value op awaited`.
CREATE TABLE openshmem_waits (
  snapshot_id INTEGER NOT NULL, -- the process
  tid         INTEGER NOT NULL, -- the thread
  address     INTEGER, -- of the variable; NULL if unknown
  variable    TEXT,    -- its symbol; NULL if it has none
  value       INTEGER, -- what it holds; NULL if unknown
  op          TEXT,    -- such as `>=`; NULL if unknown
  awaited     INTEGER, -- NULL if unknown
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;
