-- A thread waits for a lock whose owner no longer exists.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('abandoned_lock', 160, 'wait', 'verdict',
  'Unlock it on every path out of the thread that takes it. If this process was forked, the lock was held by another thread at that moment: fork before starting threads, or use spawn.');

INSERT INTO findings (kind, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'abandoned_lock', snapshot_id, pe, 'shown', fault_key,
  printf('%s waits for a lock that nobody can release.', label), sentence(label || ' ' || description)
FROM thread_waits w CROSS JOIN actors USING (snapshot_id, tid)
WHERE holder_has_exited AND NOT is_timed AND EXISTS (
  SELECT 1 FROM thread_changes c WHERE c.snapshot_id = w.snapshot_id AND c.tid = w.tid AND c.has_left = 0);
