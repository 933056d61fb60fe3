INSERT INTO code_owners VALUES
  ('module', 'liboshmem*', 'OpenSHMEM'), ('module', 'libsma[.-]*', 'OpenSHMEM'), ('module', 'libshmem.*', 'OpenSHMEM'),
  ('function', '::shmem_*', 'OpenSHMEM'), ('function', '::nvshmem*_*', 'NVSHMEM');

-- NVSHMEM's host calls have the same names after `nv`. The collectives that have an operation are for all PEs.
WITH calls(base_name, activity, operation, is_collective) AS (VALUES
  ('barrier_all', 'shmem_collective', 'barrier_all', 1), ('sync_all', 'shmem_collective', 'sync_all', 1),
  ('init', 'shmem_collective', 'init', 1), ('init_thread', 'shmem_collective', 'init', 1),
  ('finalize', 'shmem_collective', 'finalize', 1), ('[mc]alloc', 'shmem_collective', 'malloc', 1),
  ('align', 'shmem_collective', 'malloc', 1), ('free', 'shmem_collective', 'free', 1),
  ('barrier', 'shmem_collective', NULL, 1), ('sync', 'shmem_collective', NULL, 1),
  ('team_s[yp][nl]*', 'shmem_collective', NULL, 1), ('*broadcast*', 'shmem_collective', NULL, 1),
  ('*collect*', 'shmem_collective', NULL, 1), ('*alltoall*', 'shmem_collective', NULL, 1),
  ('*_to_all', 'shmem_collective', NULL, 1), ('*_reduce', 'shmem_collective', NULL, 1),
  ('*wait*', 'shmem', NULL, 0), ('set_lock', 'shmem', NULL, 0), ('*quiet', 'shmem', NULL, 0))
INSERT INTO host_activities
SELECT '', prefix || base_name, activity, operation, is_collective, 70
FROM calls, (SELECT 'shmem_' AS prefix UNION ALL SELECT 'nvshmem_');

-- In Open MPI, these two end in a jump, and so appear under the name of an inner function.
INSERT INTO host_activities VALUES
  ('', '_shmem_set_lock', 'shmem', NULL, 0, 70), ('', 'oshmem_shmem_finalize', 'shmem_collective', 'finalize', 1, 70);
