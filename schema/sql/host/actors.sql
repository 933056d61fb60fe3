-- What each thread of the latest rounds is doing, apart from the libraries' own.
CREATE TABLE thread_states (
  snapshot_id INTEGER NOT NULL, -- the process
  tid         INTEGER NOT NULL, -- the thread
  is_lead     INTEGER NOT NULL, -- as in `actors`
  state       TEXT NOT NULL,    -- as in `actors`. A thread that keeps finishing its waits is `running`
  activity    TEXT,             -- as in `thread_places`; NULL if it has none
  wait_kind   TEXT,             -- as in `thread_waits`; NULL if it is running, or the wait is a library's own
  is_own      INTEGER NOT NULL, -- 1 if any of its frames is the user's
  is_spinning INTEGER NOT NULL, -- 1 if it seems to poll: both looks found it with the same registers, yielding, or
                                -- in short sleeps under a function whose name says that it waits
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- The thread that stands for a process is one in a call that others must join, or else the main thread.
CREATE TEMP TABLE leads (snapshot_id INTEGER PRIMARY KEY, tid);
INSERT OR IGNORE INTO leads
SELECT snapshot_id, tid FROM rounds JOIN round_members USING (round_id) CROSS JOIN threads USING (snapshot_id)
LEFT JOIN host_calls USING (stack_hash) WHERE is_latest ORDER BY is_collective IS 1 DESC, is_main DESC, tid;

CREATE TEMP TABLE polling_names (pattern);
INSERT INTO polling_names VALUES ('*wait*'), ('*poll*'), ('*acquire*'), ('*retry*'), ('*barrier*');

-- A timed wait also ends when it expires, so it shows work only with CPU time, or with data from its pipe or socket.
-- Between sleeps, work takes milliseconds, and a poll far less.
-- Dumps of older releases, and of other processors, do not say whether a thread in the C library is blocked.
WITH seen AS (
  SELECT p.*, t.tid = l.tid AS is_lead, w.kind, t.in_system_call, t.stopped,
    c.has_left AND (w.kind <> 'sleep' OR g.cpu_ms > 2 * g.wakeups) AND (NOT w.is_timed OR w.kind = 'gil' OR g.cpu_ms * 10 > g.watched_ms
      OR w.kind IN ('pipe', 'socket') AND g.bytes_read > 0) AS works,
    w.kind IS NULL AND p.activity IS NULL AND NOT t.in_system_call AND (g.same_registers AND c.has_left IS NOT 1
      OR p.call = c.earlier_call AND p.call IN ('sched_yield', 'pthread_spin_lock'))
    OR (w.kind = 'sleep' OR p.activity = 'sleep') AND c.has_left AND p.call = c.earlier_call AND g.cpu_ms * 10 <= g.watched_ms AND EXISTS (
      SELECT 1 FROM polling_names WHERE lower(p.call || ' ' || coalesce(p.own_function, '')) GLOB pattern) AS spins
  FROM leads l CROSS JOIN threads t USING (snapshot_id)
  CROSS JOIN thread_places p ON p.snapshot_id = t.snapshot_id AND p.tid = t.tid
  LEFT JOIN thread_waits w ON w.snapshot_id = t.snapshot_id AND w.tid = t.tid
  LEFT JOIN thread_changes c ON c.snapshot_id = t.snapshot_id AND c.tid = t.tid
  LEFT JOIN thread_progress g ON g.snapshot_id = t.snapshot_id AND g.tid = t.tid
  WHERE p.activity IS NOT 'background' OR t.tid = l.tid)
INSERT INTO thread_states
SELECT snapshot_id, tid, is_lead,
  CASE WHEN kind = 'suspended' THEN 'blocked'
    WHEN kind = 'gil' THEN CASE WHEN works THEN 'running' ELSE 'waiting' END
    WHEN activity = 'background' THEN 'idle'
    WHEN activity NOT IN ('sleep', 'mpi_poll') THEN 'waiting'
    WHEN works OR activity = 'mpi_poll' THEN 'running'
    WHEN kind IN ('mutex', 'rwlock', 'join', 'file_lock', 'child', 'gpu') THEN 'waiting'
    WHEN kind IN ('sleep', 'signal', 'poll', 'event') OR activity = 'sleep' THEN 'idle'
    WHEN kind IS NOT NULL OR in_system_call OR NOT stopped THEN 'blocked'
    WHEN in_system_call IS NULL AND EXISTS (SELECT 1 FROM owned_frames f
      WHERE f.snapshot_id = seen.snapshot_id AND f.tid = seen.tid AND f.depth = 0 AND f.owner = 'libc') THEN 'idle'
    ELSE 'running' END,
  CASE WHEN kind IN ('gil', 'suspended') THEN NULL WHEN kind = 'gpu' THEN coalesce(activity, 'gpu_wait') ELSE activity END,
  CASE WHEN works IS NOT 1 AND (coalesce(activity, 'sleep') = 'sleep' OR kind IN ('gil', 'mutex', 'suspended'))
    THEN kind END,
  own_depth IS NOT NULL OR python_depth IS NOT NULL, spins IS 1
FROM seen;

-- A thread that spins may be waiting for a flag, so it is no sign of health. It may also be computing in vector
-- registers alone, so where other ranks wait for it, it keeps its state.
UPDATE thread_states SET state = 'unknown'
WHERE is_spinning AND snapshot_id NOT IN (SELECT snapshot_id FROM round_members WHERE round_id IN (
  SELECT round_id FROM thread_states JOIN round_members USING (snapshot_id) WHERE state = 'waiting'
  UNION SELECT round_id FROM snapshot_groups JOIN round_members USING (snapshot_id)));

-- If nothing proves that the waiters stayed in their calls, a rank that sleeps and wakes may be keeping step with them.
-- A poll is always leaving its call, so only a count of messages proves anything of it.
UPDATE thread_states SET state = 'running'
WHERE wait_kind = 'sleep' AND is_lead AND NOT EXISTS (
    SELECT 1 FROM thread_changes c
    WHERE c.snapshot_id = thread_states.snapshot_id AND c.tid = thread_states.tid AND c.has_left = 0)
  AND snapshot_id IN (SELECT snapshot_id FROM round_members WHERE round_id IN (
    SELECT round_id FROM thread_states s JOIN round_members USING (snapshot_id)
    LEFT JOIN thread_changes c USING (snapshot_id, tid) LEFT JOIN mpi_processes m USING (snapshot_id)
    WHERE s.is_lead AND (s.state = 'waiting' AND s.activity IS NOT NULL OR s.activity = 'mpi_poll') GROUP BY round_id
    HAVING count(CASE s.activity WHEN 'mpi_poll' THEN m.sequence ELSE c.has_left END) = 0
      AND NOT max(snapshot_id IN (SELECT snapshot_id FROM snapshot_groups))));

-- The thread that each waiting thread waits for, in its own process or another. Where any of several could end
-- the wait, the likeliest is chosen: one at work, or else one that is stuck in the user's code.
CREATE TABLE thread_edges (
  snapshot_id INTEGER NOT NULL, -- the process that waits
  tid         INTEGER NOT NULL, -- its thread
  awaited_snapshot_id INTEGER NOT NULL, -- the process that it waits for
  awaited_tid INTEGER NOT NULL, -- the thread there
  certainty   TEXT NOT NULL,    -- `shown`, or `suspected` if something else could end the wait too
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

CREATE TEMP VIEW waiters AS
SELECT * FROM thread_states CROSS JOIN thread_waits USING (snapshot_id, tid) WHERE wait_kind IS NOT NULL;

-- A wait with a timeout will end by itself, so its edge is only suspected. A wait for the GIL is always retried.
INSERT OR IGNORE INTO thread_edges
SELECT snapshot_id, tid, snapshot_id, holder, CASE WHEN is_timed AND kind <> 'gil' THEN 'suspected' ELSE 'shown' END
FROM (SELECT *, coalesce(holder_tid, (
    SELECT y.tid FROM python_frames y WHERE kind = 'gil' AND y.snapshot_id = w.snapshot_id AND y.holds_gil AND y.tid <> w.tid))
    AS holder
  FROM waiters w)
WHERE holder IS NOT NULL;

CREATE TEMP TABLE pids (round_id INTEGER, host TEXT, pid INTEGER, snapshot_id INTEGER UNIQUE,
  PRIMARY KEY (round_id, host, pid)) WITHOUT ROWID;
INSERT OR IGNORE INTO pids
SELECT round_id, host, pid, snapshot_id FROM leads JOIN round_members USING (snapshot_id) JOIN snapshots USING (snapshot_id);

-- The threads that could end a wait, best `choice` first: 0 at work; 1 in a library's call; 2 blocked right in the
-- user's code, or on something outside the job; 3 in another wait; 4 in one with a timeout.
CREATE TEMP VIEW candidates AS
SELECT s.*, w.is_timed, CASE WHEN s.state = 'running' THEN 0 WHEN s.activity <> 'sleep' THEN 1
    WHEN p.python_depth = 0 OR p.own_depth = p.entry_depth + 1 OR w.kind IN ('sleep', 'file', 'socket', 'suspended') THEN 2
    WHEN NOT w.is_timed THEN 3 ELSE 4 END AS choice
FROM thread_states s CROSS JOIN thread_places p USING (snapshot_id, tid) LEFT JOIN thread_waits w USING (snapshot_id, tid);

-- Two processes that poll each other's pipes with timeouts are idle, as a pool and its workers may be.
INSERT OR IGNORE INTO thread_edges
SELECT w.snapshot_id, w.tid, c.snapshot_id, c.tid,
  CASE WHEN w.kind <> 'socket' AND NOT w.is_timed
    AND (SELECT count(*) FROM wait_holders k WHERE k.snapshot_id = w.snapshot_id AND k.tid = w.tid) = 1
  THEN 'shown' ELSE 'suspected' END
FROM waiters w CROSS JOIN wait_holders h USING (snapshot_id, tid) CROSS JOIN pids own ON own.snapshot_id = w.snapshot_id
CROSS JOIN pids holder ON holder.round_id = own.round_id AND holder.host = own.host AND holder.pid = h.holder_pid
CROSS JOIN candidates c ON c.snapshot_id = holder.snapshot_id AND c.is_lead
WHERE c.snapshot_id <> w.snapshot_id AND NOT (w.is_timed AND c.choice = 4 AND c.wait_kind IS w.kind)
  -- A launcher holds its ranks' pipes only to pass their output on.
  AND (w.kind NOT IN ('pipe', 'socket') OR c.wait_kind IS NOT 'poll')
ORDER BY c.choice, c.snapshot_id;

-- A child without a dump is usually a shell, which waits for its own children.
INSERT OR IGNORE INTO thread_edges
SELECT w.snapshot_id, w.tid, c.snapshot_id, c.tid, 'suspected'
FROM waiters w CROSS JOIN wait_holders h USING (snapshot_id, tid) CROSS JOIN pids own ON own.snapshot_id = w.snapshot_id
CROSS JOIN pids other ON other.round_id = own.round_id AND other.host = own.host
CROSS JOIN snapshots s ON s.snapshot_id = other.snapshot_id AND s.parent_pid = h.holder_pid
CROSS JOIN candidates c ON c.snapshot_id = s.snapshot_id AND c.is_lead
WHERE w.kind = 'child' ORDER BY c.choice, c.snapshot_id;

-- A condition variable or a semaphore has no owner, so any thread that has something to do could signal it.
INSERT OR IGNORE INTO thread_edges
SELECT w.snapshot_id, w.tid, c.snapshot_id, c.tid, 'suspected'
FROM waiters w CROSS JOIN candidates c ON c.snapshot_id = w.snapshot_id AND c.tid <> w.tid
WHERE w.kind IN ('condition', 'semaphore', 'barrier', 'futex') AND (w.is_lead OR (w.snapshot_id, w.tid) IN (
    SELECT awaited_snapshot_id, awaited_tid FROM thread_edges))
  AND (c.choice <= 1 AND (c.is_own OR c.activity IS NOT NULL) OR c.is_own AND c.state IN ('waiting', 'blocked')
    AND c.wait_kind NOT IN ('condition', 'semaphore', 'barrier', 'futex', 'join')
    OR c.wait_kind = 'pipe' AND (c.snapshot_id, c.tid) IN (SELECT snapshot_id, tid FROM thread_edges))
ORDER BY c.choice, c.tid;

-- A main thread that has handed its work to other threads is as good as running. If a rank waits for it in a library,
-- the edge stays, to show which thread is at work.
CREATE TEMP TABLE delegating AS
SELECT e.snapshot_id, e.tid FROM thread_edges e CROSS JOIN thread_states s USING (snapshot_id, tid)
CROSS JOIN thread_states worker ON worker.snapshot_id = e.awaited_snapshot_id AND worker.tid = e.awaited_tid
CROSS JOIN thread_progress g ON g.snapshot_id = worker.snapshot_id AND g.tid = worker.tid
WHERE s.is_lead AND s.wait_kind IN ('join', 'condition', 'semaphore', 'barrier', 'futex')
  AND worker.state = 'running' AND NOT worker.is_spinning AND worker.activity IS NULL AND g.cpu_ms > 0
  AND e.snapshot_id NOT IN (SELECT snapshot_id FROM round_members WHERE round_id IN (
    SELECT round_id FROM thread_states JOIN round_members USING (snapshot_id) WHERE state = 'waiting' AND activity IS NOT NULL
    UNION SELECT round_id FROM snapshot_groups JOIN round_members USING (snapshot_id)));
DELETE FROM thread_edges WHERE (snapshot_id, tid) IN delegating;
UPDATE thread_states SET state = 'running' WHERE (snapshot_id, tid) IN delegating;

-- Only the waits that hold up a rank matter, and those for locks, which may be a deadlock. Beside ranks, a
-- launcher's waits do not.
CREATE TEMP TABLE involved (snapshot_id INTEGER, tid INTEGER, PRIMARY KEY (snapshot_id, tid)) WITHOUT ROWID;
WITH RECURSIVE reached(snapshot_id, tid) AS (
  SELECT snapshot_id, tid FROM thread_states s JOIN round_members m USING (snapshot_id)
  WHERE wait_kind IN ('mutex', 'rwlock') OR (is_lead OR state = 'waiting' AND activity IS NOT NULL)
    AND snapshot_id NOT IN (SELECT snapshot_id FROM helpers)
    AND (m.pe IS NOT NULL OR m.round_id NOT IN (SELECT round_id FROM round_members WHERE pe IS NOT NULL))
  UNION
  SELECT awaited_snapshot_id, awaited_tid FROM reached JOIN thread_edges USING (snapshot_id, tid))
INSERT INTO involved SELECT * FROM reached;
DELETE FROM thread_edges WHERE (snapshot_id, tid) IN involved IS NOT TRUE;

-- The processes in which every thread waits, with no timeout, for something that only another of its threads could do.
-- A library's background thread that polls its own descriptors is left out of account.
CREATE TABLE parked_processes (
  snapshot_id INTEGER PRIMARY KEY -- the process
);
INSERT INTO parked_processes
SELECT l.snapshot_id FROM leads l CROSS JOIN thread_states lead USING (snapshot_id, tid)
JOIN snapshots s USING (snapshot_id)
WHERE lead.activity IS NULL AND lead.state IN ('waiting', 'blocked') AND s.gpu_status = 'none' AND NOT EXISTS (
  SELECT 1 FROM thread_places p LEFT JOIN thread_waits w USING (snapshot_id, tid)
  WHERE p.snapshot_id = l.snapshot_id AND (p.activity = 'background' AND w.kind = 'poll'
    OR NOT w.is_timed AND (w.is_private OR w.kind = 'pipe' AND w.object IS NULL AND (
      SELECT min(holder_pid = s.pid) FROM wait_holders h WHERE h.snapshot_id = w.snapshot_id AND h.tid = w.tid))) IS NOT 1);

CREATE TEMP TABLE wordings (kind TEXT PRIMARY KEY, wording) WITHOUT ROWID;
INSERT INTO wordings VALUES
  ('mutex', 'waiting for the mutex'), ('rwlock', 'waiting for the read-write lock'), ('gil', 'waiting for the GIL'),
  ('join', 'waiting for the end of'), ('child', 'waiting for the end of'), ('file_lock', 'waiting for a lock on'),
  ('condition', 'waiting on a condition variable'), ('semaphore', 'waiting on a lock or semaphore'),
  ('barrier', 'waiting at a barrier of threads'), ('futex', 'waiting on a futex'), ('pipe', 'blocked on a pipe'),
  ('socket', 'blocked on a socket'), ('terminal', 'blocked on the terminal'), ('file', 'blocked on the file'),
  ('suspended', 'suspended by a signal such as SIGSTOP');

WITH described AS (
  SELECT s.*, p.call, p.place, p.own_function, w.object, w.address, w.is_writing, w.holder_has_exited, k.wording,
    EXISTS (SELECT 1 FROM thread_edges e WHERE e.snapshot_id = s.snapshot_id AND e.tid = s.tid) AS has_edge,
    EXISTS (SELECT 1 FROM thread_edges e CROSS JOIN thread_waits g USING (snapshot_id, tid) WHERE e.snapshot_id = s.snapshot_id
            AND e.awaited_tid = s.tid AND g.kind = 'gil') AS holds_gil,
    coalesce(CASE w.holder_tid WHEN s.tid THEN 'this very thread' END,
      (SELECT CASE WHEN t.is_main THEN 'the main thread' ELSE 'thread ' || t.tid END FROM threads t
       WHERE t.snapshot_id = s.snapshot_id AND t.tid = w.holder_tid),
      (SELECT list_of(printf('process %d (%s)', holder_pid, h.program), ', ', 2) FROM wait_holders h
       JOIN snapshots own USING (snapshot_id) WHERE h.snapshot_id = s.snapshot_id AND h.tid = s.tid AND holder_pid <> own.pid))
      AS holder,
    EXISTS (SELECT 1 FROM wait_holders h WHERE h.snapshot_id = s.snapshot_id AND h.tid = s.tid) AS has_holders
  FROM thread_states s CROSS JOIN thread_places p USING (snapshot_id, tid)
  LEFT JOIN thread_waits w USING (snapshot_id, tid) LEFT JOIN wordings k ON k.kind = s.wait_kind
  WHERE s.is_lead OR (s.snapshot_id, s.tid) IN involved)
INSERT INTO actors (snapshot_id, kind, tid, is_lead, state, activity, call, place, fault_key, description)
SELECT snapshot_id, 'thread', tid, is_lead,
  CASE WHEN has_edge THEN 'waiting' WHEN state = 'waiting' AND activity IS NULL THEN 'blocked' ELSE state END,
  activity, call, place, printf('host %s%s', call, ' in ' || nullif(own_function, call)),
  printf('%s in %s%s.%s',
    CASE WHEN holds_gil THEN 'holds the GIL' WHEN is_spinning AND (wait_kind = 'sleep' OR activity = 'sleep') THEN 'is polling'
      WHEN is_spinning THEN 'is spinning' WHEN state = 'running' AND wait_kind IS NULL THEN 'is running' ELSE 'is' END,
    place, ', ' || wording || coalesce(CASE
      WHEN wait_kind IN ('join', 'child') THEN ' ' || coalesce(holder, 'a child')
      WHEN wait_kind IN ('mutex', 'rwlock', 'gil', 'file_lock') THEN
        coalesce(' ' || object, CASE WHEN wait_kind <> 'gil' THEN ' at ' || hex64(address) END, '')
        || CASE WHEN holder_has_exited THEN ', whose owner has exited' ELSE coalesce(', which ' || holder || ' holds', '') END
      WHEN wait_kind = 'pipe' THEN coalesce(' (' || object || ')', '') || coalesce(
        ' that ' || coalesce(holder, CASE WHEN has_holders THEN 'only its own process' END)
          || CASE WHEN is_writing THEN ' could read' ELSE ' could write' END, '')
      WHEN wait_kind = 'socket' THEN coalesce(' (' || object || ')', '') || coalesce(' to ' || holder, '')
      ELSE ' ' || object END, ''),
    CASE WHEN wait_kind = 'futex' AND snapshot_id IN (SELECT snapshot_id FROM helpers) AND (
      SELECT min(f.tid) = max(f.tid) AND max(f.tid = described.tid AND f.depth = 0) FROM thread_frames f
      WHERE f.snapshot_id = described.snapshot_id AND f.module GLOB 'libgomp*')
    THEN ' It waits for OpenMP threads that it does not have: GNU OpenMP does not survive a fork.'
    WHEN NOT has_edge AND wait_kind IN ('condition', 'semaphore', 'barrier', 'futex') AND snapshot_id IN parked_processes
    THEN ' No thread is left to wake it' || coalesce(': ' || (
      SELECT list_of(printf('thread %d waits too, in %s', k.tid, k.place), '; ', 3) FROM thread_places k
      WHERE k.snapshot_id = described.snapshot_id AND k.tid <> described.tid
        AND coalesce(k.own_depth, k.python_depth) IS NOT NULL), '') || '.' END)
FROM described;
