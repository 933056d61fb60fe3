-- What each process is doing.

-- `may_work` marks a process that shows neither progress nor a sure wait: waves outside rocSHMEM's waits
-- that replay could not follow or has a doubt about, waves all at barriers, or a host that computes or is
-- between two kernels.
CREATE TEMP TABLE process_states AS
SELECT *,
  has_running OR coalesce(changed, state = 'host' AND is_busy, 0) AS is_moving,
  coalesce(NOT changed AND NOT has_running, 0) AS is_still,
  has_unfollowed OR state = 'barrier' OR state = 'host' AND (is_busy OR awaits_gpu OR queued IS NOT NULL)
    AS may_work
FROM (
  SELECT m.snapshot_id, m.round_id, m.pe, m.label, p.group_id, p.reason, p.wait, g.place, g.fault_key,
    h.tid, h.activity, h.place AS host_place, h.name AS host_name, coalesce(h.is_busy, 0) AS is_busy,
    coalesce(h.activity IN ('gpu_wait', 'hidden_sync'), 0) AS awaits_gpu,
    coalesce(p.state, CASE WHEN m.snapshot_id IN gpu_gaps THEN 'unseen' ELSE 'host' END) AS state,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id AND k.state = 'running')
      AS has_running,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id AND k.running AND k.wait NOT NULL)
      AS has_satisfied,
    EXISTS (SELECT 1 FROM places k WHERE k.snapshot_id = m.snapshot_id
            AND (k.state = 'unknown' OR k.state = 'waiting' AND k.reason IS NOT NULL)
            AND k.group_id NOT IN (
              SELECT group_id FROM group_calls WHERE is_collective OR operation IN ('wait_until', 'quiet')))
      AS has_unfollowed,
    -- With a gap in either snapshot, only a change is known.
    (SELECT nullif(max(v.moved AND (v.subject <> 'main thread' OR s.wave_count = 0)),
       CASE WHEN m.snapshot_id IN gpu_gaps OR m.earlier_id IN gpu_gaps THEN 0 END)
     FROM movements v WHERE v.snapshot_id = m.snapshot_id) AS changed,
    (SELECT printf(', but queue %d holds %s', d.queue_id,
       CASE d.type WHEN 'kernel' THEN 'a launch of ' || coalesce(d.kernel, 'a kernel')
         ELSE 'a ' || d.type || ' packet' END)
     FROM dispatches d WHERE s.wave_count = 0 AND d.snapshot_id = m.snapshot_id AND d.type <> 'invalid'
     ORDER BY d.dispatch_id LIMIT 1) AS queued
  FROM rounds JOIN round_members m USING (round_id)
  CROSS JOIN snapshots s ON s.snapshot_id = m.snapshot_id
  -- Waves at a lock or a barrier follow another wave, so they say least.
  LEFT JOIN places p ON p.snapshot_id = m.snapshot_id AND p.group_id = (
    SELECT k.group_id FROM places k WHERE k.snapshot_id = m.snapshot_id
    ORDER BY CASE k.state WHEN 'stopped' THEN 0 WHEN 'running' THEN 1 WHEN 'satisfied' THEN 2
      WHEN 'waiting' THEN 3 + (k.is_lock OR k.region_kind IS 'lds') WHEN 'unknown' THEN 5 ELSE 6 END,
      k.wave_count DESC, k.group_id LIMIT 1)
  LEFT JOIN group_places g ON g.group_id = p.group_id
  LEFT JOIN host_places h ON h.snapshot_id = m.snapshot_id
  WHERE rounds.is_latest
  -- The limit keeps SQLite from repeating these subqueries at each use.
  LIMIT -1 OFFSET 0);
CREATE INDEX temp.process_states_by_snapshot ON process_states (snapshot_id);

INSERT INTO activities
SELECT snapshot_id, round_id, pe, label, state, group_id, is_moving, is_still, tid, activity, host_place,
  CASE WHEN group_id IS NOT NULL THEN fault_key
    WHEN state = 'host' THEN 'host ' || coalesce(host_name, '') ELSE state END,
  CASE state
    WHEN 'stopped' THEN printf('has stopped in %s: %s.', place, reason)
    WHEN 'waiting' THEN printf('is in %s, %s%s', place, wait, ' But ' || reason || '.')
    WHEN 'satisfied' THEN printf('is in %s, %s That already ends the wait.', place, wait)
    WHEN 'running' THEN printf('is running in %s.', place)
    WHEN 'barrier' THEN printf('is at a workgroup barrier in %s.', place)
    WHEN 'unknown' THEN printf('is in %s. Whether it waits there is unknown: %s.', place, reason)
    ELSE printf('%s%s%s.',
      CASE state WHEN 'host' THEN 'has no waves on a GPU'
        ELSE 'has GPU state that the dump does not show' END,
      queued, '. On the host it is ' || CASE WHEN is_busy THEN 'running in ' ELSE 'in ' END || host_place) END
FROM process_states;
