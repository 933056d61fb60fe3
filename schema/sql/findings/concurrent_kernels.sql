-- Two kernels that work on the same state wait at once, on two queues of one GPU.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('concurrent_kernels', 390, 'job',
  'Collectives of one communicator must not overlap. Put them on one stream, or order the streams with an event.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM queues WHERE wave_count GROUP BY snapshot_id HAVING count(*) > 1);

CREATE TEMP TABLE waiting_kernels AS
SELECT d.*, a.round_id, q.gpu_id, min(c.group_id) AS group_id
FROM activities a CROSS JOIN places p USING (snapshot_id)
CROSS JOIN class_launches c ON c.snapshot_id = p.snapshot_id AND c.group_id = p.group_id
CROSS JOIN dispatches d USING (dispatch_id) JOIN queues q ON q.snapshot_id = d.snapshot_id AND q.queue_id = d.queue_id
WHERE p.state = 'waiting' AND p.region_kind IS NOT 'lds' AND a.is_still
  AND a.round_id NOT IN (SELECT round_id FROM idle_peers UNION ALL SELECT round_id FROM undelivered)
  AND a.snapshot_id IN (SELECT snapshot_id FROM queues WHERE wave_count GROUP BY snapshot_id HAVING count(*) > 1)
GROUP BY d.dispatch_id;
CREATE INDEX temp.waiting_kernels_by_snapshot ON waiting_kernels (snapshot_id);

-- The two get the same buffer, and either both would store to one word, or a peer has them queued in order.
WITH in_order AS (
  SELECT a.round_id, min(one.kernel, other.kernel) AS first, max(one.kernel, other.kernel) AS second,
    pe_list(a.pe) AS pes
  FROM activities a CROSS JOIN dispatches one USING (snapshot_id)
  CROSS JOIN dispatches other ON other.dispatch_id = one.dispatch_id + 1 AND other.snapshot_id = one.snapshot_id
  WHERE a.round_id IN (SELECT round_id FROM waiting_kernels) AND a.snapshot_id NOT IN (SELECT snapshot_id FROM waiting_kernels)
    AND other.queue_id = one.queue_id AND other.type = 'kernel'
  GROUP BY 1, 2, 3),
found AS (
  SELECT one.*, other.queue_id AS other_queue_id, other.group_id AS other_group_id, o.pes
  FROM waiting_kernels one JOIN waiting_kernels other USING (snapshot_id, gpu_id)
  LEFT JOIN in_order o ON o.round_id = one.round_id
    AND o.first = min(one.kernel, other.kernel) AND o.second = max(one.kernel, other.kernel)
  WHERE one.queue_id < other.queue_id AND (
    o.pes IS NOT NULL AND EXISTS (
      SELECT 1 FROM kernel_arguments x JOIN kernel_arguments y USING (value)
      WHERE x.dispatch_id = one.dispatch_id AND y.dispatch_id = other.dispatch_id AND x.size = 8 AND value >> 32)
    OR EXISTS (
      SELECT 1 FROM future_stores s CROSS JOIN class_launches l USING (class_id)
      WHERE s.snapshot_id = one.snapshot_id AND l.dispatch_id IN (one.dispatch_id, other.dispatch_id)
        AND NOT s.in_lds AND s.operation = 'store'
      GROUP BY s.address HAVING min(l.dispatch_id) <> max(l.dispatch_id)))
  GROUP BY one.snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'concurrent_kernels', f.snapshot_id, f.group_id, 'suspected',
  printf('%s beside %s', min(one.fault_key, other.fault_key), max(one.fault_key, other.fault_key)),
  printf('In %s, two kernels work on the same buffers at once, from different queues or streams.', one.label),
  printf('On queue %d it %s On queue %d it %s%s', queue_id, one.description, other_queue_id, other.description,
    ' On ' || pes || ' the two are in one queue, and run in order.')
FROM found f JOIN actors one USING (snapshot_id, group_id)
JOIN actors other ON other.snapshot_id = f.snapshot_id AND other.group_id = f.other_group_id;
