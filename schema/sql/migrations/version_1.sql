-- A saved database's rows are copied by table and column name, and all else is derived again. This
-- fills in the columns that version 1 lacks, where its other rows tell. It changes no newer row.

UPDATE devices SET vendor = 'amd' WHERE vendor IS NULL;

-- Later GPUs run waves of either size.
UPDATE workgroups SET lane_count = 64
WHERE lane_count IS NULL
  AND snapshot_id NOT IN (SELECT snapshot_id FROM devices WHERE target NOT GLOB 'gfx9*');
