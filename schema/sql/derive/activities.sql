-- What each process of the latest rounds is doing.
CREATE TABLE activities (
  snapshot_id   INTEGER PRIMARY KEY, -- the process
  round_id      INTEGER NOT NULL, -- its round
  pe            INTEGER, -- as in `round_members`, so it may be NULL
  label         TEXT NOT NULL, -- as in `round_members`
  state         TEXT NOT NULL, -- that of its most telling group, as in `places`; `host` with no waves;
                               -- `unseen` if its GPU was not captured
  group_id      INTEGER, -- that group; NULL without waves
  is_moving     INTEGER NOT NULL, -- 1 if a wave is running, or it made progress since its earlier snapshot
  is_still      INTEGER NOT NULL, -- 1 if an earlier snapshot shows that it made none
  tid           INTEGER, -- the host thread that stands for it; NULL if there is none
  host_activity TEXT,    -- that thread's, as in `host_calls`; NULL if nothing is known
  host_place    TEXT,    -- where that thread is; NULL if unknown
  fault_key     TEXT NOT NULL, -- where it is, free of addresses and numbers
  description   TEXT NOT NULL, -- follows the label, as in `is in rocshmem_quiet (solver.hip:88), ...`
  waves_id      INTEGER, -- the actor of `group_id`; NULL without waves
  thread_id     INTEGER, -- the actor of `tid`; NULL if there is none
  host_state    TEXT,    -- that actor's state; NULL likewise
  awaits_gpu    INTEGER NOT NULL, -- 1 if that thread waits for the GPU
  queued_id     INTEGER, -- with no waves, the `dispatch_id` of its first queued packet; otherwise NULL
  may_work      INTEGER NOT NULL  -- 1 if it shows neither progress nor a sure wait: replay has doubts about
                                  -- its waves, they are all at barriers, or its host computes or is
                                  -- between two kernels
);
CREATE INDEX activities_by_pe ON activities (round_id, pe);

-- Waves at a lock or a barrier follow another wave, so they say least. The first row stays.
CREATE TEMP TABLE telling_waves (snapshot_id INTEGER PRIMARY KEY, actor_id INTEGER);
INSERT OR IGNORE INTO telling_waves
SELECT snapshot_id, actor_id FROM places p CROSS JOIN actors a USING (snapshot_id, group_id)
ORDER BY CASE a.state WHEN 'stopped' THEN 0 WHEN 'running' THEN 1 WHEN 'satisfied' THEN 2 WHEN 'endless' THEN 2
    WHEN 'waiting' THEN 3 + (p.is_lock IS 1 OR p.region_kind IS 'lds') WHEN 'unknown' THEN 5 ELSE 6 END,
  actor_id NOT IN (SELECT actor_id FROM awaits UNION ALL SELECT actor_id FROM collective_calls),
  p.wave_count DESC, group_id;

CREATE TEMP TABLE states AS
SELECT m.snapshot_id, m.round_id, m.pe, m.label, w.actor_id AS waves_id, t.actor_id AS thread_id,
  coalesce(w.state, CASE WHEN m.snapshot_id IN gpu_gaps THEN 'unseen' ELSE 'host' END) AS state,
  s.gpu_status IS 'none' AS has_no_gpu,
  coalesce(t.activity IN ('gpu_wait', 'hidden_sync'), 0) AS awaits_gpu,
  EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id AND k.state = 'running') AS has_running,
  -- A wave inside a library's wait is waiting, whatever replay makes of it.
  EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id
          AND (k.state = 'unknown' OR k.state = 'waiting' AND k.reason IS NOT NULL)
          AND k.group_id NOT IN (
            SELECT group_id FROM group_calls WHERE is_collective OR operation IN ('wait_until', 'quiet')))
    AS has_doubts,
  -- If either snapshot lacks the GPU's state, the absence of a change proves nothing.
  (SELECT nullif(max(v.moved), CASE WHEN m.snapshot_id IN gpu_gaps OR m.earlier_id IN gpu_gaps THEN 0 END)
   FROM movements v WHERE v.snapshot_id = m.snapshot_id) AS moved,
  (SELECT min(dispatch_id) FROM dispatches d
   WHERE s.wave_count = 0 AND d.snapshot_id = m.snapshot_id AND d.type <> 'invalid') AS queued_id
FROM rounds JOIN round_members m USING (round_id) CROSS JOIN snapshots s USING (snapshot_id)
LEFT JOIN telling_waves USING (snapshot_id) LEFT JOIN actors w USING (actor_id)
LEFT JOIN actors t ON t.actor_id = (
  SELECT min(actor_id) FROM actors k WHERE k.snapshot_id = m.snapshot_id AND k.is_lead)
WHERE rounds.is_latest;

INSERT INTO activities
SELECT s.snapshot_id, s.round_id, s.pe, s.label, s.state, w.group_id, has_running OR moved IS 1,
  moved IS 0 AND NOT has_running, t.tid, t.activity, t.place,
  coalesce(w.fault_key, CASE s.state WHEN 'host' THEN t.fault_key END, s.state),
  coalesce(w.description, CASE WHEN has_no_gpu AND s.state = 'host' THEN t.description END,
    printf('%s%s.%s',
      CASE s.state WHEN 'host' THEN 'has no waves on a GPU' ELSE 'has GPU state that the dump does not show' END,
      ', but queue ' || d.queue_id || ' holds ' || CASE d.type
        WHEN 'kernel' THEN 'a launch of ' || coalesce(d.kernel, 'a kernel') ELSE 'a ' || d.type || ' packet' END,
      ' On the host it ' || t.description)),
  waves_id, thread_id, t.state, awaits_gpu, queued_id,
  has_doubts OR s.state = 'barrier'
    OR s.state = 'host' AND (t.state IS 'running' OR awaits_gpu OR queued_id IS NOT NULL)
FROM states s LEFT JOIN actors w ON w.actor_id = waves_id LEFT JOIN actors t ON t.actor_id = thread_id
LEFT JOIN dispatches d ON d.dispatch_id = queued_id;
