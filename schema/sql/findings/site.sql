-- A site's own checks found it. It gives the verdict only on a stuck job that nothing else explains.
INSERT INTO finding_kinds (kind, rank, area, when_moving, advice) VALUES ('site', 900, 'site', 'listed',
  'A check of this site raised it.');

-- What `--checks FILE` inserts into. Only `message` is needed.
CREATE TABLE site_findings (
  pe          INTEGER CHECK (pe BETWEEN 0 AND 262143), -- the PE at fault; NULL if it is no single one
  message     TEXT NOT NULL, -- the fault, in a sentence
  evidence    TEXT NOT NULL DEFAULT '', -- what the dumps show of it
  certainty   TEXT NOT NULL DEFAULT 'suspected' CHECK (certainty IN ('shown', 'suspected')), -- as in `findings`
  snapshot_id INTEGER, -- the process at fault; if NULL, that of `pe`
  round_id    INTEGER  -- its round; if NULL, that of `snapshot_id`, or else each of the latest rounds
);
