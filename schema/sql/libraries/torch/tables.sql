-- The process group that each of gloo's worker threads serves.
CREATE TABLE torch_groups (
  snapshot_id INTEGER NOT NULL, -- the process
  tid         INTEGER NOT NULL, -- the worker thread
  name        TEXT,             -- the same on all members, and `0` for the default group; NULL if unknown
  rank        INTEGER NOT NULL, -- this process's rank in the group
  size        INTEGER NOT NULL, -- how many members it has
  calls       INTEGER,          -- how many collectives this process has begun in it; NULL if unknown
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;
