-- Whether each of the latest rounds is stuck. Helpers without waves are no part of a job's progress.
CREATE TABLE round_states (
  round_id      INTEGER PRIMARY KEY, -- the round
  is_moving     INTEGER NOT NULL, -- 1 if some process makes progress
  is_still      INTEGER NOT NULL, -- 1 if two looks at every process show none
  has_waits     INTEGER NOT NULL, -- 1 if anything waits, or may
  has_satisfied INTEGER NOT NULL, -- 1 if a wave's wait is over, and no earlier look found it so
  all_in_calls  INTEGER NOT NULL, -- 1 if a single look found every process in a library's call on the host
  may_work      INTEGER NOT NULL, -- as in `activities`, for any process
  may_be_moving INTEGER NOT NULL, -- 1 if a second look might have shown progress
  movers        TEXT, -- the processes that make progress; NULL if none does
  workers       TEXT, -- those that may be at work, and were seen once; NULL if none
  unseen        TEXT  -- those whose GPU state is lacking; NULL if none
);

CREATE TEMP VIEW processes_that_count AS
SELECT *, may_work AND NOT is_still AS is_worker, snapshot_id IN gpu_gaps AS is_unseen,
  snapshot_id IN (SELECT snapshot_id FROM places WHERE running AND wait_set_id IS NOT NULL
    EXCEPT SELECT snapshot_id FROM findings WHERE kind = 'condition_holds' AND explains_hang) AS is_satisfied
FROM activities
WHERE pe IS NOT NULL OR group_id IS NOT NULL OR round_id NOT IN (SELECT round_id FROM activities WHERE pe IS NOT NULL);

INSERT INTO round_states
SELECT round_id, max(is_moving), min(is_still),
  max(state NOT IN ('host', 'unseen', 'running', 'stopped') OR queued_id IS NOT NULL
    OR coalesce(host_state NOT IN ('idle', 'running'), 0))
    OR round_id IN (SELECT round_id FROM actors WHERE role IS NOT NULL),
  max(is_satisfied),
  min(state = 'host' AND host_state IS 'waiting' AND host_activity IS NOT NULL AND NOT awaits_gpu) AND NOT min(is_still),
  max(may_work), 0,
  coalesce(pe_list(CASE WHEN is_moving THEN pe END), min(CASE WHEN is_moving THEN label END)),
  coalesce(pe_list(CASE WHEN is_worker THEN pe END), min(CASE WHEN is_worker THEN label END)),
  coalesce(pe_list(CASE WHEN is_unseen THEN pe END), min(CASE WHEN is_unseen THEN label END))
FROM processes_that_count GROUP BY round_id;
UPDATE round_states SET may_be_moving = has_satisfied OR all_in_calls OR workers IS NOT NULL;
