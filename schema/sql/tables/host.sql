-- The host threads of each process.
CREATE TABLE threads (
  snapshot_id   INTEGER NOT NULL, -- the process
  tid           INTEGER NOT NULL, -- as the capturing machine numbers it
  name          TEXT,    -- as `ps -T` shows it; NULL if unknown
  is_main       INTEGER NOT NULL, -- 1 for the process's first thread
  stopped       INTEGER NOT NULL, -- 0 if it would not stop, as in an uninterruptible sleep
  kernel_wait   TEXT,    -- the kernel function in which such a thread sleeps; otherwise NULL
  signal        INTEGER, -- the signal that it was about to take; NULL if none
  signal_code   INTEGER, -- that signal's `si_code`; NULL if unknown
  fault_address INTEGER, -- the address that a fault names; otherwise NULL
  frame_count   INTEGER NOT NULL, -- inlined frames included
  end_reason    TEXT,    -- why unwinding stopped early; NULL if it reached the outermost frame
  stack_hash    INTEGER NOT NULL, -- equal for stacks of the same functions, in any process
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- The call stack of each host thread.
CREATE TABLE thread_frames (
  snapshot_id INTEGER NOT NULL, -- the process
  tid         INTEGER NOT NULL, -- the thread
  depth       INTEGER NOT NULL, -- 0 is innermost
  pc          INTEGER NOT NULL, -- the return address, for an outer frame; inlined frames share it
  function    TEXT,    -- the qualified name; NULL if no symbol covers the address
  scope       TEXT,    -- its namespaces and classes, or '' if global; NULL without a name
  base_name   TEXT,    -- its name less scope and template arguments; NULL without a name
  module      TEXT,    -- the file name of the program or library; NULL if none holds the address
  offset      INTEGER, -- `pc` as an address in that file, for `addr2line`; NULL likewise
  file        TEXT,    -- the source file; NULL without line information
  line        INTEGER, -- NULL if unknown
  inlined     INTEGER NOT NULL, -- 1 if it was inlined into the next frame out
  found_by    TEXT NOT NULL, -- `registers`, `cfi`, `signal` (a handler interrupted it), or the
                             -- guesses `frame pointer` and `call`
  PRIMARY KEY (snapshot_id, tid, depth)
) WITHOUT ROWID;

-- The program and libraries of each process.
CREATE TABLE modules (
  snapshot_id INTEGER NOT NULL, -- the process
  address     INTEGER NOT NULL, -- where it is loaded
  size        INTEGER NOT NULL, -- of its address range
  bias        INTEGER NOT NULL, -- an address in the process, less the same one in the file
  name        TEXT NOT NULL,    -- the file name, as in `thread_frames.module`
  path        TEXT NOT NULL,    -- as the process saw it
  build_id    TEXT,             -- in hex; NULL if it has none, or a core does not hold it
  PRIMARY KEY (snapshot_id, address)
) WITHOUT ROWID;

-- The Python stack of each thread, if py-spy was on the PATH at capture.
CREATE TABLE python_frames (
  snapshot_id   INTEGER NOT NULL, -- the process
  python_thread INTEGER NOT NULL, -- `threading.get_ident()`
  tid           INTEGER, -- the host thread; NULL if it ended before the pause
  thread_name   TEXT,    -- Python's name for the thread; NULL if it has none
  holds_gil     INTEGER NOT NULL, -- 1 if the thread held the interpreter lock
  depth         INTEGER NOT NULL, -- 0 is innermost
  function      TEXT NOT NULL,    -- its name
  file          TEXT NOT NULL,    -- the source file
  line          INTEGER  -- NULL if unknown
);
CREATE INDEX python_frames_by_thread ON python_frames (snapshot_id, tid);
