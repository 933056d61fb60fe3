-- The wait-for graph has a cycle that waits for nothing outside itself.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('wait_cycle', 750, 'job',
  'Each waits before it does what the next one needs. Change that order in one of them.');

WITH found AS (
  SELECT c.*, min(c.root_id), count(DISTINCT c.root_id) AS count, count(DISTINCT a.pe) AS pe_count,
    pe_list(a.pe) AS pes
  FROM actors a CROSS JOIN cycles c USING (root_id) WHERE a.role = 'cycle' AND NOT c.is_deadlock
  GROUP BY c.round_id, c.fault_key, c.certainty)
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'wait_cycle', round_id, certainty, fault_key,
  CASE WHEN pe_count > 1
    THEN printf('%s wait for each other in %s.', pes, CASE count WHEN 1 THEN 'a cycle' ELSE count || ' cycles' END)
    ELSE printf('The waits of %s form a cycle.', coalesce(pes, 'the job')) END,
  story
FROM found;

INSERT INTO suspects SELECT round_id, 'wait_cycle', pe FROM actors WHERE role = 'cycle';
