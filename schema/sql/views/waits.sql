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
  (r.offset + n * r.stride) / r.element_size AS slot, -- its index if the region is an array; otherwise NULL
  r.field_mask,    -- the bits that are compared, if not all are; `op` is then NULL
  r.field_op,      -- compares those bits, shifted down to bit 0; NULL without a mask
  r.field_awaited, -- what they are compared with; NULL likewise
  r.is_impossible, -- 1 if no value of the word meets the condition; NULL if unknown
  CASE
    WHEN r.op NOT NULL THEN printf(
      CASE WHEN r.is_signed OR r.awaited BETWEEN 0 AND 0xffffff THEN '%s %d' ELSE '%s 0x%x' END,
      r.op, r.awaited)
    WHEN r.field_op NOT NULL THEN (
      SELECT CASE
        WHEN count(*) = 1 THEN printf('bit %d %s %d', min(b.n), r.field_op, r.field_awaited)
        WHEN count(*) > max(b.n) - min(b.n)
          THEN printf('bits %d-%d %s %d', min(b.n), max(b.n), r.field_op, r.field_awaited)
        ELSE printf('& 0x%x %s 0x%x', r.field_mask, r.field_op, r.field_awaited << min(b.n)) END
      FROM numbers b WHERE r.field_mask >> b.n & 1)
  END AS condition, -- as text, such as `>= 7` or `bits 48-63 == 2`; NULL if unknown
  printf(
    CASE WHEN r.is_signed OR r.value BETWEEN 0 AND (CASE WHEN r.field_op NOT NULL THEN 9 ELSE 0xffffff END) THEN '%d' ELSE '0x%x' END,
    r.value) AS holds -- the value as text, in hex if it looks like a bit pattern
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
  c.state,        -- the wave's state: `waiting`, or `running` if the condition already holds
  x.field_mask,    -- the bits that are compared, if not all are; `op` is then NULL
  x.field_op,      -- compares those bits, shifted down to bit 0; NULL without a mask
  x.field_awaited, -- what they are compared with; NULL likewise
  x.is_impossible, -- 1 if no value of the word meets the condition; NULL if unknown
  x.condition,     -- as text, such as `>= 7` or `bits 48-63 == 2`; NULL if unknown
  x.holds          -- the value as text, in hex if it looks like a bit pattern
FROM wave_rows w
JOIN wave_classes c ON c.class_id = w.class_id
  AND w.wave_id BETWEEN c.first_wave_id AND c.last_wave_id
JOIN wait_words x ON x.wait_set_id = c.wait_set_id;

-- What each waiting wave waits for, a row for each word. The columns are those of `polled_words`.
CREATE VIEW waits AS SELECT * FROM polled_words WHERE state = 'waiting';

-- The words of waves that are in a wait loop whose condition already holds in the dump. The columns
-- are those of `polled_words`.
CREATE VIEW satisfied_waits AS SELECT * FROM polled_words WHERE state = 'running';

-- The polled words that a wave or a queued kernel of the same process would store to.
CREATE VIEW local_writers AS SELECT
  x.snapshot_id,  -- the process
  x.wait_set_id,  -- the set that polls the word
  x.run,          -- its row in `wait_runs`
  x.address,      -- of the word; an offset if `in_lds`
  x.in_lds,       -- 1 if the word is in the workgroup's LDS
  x.lanes AS waiting_lanes,            -- the lanes that poll it
  s.dispatch_id AS writer_dispatch_id, -- NULL if the hardware did not record it
  s.wave_id AS writer_wave_id,         -- NULL for a kernel that has not started
  s.class_id AS writer_class_id,       -- NULL likewise
  s.lanes << (max(x.address - s.address, 0) / max(s.stride, 1) * s.lane_step * (s.word_count > 1))
    AS writer_lanes, -- the lanes that would store it
  s.waits_before, -- how many waits the writer's workgroup must get past first
  s.operation,    -- `store`, or an atomic such as `add` or `exchange`
  s.value,        -- the operand; NULL if unknown
  s.function,     -- the innermost function that makes the store; NULL if unknown
  s.file,         -- its source file; NULL if unknown
  s.line,         -- NULL if unknown
  CASE
    WHEN s.wave_id IS NULL THEN 'queued kernel'
    WHEN c.wait_set_id IS NOT x.wait_set_id THEN 'other wave'
    WHEN EXISTS (SELECT 1 FROM wait_words y WHERE y.wait_set_id = x.wait_set_id AND y.lanes &
      (s.lanes << (max(x.address - s.address, 0) / max(s.stride, 1) * s.lane_step * (s.word_count > 1))))
      THEN 'same lanes'
    ELSE 'masked lanes'
  END AS relation -- `queued kernel`, `other wave`, `masked lanes` of the wave that waits, or the
                  -- `same lanes`, as when they reset their flag
FROM wait_words x
JOIN future_stores s ON s.snapshot_id = x.snapshot_id AND s.in_lds = x.in_lds
  AND s.address < x.address + x.size
  AND x.address < s.address + (s.word_count - 1) * s.stride + s.size
  AND (s.word_count = 1 OR x.address < s.address OR (x.address - s.address) % s.stride < s.size)
LEFT JOIN wave_classes c ON c.class_id = s.class_id;
