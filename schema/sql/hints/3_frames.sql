-- The named frames of each distinct stack. A stack is a group's id, or a host stack's hash.
CREATE TEMP TABLE named_frames (side, stack, depth, level, function, scope, base_name, is_kernel,
  PRIMARY KEY (side, stack, depth)) WITHOUT ROWID;

INSERT INTO named_frames
SELECT 'gpu', g.group_id, f.depth, f.level, f.function, f.scope, f.base_name,
  f.level = 0 AND s.end_reason IS NULL
FROM groups g JOIN stacks s USING (stack_id) JOIN stack_frames f USING (stack_id)
WHERE f.function IS NOT NULL AND f.scope IS NOT NULL AND f.base_name IS NOT NULL;

INSERT INTO named_frames
SELECT 'host', t.stack_hash, f.depth, NULL, f.function, f.scope,
  CASE WHEN f.base_name GLOB 'PMPI_*' THEN substr(f.base_name, 2) ELSE f.base_name END, 0
FROM (SELECT stack_hash, min(snapshot_id) AS snapshot_id, tid FROM threads GROUP BY stack_hash) t
CROSS JOIN thread_frames f USING (snapshot_id, tid)
WHERE f.function IS NOT NULL AND f.scope IS NOT NULL AND f.base_name IS NOT NULL;
