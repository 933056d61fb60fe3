-- A reverse-offload command is still in its ring, or a wave polls its status.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('pending_command', 480, 'network', 1,
  'See this PE''s polling and MPI threads, then the target PE''s.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM ro_commands);

-- A collective's command is pending for as long as a PE is absent, which the stacks show better.
WITH found AS (
  SELECT *, min(position), count(*) AS pending FROM pending_commands
  WHERE stage = 'queued' OR target_pe IS NOT NULL OR command IN ('QUIET', 'FENCE')
  GROUP BY snapshot_id)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'pending_command', snapshot_id, 'suspected', printf('%s %s', command, stage),
  printf('%s has a %s command%s that its host has not %s.', label, coalesce(command, 'network'),
    ' for PE ' || target_pe, CASE stage WHEN 'queued' THEN 'taken from the ring' ELSE 'finished' END),
  printf('It is command %d of ring %d, with %d pending in all. %s %s', position, ring_id, pending, label, description)
FROM found JOIN activities USING (snapshot_id);
