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
  in_system_call INTEGER, -- 1 if it was blocked in the kernel, 0 if it was running; NULL if unknown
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

-- What each thread did between the two looks of a capture. The rows belong to the second look.
CREATE TABLE thread_progress (
  snapshot_id  INTEGER NOT NULL, -- the process
  tid          INTEGER NOT NULL, -- the thread
  watched_ms   INTEGER NOT NULL, -- for how long it was watched
  cpu_ms       INTEGER, -- the CPU time that it used; NULL if unknown
  wakeups      INTEGER, -- its voluntary context switches, less the capture's own; NULL if unknown
  preemptions  INTEGER, -- its involuntary context switches; NULL if unknown
  new_depth    INTEGER, -- the calls at this depth and below began after the first look; NULL if none is known to
  evidence     TEXT,    -- what showed that: `watchpoint`, `sampling`, `stack` or `registers`; NULL likewise
  stayed_depth INTEGER, -- the calls at this depth and above never returned; NULL if that is known of none
  same_registers INTEGER, -- 1 if all its general registers but the PC were the same at both looks; NULL if unknown
  bytes_read   INTEGER, -- what its calls of `read` and the like returned; NULL if unknown
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- Threads that are blocked in the kernel, or suspended.
CREATE TABLE thread_waits (
  snapshot_id INTEGER NOT NULL, -- the process
  tid         INTEGER NOT NULL, -- the thread
  kind        TEXT NOT NULL,    -- `mutex`, `rwlock`, `gil`, `join`, `condition`, `semaphore`, `barrier`, `futex`,
                                -- `file_lock`, `pipe`, `socket`, `terminal`, `file`, `gpu`, `event`, `child`,
                                -- `poll` (several kinds, or unknown ones), `sleep`, `signal` or `suspended` (by SIGSTOP)
  system_call TEXT,    -- such as `futex` or `read`; NULL if it is in none
  is_timed    INTEGER NOT NULL, -- 1 if the call has a timeout
  is_writing  INTEGER NOT NULL, -- 1 if it waits to write to a descriptor
  is_private  INTEGER, -- 1 if only a thread of the same process can wake it from its futex; NULL if unknown
  object      TEXT,    -- the lock's variable, the file's path or the socket's address; NULL if it has none
  address     INTEGER, -- of the lock or futex; otherwise NULL
  descriptor  INTEGER, -- the one descriptor that it waits on; otherwise NULL
  holder_tid  INTEGER, -- the thread that holds the lock or the GIL, or is being joined; NULL if unknown
  holder_has_exited INTEGER NOT NULL, -- 1 if the lock's owner no longer exists
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- The processes that could end such a wait: a lock's holder, an awaited child, or those of the process's
-- relatives that have the other end of a pipe or local socket open.
CREATE TABLE wait_holders (
  snapshot_id INTEGER NOT NULL, -- the process that waits
  tid         INTEGER NOT NULL, -- its thread
  holder_pid  INTEGER NOT NULL, -- on the same host; it may be the process itself
  program     TEXT NOT NULL,    -- the holder's executable
  PRIMARY KEY (snapshot_id, tid, holder_pid)
) WITHOUT ROWID;
