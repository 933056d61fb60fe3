WITH advice(name, side, priority, hint) AS (VALUES
  ('grid_sync', 'gpu', 50, 'A barrier across the grid. Every workgroup must be resident and reach it: look for workgroups that are elsewhere or have not started.'),
  ('workgroup_barrier', 'gpu', 5, 'It is at a workgroup barrier, so it only follows another wave of its workgroup. Look at that wave.')
), frames(name, scope, base_name, caller) AS (VALUES
  ('grid_sync', '', '__ockl_*grid_sync', NULL),
  ('grid_sync', '', '__ockl_gws_barrier', NULL),
  ('grid_sync', '', 'single_grid_sync', NULL),
  ('grid_sync', '', 'multi_grid_sync', NULL),
  ('workgroup_barrier', '', '__syncthreads*', NULL)
)
INSERT INTO hint_rules (name, side, scope, base_name, caller, priority, hint)
SELECT name, side, scope, base_name, caller, priority, hint FROM frames CROSS JOIN advice USING (name);

INSERT INTO cull_patterns VALUES
  ('__syncthreads'), ('__builtin_amdgcn_s_barrier'), ('__work_group_barrier'), ('__named_sync'),
  ('__ockl_grid_sync'), ('__ockl_gws_barrier'), ('__ockl_multi_grid_sync'), ('cooperative_groups');
