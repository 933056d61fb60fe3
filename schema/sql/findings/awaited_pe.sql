-- Other PEs wait for one that waits for nobody in the job, outside any collective: for its message, say.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('awaited_pe', 795, 'job', 1,
  'Find why it does not go on. The PEs that wait for it are only victims.');

WITH found AS (
  SELECT r.*, min(w.actor_id) AS waiter_id, w.label, w.description, w.fault_key AS waiter_key,
    CASE WHEN r.state IN ('idle', 'blocked') THEN e.certainty ELSE 'suspected' END AS certainty
  FROM awaits e CROSS JOIN actors w USING (actor_id) CROSS JOIN actors awaited ON awaited.actor_id = e.awaited_id
  CROSS JOIN roots r ON r.actor_id = awaited.root_id AND r.pe = awaited.pe
  WHERE r.is_blamed AND r.snapshot_id IS NOT NULL AND w.pe <> r.pe AND r.snapshot_id NOT IN gpu_gaps
  GROUP BY r.round_id, r.pe)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'awaited_pe', snapshot_id, certainty, printf('%s lacks %s', waiter_key, fault_key),
  printf('PE %d holds up %s.', pe, coalesce(victims, label)),
  printf('%s %s', story, sentence(label || ' ' || description))
FROM found;
