SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM host_calls WHERE activity = 'torch' OR call = 'runLoop' UNION ALL SELECT 1 FROM python_frames UNION ALL SELECT 1 FROM torch_groups);

-- The collective that each of gloo's worker threads is running. Its work object's class names it, or else
-- gloo's own function does. A worker that is in that object's destructor has finished, and may only lack the GIL.
CREATE TEMP TABLE operations_by_frame (pattern, operation, holds_all);
INSERT INTO operations_by_frame VALUES
  ('*[Aa]llreduce*', 'all_reduce', 1), ('*[Aa]llgather*', 'all_gather', 1), ('*[Aa]lltoall*', 'all_to_all', 1),
  ('*[Bb]arrier*', 'barrier', 1), ('*[Bb]roadcast*', 'broadcast', 0), ('*[Rr]educe[_S]*catter*', 'reduce_scatter', 1),
  ('*[Rr]educe*', 'reduce', 0), ('*[Gg]ather*', 'gather', 0), ('*[Ss]catter*', 'scatter', 0);

CREATE TEMP TABLE working_stacks (stack_hash INTEGER PRIMARY KEY, operation, holds_all);
INSERT OR IGNORE INTO working_stacks
SELECT stack_hash, o.operation, o.holds_all
FROM host_calls h JOIN host_stacks USING (stack_hash) CROSS JOIN thread_frames f USING (snapshot_id, tid)
JOIN operations_by_frame o ON CASE f.scope WHEN 'gloo' THEN f.base_name ELSE f.scope END GLOB o.pattern
WHERE h.call = 'runLoop' AND (f.scope = 'gloo' OR f.scope GLOB 'c10d::*Async*Work*') AND f.base_name NOT GLOB '~*'
ORDER BY f.depth DESC, o.rowid;

-- A group's members are the PEs that have a worker for it. If one has no dump, they are unknown.
CREATE TEMP TABLE process_groups AS
SELECT round_id, g.name, g.size, pe_list(m.pe) AS pes,
  CASE WHEN g.size = r.pe_count AND g.name = '0' THEN 'world'
    WHEN count(DISTINCT m.pe) = g.size THEN printf('torch %s/%d', g.name, g.size) ELSE '' END AS team
FROM torch_groups g JOIN round_members m USING (snapshot_id) JOIN rounds r USING (round_id)
WHERE r.is_latest GROUP BY round_id, g.name, g.size;

INSERT OR IGNORE INTO team_members
SELECT round_id, team, pe FROM torch_groups JOIN round_members USING (snapshot_id)
JOIN process_groups USING (round_id, name, size) WHERE team GLOB 'torch *';

CREATE TEMP TABLE works AS
SELECT t.snapshot_id, t.tid, m.round_id, w.operation, w.holds_all, coalesce(p.team, '') AS team,
  w.operation || CASE WHEN p.team GLOB 'torch *' THEN printf(' on process group %s (%s)', p.name, p.pes) ELSE '' END
    AS name
FROM threads t CROSS JOIN working_stacks w USING (stack_hash)
JOIN round_members m USING (snapshot_id) JOIN rounds r USING (round_id)
LEFT JOIN torch_groups g USING (snapshot_id, tid)
LEFT JOIN process_groups p ON p.round_id = m.round_id AND p.name = g.name AND p.size = g.size
WHERE r.is_latest AND t.snapshot_id NOT IN (SELECT snapshot_id FROM thread_states WHERE wait_kind = 'suspended');
CREATE INDEX temp.works_by_snapshot ON works (snapshot_id);

-- The threads that wait in c10d. `api` is the function of torch.distributed that the program called.
CREATE TEMP TABLE callers AS
SELECT a.actor_id, a.snapshot_id, p.caller, p.call AS native_call, f.scope, f.base_name,
  (SELECT y.function FROM python_frames y
   WHERE y.snapshot_id = a.snapshot_id AND y.tid = a.tid AND y.depth < coalesce(p.python_depth, 1 << 30)
     AND y.file GLOB '*/torch/distributed/distributed_c10d.py' AND y.function GLOB '[a-z]*'
   ORDER BY y.depth DESC LIMIT 1) AS api,
  (SELECT min(rowid) FROM works w WHERE w.snapshot_id = a.snapshot_id
   AND f.scope NOT GLOB '*Store' AND f.scope NOT GLOB '*::[SR]e[nc][dv]Work') AS work_id
FROM actors a CROSS JOIN thread_places p USING (snapshot_id, tid)
CROSS JOIN thread_frames f ON f.snapshot_id = a.snapshot_id AND f.tid = a.tid AND f.depth = p.entry_depth
WHERE a.activity = 'torch';

CREATE TEMP TABLE named_callers AS
SELECT c.*, CASE
    WHEN c.scope = 'c10d::Reducer' THEN 'DDP''s backward pass'
    WHEN native_call = 'distributed.forward' THEN 'DDP''s forward pass'
    WHEN api IS NOT NULL THEN 'torch.distributed.' || api
    WHEN c.scope GLOB '*::RecvWork' THEN 'torch.distributed.recv'
    WHEN c.scope GLOB '*::SendWork' THEN 'torch.distributed.send'
    ELSE coalesce(nullif(native_call, c.base_name), 'torch.distributed.' || w.operation, c.scope || '::' || c.base_name)
  END AS call, w.operation, w.name
FROM callers c LEFT JOIN works w ON w.rowid = c.work_id;
CREATE INDEX temp.named_callers_by_actor ON named_callers (actor_id);

UPDATE actors SET (call, place, fault_key, description) = (
  SELECT c.call, c.call || c.caller, replace(actors.fault_key, c.native_call, c.call),
    printf('is in %s%s%s.', c.call, c.caller, CASE
      WHEN c.scope GLOB '*Store' THEN ', waiting for the other ranks in the rendezvous store'
      WHEN c.call <> 'torch.distributed.' || c.name THEN ', waiting for ' || c.name END)
  FROM named_callers c WHERE c.actor_id = actors.actor_id)
WHERE actor_id IN (SELECT actor_id FROM named_callers);

-- A rank has joined a collective once a worker runs it, whether or not its caller waits for the result yet.
INSERT INTO actors (round_id, snapshot_id, pe, kind, tid, state, activity, call, place, fault_key, label, description)
SELECT round_id, snapshot_id, m.pe, 'thread', tid, 'waiting', 'torch', operation, operation, 'host ' || operation,
  'a gloo thread of ' || m.label, printf('is running %s.', name)
FROM works w JOIN round_members m USING (round_id, snapshot_id)
WHERE w.rowid NOT IN (SELECT work_id FROM callers WHERE work_id IS NOT NULL);

INSERT OR IGNORE INTO collective_calls (actor_id, operation, team, name, holds_all)
SELECT actor_id, operation, team, name, holds_all FROM callers c JOIN works w ON w.rowid = c.work_id
UNION ALL
SELECT actor_id, operation, team, name, holds_all FROM works JOIN actors USING (snapshot_id, tid)
UNION ALL
-- Every rank must make these calls, even for a group that it is not in.
SELECT actor_id, api, 'world', 'torch.distributed.' || api, 0 FROM callers
WHERE api IN ('init_process_group', 'new_group', 'new_subgroups');
