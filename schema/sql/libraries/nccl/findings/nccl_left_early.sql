-- A rank took part in an RCCL or NCCL collective and is no longer in it, though a neighbour still waits for it.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('nccl_left_early', 590, 'job', 1, 'wait_cycle',
   'Compare its call and its count with the others''. If they agree and a network lies between them, look at that.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_absentees);

WITH found AS (
  SELECT x.*, c.round_id, c.name, c.operation, a.snapshot_id, a.label, a.description, o.rank AS waiter_rank,
    (SELECT w.label || ' ' || w.description FROM present p JOIN actors w USING (actor_id)
     WHERE p.collective_id = x.collective_id AND p.snapshot_id = o.snapshot_id) AS waiter_story
  FROM nccl_absentees x JOIN collectives c USING (collective_id) JOIN nccl_operations o ON o.operation_id = x.waiter_id
  CROSS JOIN activities a ON a.round_id = c.round_id AND a.pe = x.pe
  WHERE (has_begun OR is_ahead) AND a.snapshot_id NOT IN gpu_gaps
    AND (x.collective_id, x.pe) NOT IN (SELECT collective_id, pe FROM absent))
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'nccl_left_early', snapshot_id, 'suspected', 'left ' || operation,
  printf('%s has left %s, but rank %d still waits for it: it passed a smaller count or called another collective, or its last steps were lost.',
    label, name, waiter_rank),
  printf('%s %s %s', label, description, waiter_story)
FROM found;
