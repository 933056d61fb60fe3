-- The host is in a call that waits for the GPU without saying so, while a kernel waits for a word.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('hidden_sync', 760, 'wait', 1,
  'Freeing memory, a blocking copy and loading a module wait for running kernels. If the kernel needs something '
  || 'that this thread does later, move the call.');

WITH found AS (
  SELECT a.*, t.call FROM activities a JOIN actors t ON t.actor_id = a.thread_id
  WHERE a.host_activity = 'hidden_sync' AND a.is_still AND t.root_id = a.waves_id
    AND a.waves_id IN (SELECT actor_id FROM open_waits))
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'hidden_sync', snapshot_id, group_id, 'suspected', printf('%s under %s', fault_key, call),
  printf('In %s, %s waits for a kernel that may itself be waiting for the host.', label, call),
  printf('%s %s The host is in %s.', sentence(label), description, host_place)
FROM found;
