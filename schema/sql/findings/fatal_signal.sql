-- A thread was about to die of a signal.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('fatal_signal', 110, 'fault', 'verdict',
  'Start from the signalled thread''s backtrace.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM snapshots WHERE signal);

WITH fatal(signal, name) AS (
  VALUES (4, 'SIGILL'), (5, 'SIGTRAP'), (6, 'SIGABRT'), (7, 'SIGBUS'), (8, 'SIGFPE'), (11, 'SIGSEGV'), (31, 'SIGSYS')),
found AS (
  SELECT s.snapshot_id, a.label, fatal.name, t.tid, t.fault_address, f.function, f.module
  FROM snapshots s CROSS JOIN fatal USING (signal) JOIN activities a USING (snapshot_id)
  LEFT JOIN threads t ON t.snapshot_id = s.snapshot_id AND t.tid = s.signalled_tid
  LEFT JOIN thread_frames f ON f.snapshot_id = t.snapshot_id AND f.tid = t.tid AND f.depth = (
    SELECT min(k.depth) FROM thread_frames k WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid
      AND k.module NOT GLOB 'libc[.-]*' AND k.module NOT GLOB 'libpthread*'))
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'fatal_signal', snapshot_id, 'shown', printf('%s in %s', name, function),
  printf('%s got %s%s.', label, name, ' in ' || coalesce(function, module)),
  printf('%s%s.', coalesce('Thread ' || tid || ' took the signal', 'The dump records the signal'),
    ', for the address ' || hex64(fault_address))
FROM found;
