-- The kernels of RCCL or NCCL that are running or queued. A rank here is one of a communicator, and need
-- not be the PE. `nccl_operations` says what the running ones do.
CREATE TABLE nccl_kernels (
  snapshot_id  INTEGER NOT NULL, -- the process
  queue_id     INTEGER NOT NULL, -- with `packet_id`, its row in `dispatches`
  packet_id    INTEGER NOT NULL, -- see `queue_id`
  communicator INTEGER NOT NULL, -- the address of its device communicator
  rank         INTEGER NOT NULL, -- the process's rank in that
  rank_count   INTEGER NOT NULL, -- the communicator's size
  is_running   INTEGER NOT NULL, -- 0 if it has no waves
  layout       TEXT              -- the versions whose structures it has; NULL if unknown, or if it has no waves
);
CREATE INDEX nccl_kernels_by_snapshot ON nccl_kernels (snapshot_id);

-- The work of each workgroup of those kernels. A workgroup serves one channel.
CREATE TABLE nccl_channels (
  snapshot_id   INTEGER NOT NULL, -- the process
  queue_id      INTEGER NOT NULL, -- with `packet_id`, the kernel
  packet_id     INTEGER NOT NULL, -- see `queue_id`
  channel       INTEGER, -- its number; NULL if the layout is unknown
  ring_previous INTEGER, -- the rank that it receives from in a ring; NULL if unknown
  ring_next     INTEGER, -- the rank that it sends to; NULL if unknown
  is_send_recv  INTEGER, -- 0 for a collective; NULL if unknown
  function_id   INTEGER, -- the device function, by the build's own numbering; NULL if unknown
  function      TEXT,    -- its name, where the number alone gives it; otherwise NULL
  work_count    INTEGER, -- how many works its batch has; NULL before version 2.22
  elements      INTEGER, -- the count of the first collective; NULL if unknown
  root          INTEGER, -- its root, if it has one; NULL if unknown
  sequence      INTEGER, -- RCCL's opCount, which healthy ranks need not agree on; NULL for NCCL
  tree_parent   INTEGER  -- the rank above it in the channel's tree; NULL for the root, or if unknown
);
CREATE INDEX nccl_channels_by_kernel ON nccl_channels (snapshot_id, queue_id, packet_id);

-- The sends and receives that each channel is running.
CREATE TABLE nccl_transfers (
  snapshot_id INTEGER NOT NULL, -- the process
  queue_id    INTEGER NOT NULL, -- with `packet_id`, the kernel
  packet_id   INTEGER NOT NULL, -- see `queue_id`
  channel     INTEGER NOT NULL, -- the channel
  direction   TEXT NOT NULL,    -- `send` or `receive`
  peer        INTEGER NOT NULL, -- a rank
  bytes       INTEGER NOT NULL  -- before version 2.22, only this channel's share
);
CREATE INDEX nccl_transfers_by_kernel ON nccl_transfers (snapshot_id, queue_id, packet_id);

-- Each running channel's connections to its neighbours, as this process sees them. They count in steps.
CREATE TABLE nccl_connections (
  snapshot_id     INTEGER NOT NULL, -- the process
  queue_id        INTEGER NOT NULL, -- with `packet_id`, the kernel
  packet_id       INTEGER NOT NULL, -- see `queue_id`
  channel         INTEGER NOT NULL, -- the channel
  direction       TEXT NOT NULL,    -- `send` or `receive`
  peer            INTEGER NOT NULL, -- a rank
  has_proxy       INTEGER NOT NULL, -- 1 if a host thread relays it, as over a network
  first_step      INTEGER NOT NULL, -- where the running operation began
  tail            INTEGER, -- the steps that have been sent by the Simple protocol; NULL if not in the dump
  head            INTEGER, -- the steps that have been consumed; NULL likewise
  has_first_line  INTEGER, -- 1 if the operation's first LL or LL128 line has been sent; NULL likewise
  counter_address INTEGER NOT NULL, -- of the word that this end polls: a receiver's tail, or a sender's head
  ll_address      INTEGER, -- of a receiver's LL buffer; otherwise NULL
  ll_size         INTEGER NOT NULL, -- in bytes
  ll128_address   INTEGER, -- of a receiver's LL128 buffer; otherwise NULL
  ll128_size      INTEGER NOT NULL  -- in bytes
);
CREATE INDEX nccl_connections_by_kernel ON nccl_connections (snapshot_id, queue_id, packet_id, channel, peer);

-- The communicators that a capture found in the host's heap, whether or not they have a kernel.
CREATE TABLE nccl_host_communicators (
  snapshot_id  INTEGER NOT NULL, -- the process
  rank         INTEGER NOT NULL, -- its rank in the communicator
  rank_count   INTEGER NOT NULL, -- the communicator's size
  hash         INTEGER, -- the same on every member; NULL before version 2.15
  communicator INTEGER, -- as in `nccl_kernels`; NULL if it has no kernel
  launches     INTEGER  -- the host's opCount; from 2.27 only launches with proxy work count; NULL if unknown
);
CREATE INDEX nccl_host_communicators_by_snapshot ON nccl_host_communicators (snapshot_id);

-- The processes that have one rank in the largest communicators. It serves as the PE if no launcher gives one.
CREATE VIEW nccl_world_ranks AS
WITH ranks AS (
  SELECT snapshot_id, rank, rank_count FROM nccl_host_communicators
  UNION SELECT snapshot_id, rank, rank_count FROM nccl_kernels)
SELECT snapshot_id, -- the process
  rank,             -- its rank in them
  rank_count        -- their size
FROM ranks WHERE rank_count = (SELECT max(rank_count) FROM ranks) AND rank_count > 1
GROUP BY snapshot_id HAVING count(*) = 1;
