WITH advice(name, side, priority, hint) AS (VALUES
  ('rccl_step', 'gpu', 50, 'RCCL waits for a neighbour in its ring or tree to take a step. Follow the neighbours to a rank that has not launched this collective.'),
  ('rccl_flag', 'gpu', 50, 'RCCL waits for a neighbour''s data and flag, or for room to send. If the sender is past its store, the store is not visible here.'),
  ('rccl_barrier', 'gpu', 50, 'It is at one of RCCL''s barriers within a workgroup, so it only follows another wave. Look at that wave.'),
  ('rccl_spin', 'gpu', 20, 'It is in one of RCCL''s wait loops, which check an abort flag as they turn.')
), frames(name, scope, base_name, caller) AS (VALUES
  ('rccl_step', 'Primitives<*', 'waitPeer', NULL),
  ('rccl_flag', 'Primitives<*', 'readLL*', NULL),
  ('rccl_flag', 'Primitives<*', 'waitSend', NULL),
  ('rccl_flag', 'Primitives<*', 'recvReduceSendCopy', NULL),
  ('rccl_barrier', 'Primitives<*', '*[bB]arrier', NULL),
  ('rccl_barrier', 'rcclSubBarrier*', 'sync', NULL),
  ('rccl_spin', '*', 'checkAbort', NULL)
)
INSERT INTO hint_rules (name, side, scope, base_name, caller, priority, hint)
SELECT name, side, scope, base_name, caller, priority, hint FROM frames CROSS JOIN advice USING (name);
