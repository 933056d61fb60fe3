-- Processes that work for a rank, such as its forked children. They do not stand for its PE.
CREATE TABLE helpers (
  snapshot_id INTEGER PRIMARY KEY, -- the helper
  owner_id    INTEGER NOT NULL     -- the rank's own process, in the same look
);
