-- A queue pair has unfinished work.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('silent_nic', 470, 'network', 1,
  'Check the link to that peer, and that the NIC supports the operation.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM troubled_pairs);

WITH found AS (
  SELECT *, min(pair_id), pe_list(peer) AS peers FROM troubled_pairs WHERE trouble = 'silent' GROUP BY snapshot_id),
-- Senders that fail to reach the same peers are named together.
paths AS (
  SELECT round_id, fault_key, pe_list(pe) AS senders, peers, count(*) AS count FROM found
  WHERE pe IS NOT NULL AND peers IS NOT NULL GROUP BY round_id, fault_key, peers ORDER BY min(pe)),
alike AS (
  SELECT round_id, fault_key, list_of('from ' || senders || ' to ' || peers, ', and ', 3) AS paths FROM paths
  GROUP BY round_id, fault_key HAVING sum(count) > 1)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence, headline)
SELECT 'silent_nic', snapshot_id, 'suspected', fault_key,
  printf('The NIC of %s has not completed its work for %s.', label, coalesce(peers, 'an unknown PE')), evidence,
  'The NICs are silent: work is unfinished ' || paths || '.'
FROM found LEFT JOIN alike USING (round_id, fault_key) JOIN round_members USING (snapshot_id);
