-- A process was forked after the GPU runtime started. That explains a hang only if it waits for the GPU.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES
  ('forked_after_gpu_init', 520, 'fault', 'verdict',
   'The GPU runtime does not survive fork. Fork before it starts, or use exec or spawn.');

INSERT INTO findings (kind, snapshot_id, pe, explains_hang, certainty, fault_key, message, evidence)
SELECT 'forked_after_gpu_init', snapshot_id, s.pe, awaits_gpu, 'shown', '',
  printf('Process %d was forked after the GPU runtime started, so it cannot use the GPU.', pid),
  printf('It holds the runtime state of its parent%s, but the driver does not know it. It %s',
    ', process ' || parent_pid, description)
FROM snapshots s JOIN activities USING (snapshot_id) WHERE forked_after_gpu_init;
