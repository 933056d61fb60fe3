-- The hint for each group that has one.
CREATE TABLE group_hints (
  group_id INTEGER PRIMARY KEY, -- the group
  depth    INTEGER NOT NULL, -- the frame that the rule matched
  rule_id  INTEGER NOT NULL, -- the rule
  name     TEXT,             -- its label; NULL if it has none
  hint     TEXT NOT NULL     -- its advice
);

-- The hint for each distinct host stack that has one.
CREATE TABLE host_hints (
  stack_hash INTEGER PRIMARY KEY, -- the stack, as in `threads`
  depth      INTEGER NOT NULL, -- the frame that the rule matched
  rule_id    INTEGER NOT NULL, -- the rule
  name       TEXT,             -- its label; NULL if it has none
  hint       TEXT NOT NULL     -- its advice
);

CREATE TEMP TABLE matching_rules AS
SELECT n.*, r.rule_id FROM frame_names n
CROSS JOIN hint_rules r ON r.side = n.side AND n.base_name GLOB r.base_name AND n.scope GLOB r.scope;
CREATE INDEX temp.matching_rules_by_name ON matching_rules (base_name, scope, side);

-- The first row for a stack is the one that stays.
CREATE TEMP TABLE chosen_rules (side TEXT, stack INTEGER, depth, rule_id, PRIMARY KEY (side, stack)) WITHOUT ROWID;
INSERT OR IGNORE INTO chosen_rules
SELECT f.side, f.stack, f.depth, r.rule_id
FROM known_frames f CROSS JOIN matching_rules m USING (base_name, scope, side)
CROSS JOIN hint_rules r USING (rule_id)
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
