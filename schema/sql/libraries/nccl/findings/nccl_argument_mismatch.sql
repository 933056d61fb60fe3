-- The ranks are in the same kind of RCCL or NCCL collective, with different counts, types or roots.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('nccl_argument_mismatch', 400, 'usage', 'collective_mismatch wait_cycle',
   'Every rank must pass the same count, type and root. Look for a tensor whose size depends on the rank''s data.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

CREATE TEMP TABLE found AS
SELECT m.*, few.pes, most.pes AS most_pes, a.name, b.name AS most_name, a.operation, a.rank_count,
  CASE WHEN a.elements <> b.elements THEN 'count' WHEN a.type <> b.type THEN 'type' WHEN a.root <> b.root THEN 'root'
    WHEN a.reduction <> b.reduction THEN 'reduction' ELSE 'algorithm or protocol' END AS what
FROM mismatches m JOIN collectives most ON most.collective_id = m.most_id JOIN collectives few ON few.collective_id = m.few_id
JOIN nccl_operations a ON a.snapshot_id = m.snapshot_id AND few.team = 'nccl ' || a.communicator_id
JOIN nccl_operations b ON b.communicator_id = a.communicator_id
  AND b.snapshot_id = (SELECT min(snapshot_id) FROM present p WHERE p.collective_id = m.most_id)
WHERE most.team = few.team AND a.operation = b.operation;

INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'nccl_argument_mismatch', snapshot_id, group_id, certainty, printf('%s with another %s', operation, what),
  printf('%s called %s with another %s than %s: %s against %s, in a communicator of %d.',
    pes, operation, what, most_pes, name, most_name, rank_count),
  evidence
FROM found;

INSERT INTO suspects
SELECT round_id, 'nccl_argument_mismatch', pe FROM mismatched_pes WHERE round_id IN (SELECT round_id FROM found);
