-- Without a watchpoint, a call that returns and is made again at once may go unseen. Its messages do not.
UPDATE thread_changes SET has_left = (
  SELECT now.sequence <> before.sequence FROM round_members m
  JOIN mpi_processes now USING (snapshot_id) JOIN mpi_processes before ON before.snapshot_id = m.earlier_id
  WHERE m.snapshot_id = thread_changes.snapshot_id)
WHERE has_left IS NULL AND activity GLOB 'mpi*';

-- A loop that polls is always leaving its calls. It makes progress only if messages move.
INSERT OR IGNORE INTO readings
SELECT snapshot_id, 'messages', 'the count of its MPI messages', sequence, 1
FROM compared JOIN mpi_processes USING (snapshot_id)
WHERE sequence IS NOT NULL AND snapshot_id NOT IN (SELECT snapshot_id FROM snapshot_groups)
  AND snapshot_id NOT IN (
    SELECT k.snapshot_id FROM thread_changes c JOIN round_members m USING (snapshot_id)
    JOIN compared k ON k.snapshot_id IN (m.snapshot_id, m.earlier_id) WHERE c.is_main AND c.has_left = 0);
