INSERT INTO hint_rules (name, base_name, priority, hint) VALUES
  ('nvshmem_barrier', 'nvshmem*_barrier*', 30, 'An NVSHMEM barrier. Every PE of the team must call it, with the same scope: thread, warp or block.'),
  ('nvshmem_barrier', 'nvshmem*_sync_all*', 30, 'An NVSHMEM barrier. Every PE of the team must call it, with the same scope: thread, warp or block.'),
  ('nvshmem_wait', 'nvshmem_*wait_until*', 35, 'It waits for another PE to write the word. Check that the writer uses this PE and this address, and reaches its put or signal.'),
  ('nvshmem_quiet', 'nvshmem*_quiet*', 40, 'It waits until its earlier puts are complete. Check the network, and that the host''s proxy thread runs.'),
  ('nvshmem_proxy', 'check_channel_availability', 45, 'It waits for room in the channel to the host''s proxy thread. Check that this thread runs, and the network.'),
  ('nvshmem_ibgda', '*ibgda_poll_cq*', 45, 'It waits for the NIC to complete earlier work. Check the link to the peer.');
