INSERT OR IGNORE INTO readings
SELECT c.snapshot_id, 'counters', c.name, c.value, 1
FROM compared CROSS JOIN counters c USING (snapshot_id) WHERE c.complete
UNION ALL
SELECT t.snapshot_id, 'counters', printf('the alltoall count of %s', t.name), t.alltoall_sequence, 1
FROM compared CROSS JOIN teams t USING (snapshot_id) WHERE t.alltoall_sequence IS NOT NULL
UNION ALL
SELECT a.snapshot_id, 'sync slots', a.name,
  (SELECT coalesce(group_concat(printf('[%d]=%d', s.slot, s.value), ' '), 'all 0') FROM sync_slots s
   WHERE s.snapshot_id = a.snapshot_id AND s.array_id = a.array_id), 1
FROM compared CROSS JOIN sync_arrays a USING (snapshot_id) WHERE a.readable AND NOT a.is_peer
UNION ALL
SELECT q.snapshot_id, 'queue pairs', printf('qp[%d]', q.pair_id),
  printf('posted %d, completed %d', q.posted, q.completed), 1
FROM compared CROSS JOIN queue_pairs q USING (snapshot_id)
WHERE q.posted IS NOT NULL AND q.completed IS NOT NULL;
