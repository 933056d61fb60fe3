-- A wave is in a wait whose condition holds in the dump. That explains a hang only if two looks agree.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('condition_holds', 770, 'wait',
  'If the wave stays there, check the scope of the store and its fences: stopping the GPU may have flushed it.');

WITH found AS (
  SELECT snapshot_id, group_id, min(k.wait_set_id) AS wait_set_id
  FROM places p CROSS JOIN wave_classes k USING (snapshot_id, group_id)
  WHERE p.running AND k.state = 'running' AND k.wait_set_id IS NOT NULL
  GROUP BY snapshot_id, group_id)
INSERT INTO findings (kind, snapshot_id, group_id, explains_hang, certainty, fault_key, message, evidence)
SELECT 'condition_holds', snapshot_id, f.group_id, is_still, 'suspected', g.fault_key,
  printf('In %s, the condition that %s waits for already holds: %s.', label, place,
    CASE WHEN is_still THEN 'the waves do not see the write'
      ELSE 'either the waves do not see the write, or they are not stuck' END),
  (SELECT printf('%s holds %s%s.%s', coalesce(w.name, hex64(w.address)), word_text(w.value, w.is_signed),
     ', and the wait is for ' || w.op || ' ' || word_text(w.awaited, w.is_signed),
     CASE WHEN is_still THEN ' The waves were there in the earlier snapshot too.' END)
   FROM wait_words w WHERE w.wait_set_id = f.wait_set_id LIMIT 1)
FROM found f JOIN activities USING (snapshot_id) JOIN group_places g ON g.group_id = f.group_id;
