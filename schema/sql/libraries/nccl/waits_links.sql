-- The connections whose two ends both have a running kernel.
CREATE TABLE nccl_links (
  communicator_id INTEGER NOT NULL, -- the communicator
  channel         INTEGER NOT NULL, -- the channel
  sender_id       INTEGER NOT NULL, -- a row of `nccl_operations`
  receiver_id     INTEGER NOT NULL, -- likewise
  has_proxy       INTEGER NOT NULL, -- 1 if a host thread relays it
  lead            INTEGER NOT NULL, -- by how many steps the sender's operation began after the receiver's
  discrepancy     TEXT              -- what one end has written and the other does not see; NULL if nothing
);
CREATE INDEX nccl_links_by_communicator ON nccl_links (communicator_id);

-- The pairs of kernels between which data does not arrive.
CREATE TABLE nccl_broken_links (
  communicator_id INTEGER NOT NULL, -- the communicator
  sender_id       INTEGER NOT NULL, -- a row of `nccl_operations`
  receiver_id     INTEGER NOT NULL, -- likewise
  has_proxy       INTEGER NOT NULL, -- 1 if a host thread relays the link
  channel         INTEGER NOT NULL, -- the first channel that shows it
  discrepancy     TEXT NOT NULL     -- what shows it, in a sentence
);
CREATE INDEX nccl_broken_links_by_communicator ON nccl_broken_links (communicator_id);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

INSERT INTO nccl_links
SELECT one.communicator_id, s.channel, one.operation_id, other.operation_id, s.has_proxy OR r.has_proxy,
  s.first_step - r.first_step,
  CASE WHEN s.tail > r.tail AND s.tail > s.first_step
      THEN printf('Rank %d has sent up to step %d, and rank %d sees only %d.', one.rank, s.tail, other.rank, r.tail)
    WHEN s.has_first_line > r.has_first_line AND s.first_step = r.first_step
      THEN printf('Rank %d has sent step %d, and rank %d does not see it.', one.rank, s.first_step + 1, other.rank)
    WHEN r.head > s.head AND NOT s.has_proxy AND NOT r.has_proxy
      THEN printf('Rank %d has consumed up to step %d, and rank %d sees only %d.', other.rank, r.head, one.rank, s.head)
  END
FROM nccl_operations one CROSS JOIN nccl_connections s USING (snapshot_id, queue_id, packet_id)
CROSS JOIN nccl_operations other ON other.communicator_id = one.communicator_id AND other.rank = s.peer
CROSS JOIN nccl_connections r ON r.snapshot_id = other.snapshot_id AND r.queue_id = other.queue_id
  AND r.packet_id = other.packet_id AND r.channel = s.channel AND r.peer = one.rank
WHERE s.direction = 'send' AND r.direction = 'receive' AND s.has_proxy = r.has_proxy
  AND (one.operation IS 'SendRecv') = (other.operation IS 'SendRecv');

-- A proxy delivers only what the receiver has asked for, and stalls on a message that is larger than that.
INSERT INTO nccl_broken_links
SELECT l.communicator_id, sender_id, receiver_id, has_proxy, min(l.channel) AS channel, discrepancy
FROM nccl_links l
WHERE discrepancy IS NOT NULL AND (NOT has_proxy OR EXISTS (
  SELECT 1 FROM nccl_waits w JOIN nccl_operations r USING (operation_id) JOIN nccl_operations s ON s.operation_id = sender_id
  WHERE w.operation_id = receiver_id AND w.channel = l.channel AND w.peer = s.rank AND w.awaits = 'data'
    AND s.function_id = r.function_id AND s.elements IS r.elements AND s.root IS r.root AND lead = 0))
GROUP BY sender_id, receiver_id;

-- LL keeps no count of what was sent. But in a ring that all have joined, each rank waits for a later step
-- than the one before it, except behind the link that is stalled.
INSERT INTO nccl_broken_links
SELECT l.communicator_id, sender_id, receiver_id, has_proxy, min(l.channel),
  printf('Rank %d waits for step %d of the operation, though rank %d has gone on to wait for step %d.',
    r.rank, w.steps, s.rank, x.steps)
FROM nccl_links l JOIN nccl_operations s ON s.operation_id = sender_id JOIN nccl_operations r ON r.operation_id = receiver_id
CROSS JOIN nccl_waits w ON w.operation_id = receiver_id AND w.channel = l.channel AND w.peer = s.rank AND w.awaits = 'data'
CROSS JOIN nccl_waits x ON x.operation_id = sender_id AND x.channel = l.channel AND x.awaits = 'data' AND x.steps > w.steps
WHERE has_proxy AND lead = 0 AND s.algorithm = 'ring' AND s.function_id = r.function_id AND s.elements IS r.elements
  AND l.communicator_id NOT IN (SELECT communicator_id FROM nccl_broken_links)
GROUP BY sender_id, receiver_id;
