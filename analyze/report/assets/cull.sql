-- Marks the groups that match `report_patterns`.

-- A finding's evidence is never culled: its group, what its process is doing, and, for a misused
-- call, the rest of the workgroup.
UPDATE report_groups SET is_culled = 1
WHERE NOT stopped AND EXISTS (
    SELECT 1 FROM report_patterns p CROSS JOIN groups g CROSS JOIN stack_frames f USING (stack_id)
    WHERE g.group_id = report_groups.group_id AND NOT (p.spares_library AND in_library)
      AND (instr(f.function, p.pattern) OR NOT p.spares_library AND instr(f.file, p.pattern)))
  AND (round_id, group_id) IN (
    SELECT round_id, group_id FROM findings WHERE group_id IS NOT NULL
    UNION
    SELECT round_id, group_id FROM activities
    WHERE group_id IS NOT NULL AND snapshot_id IN (SELECT snapshot_id FROM findings)
    UNION
    SELECT f.round_id, c.group_id FROM findings f CROSS JOIN workgroups USING (workgroup_id)
    CROSS JOIN shape_members USING (shape_id) CROSS JOIN wave_classes c USING (class_id)) IS NOT TRUE;
