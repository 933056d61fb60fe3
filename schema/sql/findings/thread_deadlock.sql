-- Threads of one process wait for each other. A process is stopped whole, so one look shows it.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('thread_deadlock', 150, 'wait', 'verdict',
  'Make threads take their locks in one order, and let none wait for what only it can give.');

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'thread_deadlock', snapshot_id, 'shown', fault_key,
  printf(CASE WHEN (SELECT next_id FROM actors WHERE actor_id = c.root_id) = c.root_id
    THEN 'A thread of %s is deadlocked: it waits for itself.'
    ELSE 'The threads of %s are deadlocked: they wait for each other in a cycle.' END, label), story
FROM cycles c JOIN round_members USING (snapshot_id) WHERE is_deadlock;
