-- The rocSHMEM library of each process. A process in which none was found has no row.
CREATE TABLE runtimes (
  snapshot_id  INTEGER PRIMARY KEY, -- the process
  initialized  INTEGER, -- 0 before `rocshmem_init` has made its backend, else 1; NULL if unknown
  pe           INTEGER, -- its PE; NULL if unknown
  pe_count     INTEGER, -- how many PEs there are; NULL if unknown
  backend      TEXT,    -- `ipc`, `ro`, `gda` or `gpu_ib`; NULL if unknown
  provider     TEXT,    -- GDA's NIC: `mlx5`, `bnxt` or `ionic`; NULL if unknown or not GDA
  heap_address INTEGER, -- the symmetric heap; NULL if unknown
  heap_size    INTEGER, -- in bytes; NULL if unknown
  source       TEXT NOT NULL, -- the best source of these: `host debug info`, `device debug info`,
                              -- `constmem` or `symbols`
  counters     TEXT NOT NULL  -- `present`, `no profile` (built without `PROFILE`), `no debug info`
                              -- or `unreadable`
);

-- Named ranges of addresses. They may nest, and the smallest that holds an address names it.
CREATE TABLE regions (
  snapshot_id  INTEGER NOT NULL, -- the process
  address      INTEGER NOT NULL, -- the first byte
  size         INTEGER NOT NULL, -- in bytes
  kind         TEXT NOT NULL,    -- `heap`, `peer_heap`, `sync`, `queue_pair`, `ring` or `lock`
  name         TEXT NOT NULL,    -- the same in every PE, such as `heap`, `barrier_sync` or `qp[3].sq.lock`
  element_size INTEGER, -- bytes for each slot of an array; otherwise NULL
  owner_pe     INTEGER, -- the PE whose memory it is; NULL if unknown
  array_id     INTEGER, -- its row in `sync_arrays`; otherwise NULL
  pair_id      INTEGER, -- its row in `queue_pairs`; otherwise NULL
  ring_id      INTEGER  -- its row in `ro_rings`; otherwise NULL
);
CREATE INDEX regions_by_address ON regions (snapshot_id, address);

-- The teams that each process is in. Member k is the PE `pe_start + k * stride`; member 0 is the
-- root of barriers.
CREATE TABLE teams (
  snapshot_id       INTEGER NOT NULL, -- the process
  team_id           INTEGER NOT NULL, -- within the snapshot; 0 is the world team
  name              TEXT NOT NULL,    -- `world`, `shared` or such as `team2`, after `pool_index`
  address           INTEGER, -- its `rocshmem_team_t`; NULL without debug info
  pe_start          INTEGER, -- NULL if unknown
  stride            INTEGER, -- NULL if unknown
  size              INTEGER, -- how many members; NULL if unknown
  member            INTEGER, -- this PE's number in the team; NULL if unknown
  pool_index        INTEGER, -- with `pe_start`, identifies the team across PEs; NULL for RO
  alltoall_sequence INTEGER, -- how many alltoall calls it has made; NULL if the library keeps no count
  PRIMARY KEY (snapshot_id, team_id)
) WITHOUT ROWID;

-- The pSync arrays through which IPC's and GDA's collectives signal.
CREATE TABLE sync_arrays (
  snapshot_id INTEGER NOT NULL, -- the process
  array_id    INTEGER NOT NULL, -- within the snapshot
  name        TEXT NOT NULL,    -- as in `regions`, such as `barrier_sync` or `world.reduce_pSync`
  kind        TEXT NOT NULL,    -- `barrier_all`, `barrier`, `broadcast`, `reduce` or `alltoall`
  team_id     INTEGER NOT NULL, -- its team; 0 for `barrier_all`
  owner_pe    INTEGER, -- the PE whose memory it is; NULL if unknown
  is_peer     INTEGER NOT NULL, -- 1 for the root's array, as IPC maps it into this process; else 0
  address     INTEGER NOT NULL, -- of slot 0
  slot_count  INTEGER NOT NULL, -- how many slots; for `barrier_all`, at most one for each PE
  slot_size   INTEGER NOT NULL, -- in bytes
  readable    INTEGER NOT NULL, -- 1 if all of it was read, so that a slot with no row holds 0
  PRIMARY KEY (snapshot_id, array_id)
) WITHOUT ROWID;

-- The slots of sync arrays that are not 0.
CREATE TABLE sync_slots (
  snapshot_id INTEGER NOT NULL, -- the process
  array_id    INTEGER NOT NULL, -- the array
  slot        INTEGER NOT NULL, -- counts from 0
  value       INTEGER NOT NULL, -- what it holds
  PRIMARY KEY (snapshot_id, array_id, slot)
) WITHOUT ROWID;

-- The call counters of a library built with `PROFILE`, summed over all contexts, the default ones
-- included. Counters that are 0 have no row. Most device counters rise once for each work-item.
CREATE TABLE counters (
  snapshot_id   INTEGER NOT NULL, -- the process
  side          TEXT NOT NULL,    -- `device` or `host`
  position      INTEGER NOT NULL, -- its number in the library's enumeration
  name          TEXT NOT NULL,    -- the library's own, such as `NUM_BARRIER_ALL`
  value         INTEGER NOT NULL, -- the sum
  default_value INTEGER, -- the default context's share; NULL if that could not be read
  complete      INTEGER NOT NULL, -- 0 if a context could not be read, so that the sum may be low
  PRIMARY KEY (snapshot_id, side, position)
) WITHOUT ROWID;

-- GDA's queue pairs, whether or not a wave polls them, less those that were never used. Positions in
-- a send queue are the NIC's own: they wrap at 65,536 for mlx5, `depth` for bnxt and 2^24 for ionic.
CREATE TABLE queue_pairs (
  snapshot_id    INTEGER NOT NULL, -- the process
  pair_id        INTEGER NOT NULL, -- within the snapshot; `qp[N]` in `regions`
  context        INTEGER NOT NULL, -- 0 for the default context, then those of the pool from 1
  peer           INTEGER, -- the PE at the other end; NULL if unknown
  nic            TEXT NOT NULL,    -- `mlx5`, `bnxt` or `ionic`
  address        INTEGER NOT NULL, -- of the object that the GPU uses: `this` in its methods
  depth          INTEGER, -- the send queue's size; NULL if unknown
  posted         INTEGER, -- the position up to which work is queued; NULL if unknown
  doorbell       INTEGER, -- the position that the NIC was told of; NULL if no memory records it
  completed      INTEGER, -- the position up to which it has finished, well or not; NULL if unknown
  outstanding    INTEGER, -- operations posted and not finished; NULL if unknown
  lock_address   INTEGER, -- the send queue's lock; NULL if it has none
  locked         INTEGER, -- 1 if that is held; NULL if unknown
  operation      TEXT,    -- the oldest unfinished or the failed one, such as `write`; NULL if none or unknown
  remote_address INTEGER, -- its target, in the peer's address space; NULL likewise
  remote_offset  INTEGER, -- that as an offset in the peer's heap; NULL if outside it or unknown
  failed         INTEGER, -- 1 if a completion reports an error; NULL if it could not be read
  error_code     INTEGER, -- the NIC's number for that error; otherwise NULL
  error          TEXT,    -- its meaning; otherwise NULL
  PRIMARY KEY (snapshot_id, pair_id)
) WITHOUT ROWID;

-- The reverse-offload backend's command rings that have been used, one for each context.
CREATE TABLE ro_rings (
  snapshot_id  INTEGER NOT NULL, -- the process
  ring_id      INTEGER NOT NULL, -- 0 for the default context, then those of the pool from 1
  address      INTEGER NOT NULL, -- of its `BlockHandle`
  size         INTEGER, -- how many commands fit; NULL if unknown
  write_index  INTEGER, -- how many the GPU has written; NULL if unknown
  read_index   INTEGER, -- how many the host's polling thread has taken; NULL if unknown
  lock_address INTEGER, -- the ring's lock; NULL if unknown
  locked       INTEGER, -- 1 if that is held; NULL if unknown
  PRIMARY KEY (snapshot_id, ring_id)
) WITHOUT ROWID;

-- Commands in those rings that may be unfinished. A caller clears its status byte when it has seen
-- it set, so only a wave that still polls the byte shows that a `taken` one is: see `pending_commands`.
CREATE TABLE ro_commands (
  snapshot_id    INTEGER NOT NULL, -- the process
  ring_id        INTEGER NOT NULL, -- the ring
  position       INTEGER NOT NULL, -- how many commands came before it in the ring
  stage          TEXT NOT NULL,    -- `queued` (the polling thread has not taken it), or `taken` (it
                                   -- has; it is the last to use its status byte, which is 0)
  command        TEXT,    -- the library's name less `RO_NET_`, such as `PUT`; NULL if unknown
  target_pe      INTEGER, -- NULL for a collective, a fence or a quiet
  destination    INTEGER, -- the address written; NULL if it has none
  source         INTEGER, -- the address read; NULL if it has none
  size           INTEGER, -- bytes, or elements for a collective; NULL if it has none
  status_address INTEGER, -- the byte that its caller polls; NULL if it has none or that is unknown
  PRIMARY KEY (snapshot_id, ring_id, position)
) WITHOUT ROWID;
