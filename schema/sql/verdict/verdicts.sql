-- The answer for each of the latest rounds.
CREATE TABLE verdicts (
  round_id   INTEGER PRIMARY KEY, -- the round
  outcome    TEXT NOT NULL, -- `shown`, `suspected`, `cannot tell`, or `none` if no hang is in sight
  kind       TEXT,          -- that of the finding behind it; NULL if there is none
  finding_id INTEGER,       -- that finding; NULL likewise
  summary    TEXT NOT NULL, -- the first sentence of the report
  detail     TEXT NOT NULL, -- its evidence
  signature  TEXT,          -- 16 hex digits, the same for this hang in any run; NULL if `none`
  signed     TEXT,          -- the text that the signature is made from; NULL likewise
  still_ms   INTEGER,       -- for how long the looks show that something waits and nothing makes progress; NULL
                            -- if they do not, or if the waits lead to a process that computes
  advice     TEXT           -- what to do next; NULL if there is nothing to suggest
);

-- The PEs at the root of each verdict. Those that only wait for them are not listed.
CREATE TABLE blamed (
  round_id INTEGER NOT NULL, -- the round
  pe       INTEGER NOT NULL, -- the PE
  PRIMARY KEY (round_id, pe)
) WITHOUT ROWID;

-- The finding of the lowest rank explains a job that is stuck. Unequal arguments only may.
INSERT INTO verdicts (round_id, outcome, kind, finding_id, advice, summary, detail, signed)
SELECT r.round_id, CASE WHEN f.argument IS NOT NULL THEN 'suspected' ELSE s.certainty END,
  s.kind, s.finding_id, k.advice, s.message,
  s.evidence || coalesce((
    SELECT CASE o.certainty WHEN 'shown' THEN ' Also: ' ELSE ' Also suspected: ' END || o.message
    FROM finding_summaries o JOIN findings f2 USING (finding_id)
    WHERE o.round_id = r.round_id AND o.position > s.position AND o.kind <> s.kind
      AND (f2.snapshot_id = f.snapshot_id OR f2.argument IS NOT NULL)
    ORDER BY o.position LIMIT 1), '')
  || CASE WHEN k.needs_two_looks AND NOT r.is_still THEN ' One look cannot tell this from work in flight.' ELSE '' END,
  s.kind || ': ' || f.fault_key
FROM round_states r JOIN finding_summaries s ON s.position = (
  SELECT min(o.position) FROM finding_summaries o JOIN finding_kinds k USING (kind) JOIN findings USING (finding_id)
  WHERE o.round_id = r.round_id AND explains_hang
    AND (NOT r.is_moving AND NOT r.may_be_moving AND r.has_waits OR k.when_moving = 'verdict'))
JOIN findings f USING (finding_id) JOIN finding_kinds k ON k.kind = s.kind;

-- Otherwise the verdict describes one process: the first that moves, may be at work, is a root, or does
-- what the fewest others do.
CREATE TEMP TABLE telling (round_id INTEGER PRIMARY KEY, snapshot_id INTEGER, root_id INTEGER);
INSERT OR IGNORE INTO telling
SELECT a.round_id, a.snapshot_id, o.actor_id
FROM activities a LEFT JOIN roots o USING (snapshot_id)
WHERE a.round_id NOT IN (SELECT round_id FROM verdicts)
ORDER BY a.pe IS NULL AND a.group_id IS NULL, a.is_moving DESC, a.state = 'satisfied' DESC,
  o.state IS 'running' DESC, a.may_work AND NOT a.is_still DESC, o.victims IS NULL, a.group_id IS NULL,
  a.queued_id IS NULL, a.pe IS NULL, count(*) OVER (PARTITION BY a.round_id, a.fault_key),
  a.host_state IN ('idle', 'running'), a.pe;

WITH situations AS (
  SELECT r.*, repeated_pes, missing_pes, a.snapshot_id, a.label, a.fault_key, c.name, o.victims,
    coalesce(o.story, sentence(a.label || ' ' || a.description)) AS story,
    CASE
      -- A host that polls a hung kernel by copies returns from its calls too.
      WHEN r.is_moving AND r.unseen IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM activities p WHERE p.round_id = r.round_id AND p.is_moving
          AND (p.state <> 'unseen' OR EXISTS (SELECT 1 FROM movements v
            WHERE v.snapshot_id = p.snapshot_id AND v.moved AND v.subject <> 'host calls'))) THEN 'host moves'
      WHEN r.is_moving THEN 'moving'
      WHEN NOT r.has_waits AND coalesce(r.unseen, missing_pes) IS NULL THEN 'no waits'
      WHEN r.has_satisfied THEN 'satisfied'
      WHEN a.state = 'waiting' AND a.may_work THEN 'polling work'
      WHEN o.state = 'running' AND o.victims IS NOT NULL AND a.state <> 'unseen' THEN 'computing'
      WHEN repeated_pes IS NOT NULL THEN 'repeated'
      WHEN r.unseen IS NOT NULL THEN 'unseen'
      WHEN missing_pes IS NOT NULL THEN 'missing'
      WHEN a.state = 'barrier' THEN 'barriers'
      WHEN r.workers IS NOT NULL AND r.round_id IN (SELECT round_id FROM roots WHERE victims IS NOT NULL) THEN 'slow'
      WHEN r.round_id IN (SELECT round_id FROM idle_peers WHERE reading = 'unclear') THEN 'asleep'
      WHEN a.state = 'unknown' THEN 'unfollowed'
      WHEN r.all_in_calls THEN 'slow calls'
      WHEN c.pe_count >= coalesce(c.size, rounds.pe_count) THEN 'all joined'
      WHEN c.name IS NOT NULL THEN 'not all joined'
      WHEN a.state = 'host' AND a.queued_id IS NULL THEN CASE o.state WHEN 'running' THEN 'host computes' ELSE 'host' END
      WHEN a.state = 'host' THEN 'queued' END AS situation
  FROM telling t JOIN round_states r USING (round_id) JOIN rounds USING (round_id)
  JOIN activities a ON a.snapshot_id = t.snapshot_id LEFT JOIN roots o ON o.actor_id = t.root_id
  LEFT JOIN collectives c ON c.collective_id = (
    SELECT min(collective_id) FROM present p WHERE p.snapshot_id = a.snapshot_id))
INSERT INTO verdicts (round_id, outcome, advice, summary, detail, signed)
SELECT round_id, CASE WHEN situation IN ('moving', 'no waits') THEN 'none' ELSE 'cannot tell' END,
  CASE coalesce(replace(replace(situation, 'host moves', 'unseen'), 'host computes', 'computing'), 'word')
    WHEN 'unseen' THEN (SELECT 'shmemcap reads an NVIDIA GPU only with --attach-cuda.'
      FROM snapshots JOIN round_members m USING (snapshot_id) WHERE m.round_id = s.round_id AND gpu_status = 'unread')
    WHEN 'missing' THEN 'If those PEs had exited, their logs should say why. Otherwise their dumps are needed too.'
    WHEN 'computing' THEN 'If it takes longer there than it should, look for a loop that does not end.'
    WHEN 'queued' THEN 'Find the event or the stream that the first packet waits for.'
    WHEN 'word' THEN 'Find the code that should write the word: on the host, in a peer, or behind a NIC.' END,
  CASE situation
    WHEN 'moving' THEN printf('No hang is shown: there is activity in %s.', movers)
    WHEN 'no waits' THEN 'No hang is shown: nothing in the dumps is seen to wait.'
    WHEN 'host moves' THEN printf('This may not be a hang, because there is activity on the host in %s. '
      || 'But the GPU state of %s is not in the dumps.', movers, unseen)
    WHEN 'host computes' THEN 'This may not be a hang, because the waits lead to a thread that is computing.'
    WHEN 'satisfied' THEN 'This may not be a hang, because a condition that waves wait for already holds.'
    WHEN 'polling work' THEN printf('This may not be a hang, because %s may be at work in a loop that also polls.', label)
    WHEN 'computing' THEN printf('%s holds up %s. It is computing, so it may only be slow.', sentence(label), victims)
    ELSE 'Cannot tell what holds the job up, because ' || CASE situation
      WHEN 'repeated' THEN printf('several processes claim to be %s.', repeated_pes)
      WHEN 'unseen' THEN printf('the GPU state of %s is not in the dumps.', unseen)
      WHEN 'missing' THEN printf('there is no dump of %s.', missing_pes)
      WHEN 'barriers' THEN 'every wave is at a workgroup barrier, which may be about to open.'
      WHEN 'slow' THEN printf('%s may only be slow, and the dumps hold one look.', workers)
      WHEN 'asleep' THEN (SELECT pe_list(pe) FROM idle_peers i WHERE i.round_id = s.round_id)
        || ' have no kernel and are asleep: they may be late, or may have finished.'
      WHEN 'unfollowed' THEN 'replay could not follow the waves.'
      WHEN 'slow calls' THEN 'the calls on the host may only be slow, and the dumps hold one look.'
      WHEN 'all joined' THEN printf('every PE has joined %s, and nothing shows a lost signal.', name)
      WHEN 'not all joined' THEN printf('nothing shows what keeps the other PEs from %s.', name)
      WHEN 'host' THEN 'nothing records what should end the wait on the host.'
      WHEN 'queued' THEN 'work is queued but no wave runs, and nothing records what should start it.'
      ELSE 'nothing records who should write the awaited word.' END END,
  printf('%s%s%s%s', story,
    (SELECT ' Its kernel was already running at the earlier look: if it never ends, look for an endless loop there.'
     FROM movements v JOIN activities a USING (snapshot_id)
     WHERE v.snapshot_id = s.snapshot_id AND a.state = 'running' GROUP BY snapshot_id HAVING NOT max(v.moved)),
    (SELECT ' Since the earlier snapshot, ' || v.detail || '.' FROM movements v
     WHERE v.snapshot_id = s.snapshot_id AND v.moved),
    (SELECT printf(' %s %s for it in %s.', k.pes, CASE k.pe_count WHEN 1 THEN 'waits' ELSE 'wait' END, k.name)
     FROM absent x JOIN collectives k USING (collective_id) WHERE x.snapshot_id = s.snapshot_id)),
  CASE WHEN NOT is_moving AND has_waits THEN 'unexplained: ' || (
    SELECT list_of(fault_key, ', ', 4) FROM (
      SELECT DISTINCT fault_key FROM activities k WHERE k.round_id = s.round_id ORDER BY 1)) END
FROM situations s;

UPDATE verdicts SET signature = printf('%016x', hash_text(signed)) WHERE signed IS NOT NULL;

INSERT OR IGNORE INTO blamed
SELECT round_id, pe FROM verdicts JOIN findings USING (round_id, kind) WHERE explains_hang
UNION ALL SELECT round_id, pe FROM verdicts JOIN suspects USING (round_id, kind)
UNION ALL
SELECT round_id, pe FROM verdicts JOIN roots USING (round_id)
WHERE outcome = 'cannot tell' AND state = 'running' AND victims IS NOT NULL AND snapshot_id NOT IN gpu_gaps
  AND round_id NOT IN (SELECT round_id FROM round_states WHERE is_moving);

-- Each process has been still since the last look that showed progress, or else since its first.
WITH RECURSIVE looks(latest_id, snapshot_id) AS (
  SELECT snapshot_id, snapshot_id FROM activities WHERE is_still
  UNION
  SELECT latest_id, earlier_id FROM looks JOIN round_members m USING (snapshot_id)
  WHERE (SELECT max(moved) FROM movements v WHERE v.snapshot_id = m.snapshot_id) = 0),
spans AS (
  SELECT a.round_id, max(s.time_ms) - min(s.time_ms) AS still_ms
  FROM looks l JOIN snapshots s USING (snapshot_id) JOIN activities a ON a.snapshot_id = l.latest_id
  GROUP BY l.latest_id)
UPDATE verdicts SET still_ms = (SELECT min(still_ms) FROM spans WHERE spans.round_id = verdicts.round_id)
WHERE round_id IN (SELECT round_id FROM round_states WHERE is_still AND has_waits)
  AND round_id NOT IN (SELECT round_id FROM roots WHERE state = 'running');
