-- Two different collectives each lack a PE that waits in the other.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('collective_mismatch', 410, 'job', 'wait_cycle',
  'Make every PE call the same collectives in the same order.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM mismatches);

INSERT INTO findings (kind, round_id, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'collective_mismatch', CASE WHEN snapshot_id IS NULL THEN round_id END, snapshot_id, group_id,
  certainty, fault_key, message, evidence
FROM mismatches WHERE difference = 'operation';

INSERT INTO suspects SELECT round_id, 'collective_mismatch', pe FROM mismatched_pes WHERE difference = 'operation';
