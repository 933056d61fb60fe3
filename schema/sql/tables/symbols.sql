-- The variables that `shmemcap --include` named, so that they are found with no binaries at hand.
CREATE TABLE included_symbols (
  snapshot_id INTEGER NOT NULL, -- the process
  name        TEXT NOT NULL,    -- as in the symbol table, so mangled for C++
  side        TEXT NOT NULL,    -- `host` or `device`
  address     INTEGER NOT NULL, -- its first byte
  size        INTEGER NOT NULL  -- the bytes that were asked for
);
