-- Every rank waits for PyTorch's lock on a build folder, so none of them holds it.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('stale_lock_file', 610, 'wait',
  'A build that was killed leaves its `lock` file behind. Unless another job is building, remove it from the '
  || 'extension''s folder, which is usually under ~/.cache/torch_extensions.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM python_frames WHERE file GLOB '*/torch/utils/file_baton.py');

WITH ranks AS (
  SELECT a.*, EXISTS (SELECT 1 FROM python_frames y WHERE y.snapshot_id = a.snapshot_id AND y.tid = a.tid
    AND y.function = 'wait' AND y.file GLOB '*/torch/utils/file_baton.py') AS is_waiting
  FROM activities a JOIN rounds r USING (round_id)
  WHERE r.missing_pes IS NULL AND (a.pe IS NOT NULL OR r.process_count = 1))
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'stale_lock_file', round_id, 'suspected', min(fault_key),
  printf('A lock file that no process of the job holds keeps %s waiting.', coalesce(pe_list(pe), label)),
  list_of(sentence(label || ' ' || description), ' ', 1)
FROM ranks GROUP BY round_id HAVING min(is_waiting AND is_still);
