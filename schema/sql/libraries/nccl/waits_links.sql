-- The connections whose two ends both have a running kernel.
CREATE TABLE nccl_links (
  communicator_id INTEGER NOT NULL, -- the communicator
  channel         INTEGER NOT NULL, -- the channel
  sender_id       INTEGER NOT NULL, -- a row of `nccl_operations`
  receiver_id     INTEGER NOT NULL, -- likewise
  has_proxy       INTEGER NOT NULL, -- 1 if a host thread relays it
  lead            INTEGER NOT NULL, -- by how many steps the sender's operation began after the receiver's
  goes_up         INTEGER NOT NULL, -- 1 if the receiver is the sender's parent in the channel's tree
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
  EXISTS (SELECT 1 FROM nccl_channels c WHERE c.snapshot_id = s.snapshot_id AND c.queue_id = s.queue_id
            AND c.packet_id = s.packet_id AND c.channel = s.channel AND c.tree_parent = s.peer),
  CASE WHEN s.tail > r.tail AND s.tail > s.first_step
      THEN printf('%s has sent up to step %d, and %s sees only %d.', a.label, s.tail, b.label, r.tail)
    WHEN s.has_first_line > r.has_first_line AND s.first_step = r.first_step
      THEN printf('%s has sent step %d, and %s does not see it.', a.label, s.first_step + 1, b.label)
    WHEN r.head > s.head AND NOT s.has_proxy AND NOT r.has_proxy
      THEN printf('%s has consumed up to step %d, and %s sees only %d.', b.label, r.head, a.label, s.head)
  END
FROM nccl_operations one CROSS JOIN nccl_connections s USING (snapshot_id, queue_id, packet_id)
CROSS JOIN nccl_operations other ON other.communicator_id = one.communicator_id AND other.rank = s.peer
CROSS JOIN nccl_connections r ON r.snapshot_id = other.snapshot_id AND r.queue_id = other.queue_id
  AND r.packet_id = other.packet_id AND r.channel = s.channel AND r.peer = one.rank
CROSS JOIN round_members a ON a.snapshot_id = one.snapshot_id CROSS JOIN round_members b ON b.snapshot_id = other.snapshot_id
WHERE s.direction = 'send' AND r.direction = 'receive' AND s.has_proxy = r.has_proxy
  AND (one.operation IS 'SendRecv') = (other.operation IS 'SendRecv');

-- Each wait for data on a relayed link whose two ends run the same function on the same count.
CREATE TEMP VIEW starved AS
SELECT l.*, w.steps, s.algorithm, s.root IS r.root AS has_same_root, a.label AS sender, b.label AS receiver
FROM nccl_links l JOIN nccl_operations s ON s.operation_id = sender_id JOIN nccl_operations r ON r.operation_id = receiver_id
CROSS JOIN nccl_waits w ON w.operation_id = receiver_id AND w.channel = l.channel AND w.peer = s.rank AND w.awaits = 'data'
CROSS JOIN round_members a ON a.snapshot_id = s.snapshot_id CROSS JOIN round_members b ON b.snapshot_id = r.snapshot_id
WHERE l.has_proxy AND s.function_id = r.function_id AND s.elements IS r.elements;

-- A proxy delivers only what the receiver has asked for, and stalls on a message that is larger than that.
INSERT INTO nccl_broken_links
SELECT communicator_id, sender_id, receiver_id, has_proxy, min(channel), discrepancy FROM nccl_links
WHERE discrepancy IS NOT NULL AND (NOT has_proxy OR (sender_id, receiver_id, channel) IN (
  SELECT sender_id, receiver_id, channel FROM starved WHERE has_same_root AND lead = 0))
GROUP BY sender_id, receiver_id;

-- A sender may finish its part, or the whole operation, while its data is still with a proxy.
INSERT INTO nccl_broken_links
SELECT communicator_id, sender_id, receiver_id, has_proxy, min(channel),
  printf('%s has sent %d steps of the operation, and %s still waits for step %d.', sender, lead, receiver, steps)
FROM starved WHERE has_same_root AND steps BETWEEN 1 AND lead
  AND (sender_id, receiver_id) IN (SELECT sender_id, receiver_id FROM nccl_broken_links) IS NOT TRUE
GROUP BY sender_id, receiver_id;

-- LL keeps no count of what was sent. But in a ring that all have joined, each rank waits for a later step
-- than the one before it, except behind the link that is stalled.
INSERT INTO nccl_broken_links
SELECT communicator_id, sender_id, receiver_id, has_proxy, min(l.channel),
  printf('%s waits for step %d of the operation, though %s has gone on to wait for step %d.',
    receiver, l.steps, sender, x.steps)
FROM starved l
CROSS JOIN nccl_waits x ON x.operation_id = sender_id AND x.channel = l.channel AND x.awaits = 'data' AND x.steps > l.steps
WHERE lead = 0 AND algorithm = 'ring' AND communicator_id NOT IN (SELECT communicator_id FROM nccl_broken_links)
GROUP BY sender_id, receiver_id;
