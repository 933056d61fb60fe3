-- Sorts snapshots into rounds, so that jobs, and captures of one job, are never mixed.

-- `claim` is how good a right a process has to its PE: a rank from the launcher may be inherited.
CREATE TEMP TABLE processes AS
SELECT snapshot_id, pid, pe, pe_count, rank, rank_count, time_ms, sample, parent_pid, host, wave_count,
  coalesce(job, '') AS job_key,
  coalesce(capture_id, -snapshot_id) AS capture,
  printf('%s/%s/%s', host, coalesce(pid, source), coalesce(start_time_ms, pe)) AS process,
  pe AS role,
  gpu_status IS 'none' AND snapshot_id NOT IN (SELECT snapshot_id FROM runtimes) AS lacks_runtimes,
  CASE WHEN forked_after_gpu_init THEN 0 WHEN pe_source = 'rocshmem' THEN 3 WHEN wave_count > 0 THEN 2
    ELSE 1 END AS claim
FROM snapshots;

-- when: EXISTS (SELECT 1 FROM processes WHERE claim = 3 AND pe <> rank)
-- Where PEs are not ranks, a rank alone names none.
UPDATE processes SET claim = 0
WHERE claim < 3 AND job_key IN (SELECT job_key FROM processes WHERE claim = 3 AND pe <> rank);

-- Jobs with several rocSHMEM worlds. If these are neither blocks of ranks nor evenly interleaved, they
-- stay in one round, where their PEs repeat.
CREATE TEMP TABLE worlds AS
SELECT job_key, min(pe IS rank % pe_count) AS in_blocks,
  min(pe IS rank / (rank_count / pe_count)) AS interleaved
FROM processes
WHERE claim = 3 AND job_key IN (
  SELECT job_key FROM processes WHERE claim = 3 GROUP BY job_key, pe HAVING min(rank) <> max(rank))
GROUP BY job_key;

UPDATE processes SET role = rank, job_key = job_key || (
  SELECT CASE WHEN in_blocks THEN '/world ' || (rank / pe_count)
    WHEN interleaved THEN '/world ' || (rank % (rank_count / pe_count)) ELSE '' END
  FROM worlds WHERE worlds.job_key = processes.job_key)
WHERE claim = 3 AND job_key IN (SELECT job_key FROM worlds);

-- when: 1
-- One capture may have caught two jobs that record no id. Their parents tell them apart.
UPDATE processes SET job_key = job_key || '/' || parent_pid
WHERE job_key IN (
  SELECT job_key FROM processes WHERE claim > 1 AND pe IS NOT NULL
  GROUP BY job_key, capture, sample, pe HAVING count(DISTINCT parent_pid) > 1)
AND job_key IN (
  SELECT job_key FROM processes GROUP BY job_key
  HAVING count(DISTINCT host) = 1 AND count(parent_pid) = count(*));

-- Each command's captures on one host, in order of time.
CREATE TEMP TABLE captures (
  position INTEGER PRIMARY KEY, job_key, capture INTEGER, time_ms, gap, clash INTEGER,
  UNIQUE (job_key, capture));
INSERT INTO captures (job_key, capture, time_ms, gap)
SELECT job_key, capture, time_ms,
  time_ms - lag(time_ms) OVER (PARTITION BY job_key ORDER BY time_ms, first_id)
FROM (SELECT job_key, capture, min(time_ms) AS time_ms, min(snapshot_id) AS first_id
      FROM processes GROUP BY job_key, capture)
ORDER BY job_key, time_ms, first_id;

-- `clash` is the latest earlier capture that holds one of the same PEs or processes.
INSERT INTO captures (position, clash)
SELECT position, max(earlier) FROM (
  SELECT position, lag(position) OVER (PARTITION BY job_key, who ORDER BY position) AS earlier
  FROM (SELECT DISTINCT position, job_key, coalesce(CASE WHEN claim THEN role END, process) AS who
        FROM processes JOIN captures USING (job_key, capture)))
WHERE earlier IS NOT NULL GROUP BY position
ON CONFLICT (position) DO UPDATE SET clash = excluded.clash;

-- A sweep over the job ends before a capture that clashes with it, or earlier at a clear pause.
CREATE TEMP TABLE sweeps (position INTEGER PRIMARY KEY);
WITH RECURSIVE starts(position) AS (
  SELECT min(position) FROM captures GROUP BY job_key
  UNION
  SELECT (SELECT c.position
          FROM (SELECT position, clash, time_ms FROM captures
                WHERE position > starts.position AND clash >= starts.position
                ORDER BY position LIMIT 1) next
          JOIN captures c ON c.position > next.clash AND c.position <= next.position
          WHERE c.position = next.position OR c.gap > next.time_ms - c.time_ms + 5000
          ORDER BY c.gap DESC LIMIT 1)
  FROM starts WHERE position IS NOT NULL)
INSERT INTO sweeps SELECT position FROM starts WHERE position IS NOT NULL;

-- Beside PEs that have waves, a process with neither rocSHMEM nor a GPU runtime is only a helper.
INSERT INTO round_members
SELECT snapshot_id, round_id, own_pe,
  coalesce('PE ' || own_pe, 'process ' || pid, 'the process'), earlier_id
FROM (
  SELECT *,
    CASE WHEN claim > 0 AND claim = max(claim) OVER (PARTITION BY round_id, pe)
      AND NOT (claim = 1 AND lacks_runtimes AND max(claim = 3 AND wave_count) OVER (PARTITION BY round_id))
    THEN pe END AS own_pe,
    lag(snapshot_id) OVER (PARTITION BY process ORDER BY round_id, snapshot_id) AS earlier_id
  FROM (
    SELECT p.*,
      dense_rank() OVER (
        ORDER BY (SELECT max(position) FROM sweeps WHERE position <= c.position),
          coalesce(p.sample, 1)) AS round_id
    FROM processes p JOIN captures c USING (job_key, capture)));

INSERT INTO rounds
SELECT m.round_id, max(s.job), max(s.sample), min(s.time_ms), max(s.time_ms) - min(s.time_ms), count(*),
  coalesce(max(s.pe_count), max(s.rank_count)), NULL, NULL,
  max(m.snapshot_id NOT IN (SELECT earlier_id FROM round_members WHERE earlier_id IS NOT NULL))
FROM round_members m JOIN snapshots s USING (snapshot_id)
GROUP BY m.round_id;

-- Every PE of the latest rounds, whether or not it has a dump. No real job exceeds the bound.
CREATE TEMP TABLE job_pes (
  round_id INTEGER, pe INTEGER, snapshot_id INTEGER,
  PRIMARY KEY (round_id, pe)) WITHOUT ROWID;
WITH RECURSIVE counted(round_id, pe, pe_count) AS (
  SELECT round_id, 0,
    coalesce(pe_count, (SELECT max(pe) + 1 FROM round_members m WHERE m.round_id = r.round_id))
  FROM rounds r WHERE is_latest
  UNION ALL
  SELECT round_id, pe + 1, pe_count FROM counted WHERE pe + 1 < pe_count
  LIMIT 1048576)
INSERT INTO job_pes
SELECT round_id, pe,
  (SELECT min(snapshot_id) FROM round_members m WHERE m.round_id = c.round_id AND m.pe = c.pe)
FROM counted c WHERE pe < pe_count;

UPDATE rounds SET
  missing_pes = (
    SELECT pe_list(pe) FROM job_pes p WHERE p.round_id = rounds.round_id AND snapshot_id IS NULL),
  repeated_pes = (SELECT pe_list(pe) FROM (
    SELECT pe FROM round_members m WHERE m.round_id = rounds.round_id GROUP BY pe HAVING count(*) > 1));

-- Processes that may have waves which their dump does not show.
CREATE TEMP TABLE gpu_gaps (snapshot_id INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO gpu_gaps
SELECT snapshot_id FROM snapshots WHERE gpu_status IN ('failed', 'partial') OR missing_half = 'gpu'
UNION ALL SELECT snapshot_id FROM queues WHERE NOT waves_known
UNION ALL SELECT snapshot_id FROM problems WHERE part IN ('file', 'gpu');
