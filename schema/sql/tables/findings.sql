-- One job at about one moment. Checks compare PEs only within a round.
CREATE TABLE rounds (
  round_id      INTEGER PRIMARY KEY, -- counts from 1, by job and then by time
  job           TEXT,    -- the launcher's job id; NULL if the snapshots record none
  sample        INTEGER, -- its place in a series of samples; NULL for other tools' cores
  time_ms       INTEGER, -- its first snapshot, in milliseconds since 1970; NULL if unknown
  spread_ms     INTEGER, -- from that to its last, by each host's own clock; NULL if unknown
  process_count INTEGER NOT NULL, -- its snapshots
  pe_count      INTEGER, -- how many PEs the job has; NULL if unknown
  missing_pes   TEXT,    -- those with no dump, such as `PEs 4-7`; NULL if none is known to be missing
  repeated_pes  TEXT,    -- those that several processes claim, which stops comparison; NULL if none
  is_latest     INTEGER NOT NULL -- 0 if each of its processes has a later snapshot; it then gets no findings
);

-- The round of each snapshot.
CREATE TABLE round_members (
  snapshot_id INTEGER PRIMARY KEY, -- the snapshot
  round_id    INTEGER NOT NULL, -- its round
  pe          INTEGER, -- the PE that it stands for; NULL if unknown, or a helper that inherited a rank
  label       TEXT NOT NULL, -- how messages name it, such as `PE 2` or `process 4711`
  earlier_id  INTEGER  -- the snapshot of the same process before this one; NULL if none
);
CREATE INDEX round_members_by_pe ON round_members (round_id, pe);

-- What changed between two snapshots of a process, and what did not.
CREATE TABLE movements (
  snapshot_id INTEGER NOT NULL, -- the later snapshot; `round_members` gives the earlier
  subject     TEXT NOT NULL,    -- `waves`, `polled words`, `queue indices`, `counters`, `sync slots`,
                                -- `queue pairs` or `main thread`
  moved       INTEGER NOT NULL, -- 1 if it changed
  detail      TEXT,             -- one of the changes; NULL if there was none
  PRIMARY KEY (snapshot_id, subject)
) WITHOUT ROWID;

-- How messages name each group.
CREATE TABLE group_places (
  group_id INTEGER PRIMARY KEY, -- the group
  name     TEXT NOT NULL, -- its rocSHMEM call, or else the function that it is in
  place    TEXT NOT NULL, -- that with the source line, such as `rocshmem_quiet (solver.hip:88)`
  kernel   TEXT,          -- its outermost function; NULL if that has no name
  fault_key TEXT NOT NULL, -- `name` with its kernel, for `findings.fault_key`
  call_key TEXT           -- equal for groups inside one call from one place; NULL outside rocSHMEM
);

-- What each process of the latest rounds is doing.
CREATE TABLE activities (
  snapshot_id   INTEGER PRIMARY KEY, -- the process
  round_id      INTEGER NOT NULL, -- its round
  pe            INTEGER, -- as in `round_members`, so it may be NULL
  label         TEXT NOT NULL, -- as in `round_members`
  state         TEXT NOT NULL, -- that of its most telling group; `satisfied` if that is in a wait whose
                               -- condition holds; `host` with no waves; `unseen` if its GPU was not captured
  group_id      INTEGER, -- that group; NULL without waves
  is_moving     INTEGER NOT NULL, -- 1 if it is running, or has changed since its earlier snapshot
  is_still      INTEGER NOT NULL, -- 1 if an earlier snapshot shows that it has not changed
  tid           INTEGER, -- its most telling host thread; NULL if there is none
  host_activity TEXT,    -- that thread's, as in `host_calls`; NULL if nothing is known
  host_place    TEXT,    -- where that thread is; NULL if unknown
  fault_key     TEXT NOT NULL, -- where it is, free of addresses and numbers
  description   TEXT NOT NULL  -- follows the label, as in `is in rocshmem_quiet (solver.hip:88), ...`
);
CREATE INDEX activities_by_pe ON activities (round_id, pe);

-- The collectives that some PE is inside.
CREATE TABLE collectives (
  collective_id INTEGER PRIMARY KEY, -- counts from 1
  round_id      INTEGER NOT NULL, -- the round
  side          TEXT NOT NULL,    -- `gpu` or `host`
  operation     TEXT NOT NULL,    -- such as `barrier_all`; calls that pair up have the same one
  team          TEXT NOT NULL,    -- identifies the team across PEs; '' if it is unknown
  name          TEXT NOT NULL,    -- how messages name it
  pe_start      INTEGER, -- the team's first PE; NULL if unknown
  stride        INTEGER, -- from one member to the next; NULL if unknown
  size          INTEGER, -- how many members; NULL if unknown
  pes           TEXT NOT NULL,    -- the PEs inside it, such as `PEs 0-1,3`
  pe_count      INTEGER NOT NULL  -- how many they are
);

-- Who waits for whom. Many PEs that wait for the same ones do so through their collective.
CREATE TABLE wait_edges (
  round_id  INTEGER NOT NULL, -- the round
  waiter    INTEGER NOT NULL, -- a PE, or minus a `collective_id`
  awaited   INTEGER NOT NULL, -- likewise
  certainty TEXT NOT NULL,    -- `shown` or `suspected`
  reason    TEXT NOT NULL,    -- such as `not joined`
  PRIMARY KEY (round_id, waiter, awaited)
) WITHOUT ROWID;

-- The wait-for graph, with PEs that do the same drawn as one node.
CREATE TABLE graph_nodes (
  node_id       INTEGER PRIMARY KEY, -- counts from 1; within a round, roots come first
  round_id      INTEGER NOT NULL, -- the round
  kind          TEXT NOT NULL,    -- `pes` (a class of processes), `collective` or `no dump`
  label         TEXT NOT NULL,    -- such as `PEs 0-1,3`, or the collective's name
  process_count INTEGER NOT NULL, -- its processes; 0 for the other kinds
  snapshot_id   INTEGER,          -- the first of them, for `activities`; NULL for the other kinds
  is_root       INTEGER NOT NULL  -- 1 if others wait for it and it is not known to wait for any
);

-- The node of each process of the latest rounds.
CREATE TABLE graph_members (
  snapshot_id INTEGER PRIMARY KEY, -- the process
  node_id     INTEGER NOT NULL     -- its class
);

-- `wait_edges` between those nodes.
CREATE TABLE graph_edges (
  waiter    INTEGER NOT NULL, -- a `node_id`
  awaited   INTEGER NOT NULL, -- a `node_id`, which may be the same
  certainty TEXT NOT NULL,    -- `shown`, or `suspected` if any of its edges is
  reason    TEXT NOT NULL,    -- that of one of its edges
  PRIMARY KEY (waiter, awaited)
) WITHOUT ROWID;

-- The kinds of finding.
CREATE TABLE finding_kinds (
  rank           INTEGER PRIMARY KEY, -- the lowest that a round has gives its verdict
  kind           TEXT NOT NULL UNIQUE, -- such as `absent_pe`
  area           TEXT NOT NULL,    -- `fault`, `usage` (of a collective API), `job`, `network` or `wait`
  while_moving   INTEGER NOT NULL, -- 1 if it holds even while other parts of the job make progress
  explains_hang  INTEGER NOT NULL, -- 0 if it never gives the verdict
  advice         TEXT NOT NULL     -- what to do about it
);

-- One row for each fault.
CREATE TABLE findings (
  finding_id   INTEGER PRIMARY KEY, -- counts from 1
  kind         TEXT NOT NULL, -- as in `finding_kinds`
  pe           INTEGER, -- the PE at fault; NULL if unknown, or if it is no single one
  workgroup_id INTEGER, -- the first workgroup that shows it; NULL if it concerns none
  argument     TEXT,    -- the parameter that differs; otherwise NULL
  message      TEXT NOT NULL, -- the fault, in a sentence
  evidence     TEXT NOT NULL, -- what the dumps show of it
  certainty    TEXT NOT NULL, -- `shown`, or `suspected` if the dumps allow another reading
  round_id     INTEGER NOT NULL, -- the round
  snapshot_id  INTEGER, -- the process at fault; NULL if it has no dump, or is no single one
  group_id     INTEGER, -- the waves that show it; NULL if none do
  fault_key    TEXT NOT NULL, -- equal for the same fault in other PEs, runs and job sizes
  headline     TEXT     -- the message for all PEs that have the fault; NULL if `message` serves
);

-- Findings with one row for all the PEs that have the same fault, most important first.
CREATE TABLE finding_summaries (
  position   INTEGER PRIMARY KEY, -- counts from 1
  round_id   INTEGER NOT NULL, -- the round
  finding_id INTEGER NOT NULL, -- the first of the findings
  kind       TEXT NOT NULL,    -- as in `finding_kinds`
  certainty  TEXT NOT NULL,    -- `shown` or `suspected`
  count      INTEGER NOT NULL, -- how many findings it stands for
  message    TEXT NOT NULL,    -- names all their PEs
  evidence   TEXT NOT NULL     -- that of the first
);

-- Checks that the dumps gave no means to make.
CREATE TABLE unmade_checks (
  round_id INTEGER NOT NULL, -- the round
  message  TEXT NOT NULL     -- which check, and what it lacks
);

-- The answer for each of the latest rounds.
CREATE TABLE verdicts (
  round_id   INTEGER PRIMARY KEY, -- the round
  outcome    TEXT NOT NULL, -- `shown`, `suspected`, `cannot tell`, or `none` if no hang is in sight
  kind       TEXT,          -- that of the finding behind it; NULL if there is none
  finding_id INTEGER,       -- that finding; NULL likewise
  summary    TEXT NOT NULL, -- the first sentence of the report
  detail     TEXT NOT NULL, -- its evidence
  signature  TEXT,          -- 16 hex digits, the same for this hang in any run; NULL if `none`
  signed     TEXT           -- the text that the signature is made from; NULL likewise
);
