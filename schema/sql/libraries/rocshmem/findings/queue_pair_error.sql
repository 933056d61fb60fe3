-- A completion of a queue pair holds an error.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('queue_pair_error', 120, 'network', 'verdict',
  'A failed queue pair delivers nothing more, and release builds do not notice. '
  || 'Check the link and the memory registration.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM troubled_pairs);

WITH found AS (
  SELECT t.*, coalesce(error, 'error ' || error_code, 'an unknown error') AS error
  FROM troubled_pairs t JOIN queue_pairs USING (snapshot_id, pair_id) WHERE trouble = 'failed'),
alike AS (
  SELECT round_id, fault_key, pe_list(pe) AS senders, pe_list(peer) AS receivers FROM found
  WHERE pe IS NOT NULL AND peer IS NOT NULL GROUP BY round_id, fault_key HAVING count(*) > 1)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence, headline)
SELECT 'queue_pair_error', snapshot_id, 'shown', fault_key,
  printf('The queue pair from %s to %s has failed: %s.', label, coalesce('PE ' || peer, 'an unknown PE'), error),
  evidence, 'Queue pairs from ' || senders || ' to ' || receivers || ' have failed: ' || error || '.'
FROM found LEFT JOIN alike USING (round_id, fault_key) JOIN round_members USING (snapshot_id);
