-- The waits that several checks share.

-- The polled words that some check looks at, so that the rest are passed over once. The `+` keeps
-- SQLite from reading all the classes again for each word.
CREATE TEMP TABLE notable_waits AS
SELECT c.class_id, c.group_id, c.wave_count, c.first_wave_id, r.*,
  r.is_lock OR r.region_kind IS 'lock'
    OR coalesce(r.region GLOB '*lock' AND r.region_kind IN ('queue_pair', 'ring'), 0) AS awaits_lock
FROM wait_runs r CROSS JOIN wave_classes c ON c.wait_set_id = r.wait_set_id
WHERE c.state = 'waiting'
  AND (r.is_lock OR r.region_kind IN ('sync', 'peer_heap', 'queue_pair', 'ring', 'lock')
       OR r.op = '==' AND r.value > r.awaited)
  AND +c.snapshot_id IN (SELECT snapshot_id FROM activities)
ORDER BY c.class_id, r.run;
CREATE INDEX temp.notable_waits_by_snapshot ON notable_waits (snapshot_id, group_id);

-- How messages name the first word of each run.
CREATE TEMP VIEW run_names AS
SELECT wait_set_id, run, coalesce(name, hex64(address)) AS name FROM wait_words;
