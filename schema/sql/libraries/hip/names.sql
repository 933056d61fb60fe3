WITH advice(name, priority, hint) AS (VALUES
  ('grid_sync', 50, 'A barrier across the grid. Every workgroup must be resident and reach it: look for workgroups that are elsewhere or have not started.'),
  ('workgroup_barrier', 5, 'It is at a workgroup barrier, so it only follows another wave of its workgroup. Look at that wave.')
), frames(name, base_name) AS (VALUES
  ('grid_sync', '__ockl_*grid_sync'),
  ('grid_sync', '__ockl_gws_barrier'),
  ('grid_sync', 'single_grid_sync'),
  ('grid_sync', 'multi_grid_sync'),
  ('workgroup_barrier', '__syncthreads*')
)
INSERT INTO hint_rules (name, scope, base_name, priority, hint)
SELECT name, '', base_name, priority, hint FROM frames CROSS JOIN advice USING (name);

INSERT INTO cull_patterns VALUES
  ('__syncthreads'), ('__builtin_amdgcn_s_barrier'), ('__work_group_barrier'), ('__named_sync'),
  ('__ockl_grid_sync'), ('__ockl_gws_barrier'), ('__ockl_multi_grid_sync'), ('cooperative_groups');
