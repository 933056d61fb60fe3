SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM compared);

-- Compares the readings of each snapshot with those of the one before it.
INSERT OR IGNORE INTO movements
SELECT snapshot_id, subject, count(change) > 0, min(change) FROM (
  SELECT m.snapshot_id, now.subject,
    CASE WHEN now.value <> before.value OR before.item IS NULL AND NOT now.is_optional
      THEN printf('%s went from %s to %s', now.item, coalesce(before.value, 'none'), now.value) END AS change
  FROM round_members m CROSS JOIN readings now USING (snapshot_id)
  LEFT JOIN readings before
    ON before.snapshot_id = m.earlier_id AND before.subject = now.subject AND before.item = now.item
  WHERE m.earlier_id IS NOT NULL
  UNION ALL
  SELECT m.snapshot_id, before.subject, printf('%s went from %s to none', before.item, before.value)
  FROM round_members m CROSS JOIN readings before ON before.snapshot_id = m.earlier_id
  WHERE NOT before.is_optional AND NOT EXISTS (
    SELECT 1 FROM readings now
    WHERE now.snapshot_id = m.snapshot_id AND now.subject = before.subject AND now.item = before.item))
GROUP BY snapshot_id, subject;

-- If either snapshot lacks the GPU's state, whether the waves moved is unknown.
DELETE FROM movements WHERE subject IN ('waves', 'polled words') AND snapshot_id IN (
  SELECT snapshot_id FROM round_members WHERE snapshot_id IN gpu_gaps OR earlier_id IN gpu_gaps);

-- So is everything, if either file is damaged.
WITH damaged AS (SELECT snapshot_id FROM problems WHERE part = 'file')
DELETE FROM movements
WHERE snapshot_id IN (SELECT snapshot_id FROM round_members WHERE snapshot_id IN damaged OR earlier_id IN damaged);
