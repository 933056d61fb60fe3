-- The arguments of each frame of each wave.
CREATE VIEW arguments AS SELECT
  w.wave_id,  -- the wave
  f.depth,    -- the frame, as in `frames`
  f.function, -- its function; NULL if it has no name
  p.position, -- counts from 0
  p.name,     -- NULL if it has none
  p.type,     -- as in the source; NULL if unknown
  p.kind,     -- how to read the value: `signed`, `unsigned`, `pointer`, `float` or `other`
  (SELECT v.value FROM argument_values v
    WHERE v.argument_set_id IN (c.argument_set_id, c.shared_set_id)
      AND v.level = p.level AND v.position = p.position AND v.lanes IS NULL
  ) AS value, -- NULL if unknown, or if lanes differ
  EXISTS (SELECT 1 FROM argument_values v
    WHERE v.argument_set_id = c.argument_set_id
      AND v.level = p.level AND v.position = p.position AND v.lanes IS NOT NULL
  ) AS lanes_differ -- 1 if `lane_arguments` has the values
FROM wave_rows w
JOIN wave_classes c ON c.class_id = w.class_id
JOIN stack_frames f ON f.stack_id = w.stack_id
JOIN stack_parameters p ON p.stack_id = f.stack_id AND p.level = f.level;

-- Each lane's value of the arguments that differ between lanes.
CREATE VIEW lane_arguments AS SELECT
  w.wave_id,  -- the wave
  f.depth,    -- the frame, as in `frames`
  f.function, -- its function; NULL if it has no name
  p.position, -- counts from 0
  p.name,     -- NULL if it has none
  n AS lane,  -- a lane that is known to have entered the call
  v.value + (n - v.first_lane) * v.step AS value -- in that lane
FROM wave_rows w
JOIN wave_classes c ON c.class_id = w.class_id
JOIN argument_values v ON v.argument_set_id = c.argument_set_id
JOIN stack_frames f ON f.stack_id = w.stack_id AND f.level = v.level
JOIN stack_parameters p ON p.stack_id = f.stack_id AND p.level = v.level AND p.position = v.position
CROSS JOIN numbers ON v.lanes >> n & 1;

-- The known arguments of each class of waves, in the frames of its group's stack.
CREATE VIEW class_arguments AS SELECT
  c.class_id,    -- the class
  c.snapshot_id, -- the process
  c.group_id,    -- its group
  v.level,       -- the frame, as in `group_frames`
  v.position,    -- counts from 0
  p.name,        -- NULL if it has none
  p.kind,        -- how to read the value: `signed`, `unsigned`, `pointer`, `float` or `other`
  v.value,       -- in `first_lane`
  v.is_entry_value, -- 0 if the function may have changed it since it was called
  v.lanes,       -- NULL if all known lanes agree; otherwise those of this row, which may be one of several
  v.first_lane,  -- the lowest of `lanes`; 0 if they all agree
  v.step         -- what each further lane number adds
FROM wave_classes c
JOIN groups g ON g.group_id = c.group_id
CROSS JOIN argument_values v ON v.argument_set_id IN (c.argument_set_id, c.shared_set_id) AND v.in_group
CROSS JOIN stack_parameters p ON p.stack_id = g.stack_id AND p.level = v.level AND p.position = v.position;

-- The arguments that all lanes of all of a group's waves share, within one snapshot.
CREATE VIEW snapshot_group_arguments AS SELECT
  sg.snapshot_id, -- the process
  sg.group_id,    -- the group
  v.level,        -- the frame, as in `group_frames`
  v.position,     -- counts from 0
  p.name,         -- NULL if it has none
  p.kind,         -- how to read the value: `signed`, `unsigned`, `pointer`, `float` or `other`
  v.value,        -- the value
  v.is_entry_value -- 0 if the function may have changed it since it was called
FROM snapshot_groups sg
JOIN groups g ON g.group_id = sg.group_id
CROSS JOIN argument_values v ON v.argument_set_id = sg.shared_set_id
CROSS JOIN stack_parameters p ON p.stack_id = g.stack_id AND p.level = v.level AND p.position = v.position;

-- The arguments that all of a group's waves share, in every snapshot.
CREATE VIEW group_arguments AS SELECT
  a.group_id,            -- the group
  a.level,               -- the frame, as in `group_frames`
  a.position,            -- counts from 0
  a.name,                -- NULL if it has none
  a.kind,                -- how to read the value: `signed`, `unsigned`, `pointer`, `float` or `other`
  min(a.value) AS value  -- the value
FROM snapshot_group_arguments a
GROUP BY a.group_id, a.level, a.position
HAVING min(a.value) = max(a.value)
  AND count(*) = (SELECT count(*) FROM snapshot_groups sg WHERE sg.group_id = a.group_id);
