-- The reverse-offload commands that are known to be unfinished.
CREATE VIEW pending_commands AS SELECT
  c.snapshot_id,   -- the process
  c.ring_id,       -- the ring
  c.position,      -- how many commands came before it in the ring
  c.stage,         -- `queued` (it waits for this PE's polling thread) or `taken` (for MPI or a peer)
  c.command,       -- such as `PUT`; NULL if unknown
  c.target_pe,     -- NULL for a collective, a fence or a quiet
  c.destination,   -- the address written; NULL if it has none
  c.source,        -- the address read; NULL if it has none
  c.size,          -- bytes, or elements for a collective; NULL if it has none
  c.status_address -- the byte that its caller polls; NULL if it has none or that is unknown
FROM ro_commands c
WHERE c.stage = 'queued' OR (c.snapshot_id, c.status_address) IN (
  SELECT w.snapshot_id, w.address FROM wait_words w WHERE w.region_kind = 'ring');
