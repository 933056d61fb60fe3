-- While a kernel runs, what the main thread does is not the job's progress.
INSERT OR IGNORE INTO readings
SELECT t.snapshot_id, 'main thread', 'its call',
  coalesce(h.call, (SELECT f.function FROM thread_frames f
                    WHERE f.snapshot_id = t.snapshot_id AND f.tid = t.tid AND f.depth = 0), '?'), 1
FROM compared CROSS JOIN threads t USING (snapshot_id) LEFT JOIN host_calls h USING (stack_hash)
WHERE t.is_main AND t.snapshot_id NOT IN (SELECT snapshot_id FROM snapshot_groups);
