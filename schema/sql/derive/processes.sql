-- What decides the round of each snapshot.
CREATE TABLE processes (
  snapshot_id INTEGER PRIMARY KEY, -- the snapshot
  process     TEXT NOT NULL,    -- equal for the snapshots of one process
  job_key     TEXT NOT NULL,    -- equal for the processes of one job, or of one of its rocSHMEM worlds
  capture     INTEGER NOT NULL, -- equal for the snapshots of one command on one host
  claim       INTEGER NOT NULL, -- its right to its PE: 3 if the library says so, 2 if it has waves, 1 if
                                -- it may only have inherited the rank, and 0 if it has none
  role        INTEGER, -- the PE or rank, which a job has once; NULL if unknown
  look        INTEGER NOT NULL, -- orders the snapshots of a capture; usually its `sample`
  sweep       INTEGER  -- equal for captures that cover a job once; NULL until `find_sweeps` has run
);
INSERT INTO processes
SELECT snapshot_id, printf('%s/%s/%s', host, coalesce(pid, source), coalesce(start_time_ms, pe)),
  coalesce(job, ''), coalesce(capture_id, -snapshot_id),
  CASE WHEN forked_after_gpu_init OR snapshot_id IN (SELECT snapshot_id FROM helpers) THEN 0
    WHEN pe_source NOT IN ('launcher', 'file name') THEN 3 WHEN wave_count > 0 THEN 2 ELSE 1 END,
  pe, coalesce(sample, 1), NULL
FROM snapshots;

CREATE TEMP VIEW known AS SELECT * FROM processes JOIN snapshots USING (snapshot_id);

-- Runs that record no job id are told apart by when their ranks started. A capture belongs to a new run
-- if its ranks started five minutes after the previous ones, or only when those had been captured.
-- The clocks of two hosts may differ by a minute.
CREATE TEMP TABLE captures (capture INTEGER PRIMARY KEY, host, time_ms, started_ms);
INSERT INTO captures
SELECT capture, min(host), min(time_ms),
  min(CASE WHEN claim AND pe IS NOT NULL AND start_time_ms <= time_ms THEN start_time_ms END)
FROM known WHERE job IS NULL GROUP BY capture;

CREATE TEMP TABLE runs (started_ms INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO runs
SELECT started_ms FROM (
  SELECT started_ms, started_ms - lag(started_ms) OVER by_start > 300000
    OR started_ms - lag(time_ms) OVER by_start > 60000 * (host IS NOT lag(host) OVER by_start) AS is_new
  FROM captures WHERE started_ms IS NOT NULL WINDOW by_start AS (ORDER BY started_ms, time_ms DESC))
WHERE is_new;

UPDATE processes SET job_key = coalesce((
  SELECT '/run ' || (SELECT max(started_ms) FROM runs r WHERE r.started_ms <= coalesce(c.started_ms, c.time_ms))
  FROM captures c WHERE c.capture = processes.capture), '')
WHERE job_key = '';

-- If the library numbers its PEs differently from the launcher's ranks, a rank identifies no PE.
UPDATE processes SET claim = 0
WHERE claim < 3 AND job_key IN (SELECT job_key FROM known WHERE claim = 3 AND pe <> rank);

-- Jobs with several rocSHMEM worlds. If these are neither blocks of ranks nor evenly interleaved, they
-- stay in one round, where their PEs repeat.
CREATE TEMP TABLE worlds AS
SELECT job_key, min(pe IS rank % pe_count) AS in_blocks,
  min(pe IS rank / (rank_count / pe_count)) AS interleaved
FROM known
WHERE claim = 3 AND job_key IN (
  SELECT job_key FROM known WHERE claim = 3 GROUP BY job_key, pe HAVING min(rank) <> max(rank))
GROUP BY job_key;

UPDATE processes SET (role, job_key) = (
  SELECT rank, job_key || CASE WHEN in_blocks THEN '/world ' || (rank / pe_count)
    WHEN interleaved THEN '/world ' || (rank % (rank_count / pe_count)) ELSE '' END
  FROM snapshots s, worlds w WHERE s.snapshot_id = processes.snapshot_id AND w.job_key = processes.job_key)
WHERE claim = 3 AND job_key IN (SELECT job_key FROM worlds);

-- One capture may have caught two jobs that record no id. Their parents tell them apart.
UPDATE processes
SET job_key = job_key || '/' || (SELECT parent_pid FROM snapshots WHERE snapshot_id = processes.snapshot_id)
WHERE job_key IN (
  SELECT job_key FROM known WHERE claim > 1 AND pe IS NOT NULL
  GROUP BY job_key, capture, sample, pe HAVING count(DISTINCT parent_pid) > 1)
AND job_key IN (
  SELECT job_key FROM known GROUP BY job_key HAVING count(DISTINCT host) = 1 AND count(parent_pid) = count(*));
