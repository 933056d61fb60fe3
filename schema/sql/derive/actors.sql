-- The nodes of the wait-for graph of the latest rounds: whatever can wait, or be waited for. The host's
-- and the libraries' SQL add threads, and reword any row.
CREATE TABLE actors (
  actor_id      INTEGER PRIMARY KEY, -- counts from 1
  round_id      INTEGER, -- the round; NULL only until it is filled in from `snapshot_id`
  snapshot_id   INTEGER, -- its process; NULL if it has none
  pe            INTEGER, -- its rank, which a helper's threads share; NULL if unknown, or for a collective
  kind          TEXT NOT NULL, -- `waves` (one group of a process), `packet` (queued work), `thread`,
                               -- `collective`, `network` (writes of `pe` in transit) or `no dump`
  group_id      INTEGER, -- for `waves`; otherwise NULL
  dispatch_id   INTEGER, -- for a `packet`; otherwise NULL
  tid           INTEGER, -- for a `thread`; otherwise NULL
  collective_id INTEGER, -- for a `collective`; otherwise NULL
  is_lead       INTEGER NOT NULL DEFAULT 0, -- 1 for the thread that stands for its process
  state         TEXT NOT NULL, -- `waiting` (for something in the job), `blocked` (on something outside it),
                               -- `idle`, `running` or `unknown`; for `waves`, as in `places`
  activity      TEXT,    -- for a thread, as in `host_calls`; NULL if it has none
  call          TEXT,    -- the call that it is in, such as `MPI_Recv`; NULL if unknown
  place         TEXT,    -- that with its caller or source line; NULL if unknown
  fault_key     TEXT NOT NULL DEFAULT '', -- where it is, free of addresses and numbers
  label         TEXT,    -- how a sentence names it; NULL until it is filled in
  description   TEXT NOT NULL DEFAULT '', -- follows the label, as in `is in MPI_Recv (halo.c:12).`
  role          TEXT,    -- `root` (others wait for it, and it for nothing known), `cycle` (in a cycle that
                         -- waits for nothing outside) or `victim`; NULL if it has no edges
  next_id       INTEGER, -- the next actor towards its root, or round its cycle; NULL for a root
  root_id       INTEGER  -- its root, or the first actor of the cycle; NULL if it has no edges
);
CREATE INDEX actors_by_thread ON actors (snapshot_id, tid);
CREATE INDEX actors_by_group ON actors (snapshot_id, group_id);

-- The edges of the wait-for graph. An actor goes on only when all that it awaits have.
CREATE TABLE awaits (
  actor_id   INTEGER NOT NULL, -- the waiter
  awaited_id INTEGER, -- the actor that it waits for; if NULL, it is found from `awaited_pe`
  awaited_pe INTEGER, -- the rank that it waits for; NULL if `awaited_id` was given
  certainty  TEXT NOT NULL, -- `shown` or `suspected`
  reason     TEXT NOT NULL  -- a short label, such as `mutex` or `not joined`
);
CREATE INDEX awaits_by_actor ON awaits (actor_id);

-- The actors that are inside a collective. Calls with the same operation and team pair up, if they are on
-- the same side: GPU or host.
CREATE TABLE collective_calls (
  actor_id  INTEGER PRIMARY KEY, -- the waves or the thread
  operation TEXT NOT NULL, -- such as `barrier_all` or `MPI_Allreduce`
  team      TEXT NOT NULL, -- `world` (all PEs), '' (unknown), or a key that is the same on each member
  name      TEXT NOT NULL, -- how messages name the call, with its team
  holds_all INTEGER NOT NULL DEFAULT 0, -- 1 if no member can leave before all have joined
  pe_start  INTEGER, -- the first PE of an evenly spaced team; NULL if `team_members` lists them
  stride    INTEGER, -- from one member to the next; NULL likewise
  size      INTEGER  -- how many members; NULL likewise
);

-- The members of teams that are not evenly spaced.
CREATE TABLE team_members (
  round_id INTEGER NOT NULL, -- the round
  team     TEXT NOT NULL,    -- as in `collective_calls`
  pe       INTEGER NOT NULL, -- a member
  PRIMARY KEY (round_id, team, pe)
) WITHOUT ROWID;

-- Writes from one PE that the network has not delivered to another.
CREATE TABLE undelivered (
  round_id INTEGER NOT NULL, -- the round
  sender   INTEGER NOT NULL, -- a PE
  receiver INTEGER NOT NULL, -- a PE
  PRIMARY KEY (round_id, sender, receiver)
) WITHOUT ROWID;

INSERT INTO actors (snapshot_id, kind, group_id, state, call, place, fault_key, description)
SELECT snapshot_id, 'waves', group_id, state, name, place, fault_key,
  CASE state
    WHEN 'stopped' THEN printf('has stopped in %s: %s.', place, reason)
    WHEN 'waiting' THEN printf('is in %s, %s%s', place, wait, ' But ' || reason || '.')
    WHEN 'satisfied' THEN printf('is in %s, %s That already ends the wait.', place, wait)
    WHEN 'running' THEN printf('is running in %s.', place)
    WHEN 'endless' THEN printf('is in an endless loop in %s.', place)
    WHEN 'barrier' THEN printf('is at a workgroup barrier in %s.', place)
    ELSE printf('is in %s. Whether it waits there is unknown: %s.', place, reason) END
FROM places JOIN group_places USING (group_id);
