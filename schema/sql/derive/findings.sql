-- The kinds of finding. Each has a file of that name, which inserts its row.
CREATE TABLE finding_kinds (
  kind        TEXT PRIMARY KEY, -- such as `absent_pe`
  rank        INTEGER NOT NULL, -- the lowest that a round has gives its verdict; causes come before effects
  area        TEXT NOT NULL,    -- `fault`, `usage` (of a collective API), `job`, `network`, `wait` or `site`
  when_moving TEXT NOT NULL DEFAULT 'dropped', -- while other parts of the job make progress, such a finding
                                -- is `dropped`, only `listed`, or still the `verdict`
  needs_two_looks INTEGER NOT NULL DEFAULT 0, -- 1 if one look cannot tell it from work in flight
  is_last_resort INTEGER NOT NULL DEFAULT 0, -- 1 if it is dropped when a kind of lower rank explains the hang
  supersedes  TEXT NOT NULL DEFAULT '', -- the kinds, with spaces between, that it explains away in its round
  advice      TEXT NOT NULL     -- what to do about it
);

-- One row for each fault.
CREATE TABLE findings (
  finding_id   INTEGER PRIMARY KEY, -- counts from 1
  kind         TEXT NOT NULL, -- as in `finding_kinds`
  pe           INTEGER, -- the PE at fault; NULL if unknown, or if it is no single one
  workgroup_id INTEGER, -- the first workgroup that shows it; NULL if it concerns none
  argument     TEXT,    -- the parameter that differs; otherwise NULL
  message      TEXT NOT NULL, -- the fault, in a sentence
  evidence     TEXT NOT NULL, -- what the dumps show of it
  certainty    TEXT NOT NULL, -- `shown`, or `suspected` if the dumps allow another reading
  round_id     INTEGER, -- the round; if inserted as NULL, it and `pe` are those of `snapshot_id`
  snapshot_id  INTEGER, -- the process at fault; NULL if it has no dump, or is no single one
  group_id     INTEGER, -- the waves that show it; NULL if none do
  fault_key    TEXT NOT NULL, -- equal for the same fault in other PEs, runs and job sizes
  headline     TEXT,    -- the message for all PEs that have the fault; NULL if `message` serves
  explains_hang INTEGER NOT NULL DEFAULT 1 -- 0 if it is only listed, and never gives the verdict
);
CREATE TRIGGER findings_get_their_round AFTER INSERT ON findings WHEN new.round_id IS NULL BEGIN
  UPDATE findings SET (round_id, pe) = (
    SELECT round_id, coalesce(new.pe, pe) FROM round_members WHERE snapshot_id = new.snapshot_id)
  WHERE finding_id = new.finding_id;
END;

-- PEs that share the blame for a kind of finding, beside those in `findings.pe`.
CREATE TABLE suspects (
  round_id INTEGER NOT NULL, -- the round
  kind     TEXT NOT NULL,    -- as in `finding_kinds`
  pe       INTEGER           -- the PE; a NULL is ignored
);

-- Checks that the dumps gave no means to make.
CREATE TABLE unmade_checks (
  round_id INTEGER NOT NULL, -- the round
  message  TEXT NOT NULL     -- which check, and what it lacks
);
