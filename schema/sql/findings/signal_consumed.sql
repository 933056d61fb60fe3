-- Waves wait for a word that their own code clears. Another wave or call may have taken their signal.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('signal_consumed', 787, 'wait', 1,
  'Let only one wave wait and clear, or clear after a barrier. Calls that share the word must not overlap on two streams.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM stuck_waits);

-- An idle server clears its mailbox too, but no peer waits for it, and it would go on to the next request. If no
-- peer waits for these waves, other causes remain unless all PEs are at one place and need no network.
WITH found AS (
  SELECT o.*, min(actor_id), file_name(w.file) || ':' || nullif(w.line, 0) AS source_line
  FROM stuck_waits o CROSS JOIN local_writers w USING (wait_set_id) CROSS JOIN wait_runs r USING (wait_set_id, run)
  WHERE w.relation = 'same lanes' AND w.value = r.value AND NOT r.is_lock AND w.operation = 'store'
    AND (o.victims IS NOT NULL
      OR (SELECT min(ending = 'ended') FROM lookaheads l WHERE l.snapshot_id = o.snapshot_id) AND o.round_id IN (
        SELECT round_id FROM activities JOIN snapshots USING (snapshot_id) WHERE group_id IS NOT NULL
        GROUP BY round_id HAVING min(group_id) = max(group_id) AND min(host) IS max(host)))
  GROUP BY o.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'signal_consumed', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, the signal that %s waits for may have been consumed by another wave or call, which then cleared it.',
    label, place),
  printf('%s %s The code resets the word to that value after the wait%s.%s',
    sentence(label), description, ' (' || source_line || ')', ' It holds up ' || victims || '.')
FROM found f JOIN actors USING (actor_id);
