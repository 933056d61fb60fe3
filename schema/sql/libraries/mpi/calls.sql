-- Calls that ended in a tail call, and so have no frame. Open MPI's MPI_Finalize is one, and may have freed what the
-- capture reads.
UPDATE host_calls SET call = 'MPI_Finalize' WHERE call = 'ompi_mpi_finalize';

DELETE FROM host_calls WHERE activity = 'sleep'
  AND stack_hash IN (SELECT stack_hash FROM host_stacks CROSS JOIN mpi_calls USING (snapshot_id, tid));
INSERT OR IGNORE INTO host_calls
SELECT stack_hash, a.activity, k.depth, k.call, a.operation, a.is_collective, a.priority
FROM host_stacks CROSS JOIN mpi_calls k USING (snapshot_id, tid) JOIN host_activities a ON k.call GLOB a.base_name
WHERE a.activity GLOB 'mpi*' ORDER BY a.priority DESC;
