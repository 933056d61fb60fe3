CREATE TEMP TABLE chosen_rules (side, stack, depth, rule_id, PRIMARY KEY (side, stack)) WITHOUT ROWID;
CREATE INDEX temp.named_frames_by_name ON named_frames (base_name, scope, side);

-- The first row for a stack is the one that stays.
INSERT OR IGNORE INTO chosen_rules
SELECT f.side, f.stack, f.depth, r.rule_id
FROM (SELECT DISTINCT base_name, scope, side FROM named_frames) n
CROSS JOIN hint_rules r ON r.side = n.side AND n.base_name GLOB r.base_name AND n.scope GLOB r.scope
CROSS JOIN named_frames f ON f.base_name = n.base_name AND f.scope = n.scope AND f.side = n.side
WHERE r.caller IS NULL OR EXISTS (
  SELECT 1 FROM named_frames c WHERE c.side = f.side AND c.stack = f.stack AND c.depth > f.depth
    AND CASE c.scope WHEN '' THEN '' ELSE c.scope || '::' END || c.base_name GLOB r.caller)
ORDER BY r.priority DESC, f.depth, r.rule_id;

INSERT INTO group_hints
SELECT stack, depth, rule_id, name, hint FROM chosen_rules c JOIN hint_rules USING (rule_id)
WHERE c.side = 'gpu';

INSERT INTO host_hints
SELECT stack, depth, rule_id, name, hint FROM chosen_rules c JOIN hint_rules USING (rule_id)
WHERE c.side = 'host';

DROP TABLE chosen_rules;
DROP TABLE named_frames;
