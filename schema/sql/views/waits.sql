-- The words of each wait set. Join it to `wave_classes` to reach waits without visiting waves.
CREATE VIEW wait_words AS SELECT
  r.wait_set_id, -- the set
  r.run,         -- its row in `wait_runs`
  r.snapshot_id, -- the process
  r.address + n * r.stride AS address, -- of the word; an offset if `in_lds`
  r.size,        -- in bytes
  r.value,       -- what it holds
  r.op,          -- the wait ends when `value op awaited`; NULL if the test is not that simple
  r.awaited,     -- NULL if `op` is
  r.is_signed,   -- 1 if both are sign-extended and compared as signed
  r.lanes << (n * r.lane_step) AS lanes, -- the mask of lanes that poll it
  r.is_lock,     -- 1 if an atomic takes the word when it is free
  r.in_lds,      -- 1 if the word is in the workgroup's LDS
  CASE
    WHEN r.region IS NULL THEN NULL
    WHEN (r.offset + n * r.stride) % r.element_size = 0
      THEN printf('%s[%d]', r.region, (r.offset + n * r.stride) / r.element_size)
    WHEN r.offset + n * r.stride = 0 AND r.region_kind NOT IN ('heap', 'lds') THEN r.region
    ELSE printf('%s+0x%x', r.region, r.offset + n * r.stride)
  END AS name,   -- such as `heap+0x28` or `barrier_sync[2]`; NULL if nothing names the address
  r.region_kind, -- `lds`, `variable`, `argument`, or a `kind` of `regions`; NULL if unnamed
  r.region,      -- the region's name, the same in every PE; NULL if unnamed
  r.offset + n * r.stride AS offset, -- bytes into the region; NULL if unnamed
  (r.offset + n * r.stride) / r.element_size AS slot -- its index if the region is an array; otherwise NULL
FROM wait_runs r CROSS JOIN numbers ON n < r.word_count;

-- The words that a wave reads on every turn of its loop, and that decide when it leaves.
CREATE VIEW polled_words AS SELECT
  w.wave_id,      -- the wave
  x.address,      -- of the word; an offset if `in_lds`
  x.size,         -- in bytes
  x.value,        -- what it holds
  x.op,           -- the wait ends when `value op awaited`; NULL if the test is not that simple
  x.awaited,      -- NULL if `op` is
  x.is_signed,    -- 1 if both are sign-extended and compared as signed
  x.lanes,        -- the mask of lanes that poll it
  x.is_lock,      -- 1 if an atomic takes the word when it is free
  x.in_lds,       -- 1 if the word is in the workgroup's LDS
  c.has_deadline, -- 1 if the loop also ends on the clock
  x.name,         -- such as `heap+0x28` or `barrier_sync[2]`; NULL if nothing names the address
  x.region_kind,  -- `lds`, `variable`, `argument`, or a `kind` of `regions`; NULL if unnamed
  x.region,       -- the region's name, the same in every PE; NULL if unnamed
  x.offset,       -- bytes into the region; NULL if unnamed
  x.slot,         -- its index if the region is an array; otherwise NULL
  c.snapshot_id,  -- the process
  c.group_id,     -- the wave's group
  c.state         -- the wave's state: `waiting`, or `running` if the condition already holds
FROM wave_rows w
JOIN wave_classes c ON c.class_id = w.class_id
  AND w.wave_id BETWEEN c.first_wave_id AND c.last_wave_id
JOIN wait_words x ON x.wait_set_id = c.wait_set_id;

-- What each waiting wave waits for, a row for each word. The columns are those of `polled_words`.
CREATE VIEW waits AS SELECT * FROM polled_words WHERE state = 'waiting';

-- The words of waves that are in a wait loop whose condition already holds in the dump. The columns
-- are those of `polled_words`.
CREATE VIEW satisfied_waits AS SELECT * FROM polled_words WHERE state = 'running';
