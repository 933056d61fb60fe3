SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM regions WHERE name = 'world_sync');

-- A barrier's slots are numbered by the PE that writes each. So a polled slot shows that its PE has not
-- signalled, even if that PE has no dump.
CREATE TEMP TABLE unset_slots AS
SELECT p.collective_id, p.pe AS waiter, w.offset / 8 AS pe, w.name, w.value, w.awaited
FROM present p CROSS JOIN notable_waits n USING (snapshot_id, group_id)
CROSS JOIN wait_words w USING (wait_set_id, run)
WHERE w.region = 'world_sync' AND w.op IS NOT NULL;

INSERT OR REPLACE INTO absent (collective_id, pe, round_id, snapshot_id, certainty, evidence)
SELECT collective_id, pe, c.round_id, m.snapshot_id, CASE WHEN m.is_seen THEN 'shown' ELSE 'suspected' END,
  printf('PE %d has no signal from it: %s holds %d, and must reach %d.', min(waiter), s.name, value, awaited)
FROM unset_slots s JOIN members m USING (collective_id, pe) JOIN collectives c USING (collective_id)
WHERE m.is_outside GROUP BY collective_id, pe;
