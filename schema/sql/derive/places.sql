-- How messages name each group.
CREATE TABLE group_places (
  group_id INTEGER PRIMARY KEY, -- the group
  name     TEXT NOT NULL, -- its library call, or else the function that it is in
  place    TEXT NOT NULL, -- that with the source line, such as `rocshmem_quiet (solver.hip:88)`
  kernel   TEXT,          -- its outermost function; NULL if that has no name
  fault_key TEXT NOT NULL, -- `name` with its routine and kernel, for `findings.fault_key`
  call_key TEXT,          -- equal for groups inside one call from one place; NULL outside a library
  routine  TEXT NOT NULL  -- the kernel, or the function that it calls if that is not inlined
);

-- `f` is the frame of the user's call to the library, or else the innermost that is not the compiler's own.
WITH frames AS (
  SELECT g.group_id, c.group_id IS NOT NULL AS in_library, coalesce(c.level, f.level) > 0 AS is_called,
    coalesce(c.call, c.function, f.function, 'unnamed code at ' || hex64(f.code_offset), 'unnamed code') AS name,
    ' (' || file_name(f.file) || ':' || nullif(f.line, 0) || ')' AS source_line,
    k.base_name AS kernel, coalesce(r.base_name, k.base_name, 'unnamed code') AS routine,
    coalesce(r.level, 0) < f.level AS is_in_routine,
    (SELECT ' (' || file_name(o.file) || ':' || nullif(o.line, 0) || ')' FROM stack_frames o
     WHERE o.stack_id = g.stack_id AND o.level = coalesce(r.level, 0)) AS routine_line,
    coalesce(c.call, c.function) || coalesce(
      (SELECT group_concat(printf(' %s:%s', o.function, coalesce(o.line, o.code_offset)), '')
       FROM stack_frames o WHERE o.stack_id = g.stack_id AND o.level < c.level), '') AS call_key
  FROM groups g LEFT JOIN group_calls c USING (group_id)
  LEFT JOIN stack_frames k ON k.stack_id = g.stack_id AND k.level = 0
  LEFT JOIN stack_frames r ON r.stack_id = g.stack_id AND r.depth = (
    SELECT max(o.depth) FROM stack_frames o WHERE o.stack_id = g.stack_id AND o.level > 0 AND NOT o.inlined
      AND o.level < coalesce(c.level, 1 << 32) AND o.base_name NOT GLOB '__*')
  LEFT JOIN stack_frames f ON f.stack_id = g.stack_id AND f.depth = CASE
    WHEN c.level > 0 THEN c.depth + 1
    WHEN c.level = 0 THEN c.depth
    ELSE coalesce((SELECT min(o.depth) FROM stack_frames o WHERE o.stack_id = g.stack_id AND o.base_name NOT GLOB '__*'), 0) END)
INSERT INTO group_places
SELECT group_id, name,
  printf('%s%s%s', name, coalesce(source_line, CASE WHEN is_called THEN ' (in ' || kernel || ')' END),
    CASE WHEN is_in_routine AND NOT in_library THEN ' under ' || routine || routine_line END),
  kernel,
  printf('%s%s%s', name, CASE WHEN is_in_routine AND NOT in_library THEN ' in ' || nullif(routine, kernel) END,
    CASE WHEN is_called THEN ' in ' || kernel END),
  call_key, routine
FROM frames;

-- Where the waves of each process of the latest rounds are: a row for each of its groups.
CREATE TABLE places (
  snapshot_id INTEGER NOT NULL, -- the process
  group_id    INTEGER NOT NULL, -- the group
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER, -- as in `round_members`, so it may be NULL
  state       TEXT NOT NULL, -- the first of these that a wave has: `stopped`, `waiting`, `satisfied` (in a
                             -- wait whose condition holds), `endless` (in a loop that cannot end), `running`,
                             -- `unknown`, `barrier`
  reason      TEXT,    -- as in `wave_classes`, so it may be NULL
  wave_count  INTEGER NOT NULL, -- its waves
  running     INTEGER NOT NULL, -- how many of them are running or satisfied
  wait_set_id INTEGER, -- the words that the first of them polls; NULL if none
  is_lock     INTEGER, -- as in `wait_runs`, for the first word; NULL without one
  region_kind TEXT,    -- as `is_lock`
  has_more_words INTEGER, -- 1 if that wave polls more than one word; NULL if it polls none
  wait        TEXT,    -- the first word in a sentence: `waiting for heap+0x28 >= 7. It holds 0.`; NULL without one
  PRIMARY KEY (snapshot_id, group_id)
) WITHOUT ROWID;
INSERT INTO places
SELECT sg.snapshot_id, sg.group_id, m.round_id, m.pe,
  CASE WHEN sg.stopped THEN 'stopped' WHEN sg.waiting THEN 'waiting'
    WHEN sg.running AND c.wait_set_id IS NOT NULL THEN 'satisfied'
    WHEN sg.running AND sg.snapshot_id IN (SELECT snapshot_id FROM lookaheads WHERE ending = 'endless') THEN 'endless'
    WHEN sg.running THEN 'running' WHEN sg.unknown THEN 'unknown' ELSE 'barrier' END,
  c.reason, sg.wave_count, sg.running, c.wait_set_id, r.is_lock, r.region_kind,
  r.word_count > 1 OR next.run IS NOT NULL,
  (SELECT printf('%s %s%s%s%s. It holds %s.',
     CASE WHEN w.is_lock THEN 'waiting for the lock' WHEN w.condition IS NULL THEN 'polling' ELSE 'waiting for' END,
     coalesce(w.name, hex64(w.address)), CASE WHEN NOT w.is_lock THEN ' ' || w.condition END,
     CASE WHEN NOT w.lanes & 1 OR r.word_count > 1 AND r.lane_step THEN ' in ' || bit_ranges(w.lanes, 'lane') END,
     CASE WHEN r.word_count > 1 OR next.run IS NOT NULL THEN ', among other words' END, w.holds)
   FROM wait_words w WHERE w.wait_set_id = r.wait_set_id AND w.run = 0 LIMIT 1)
FROM rounds JOIN round_members m USING (round_id)
CROSS JOIN snapshot_groups sg ON sg.snapshot_id = m.snapshot_id
CROSS JOIN wave_classes c ON c.class_id = (
  SELECT min(class_id) FROM wave_classes k
  WHERE k.snapshot_id = sg.snapshot_id AND k.group_id = sg.group_id
    AND (k.state = 'waiting' OR NOT sg.waiting))
LEFT JOIN wait_runs r ON r.wait_set_id = c.wait_set_id AND r.run = 0
LEFT JOIN wait_runs next ON next.wait_set_id = c.wait_set_id AND next.run = 1
WHERE rounds.is_latest;

-- The runs of words, among those that waves of the latest rounds wait for, that are locks, belong to a
-- library or have passed their value. Checks read these few, and join them to `wait_runs`.
CREATE TABLE notable_waits (
  snapshot_id INTEGER NOT NULL, -- the process
  group_id    INTEGER NOT NULL, -- the group
  class_id    INTEGER NOT NULL, -- the waves
  wait_set_id INTEGER NOT NULL, -- with `run`, the row of `wait_runs`
  run         INTEGER NOT NULL, -- see `wait_set_id`
  wave_count  INTEGER NOT NULL, -- how many waves the class has
  awaits_lock INTEGER NOT NULL, -- 1 if the instruction or the word's name says that it is a lock
  PRIMARY KEY (snapshot_id, group_id, class_id, run)
) WITHOUT ROWID;
-- The `+` keeps SQLite from reading all the classes again for each word.
INSERT INTO notable_waits
SELECT c.snapshot_id, c.group_id, c.class_id, r.wait_set_id, r.run, c.wave_count,
  r.is_lock OR r.region_kind IS 'lock'
    OR coalesce(r.region GLOB '*lock' AND r.region_kind IN ('queue_pair', 'ring'), 0)
FROM wait_runs r CROSS JOIN wave_classes c ON c.wait_set_id = r.wait_set_id
WHERE c.state = 'waiting'
  AND (r.is_lock OR r.region_kind IN ('sync', 'peer_heap', 'queue_pair', 'ring', 'lock')
       OR r.op = '==' AND r.value > r.awaited)
  AND +c.snapshot_id IN (SELECT snapshot_id FROM places);

-- The launch of each class of waves.
CREATE VIEW class_launches AS SELECT
  c.class_id,    -- the class
  c.snapshot_id, -- its process
  c.group_id,    -- its group
  coalesce(c.dispatch_id, (
    SELECT min(d.dispatch_id) FROM wave_rows w CROSS JOIN workgroups g USING (workgroup_id)
    CROSS JOIN dispatches d USING (snapshot_id, queue_id) WHERE w.wave_id = c.first_wave_id AND d.type = 'kernel')
  ) AS dispatch_id -- the first kernel of its queue, if the hardware did not record it; NULL if there is none
FROM wave_classes c;

-- How messages name each workgroup.
CREATE VIEW workgroup_names AS SELECT
  workgroup_id, -- the workgroup
  'workgroup (' || wg_x || ',' || wg_y || ',' || wg_z || ')' AS name -- NULL without coordinates
FROM workgroups;
