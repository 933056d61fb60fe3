-- Open MPI's OpenSHMEM keeps receives of its own posted, on a copy of the world. They are none of the program's.
DELETE FROM mpi_messages WHERE tid IS NULL AND is_any_source AND communicator <> 0
  AND snapshot_id IN (SELECT snapshot_id FROM modules WHERE name GLOB 'liboshmem*');

UPDATE host_calls SET call = substr(call, instr(call, '_') + 1) WHERE call IN ('_shmem_set_lock', 'oshmem_shmem_finalize');
