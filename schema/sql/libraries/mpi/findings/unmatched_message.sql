-- A receive in a cycle of waits cannot match what its peer has sent: the tag or the communicator differs.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('unmatched_message', 390, 'usage', 'wait_cycle',
  'Give the send and the receive the same tag and communicator, or make the receives in the order of the sends.');

-- What was sent has arrived as an unexpected message, or its sender is still in the call.
CREATE TEMP TABLE found AS
SELECT a.snapshot_id, a.pe, a.label, a.description, a.fault_key, w.peer_pe, w.tag, sent.tag AS sent_tag,
  sent.communicator <> w.communicator AS is_elsewhere, min(sent.communicator <> w.communicator)
FROM mpi_waits w CROSS JOIN actors a USING (actor_id) JOIN mpi_processes own ON own.snapshot_id = a.snapshot_id
CROSS JOIN mpi_messages sent ON sent.snapshot_id IN (a.snapshot_id, w.peer_id)
WHERE w.direction = 'receive' AND a.role = 'cycle' AND NOT w.is_matched
  AND CASE sent.snapshot_id WHEN a.snapshot_id THEN sent.direction = 'unexpected' AND sent.world_peer = w.world_peer
    ELSE sent.direction = 'send' AND sent.world_peer = own.world_rank END
  AND (sent.tag <> w.tag OR sent.communicator <> w.communicator)
GROUP BY a.actor_id;

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'unmatched_message', snapshot_id, 'shown', fault_key,
  printf('PE %d waits for %s from PE %d, which has sent it %s%s.', pe, coalesce('tag ' || tag, 'a message'), peer_pe,
    coalesce('tag ' || sent_tag, 'one'), CASE WHEN is_elsewhere THEN ' on another communicator' ELSE ' instead' END),
  printf('%s %s', sentence(label || ' ' || description),
    (SELECT sentence(k.label || ' ' || k.description) FROM round_members m JOIN activities k USING (round_id)
     WHERE m.snapshot_id = found.snapshot_id AND k.pe = peer_pe))
FROM found;

INSERT INTO suspects SELECT round_id, 'unmatched_message', peer_pe FROM found JOIN round_members USING (snapshot_id);
