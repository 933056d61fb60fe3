-- Threads of one process wait for each other. A process is stopped whole, so one look shows it.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('thread_deadlock', 150, 'wait', 'verdict',
  'Each thread holds what the next one needs. Make them take their locks in one order.');

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'thread_deadlock', snapshot_id, 'shown', fault_key,
  printf('The threads of %s are deadlocked: they wait for each other in a cycle.', label), story
FROM cycles JOIN round_members USING (snapshot_id) WHERE is_deadlock;
