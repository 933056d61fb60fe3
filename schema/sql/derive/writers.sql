-- Who could end the waits that no library explains.

-- The groups of waves that poll a word, with nothing yet to say who should write it.
CREATE TABLE open_waits (
  actor_id    INTEGER PRIMARY KEY, -- the waves
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER,          -- as in `round_members`, so it may be NULL
  snapshot_id INTEGER NOT NULL, -- their process
  group_id    INTEGER NOT NULL, -- their group
  wait_set_id INTEGER NOT NULL  -- the words that the first of them polls
);
CREATE INDEX open_waits_by_snapshot ON open_waits (snapshot_id, group_id);

-- The rows of `activities` for PEs in an open wait, in rounds where the waves of every PE wait.
CREATE VIEW waiting_pes AS SELECT * FROM activities
WHERE pe IS NOT NULL AND waves_id IN (SELECT actor_id FROM open_waits)
  AND round_id NOT IN (SELECT round_id FROM activities WHERE pe IS NOT NULL AND state <> 'waiting');

-- Waits on an array with a slot for each rank, and the ranks whose slots are not set.
CREATE TABLE unset_slots (
  actor_id INTEGER NOT NULL, -- the waves
  pe       INTEGER NOT NULL, -- the rank whose slot they poll
  round_id INTEGER NOT NULL, -- the round
  PRIMARY KEY (actor_id, pe)
) WITHOUT ROWID;

-- The PEs that have no waves, in rounds where others have open waits and no library names a culprit.
CREATE TABLE idle_peers (
  snapshot_id INTEGER PRIMARY KEY, -- the process
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER NOT NULL, -- the PE
  reading     TEXT NOT NULL -- `awaited` if the waves wait for it; `passed` if it has more likely done its part;
                            -- `unclear` if it may as well be late
);

-- Polled words that another part of the same process would set, were it able to go on.
CREATE TABLE held_writers (
  actor_id    INTEGER NOT NULL, -- the waves that poll
  snapshot_id INTEGER NOT NULL, -- their process
  group_id    INTEGER NOT NULL, -- their group
  dispatch_id INTEGER,          -- their launch; NULL if unknown
  relation    TEXT NOT NULL,    -- as in `local_writers`: `masked lanes`, `queued kernel` or `other wave`
  writer_dispatch_id INTEGER,   -- the writer's launch; NULL as `dispatch_id`
  writer_group_id INTEGER,      -- the writer's group; NULL for a queued kernel
  waiting_lanes TEXT NOT NULL,  -- the lanes that poll, such as `lanes 1,3`
  writer_lanes  TEXT,           -- the lanes that would store; NULL if none is known
  source_line TEXT,             -- of the store, such as `list.hip:40`; NULL if unknown
  certainty   TEXT NOT NULL     -- `shown` if the stored value is known to end the wait; else `suspected`
);

-- What the waves and queued kernels of a PE with an open wait would store outside the mapping that it polls.
-- Buffers are mapped by whole pages, so a word has the same offset in its page for every PE.
CREATE VIEW peer_stores AS SELECT
  o.actor_id,                      -- the open wait
  s.address % 4096 AS page_offset, -- of the first word
  s.value,                         -- the operand; NULL if unknown
  s.wave_id IS NULL AS is_queued,  -- 1 if a kernel that has not started would store it
  s.waits_before,                  -- as in `future_stores`
  s.word_count = 1 OR s.stride % 4096 = 0 AS is_flag -- 1 if it is one word for each peer, and no run of data
FROM open_waits o CROSS JOIN future_stores s USING (snapshot_id)
WHERE NOT s.in_lds AND NOT EXISTS (
  SELECT 1 FROM mappings m CROSS JOIN wait_runs r ON r.wait_set_id = o.wait_set_id AND r.run = 0
  WHERE m.snapshot_id = o.snapshot_id AND r.address - m.address BETWEEN 0 AND m.size - 1
    AND s.address >= m.address AND s.address + (s.word_count - 1) * s.stride < m.address + m.size);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM places WHERE state = 'waiting');

INSERT INTO open_waits
SELECT actor_id, p.round_id, p.pe, snapshot_id, group_id, wait_set_id
FROM places p CROSS JOIN actors a USING (snapshot_id, group_id)
WHERE a.state = 'waiting' AND wait_set_id IS NOT NULL
  AND coalesce(region_kind, '') NOT IN ('lds', 'sync', 'queue_pair', 'ring', 'lock')
  AND group_id NOT IN (SELECT group_id FROM group_calls WHERE operation IN ('put', 'put_signal', 'get', 'quiet', 'fence'))
  AND actor_id NOT IN (SELECT actor_id FROM awaits UNION ALL SELECT actor_id FROM collective_calls)
  AND (p.round_id, p.pe) IN (SELECT round_id, receiver FROM undelivered) IS NOT TRUE;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits);

-- In such an array lane k polls slot k, for k below the number of ranks. Either several lanes show that
-- pattern, or the slots beside a lone one have been set, and end where the array would.
CREATE TEMP TABLE lane_words AS
SELECT o.actor_id, o.round_id, o.pe, r.pe_count, w.wait_set_id, w.run, w.address, w.size, w.op, w.awaited,
  (SELECT n FROM numbers WHERE w.lanes = 1 << n) AS lane
FROM open_waits o JOIN rounds r USING (round_id) CROSS JOIN wait_words w USING (wait_set_id)
WHERE r.pe_count BETWEEN 2 AND 64;
CREATE INDEX temp.lane_words_by_actor ON lane_words (actor_id);

WITH arrays AS (
  SELECT *, count(*) AS words FROM lane_words GROUP BY actor_id
  HAVING count(DISTINCT lane) = count(*) AND max(lane) < pe_count AND NOT max(lane IS pe)
    AND min(address - lane * size) = max(address - lane * size))
INSERT INTO unset_slots
SELECT actor_id, w.lane, w.round_id FROM arrays a CROSS JOIN lane_words w USING (actor_id)
WHERE words > 1 OR (
  SELECT max(is_set) AND min(is_set = is_slot) FROM (
    SELECT compare(n.value, a.op, a.awaited) AS is_set, a.lane + distance BETWEEN 0 AND a.pe_count - 1 AS is_slot
    FROM neighbours n WHERE n.wait_set_id = a.wait_set_id AND n.run = a.run
      AND a.lane + distance NOT IN (a.pe, a.pe_count) AND a.lane + distance <= a.pe_count
      AND (a.lane = 0 OR a.lane + distance >= 0)));

CREATE TEMP TABLE candidates AS
SELECT a.snapshot_id, a.round_id, a.pe,
  a.host_state IN ('running', 'blocked') OR a.queued_id IS NOT NULL AS is_held_up,
  coalesce(t.call GLOB '*sleep*', 0) AS will_wake,
  CASE WHEN (a.round_id, a.pe) IN (SELECT round_id, pe FROM unset_slots) THEN 1 ELSE 0 END AS has_unset_slot
FROM activities a JOIN rounds r USING (round_id) LEFT JOIN actors t ON t.actor_id = a.thread_id
WHERE a.state = 'host' AND a.pe IS NOT NULL AND r.repeated_pes IS NULL
  AND a.round_id IN (SELECT round_id FROM open_waits WHERE pe IS NOT NULL)
  AND a.round_id NOT IN (
    SELECT round_id FROM absent JOIN collectives USING (collective_id, round_id) WHERE side = 'gpu'
    UNION ALL SELECT round_id FROM undelivered);

-- A PE whose slot is set has done its part.
DELETE FROM candidates WHERE NOT has_unset_slot AND round_id IN (SELECT round_id FROM unset_slots);

-- Dumps do not show whether a PE without a kernel has finished it or has yet to launch it. One whose host is
-- held up is late. Otherwise the fewer PEs are the odd ones: if most have no kernel, they have passed.
WITH counts AS (
  SELECT round_id, max(is_held_up) AS any_held_up, max(will_wake) AS any_will_wake,
    count(*) <= (SELECT count(*) FROM activities a WHERE a.round_id = c.round_id AND a.pe NOT NULL AND a.group_id NOT NULL)
      AS are_few
  FROM candidates c GROUP BY round_id)
INSERT INTO idle_peers
SELECT snapshot_id, round_id, pe,
  CASE WHEN any_held_up OR are_few THEN 'awaited' WHEN any_will_wake THEN 'unclear' ELSE 'passed' END
FROM candidates JOIN counts USING (round_id) WHERE is_held_up OR NOT any_held_up;

-- A store of an unknown value may as well be a reset, so it counts only if no peer is awaited. An atomic
-- that compares is itself a poll.
WITH stores AS (
  SELECT p.actor_id, p.round_id, c.group_id, w.*, writer.group_id AS writer_group_id,
    (SELECT dispatch_id FROM class_launches l WHERE l.class_id = c.class_id) AS dispatch_id,
    compare(CASE w.operation WHEN 'add' THEN r.value + w.value WHEN 'store' THEN w.value WHEN 'exchange' THEN w.value END,
      r.op, r.awaited) AS ends_wait
  FROM open_waits p CROSS JOIN wave_classes c ON c.class_id IN (
    SELECT k.class_id FROM lookaheads l CROSS JOIN wave_classes k USING (class_id)
    WHERE l.snapshot_id = p.snapshot_id AND k.group_id = p.group_id AND k.state = 'waiting')
  CROSS JOIN local_writers w ON w.wait_set_id = c.wait_set_id
  CROSS JOIN wait_runs r ON r.wait_set_id = w.wait_set_id AND r.run = w.run
  LEFT JOIN wave_classes writer ON writer.class_id = w.writer_class_id
  WHERE EXISTS (SELECT 1 FROM future_stores s WHERE s.snapshot_id = p.snapshot_id)
    AND NOT w.in_lds AND w.relation <> 'same lanes'
    AND w.operation <> 'compare-and-swap' AND (w.relation <> 'other wave' OR writer.group_id <> c.group_id))
INSERT INTO held_writers
SELECT actor_id, snapshot_id, group_id, dispatch_id, relation, writer_dispatch_id, writer_group_id,
  bit_ranges(any_bits(waiting_lanes), 'lane'), bit_ranges(any_bits(writer_lanes), 'lane'), file_name(file) || ':' || nullif(line, 0),
  CASE WHEN max(ends_wait) THEN 'shown' ELSE 'suspected' END
FROM stores
WHERE coalesce(ends_wait, round_id NOT IN (SELECT round_id FROM idle_peers WHERE reading <> 'passed'))
  AND NOT (relation = 'queued kernel' AND (SELECT kernel_entry FROM dispatches WHERE dispatch_id = stores.dispatch_id)
    IS (SELECT kernel_entry FROM dispatches WHERE dispatch_id = writer_dispatch_id))
GROUP BY actor_id, relation, writer_dispatch_id, writer_group_id;

INSERT INTO actors (round_id, snapshot_id, pe, kind, dispatch_id, state, call, label, fault_key, description)
SELECT DISTINCT round_id, d.snapshot_id, pe, 'packet', d.dispatch_id, 'waiting', kernel, label, coalesce(kernel, ''),
  printf('has a launch of %s in queue %d, which has not started.', coalesce(kernel, 'a kernel'), queue_id)
FROM held_writers h CROSS JOIN dispatches d ON d.dispatch_id = h.writer_dispatch_id
JOIN round_members m ON m.snapshot_id = d.snapshot_id WHERE relation = 'queued kernel';

INSERT INTO awaits (actor_id, awaited_id, certainty, reason)
SELECT h.actor_id, w.actor_id, CASE relation WHEN 'other wave' THEN 'suspected' ELSE certainty END, 'would write the word'
FROM held_writers h CROSS JOIN actors w ON w.snapshot_id = h.snapshot_id AND CASE relation
  WHEN 'queued kernel' THEN w.dispatch_id = h.writer_dispatch_id ELSE w.group_id = h.writer_group_id END
UNION ALL
SELECT p.actor_id, h.actor_id, 'shown', 'queued behind'
FROM held_writers h CROSS JOIN actors p ON p.snapshot_id = h.snapshot_id AND p.dispatch_id = h.writer_dispatch_id
JOIN dispatches own ON own.dispatch_id = h.dispatch_id JOIN dispatches queued ON queued.dispatch_id = p.dispatch_id
WHERE own.queue_id = queued.queue_id;

-- Without slots, each waiter is linked to the first of the awaited peers, and the first waiter to all of
-- them. That connects the graph with no more edges than PEs.
WITH waiters AS (
  SELECT * FROM open_waits
  WHERE actor_id NOT IN (SELECT actor_id FROM unset_slots UNION ALL SELECT actor_id FROM held_writers WHERE certainty = 'shown')),
awaited AS (SELECT round_id, pe FROM idle_peers WHERE reading = 'awaited')
INSERT INTO awaits (actor_id, awaited_pe, certainty, reason)
SELECT actor_id, pe, 'suspected', 'its slot is not set' FROM unset_slots
WHERE (round_id, pe) IN (SELECT round_id, pe FROM idle_peers WHERE reading <> 'awaited') IS NOT TRUE
UNION
SELECT actor_id, first.pe, 'suspected', 'has no kernel'
FROM (SELECT round_id, min(pe) AS pe FROM awaited GROUP BY round_id) first JOIN waiters USING (round_id)
UNION
SELECT actor_id, awaited.pe, 'suspected', 'has no kernel'
FROM (SELECT round_id, min(actor_id) AS actor_id FROM waiters GROUP BY round_id) JOIN awaited USING (round_id);
