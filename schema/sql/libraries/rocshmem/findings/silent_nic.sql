-- A queue pair has unfinished work.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('silent_nic', 470, 'network', 1,
  'Check the link to that peer, and that the NIC supports the operation.');

WITH found AS (
  SELECT *, min(pair_id), pe_list(peer) AS peers FROM troubled_pairs WHERE trouble = 'silent' GROUP BY snapshot_id),
alike AS (
  SELECT round_id, fault_key, pe_list(pe) AS senders, pe_list(peer) AS receivers, count(*) AS pairs
  FROM troubled_pairs WHERE trouble = 'silent' AND peer IS NOT NULL
  GROUP BY round_id, fault_key HAVING count(DISTINCT pe) > 1)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence, headline)
SELECT 'silent_nic', snapshot_id, 'suspected', fault_key,
  printf('The NIC of %s has not completed its work for %s.', label, coalesce(peers, 'an unknown PE')), evidence,
  'Work from ' || senders || ' to ' || receivers || ' is unfinished on ' || pairs || ' queue pairs: the NICs are silent.'
FROM found LEFT JOIN alike USING (round_id, fault_key) JOIN round_members USING (snapshot_id);
