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

-- Of the processes that claim a PE, those with the best claim get it. Beside PEs that have waves, a
-- process with neither rocSHMEM nor a GPU runtime gets none.
INSERT INTO round_members
SELECT snapshot_id, round_id, own_pe, coalesce('PE ' || own_pe, 'process ' || pid, 'the process'), earlier_id
FROM (
  SELECT *,
    CASE WHEN claim > 0 AND claim = max(claim) OVER (PARTITION BY round_id, pe)
      AND NOT (claim = 1 AND lacks_runtimes AND max(claim = 3 AND wave_count) OVER (PARTITION BY round_id))
    THEN pe END AS own_pe,
    lag(snapshot_id) OVER (PARTITION BY process ORDER BY round_id, snapshot_id) AS earlier_id
  FROM (
    SELECT snapshot_id, process, claim, pe, pid, wave_count,
      gpu_status IS 'none' AND snapshot_id NOT IN (SELECT snapshot_id FROM runtimes) AS lacks_runtimes,
      dense_rank() OVER (ORDER BY sweep, look) AS round_id
    FROM processes JOIN snapshots USING (snapshot_id)));

INSERT INTO rounds
SELECT m.round_id, max(s.job), max(s.sample), min(s.time_ms), max(s.time_ms) - min(s.time_ms), count(*),
  coalesce(max(s.pe_count), max(s.rank_count)), NULL, NULL,
  max(m.snapshot_id NOT IN (SELECT earlier_id FROM round_members WHERE earlier_id IS NOT NULL))
FROM round_members m JOIN snapshots s USING (snapshot_id)
GROUP BY m.round_id;

-- Every PE of the latest rounds, whether or not it has a dump.
CREATE TABLE job_pes (
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER NOT NULL, -- counts from 0
  snapshot_id INTEGER,          -- NULL if it has no dump
  PRIMARY KEY (round_id, pe)
) WITHOUT ROWID;
-- No real job exceeds the limit.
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
CREATE TABLE gpu_gaps (
  snapshot_id INTEGER PRIMARY KEY -- the process
);
INSERT OR IGNORE INTO gpu_gaps
SELECT snapshot_id FROM snapshots WHERE gpu_status IN ('failed', 'partial') OR missing_half = 'gpu'
UNION ALL SELECT snapshot_id FROM queues WHERE NOT waves_known
UNION ALL SELECT snapshot_id FROM problems WHERE part IN ('file', 'gpu');
