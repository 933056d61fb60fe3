-- Every thread of a process waits for something that only another of its threads could do.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('endless_wait', 796, 'wait', 1,
  'Find the thread that should have released the lock or sent the signal. A forked child inherits its parent''s locks '
  || 'but not the threads that hold them: fork before starting threads, or use spawn.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM parked_processes);

-- It matters if it is a rank, or the job's first process, or if one of those waits for it.
INSERT INTO findings (kind, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'endless_wait', coalesce(r.snapshot_id, a.snapshot_id), a.pe, 'suspected', a.fault_key,
  printf('%s is deadlocked: %s.', a.label, CASE
    WHEN (SELECT count(*) FROM threads t WHERE t.snapshot_id = a.snapshot_id) > 1 THEN 'all its threads wait for each other'
    WHEN s.program = parent.program THEN 'it was forked, and has no other thread that could end its wait'
    ELSE 'it has no other thread that could end its wait' END),
  coalesce(r.story, sentence(a.label || ' ' || a.description))
FROM parked_processes CROSS JOIN actors a USING (snapshot_id) CROSS JOIN snapshots s USING (snapshot_id)
JOIN round_members m USING (snapshot_id) LEFT JOIN roots r ON r.actor_id = a.root_id
LEFT JOIN snapshots parent ON parent.snapshot_id = (
  SELECT snapshot_id FROM round_members JOIN snapshots k USING (snapshot_id)
  WHERE round_id = a.round_id AND k.pid = s.parent_pid AND k.host = s.host)
WHERE a.is_lead AND (a.role IS NOT NULL OR m.pe IS NOT NULL OR parent.snapshot_id IS NULL
  AND a.round_id NOT IN (SELECT round_id FROM round_members WHERE pe IS NOT NULL));
