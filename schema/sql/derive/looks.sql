-- The looks that caught every wave at a barrier, from where replay could not follow them.
CREATE VIEW barrier_looks AS SELECT
  snapshot_id -- the look
FROM snapshot_groups g GROUP BY snapshot_id
HAVING sum(barrier) = sum(wave_count)
  AND EXISTS (SELECT 1 FROM lookaheads l WHERE l.snapshot_id = g.snapshot_id AND ending = 'unknown');

-- Findings rest on a process's last look. If an older shmemcap caught every wave at a barrier inside a polling
-- loop, it lacks the polled word. The sample before it then takes its place, provided that no wave has ended since.
SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM barrier_looks);

CREATE TEMP TABLE looks AS
SELECT *, lag(snapshot_id) OVER in_order AS earlier_id, lead(snapshot_id) OVER in_order IS NULL AS is_last,
  (SELECT group_concat(read_index || ':' || wave_count) FROM queues q WHERE q.snapshot_id = p.snapshot_id) AS work
FROM processes p WINDOW in_order AS (PARTITION BY process ORDER BY sweep, look);

WITH pairs AS (
  SELECT last.snapshot_id, last.earlier_id FROM looks last JOIN looks before ON before.snapshot_id = last.earlier_id
  WHERE last.is_last AND before.look > 0 AND last.work = before.work AND last.snapshot_id IN barrier_looks
    AND NOT EXISTS (SELECT 1 FROM wave_classes c
      WHERE c.snapshot_id = last.earlier_id AND c.state <> 'barrier' AND c.wait_set_id IS NULL)
    AND last.earlier_id IN (SELECT snapshot_id FROM wait_runs)),
swaps(own_id, other_id) AS (SELECT * FROM pairs UNION ALL SELECT earlier_id, snapshot_id FROM pairs)
UPDATE processes SET (sweep, look) = (
  SELECT sweep, look FROM swaps JOIN looks ON looks.snapshot_id = other_id WHERE own_id = processes.snapshot_id)
WHERE snapshot_id IN (SELECT own_id FROM swaps);
