-- One operation is under way on two teams, and each lacks a PE that waits in the other.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('team_mismatch', 420, 'job', 'wait_cycle',
  'Make the PEs that share teams or communicators go through them in the same order.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM mismatches);

INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'team_mismatch', snapshot_id, group_id, certainty, fault_key, message, evidence
FROM mismatches WHERE difference = 'team';

INSERT INTO suspects SELECT round_id, 'team_mismatch', pe FROM mismatched_pes WHERE difference = 'team';
