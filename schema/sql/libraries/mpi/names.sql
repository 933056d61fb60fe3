INSERT INTO code_owners VALUES
  ('module', 'libmpi*', 'MPI'), ('module', 'mca_*', 'MPI'), ('module', 'libmca_*', 'MPI'),
  ('module', 'libopen-*', 'MPI'), ('module', 'libpmi*', 'MPI'), ('module', 'libuc[cmpst][._]*', 'MPI'),
  ('module', 'libfabric*', 'MPI'), ('function', '::MPI_*', 'MPI'), ('function', '::PMPI_*', 'MPI');

INSERT INTO host_activities VALUES
  ('', 'progress_engine', 'background', NULL, 0, 90),
  ('', 'ucs_async_thread_func', 'background', NULL, 0, 90),
  ('', 'ompi_mpi_finalize', 'mpi_collective', NULL, 1, 60),
  ('', 'MPI_Test*', 'mpi_poll', NULL, 0, 31),
  ('', 'MPI_I*probe', 'mpi_poll', NULL, 0, 31),
  ('', 'MPI_Wtime', 'mpi_poll', NULL, 0, 31),
  ('', 'MPI_*', 'mpi', NULL, 0, 30);

WITH collectives(name) AS (VALUES
  ('Barrier'), ('Bcast*'), ('All[grt]*'), ('Reduce'), ('Reduce_c'), ('Reduce_scatter*'), ('Gather*'), ('Sca[nt]*'),
  ('Exscan*'), ('Comm_split*'), ('Comm_dup*'), ('Comm_create'), ('Cart_create'), ('Cart_sub'), ('*raph_create*'),
  ('Win_create*'), ('Win_allocate*'), ('Win_fence'), ('Win_free'), ('File_open'), ('File_close'), ('File_set_view'),
  ('File_*_all'), ('Init'), ('Init_thread'), ('Finalize'))
INSERT INTO host_activities SELECT '', 'MPI_' || name, 'mpi_collective', NULL, 1, 60 FROM collectives;

WITH advice(name, side, priority, hint) AS (VALUES
  ('mpi_collective', 'host', 30, 'An MPI collective. Look for a rank of the communicator that is somewhere else.'),
  ('mpi_message', 'host', 25, 'Look at its peer: a message needs the same tag and communicator on both sides.')
), frames(name, base_name) AS (VALUES
  ('mpi_message', 'MPI_Wait*'), ('mpi_message', 'MPI_Recv'), ('mpi_message', 'MPI_S*end*')
  UNION ALL SELECT activity, base_name FROM host_activities WHERE activity = 'mpi_collective')
INSERT INTO hint_rules (name, side, scope, base_name, priority, hint)
SELECT name, side, '', base_name, priority, hint FROM frames CROSS JOIN advice USING (name);
