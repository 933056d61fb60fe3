-- Work is queued past the doorbell, and the NIC has done all that it was told of.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('doorbell_not_rung', 450, 'network', 1,
  'Look for a path that queues work without telling the NIC.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM troubled_pairs);

WITH found AS (
  SELECT *, min(pair_id), pe_list(peer) AS peers FROM troubled_pairs WHERE trouble = 'not rung' GROUP BY snapshot_id),
alike AS (
  SELECT round_id, fault_key, pe_list(pe) AS senders, pe_list(peer) AS receivers
  FROM troubled_pairs WHERE trouble = 'not rung' AND peer IS NOT NULL
  GROUP BY round_id, fault_key HAVING count(DISTINCT pe) > 1)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence, headline)
SELECT 'doorbell_not_rung', snapshot_id, 'suspected', fault_key,
  printf('%s has queued work for %s without telling the NIC.', label, coalesce(peers, 'an unknown PE')), evidence,
  senders || ' have queued work for ' || receivers || ' without telling their NICs.'
FROM found LEFT JOIN alike USING (round_id, fault_key) JOIN round_members USING (snapshot_id);
