-- Ranks wait for each other's RCCL or NCCL sends or receives, each before it posts its own.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES
  ('nccl_send_recv_cycle', 540, 'job', 'wait_cycle',
   'Put each rank''s sends and receives in one group (ncclGroupStart, or batch_isend_irecv), or order them so that they pair up.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_operations);

CREATE TEMP TABLE in_cycle AS
SELECT a.*, c.certainty, c.story FROM actors a JOIN cycles c USING (root_id)
WHERE a.role = 'cycle' AND root_id IN (SELECT root_id FROM actors WHERE role = 'cycle' AND fault_key = 'SendRecv')
  AND root_id NOT IN (
    SELECT root_id FROM actors JOIN awaits USING (actor_id) WHERE role = 'cycle' AND kind = 'thread');

INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'nccl_send_recv_cycle', round_id, certainty, min(fault_key) || ' and SendRecv',
  printf('%s wait for each other in a cycle of sends and receives: %s.', pe_list(pe),
    list_of(CASE WHEN pe NOT NULL THEN printf('%s is in %s', label, call) END, '; ', 3)),
  story
FROM in_cycle GROUP BY root_id;

INSERT INTO suspects SELECT round_id, 'nccl_send_recv_cycle', pe FROM in_cycle;
