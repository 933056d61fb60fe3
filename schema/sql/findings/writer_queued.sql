-- A kernel waits for a word that a kernel which has not started would store.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('writer_queued', 240, 'wait', 'wait_cycle',
  'Kernels that wait for each other must run at once. Streams may share a hardware queue, and one kernel may fill the GPU.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM held_writers);

-- In another queue, the writer may be about to start.
WITH found AS (
  SELECT h.*, own.kernel AS waiter, queued.kernel AS writer, queued.queue_id, queued.packet_id,
    own.queue_id IS queued.queue_id AS is_behind, min(queued.packet_id)
  FROM held_writers h JOIN activities a USING (snapshot_id) LEFT JOIN dispatches own USING (dispatch_id)
  JOIN dispatches queued ON queued.dispatch_id = h.writer_dispatch_id
  WHERE relation = 'queued kernel' AND (own.queue_id = queued.queue_id OR a.is_still) GROUP BY h.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'writer_queued', f.snapshot_id, f.group_id, CASE WHEN is_behind THEN certainty ELSE 'suspected' END,
  printf('%s before %s', fault_key, writer),
  printf('In %s, %s waits for a word that %s would write, but that kernel %s.', label, coalesce(waiter, 'a kernel'),
    coalesce(writer, 'another'), CASE WHEN is_behind THEN 'is queued behind it' ELSE 'has not started' END),
  printf('%s %s The writer is packet %d of queue %d%s.', sentence(label), description, packet_id, queue_id,
    ', and its store is at ' || source_line)
FROM found f JOIN actors USING (actor_id);
