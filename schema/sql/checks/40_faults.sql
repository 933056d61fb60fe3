-- Processes and waves that have failed outright.

-- when: EXISTS (SELECT 1 FROM places WHERE state = 'stopped')
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, workgroup_id, certainty, fault_key, message, evidence)
SELECT 'gpu_fault', p.round_id, p.snapshot_id, p.pe, p.group_id, w.workgroup_id, 'shown',
  printf('%s in %s', p.reason, g.fault_key),
  printf('%s has a GPU fault in %s: %s.', p.label, g.place, p.reason),
  printf('%d wave(s) stopped there; the first is wave %d, at pc %s.', p.wave_count, w.wave_id, hex64(w.pc))
FROM places p JOIN group_places g USING (group_id)
CROSS JOIN snapshot_groups sg ON sg.snapshot_id = p.snapshot_id AND sg.group_id = p.group_id
CROSS JOIN wave_rows w ON w.wave_id = sg.first_wave_id
WHERE p.state = 'stopped';

-- when: EXISTS (SELECT 1 FROM snapshots WHERE signal OR forked_after_gpu_init)
WITH fatal(signal, name) AS (
  VALUES (4, 'SIGILL'), (5, 'SIGTRAP'), (6, 'SIGABRT'), (7, 'SIGBUS'), (8, 'SIGFPE'),
    (11, 'SIGSEGV'), (31, 'SIGSYS'))
INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'fatal_signal', a.round_id, a.snapshot_id, a.pe, 'shown', printf('%s in %s', fatal.name, f.function),
  printf('%s got %s%s.', a.label, fatal.name, ' in ' || coalesce(f.function, f.module)),
  coalesce('Thread ' || t.tid || ' took the signal', 'The dump records the signal')
    || coalesce(', for the address ' || hex64(t.fault_address), '') || '.'
FROM snapshots s CROSS JOIN fatal ON fatal.signal = s.signal JOIN activities a USING (snapshot_id)
LEFT JOIN threads t ON t.snapshot_id = s.snapshot_id AND t.tid = s.signalled_tid
LEFT JOIN thread_frames f ON f.snapshot_id = t.snapshot_id AND f.tid = t.tid AND f.depth = (
  SELECT min(k.depth) FROM own_frames k WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid);

INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'forked_after_gpu_init', a.round_id, a.snapshot_id, s.pe, 'shown', '',
  printf('Process %d was forked after the GPU runtime started, so it cannot use the GPU.', s.pid),
  printf('It holds the runtime state of its parent%s, but the driver does not know it. It %s',
    ', process ' || s.parent_pid, a.description)
FROM snapshots s JOIN activities a USING (snapshot_id)
WHERE s.forked_after_gpu_init;
