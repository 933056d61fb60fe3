-- A rank took part in an RCCL or NCCL collective and is no longer in it, though a neighbour still waits for it.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('nccl_left_early', 590, 'job', 1, 'wait_cycle',
   'Compare its call and its count with the others''. If they agree and a network lies between them, look at that.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_absentees);

CREATE TEMP TABLE found AS
SELECT x.*, c.round_id, c.name, c.operation, a.snapshot_id, a.label, a.description,
  w.pe AS waiter_pe, w.label AS waiter, w.description AS waiter_description, c.pe_count = 1 AND c.size > 2 AS is_alone
FROM nccl_absentees x JOIN collectives c USING (collective_id) JOIN nccl_operations o ON o.operation_id = x.waiter_id
CROSS JOIN present p ON p.collective_id = x.collective_id AND p.snapshot_id = o.snapshot_id
CROSS JOIN actors w ON w.actor_id = p.actor_id
CROSS JOIN activities a ON a.round_id = c.round_id AND a.pe = x.pe
WHERE (has_begun OR is_ahead) AND a.snapshot_id NOT IN gpu_gaps
  AND (x.collective_id, x.pe) IN (SELECT collective_id, pe FROM absent) IS NOT TRUE;

-- If one rank alone is left, it is as likely to be the one whose call differs.
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'nccl_left_early', snapshot_id, 'suspected', 'left ' || operation,
  printf('%s has left %s, but %s still waits for it: %s or called another collective, or %s were lost.', label, name, waiter,
    CASE WHEN is_alone THEN waiter || ', the only rank still in it, passed another count' ELSE 'it passed a smaller count' END,
    CASE WHEN is_alone THEN 'the last steps of ' || label ELSE 'its last steps' END),
  printf('%s %s %s %s', label, description, waiter, waiter_description)
FROM found;

INSERT INTO suspects SELECT round_id, 'nccl_left_early', waiter_pe FROM found WHERE is_alone;
