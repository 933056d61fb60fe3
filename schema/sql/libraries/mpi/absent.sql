SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM collectives WHERE operation GLOB 'MPI_* with root *');

-- If ranks make one call with different roots, they lack each other. The other members may well have passed through.
CREATE TEMP TABLE rivals AS
SELECT one.collective_id, p.pe FROM collectives one JOIN collectives other USING (round_id, team)
JOIN present p ON p.collective_id = other.collective_id
WHERE one.operation GLOB 'MPI_* with root *' AND one.operation <> other.operation
  AND rtrim(one.operation, '0123456789') = rtrim(other.operation, '0123456789');
DELETE FROM absent WHERE collective_id IN (SELECT collective_id FROM rivals) AND (collective_id, pe) IN rivals IS NOT TRUE;
DELETE FROM rooted_calls WHERE collective_id IN (SELECT collective_id FROM rivals);

-- Open MPI shows which members a rooted call still exchanges messages with. These are the ones that wait elsewhere.
CREATE TEMP TABLE parts AS
SELECT p.collective_id, x.pe, m.communicator, m.tag, k.world_root AS root, own.world_rank = k.world_root AS is_from_root,
  m.direction = 'send' AND own.world_rank <> k.world_root AND k.call NOT GLOB 'MPI_[GR]*' AS is_forwarded
FROM rooted_calls CROSS JOIN present p USING (collective_id) CROSS JOIN actors a USING (actor_id)
CROSS JOIN mpi_calls k ON k.snapshot_id = a.snapshot_id AND k.tid = a.tid
CROSS JOIN mpi_processes own ON own.snapshot_id = a.snapshot_id
CROSS JOIN mpi_collective_messages m
  ON m.snapshot_id = a.snapshot_id AND m.direction IN ('send', 'receive') AND m.communicator = k.communicator
CROSS JOIN absent x ON x.collective_id = p.collective_id AND x.pe = m.world_peer
CROSS JOIN mpi_processes peer ON peer.snapshot_id = x.snapshot_id AND peer.world_rank = m.world_peer
WHERE x.snapshot_id IN (SELECT snapshot_id FROM present);

-- They have skipped it if other members did make the call: data that one sent lies unreceived, or is being passed on
-- from the root, or several ranks are inside and all wait for one.
UPDATE rooted_calls SET is_skipped = 1 WHERE collective_id IN (
  SELECT collective_id FROM parts t JOIN collectives c USING (collective_id) GROUP BY collective_id
  HAVING max(is_forwarded) OR c.pe_count > 1 AND min(pe) = max(pe) AND pe <> root OR EXISTS (
    SELECT 1 FROM members e CROSS JOIN mpi_collective_messages m USING (snapshot_id)
    WHERE e.collective_id = t.collective_id AND m.direction = 'unexpected' AND m.communicator = t.communicator AND m.tag = t.tag));
DELETE FROM absent WHERE collective_id IN (SELECT collective_id FROM rooted_calls WHERE is_skipped)
  AND snapshot_id IN (SELECT snapshot_id FROM present) AND (collective_id, pe) IN (SELECT collective_id, pe FROM parts) IS NOT TRUE;
UPDATE absent SET evidence = printf('The call still waits for PE %d.', pe)
WHERE (collective_id, pe) IN (SELECT collective_id, pe FROM parts);

-- Otherwise those inside are alone in the call. But a root usually starts with the member after itself, so one that
-- waits only for later members may have had the data of the others.
DELETE FROM rooted_calls WHERE NOT is_skipped AND collective_id IN (
  SELECT collective_id FROM parts t WHERE NOT is_from_root OR pe = (
    SELECT coalesce(min(CASE WHEN e.pe > t.root THEN e.pe END), min(e.pe)) FROM members e WHERE e.collective_id = t.collective_id));
