INSERT INTO hint_rules (name, scope, base_name, priority, hint) VALUES
  ('mori_wait', 'mori::*', 'Shmem*WaitUntil*', 30, 'MORI waits for another PE to write a word. Look for the PE that should send it, and at its queue pairs.'),
  ('mori_quiet', 'mori::*', 'ShmemQuiet*', 50, 'MORI waits for the NIC to complete earlier work. Check the link to the peer, and that the lanes poll the queues they mean to.'),
  ('mori_quiet', 'mori::*', 'quietUntil', 50, 'MORI waits for the NIC to complete earlier work. Check the link to the peer, and that the lanes poll the queues they mean to.');
