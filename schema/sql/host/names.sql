-- Whose code a frame is. Code that no row matches is the user's own. Patterns are GLOBs, and the last row
-- that matches wins, so that a library or `--rules` can refine the general rows.
CREATE TABLE code_owners (
  subject TEXT NOT NULL, -- what the pattern matches: a `module`'s file name, its `path`, a `function` as
                         -- `scope::base_name`, or a Python `file`
  pattern TEXT NOT NULL, -- the GLOB
  owner   TEXT           -- such as `libc` or `MPI`; NULL for the user
);
INSERT INTO code_owners VALUES
  ('path', '/usr/lib*', 'system library'), ('path', '/lib*', 'system library'), ('path', '/opt/rocm*', 'ROCm'),
  ('path', '/usr/local/cuda*', 'CUDA'), ('path', '*-packages/*', 'Python library'), ('path', '*/lib-dynload/*', 'CPython'),
  ('module', 'libc[.-]*', 'libc'), ('module', 'libm[.-]*', 'libc'), ('module', 'libpthread*', 'libc'),
  ('module', 'librt[.-]*', 'libc'), ('module', 'ld-*', 'libc'), ('module', '[[]vdso]', 'libc'),
  ('module', 'catcher-*.so', 'libc'),
  ('module', 'libstdc++*', 'C++ library'), ('module', 'libc++*', 'C++ library'), ('module', 'libgfortran*', 'Fortran library'),
  ('module', 'lib[gi]omp*', 'OpenMP'), ('module', 'libomp*', 'OpenMP'), ('module', 'lib[at]san*', 'sanitizer'),
  ('module', 'python*', 'CPython'), ('module', 'libpython*', 'CPython'), ('module', 'libffi*', 'CPython'),
  ('module', 'libamdhip*', 'HIP'), ('module', 'libhsa*', 'HIP'), ('module', 'libcuda*', 'CUDA'),
  ('module', 'lib[nr]ccl*', 'NCCL'), ('module', 'librocshmem*', 'rocSHMEM'), ('module', 'libnvshmem*', 'NVSHMEM'),
  ('function', '::_start', 'libc'), ('function', 'std::*', 'C++ library'), ('function', '__gnu_cxx::*', 'C++ library'),
  ('function', '::__gthread_*', 'C++ library'), ('function', 'rocshmem::*', 'rocSHMEM'), ('function', 'rocr::*', 'HIP'),
  ('file', '*/lib*/python3*/*', 'CPython'), ('file', '<frozen *', 'CPython'), ('file', '__init__', 'CPython'),
  ('file', '*-packages/*', 'Python library');

INSERT INTO host_activities VALUES
  ('rocr::*', 'AsyncEventsLoop', 'background', NULL, 0, 90),
  ('', 'ncclProxy[PS][re][or][gv]*', 'background', NULL, 0, 90),
  ('*', 'hipFree', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipHostFree', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipMem[cs][pe][yt]*', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipModule[LU]*oad*', 'hidden_sync', NULL, 0, 50),
  ('*', 'hip*Synchronize', 'gpu_wait', NULL, 0, 45),
  ('*', 'hsa_signal_wait_*', 'gpu_wait', NULL, 0, 45),
  ('rocr::core::*Signal', 'Wait[RA]*[de]', 'gpu_wait', NULL, 0, 45),
  -- NVIDIA's driver has no symbols below these, so a call that waits looks like one that does not.
  ('', 'cu*Synchronize*', 'gpu_wait', NULL, 0, 45),
  ('', 'cu*Memcpy*', 'gpu_wait', NULL, 0, 45),
  ('', 'cudaFree*', 'gpu_wait', NULL, 0, 45),
  ('', 'cuMemFree*', 'gpu_wait', NULL, 0, 45),
  ('', 'ncclCommInit*', 'communicator', NULL, 0, 40),
  ('', 'ncclCommSplit', 'communicator', NULL, 0, 40),
  ('', 'ncclGroupEnd*', 'communicator', NULL, 0, 40),
  ('', 'sleep', 'sleep', NULL, 0, 10),
  ('', 'usleep', 'sleep', NULL, 0, 10),
  ('', '*nanosleep', 'sleep', NULL, 0, 10),
  ('', 'pause', 'sleep', NULL, 0, 10);

WITH advice(name, side, priority, hint) AS (VALUES
  ('hidden_sync', 'host', 25, 'Freeing memory, copying or loading a module is waiting for the GPU. If a running kernel needs work that this thread has yet to launch, that is the deadlock.'),
  ('gpu_wait', 'host', 20, 'It waits for this process''s GPU work. That is only a consequence, unless no wave is running.')
), frames(name, scope, base_name, caller) AS (
  SELECT activity, scope, base_name, NULL FROM host_activities WHERE activity = 'gpu_wait'
  UNION ALL
  SELECT hidden.activity, waiting.scope, waiting.base_name, '*' || hidden.base_name
  FROM host_activities hidden, host_activities waiting
  WHERE hidden.activity = 'hidden_sync' AND waiting.activity = 'gpu_wait' AND waiting.base_name NOT GLOB 'cu*'
)
INSERT INTO hint_rules (name, side, scope, base_name, caller, priority, hint)
SELECT name, side, scope, base_name, caller, priority, hint FROM frames CROSS JOIN advice USING (name);
