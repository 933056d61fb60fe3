-- Some PEs are in a collective on the host, and the others in one on the GPU.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('host_device_barrier', 400, 'job', 'wait_cycle',
  'A host collective never pairs with a device one. Make every PE call the same side in the same order.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM mismatches);

INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'host_device_barrier', snapshot_id, group_id, certainty, fault_key, message, evidence
FROM mismatches WHERE difference = 'side';

INSERT INTO suspects SELECT round_id, 'host_device_barrier', pe FROM mismatched_pes WHERE difference = 'side';
