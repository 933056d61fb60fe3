-- Threads that wait in a communication library, for a rank that the dump does not name: a receive from any source,
-- MPICH's MPI_Wait, a recv in PyTorch, or OpenSHMEM's wait_until.
CREATE TABLE blind_waits (
  actor_id INTEGER PRIMARY KEY, -- the thread
  round_id INTEGER NOT NULL     -- the round
);
INSERT INTO blind_waits
SELECT actor_id, round_id FROM actors
WHERE state = 'waiting' AND (activity IN ('mpi', 'mpi_poll', 'shmem', 'torch') OR actor_id IN (SELECT actor_id FROM mpi_waits))
  AND snapshot_id IN (SELECT snapshot_id FROM activities WHERE state = 'host')
  AND actor_id NOT IN (SELECT actor_id FROM awaits UNION ALL SELECT actor_id FROM present
    UNION ALL SELECT actor_id FROM mpi_waits WHERE peer_pe IS NOT NULL);

-- Members can pass through a broadcast or a gather while others are still in it. If those that it lacks are in several
-- other collectives, the largest of these is taken to be the next step of the program.
CREATE TEMP TABLE elsewhere AS
SELECT x.collective_id, p.collective_id AS other_id, count(*) AS count
FROM collectives c CROSS JOIN absent x USING (collective_id) CROSS JOIN present p USING (snapshot_id)
WHERE c.side = 'host' AND c.team <> '' AND x.certainty = 'suspected' GROUP BY 1, 2;
DELETE FROM absent WHERE (collective_id, pe) IN (
  SELECT e.collective_id, p.pe FROM elsewhere e JOIN present p ON p.collective_id = e.other_id
  WHERE e.count > (SELECT max(count) FROM elsewhere k WHERE k.collective_id = e.collective_id AND k.other_id <> e.other_id));

UPDATE absent SET certainty = 'suspected', evidence = 'It keeps waking, so it may be polling for something, or only slow.'
WHERE collective_id IN (SELECT collective_id FROM collectives WHERE side = 'host') AND snapshot_id IN (
  SELECT snapshot_id FROM thread_states JOIN thread_changes USING (snapshot_id, tid)
  WHERE is_lead AND wait_kind = 'sleep' AND has_left AND thread_states.activity IS earlier_activity
  EXCEPT SELECT snapshot_id FROM mpi_waits);

-- Collectives with a root. If one member skips such a call, most others pass through it and only a few are left
-- inside, so their number does not say who is at fault. A library may know more, and change or delete the row.
CREATE TABLE rooted_calls (
  collective_id INTEGER PRIMARY KEY, -- the collective
  is_skipped    INTEGER NOT NULL     -- 1 if `absent` has been narrowed to the members that skipped it
);
INSERT INTO rooted_calls
SELECT collective_id, 0 FROM collectives
WHERE side = 'host' AND collective_id NOT IN (
    SELECT collective_id FROM present JOIN collective_calls USING (actor_id) WHERE holds_all)
  AND (operation IN ('broadcast', 'gather', 'reduce', 'scatter') OR operation GLOB 'MPI_Gather*' OR operation GLOB 'MPI_Scatter*'
    OR operation GLOB 'MPI_Reduce*' OR operation GLOB 'MPI_Bcast*');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM blind_waits);

-- They most likely wait for the ranks that are outside the library: those at work if there are any, or else those
-- that are stuck, unless these are the majority and so may simply have finished.
CREATE TEMP TABLE outsiders AS
SELECT round_id, pe, pe = min(pe) OVER (PARTITION BY round_id) AS is_first FROM (
  SELECT round_id, pe, host_state, pe_count, max(host_state = 'running') OVER whole AS any_runs, count(*) OVER whole AS count
  FROM activities JOIN rounds USING (round_id)
  WHERE pe IS NOT NULL AND state = 'host' AND (coalesce(host_activity, 'sleep') = 'sleep' OR host_state = 'running')
    AND thread_id NOT IN (SELECT actor_id FROM mpi_waits)
    AND snapshot_id NOT IN (SELECT snapshot_id FROM actors WHERE kind = 'thread' AND state = 'waiting' AND activity IS NOT NULL)
  WINDOW whole AS (PARTITION BY round_id))
WHERE CASE WHEN any_runs THEN host_state = 'running' ELSE 2 * count <= pe_count END;

-- Every waiter awaits the first outsider, and the first waiter all of them. An edge for each pair would be too many.
INSERT INTO awaits (actor_id, awaited_pe, certainty, reason)
SELECT actor_id, pe, 'suspected', 'not in the library' FROM blind_waits JOIN outsiders USING (round_id) WHERE is_first
UNION ALL
SELECT actor_id, pe, 'suspected', 'not in the library'
FROM (SELECT round_id, min(actor_id) AS actor_id FROM blind_waits GROUP BY round_id) JOIN outsiders USING (round_id)
WHERE NOT is_first;
