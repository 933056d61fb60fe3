-- The mbarriers that waves of the latest rounds wait on. The hardware keeps its counts negated.
CREATE TABLE mbarrier_waits (
  snapshot_id       INTEGER NOT NULL, -- the process
  group_id          INTEGER NOT NULL, -- the group
  class_id          INTEGER NOT NULL, -- the waves
  address           INTEGER NOT NULL, -- its offset in shared memory
  phase             INTEGER NOT NULL, -- the parity of the phase that is under way
  expected_arrivals INTEGER NOT NULL, -- how many each phase needs
  missing_arrivals  INTEGER NOT NULL, -- how many this one still lacks
  missing_bytes     INTEGER NOT NULL, -- what copies have yet to deliver; negative if they delivered too much
  lack              TEXT -- those in words; NULL only until it is filled in
);
CREATE INDEX mbarrier_waits_by_group ON mbarrier_waits (snapshot_id, group_id);
SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM devices WHERE vendor = 'nvidia');

INSERT INTO mbarrier_waits
SELECT c.snapshot_id, c.group_id, c.class_id, r.address, r.value < 0, -(r.value >> 1) & 0xfffff,
  -(r.value >> 43) & 0xfffff, -(r.value << 22 >> 43), NULL
FROM wait_runs r CROSS JOIN wave_classes c ON c.wait_set_id = r.wait_set_id
WHERE r.is_mbarrier AND c.state = 'waiting' AND +c.snapshot_id IN (SELECT snapshot_id FROM places);

UPDATE mbarrier_waits SET lack = printf('the mbarrier at shared+0x%x ', address) || CASE
  WHEN missing_bytes < 0 AND NOT missing_arrivals THEN printf('got %d bytes too many', -missing_bytes)
  WHEN missing_bytes <= 0 THEN printf('lacks %d of %d arrivals', missing_arrivals, expected_arrivals)
  WHEN NOT missing_arrivals THEN printf('lacks %d bytes', missing_bytes)
  ELSE printf('lacks %d of %d arrivals and %d bytes', missing_arrivals, expected_arrivals, missing_bytes) END;

UPDATE actors SET description = printf('is in %s, where %s.', place, (
  SELECT lack FROM mbarrier_waits m WHERE m.snapshot_id = actors.snapshot_id AND m.group_id = actors.group_id))
WHERE kind = 'waves' AND state = 'waiting'
  AND (snapshot_id, group_id) IN (SELECT snapshot_id, group_id FROM mbarrier_waits);
