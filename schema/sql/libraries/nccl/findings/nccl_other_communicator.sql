-- A rank's RCCL or NCCL connections are not those that its neighbours write to.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('nccl_other_communicator', 380, 'job', 1, 'nccl_stalled_link collective_mismatch wait_cycle nccl_left_early',
   'Make every rank use its communicators in the same order. If it does, check that this GPU can reach its peers.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_broken_links);

-- Without hashes, two communicators of the same ranks look alike. But without a proxy both ends of a
-- connection map the same words, so a rank that agrees with none of its neighbours is on other connections.
CREATE TEMP TABLE strays AS
SELECT o.*, list_of(discrepancy, ' ', 2) AS story
FROM (SELECT sender_id AS operation_id, 1 AS sends, * FROM nccl_broken_links UNION ALL SELECT receiver_id, 0, * FROM nccl_broken_links) b
JOIN nccl_operations o USING (operation_id) JOIN nccl_communicators c ON c.communicator_id = o.communicator_id
WHERE NOT has_proxy AND c.hash IS NULL
GROUP BY operation_id HAVING count(DISTINCT sends) = 2
  AND count(*) = (SELECT count(*) FROM nccl_broken_links k WHERE k.communicator_id = o.communicator_id);

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'nccl_other_communicator', snapshot_id, 'suspected', coalesce(operation, 'a collective'),
  printf('%s is in %s on another communicator of %d than its neighbours; each side is waiting for the other.',
    label, name, rank_count),
  story || ' No proxy relays these connections, so their ends are not the same memory.'
FROM strays JOIN round_members USING (snapshot_id);
