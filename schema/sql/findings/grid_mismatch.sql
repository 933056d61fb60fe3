-- Every PE waits in the same kernel, and a few have another grid.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('grid_mismatch', 797, 'job', 1, 'wait_cycle',
   'If each workgroup meets its like on the peers, all must launch the same grid. Compare the sizes that it comes from.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits GROUP BY round_id HAVING min(pe) <> max(pe));

WITH launches AS (
  SELECT a.*, d.kernel, d.grid_workgroups AS grid
  FROM waiting_pes a JOIN dispatches d ON d.dispatch_id = (
    SELECT min(dispatch_id) FROM class_launches l WHERE l.snapshot_id = a.snapshot_id AND l.group_id = a.group_id)),
usual AS (
  SELECT round_id, kernel, grid, pe_list(pe) AS pes FROM launches JOIN rounds USING (round_id)
  GROUP BY round_id, kernel, grid HAVING 2 * count(*) > pe_count)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'grid_mismatch', snapshot_id, group_id, 'suspected', kernel,
  printf('%s has launched %s with a grid of %d workgroups, and %s with %d.', label, kernel, l.grid, pes, u.grid),
  label || ' ' || description
FROM launches l JOIN usual u USING (round_id, kernel) WHERE l.grid <> u.grid;
