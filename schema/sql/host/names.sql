INSERT INTO host_activities VALUES
  ('rocr::*', 'AsyncEventsLoop', 'background', NULL, 0, 90),
  ('', 'progress_engine', 'background', NULL, 0, 90),
  ('', 'ucs_async_thread_func', 'background', NULL, 0, 90),
  ('', 'ncclProxy[PS][re][or][gv]*', 'background', NULL, 0, 90),
  ('', 'MPI_Barrier', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Bcast', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_All[grt]*', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Reduce', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Reduce_scatter*', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Gather*', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Sca[nt]*', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Comm_split*', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Comm_dup', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Win_create', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Win_fence', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Init', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Init_thread', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Finalize', 'mpi_collective', NULL, 1, 60),
  ('*', 'hipFree', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipHostFree', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipMem[cs][pe][yt]*', 'hidden_sync', NULL, 0, 50),
  ('*', 'hipModule[LU]*oad*', 'hidden_sync', NULL, 0, 50),
  ('*', 'hip*Synchronize', 'gpu_wait', NULL, 0, 45),
  ('*', 'hsa_signal_wait_*', 'gpu_wait', NULL, 0, 45),
  ('rocr::core::*Signal', 'Wait[RA]*[de]', 'gpu_wait', NULL, 0, 45),
  ('', 'MPI_*', 'mpi', NULL, 0, 30),
  ('', 'sleep', 'sleep', NULL, 0, 10),
  ('', 'usleep', 'sleep', NULL, 0, 10),
  ('', '*nanosleep', 'sleep', NULL, 0, 10),
  ('', 'pause', 'sleep', NULL, 0, 10);

WITH advice(name, side, priority, hint) AS (VALUES
  ('mpi_collective', 'host', 30, 'An MPI collective. Look for a rank of the communicator that is somewhere else.'),
  ('mpi_message', 'host', 25, 'It waits for an MPI message, or for its receiver.'),
  ('hidden_sync', 'host', 25, 'Freeing memory, copying or loading a module is waiting for the GPU. If a running kernel needs work that this thread has yet to launch, that is the deadlock.'),
  ('gpu_wait', 'host', 20, 'It waits for this process''s GPU work. That is only a consequence, unless no wave is running.')
), frames(name, scope, base_name, caller) AS (VALUES
  ('mpi_message', '', 'MPI_Wait*', NULL),
  ('mpi_message', '', 'MPI_Recv', NULL),
  ('mpi_message', '', 'MPI_S*end*', NULL)
  UNION ALL
  SELECT activity, scope, base_name, NULL FROM host_activities WHERE activity IN ('mpi_collective', 'gpu_wait')
  UNION ALL
  SELECT hidden.activity, waiting.scope, waiting.base_name, '*' || hidden.base_name
  FROM host_activities hidden, host_activities waiting
  WHERE hidden.activity = 'hidden_sync' AND waiting.activity = 'gpu_wait'
)
INSERT INTO hint_rules (name, side, scope, base_name, caller, priority, hint)
SELECT name, side, scope, base_name, caller, priority, hint FROM frames CROSS JOIN advice USING (name);
