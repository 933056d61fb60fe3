-- A few PEs still wait, and all the others have no kernel and nothing that holds them up.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('left_behind', 735, 'job', 1,
  'Look for a reset that can run after a peer''s signal, for two waiters that take one signal, '
  || 'and for a count that differs from the senders''.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM idle_peers);

WITH peers AS (SELECT round_id, pe_list(pe) AS pes FROM idle_peers WHERE reading = 'passed' GROUP BY round_id),
found AS (
  SELECT o.*, min(actor_id), peers.pes, (SELECT pe_list(pe) FROM unset_slots s WHERE s.actor_id = o.actor_id) AS unset,
    EXISTS (SELECT 1 FROM local_writers w WHERE w.wait_set_id = o.wait_set_id AND w.relation = 'same lanes') AS resets
  FROM peers JOIN rounds USING (round_id) JOIN open_waits o USING (round_id)
  WHERE missing_pes IS NULL AND round_id NOT IN (SELECT round_id FROM activities WHERE snapshot_id IN gpu_gaps)
  GROUP BY o.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'left_behind', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('%s still waits in %s, but its possible writers, %s, have no kernel and seem to have finished.', label, routine, pes),
  printf('%s %s%s %s', label, description, ' The slots of ' || unset || ' are not set.',
    CASE WHEN resets THEN 'It clears the word itself when the wait ends, so their signal may have been erased or consumed.'
      ELSE 'They sent less than it expects, or the word was overwritten.' END)
FROM found f JOIN actors USING (actor_id) JOIN (SELECT group_id, routine FROM group_places) g ON g.group_id = f.group_id;
