WITH advice(name, priority, hint) AS (VALUES
  ('rccl_step', 50, 'RCCL waits for a neighbour in its ring or tree to take a step. Follow the neighbours to a rank that has not launched this collective.'),
  ('rccl_flag', 50, 'RCCL waits for a neighbour''s data and flag, or for room to send. If the sender is past its store, the store is not visible here.'),
  ('rccl_barrier', 50, 'It is at one of RCCL''s barriers within a workgroup, so it only follows another wave. Look at that wave.'),
  ('rccl_spin', 20, 'It is in one of RCCL''s wait loops, which check an abort flag as they turn.')
), frames(name, scope, base_name) AS (VALUES
  ('rccl_step', 'Primitives<*', 'waitPeer'),
  ('rccl_flag', 'Primitives<*', 'readLL*'),
  ('rccl_flag', 'Primitives<*', 'waitSend'),
  ('rccl_flag', 'Primitives<*', 'recvReduceSendCopy'),
  ('rccl_barrier', 'Primitives<*', '*[bB]arrier'),
  ('rccl_barrier', 'rcclSubBarrier*', 'sync'),
  ('rccl_spin', '*', 'checkAbort')
)
INSERT INTO hint_rules (name, scope, base_name, priority, hint)
SELECT name, scope, base_name, priority, hint FROM frames CROSS JOIN advice USING (name);
