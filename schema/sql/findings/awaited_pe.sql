-- Other PEs wait for a message or signal from one that waits for nobody.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('awaited_pe', 795, 'job', 1,
  'Find why it does not go on. The PEs that wait for it are only victims.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM roots WHERE is_blamed AND pe IS NOT NULL);

-- A PE with no dump is named only by its unset slot.
WITH found AS (
  SELECT r.*, min(w.actor_id), w.label, w.description, w.fault_key AS waiter_key,
    CASE WHEN r.state IN ('idle', 'blocked') THEN e.certainty ELSE 'suspected' END AS certainty
  FROM awaits e CROSS JOIN actors w USING (actor_id) CROSS JOIN actors awaited ON awaited.actor_id = e.awaited_id
  CROSS JOIN roots r ON r.actor_id = awaited.root_id AND r.pe = awaited.pe
  WHERE r.is_blamed AND w.pe <> r.pe AND CASE WHEN r.snapshot_id IS NULL THEN (w.actor_id, r.pe) IN (SELECT actor_id, pe FROM unset_slots)
    ELSE r.snapshot_id NOT IN gpu_gaps END
  GROUP BY r.round_id, r.pe)
INSERT INTO findings (kind, round_id, pe, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'awaited_pe', round_id, pe, snapshot_id, certainty, printf('%s lacks %s', waiter_key, fault_key),
  printf(CASE WHEN snapshot_id IS NULL THEN 'The signal of PE %d, which may have exited, has not reached %s.'
    ELSE 'PE %d holds up %s.' END, pe, coalesce(victims, label)),
  printf('%s %s', story, sentence(label || ' ' || description))
FROM found;
