INSERT INTO hint_rules (name, scope, base_name, priority, hint) VALUES
  ('deepep_barrier', '*deep_ep*', 'barrier_block', 40, 'DeepEP''s barrier within a node. Each active lane polls the word of a rank that has not arrived.'),
  ('deepep_barrier', '*deep_ep*', 'barrier_device', 40, 'DeepEP''s barrier within a node. Each active lane polls the word of a rank that has not arrived.'),
  ('deepep_kernel', '*deep_ep*', '*dispatch*', 10, 'A DeepEP kernel, which waits in loops of its own for counts and queue positions from other ranks. Follow them to the first sender that is stuck.'),
  ('deepep_kernel', '*deep_ep*', '*combine*', 10, 'A DeepEP kernel, which waits in loops of its own for counts and queue positions from other ranks. Follow them to the first sender that is stuck.');
