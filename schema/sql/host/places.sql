-- Whose each module, function and Python file is, by `code_owners`. The user's own have no row.
CREATE TABLE frame_owners (
  subject TEXT NOT NULL, -- `module`, `function` or `file`
  name    TEXT NOT NULL, -- as `code_owners` matches it
  owner   TEXT NOT NULL, -- as in `code_owners`
  PRIMARY KEY (subject, name)
) WITHOUT ROWID;

WITH names(subject, name, path) AS (
  SELECT 'module', name, min(path) FROM modules GROUP BY name
  UNION ALL SELECT 'function', scope || '::' || base_name, NULL FROM frame_names WHERE side = 'host'
  UNION ALL SELECT DISTINCT 'file', file, NULL FROM python_frames)
INSERT OR IGNORE INTO frame_owners
SELECT subject, name, (
  SELECT owner FROM code_owners o
  WHERE CASE o.subject WHEN n.subject THEN n.name WHEN 'path' THEN n.path END GLOB o.pattern ORDER BY o.rowid DESC)
FROM names n;

-- `thread_frames`, with whose code each frame is.
CREATE VIEW owned_frames AS SELECT
  f.snapshot_id, -- the process
  f.tid,         -- the thread
  f.depth,       -- 0 is innermost
  f.pc,          -- as in `thread_frames`
  f.function,    -- as in `thread_frames`
  f.scope,       -- as in `thread_frames`
  f.base_name,   -- as in `thread_frames`
  f.module,      -- as in `thread_frames`
  f.offset,      -- as in `thread_frames`
  f.file,        -- as in `thread_frames`
  f.line,        -- as in `thread_frames`
  f.inlined,     -- as in `thread_frames`
  f.found_by,    -- as in `thread_frames`
  coalesce((SELECT owner FROM frame_owners WHERE subject = 'module' AND name = f.module),
    (SELECT owner FROM frame_owners WHERE subject = 'function' AND name = f.scope || '::' || f.base_name),
    CASE WHEN f.inlined AND f.file GLOB '/usr/include/*' THEN 'libc' END) AS owner -- NULL for the user's own
FROM thread_frames f;

-- `python_frames`, with whose code each frame is.
CREATE VIEW owned_python_frames AS SELECT
  f.snapshot_id,   -- the process
  f.python_thread, -- as in `python_frames`
  f.tid,           -- the host thread; NULL if it ended before the pause
  f.thread_name,   -- as in `python_frames`
  f.holds_gil,     -- as in `python_frames`
  f.depth,         -- 0 is innermost
  f.function,      -- as in `python_frames`
  f.file,          -- as in `python_frames`
  f.line,          -- as in `python_frames`
  (SELECT owner FROM frame_owners WHERE subject = 'file' AND name = f.file) AS owner -- NULL for the user's own
FROM python_frames f;

-- Where each thread is, in the user's terms: the call by which it left their code, and who made that call.
CREATE TABLE thread_places (
  snapshot_id  INTEGER NOT NULL, -- the process
  tid          INTEGER NOT NULL, -- the thread
  entry_depth  INTEGER, -- the frame by which it entered the library that it is in; NULL if it is in its own code,
                        -- or in the Python interpreter's
  own_depth    INTEGER, -- the user's innermost native frame; NULL if there is none
  python_depth INTEGER, -- the user's innermost Python frame; NULL if there is none
  activity     TEXT,    -- as in `host_calls`; NULL if it has none
  call         TEXT NOT NULL, -- the function that it entered, or else the one that it is in
  caller       TEXT NOT NULL, -- follows `call`, as in `, called from solve (cg.c:12)` or ` (cg.c:12)`; may be ''
  own_function TEXT,    -- the user's function that it is in or called from; NULL if unknown
  place        TEXT NOT NULL, -- `call` and `caller` together
  place_hash   INTEGER NOT NULL, -- equal for the same call from the same lines, whatever lies below it
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- A name without its parameters, or a suffix such as `.constprop.0` that the compiler gave a copy.
CREATE TEMP VIEW named_host_frames AS
SELECT *, coalesce(nullif(scope, '') || '::', '') || substr(base_name, 1, instr(base_name || '.', '.') - 1) AS short_name
FROM owned_frames;

-- Calls of the C library that end in a jump, and so appear under the name of an inner function.
-- After a return from `main` under `shmemcap run`, the innermost function is the preloaded library's.
CREATE TEMP TABLE public_names (pattern, name);
INSERT INTO public_names VALUES ('*sem_wait*', 'sem_wait'), ('*pthread_clockjoin_ex', 'pthread_join'), ('*fopen*', 'fopen'),
  ('do_system', 'system'), ('tell_watcher', 'exit');

-- Frames below a known call are its library's, even if that is linked into the program.
CREATE TEMP TABLE stack_depths (stack_hash INTEGER PRIMARY KEY, entry_depth, own_depth, is_python, activity, call, outer_hash);
CREATE TEMP TABLE owners AS
SELECT s.*, h.activity, h.call, h.depth AS call_depth,
  (SELECT min(depth) FROM owned_frames f
   WHERE f.snapshot_id = s.snapshot_id AND f.tid = s.tid AND depth > coalesce(h.depth, -1) AND owner IS NULL) AS own_depth
FROM host_stacks s LEFT JOIN host_calls h USING (stack_hash) ORDER BY snapshot_id, tid;
-- Where the user's native code calls into CPython and no Python code runs below, CPython is a library like any other.
CREATE TEMP TABLE depths AS
SELECT *, (SELECT CASE WHEN own_depth IS NULL OR max(base_name GLOB '*PyEval_EvalFrame*') THEN min(depth) END
    FROM owned_frames f WHERE f.snapshot_id = s.snapshot_id AND f.tid = s.tid
    AND depth > coalesce(call_depth, -1) AND depth < coalesce(own_depth, 1 << 32) AND owner = 'CPython') AS python_depth
FROM owners s;
WITH entries AS (
  SELECT *, CASE WHEN activity <> 'sleep' THEN call_depth ELSE nullif(coalesce(python_depth, own_depth), 0) - 1 END AS entry_depth
  FROM depths)
INSERT INTO stack_depths
SELECT stack_hash, entry_depth, own_depth, python_depth IS NOT NULL, activity,
  coalesce(CASE WHEN activity NOT IN ('sleep', 'background') THEN call END, (
    SELECT CASE WHEN owner = 'libc'
      THEN coalesce((SELECT name FROM public_names WHERE base_name GLOB pattern),
        ltrim(replace(replace(base_name, '__GI_', ''), '_IO_f', 'f'), '_'))
      ELSE short_name END
    FROM named_host_frames f WHERE f.snapshot_id = e.snapshot_id AND f.tid = e.tid AND f.depth <= coalesce(entry_depth, 0)
      AND function IS NOT NULL ORDER BY depth DESC), (
    SELECT CASE owner WHEN 'OpenMP' THEN 'the OpenMP runtime' ELSE 'unnamed code' || coalesce(' in ' || module, '') END
    FROM owned_frames f
    WHERE f.snapshot_id = e.snapshot_id AND f.tid = e.tid AND f.depth = coalesce(entry_depth, 0)), 'unknown code'),
  (SELECT hash_text(group_concat(coalesce(function, module, ''))) FROM thread_frames f
   WHERE f.snapshot_id = e.snapshot_id AND f.tid = e.tid AND f.depth >= coalesce(entry_depth, 0))
FROM entries e;

-- In Python, the caller is the innermost frame that is neither CPython's nor PyTorch's. That may be a
-- framework's, and then the user's own is named too. Decorators' frames name no call. A forked child of
-- `multiprocessing` begins at `_launch`: the frames beyond that are a copy of its parent's.
CREATE TEMP TABLE python_places (snapshot_id INTEGER, tid INTEGER, own_depth, call, caller, own_function, lines,
  PRIMARY KEY (snapshot_id, tid)) WITHOUT ROWID;
CREATE TEMP TABLE forks (snapshot_id INTEGER, tid INTEGER, fork_depth, PRIMARY KEY (snapshot_id, tid)) WITHOUT ROWID;
INSERT OR IGNORE INTO forks
SELECT snapshot_id, tid, min(depth) FROM python_frames
WHERE function = '_launch' AND file GLOB '*/multiprocessing/popen_fork.py' GROUP BY snapshot_id, tid;
WITH depths AS (
  SELECT snapshot_id, tid, min(CASE WHEN owner IS NULL THEN depth END) AS own_depth,
    coalesce(min(CASE WHEN coalesce(owner, 'Python library') = 'Python library' THEN depth END), 0) AS caller_depth
  FROM owned_python_frames LEFT JOIN forks USING (snapshot_id, tid) WHERE tid IS NOT NULL AND coalesce(depth <= fork_depth, 1)
  GROUP BY snapshot_id, tid)
INSERT OR IGNORE INTO python_places
SELECT d.snapshot_id, d.tid, own_depth,
  (SELECT replace(file_name(replace(replace(k.file, '/__init__.py', '.py'), '/_base.py', '.py')), '.py', '.') || k.function FROM python_frames k
   WHERE k.snapshot_id = d.snapshot_id AND k.tid = d.tid AND k.depth < caller_depth
     AND k.function NOT GLOB '*wrap*' AND k.function NOT GLOB 'decorate*' AND k.function NOT IN ('inner', '_call_impl')
   ORDER BY k.depth DESC),
  printf('%s (%s%s)', c.function, file_name(c.file), ':' || c.line) || CASE WHEN own_depth > caller_depth
    THEN printf(', under %s (%s%s)', own.function, file_name(own.file), ':' || own.line) ELSE '' END,
  c.function,
  (SELECT group_concat(k.function || coalesce(k.line, '')) FROM python_frames k
   WHERE k.snapshot_id = d.snapshot_id AND k.tid = d.tid AND k.depth >= caller_depth)
FROM depths d
CROSS JOIN python_frames c ON c.snapshot_id = d.snapshot_id AND c.tid = d.tid AND c.depth = caller_depth
LEFT JOIN python_frames own ON own.snapshot_id = d.snapshot_id AND own.tid = d.tid AND own.depth = own_depth;

WITH parts AS (
  SELECT t.snapshot_id, t.tid, d.entry_depth, d.own_depth, y.own_depth AS python_depth, d.activity,
    CASE WHEN y.tid IS NULL OR d.activity NOT IN ('sleep', 'torch') THEN d.call
      ELSE coalesce(y.call, CASE WHEN d.entry_depth IS NOT NULL THEN d.call END, y.own_function) END AS call,
    CASE WHEN y.tid IS NULL THEN
        CASE WHEN d.is_python OR own.function IS NULL THEN '' WHEN own.depth > 0 THEN ', called from ' || own.short_name ELSE '' END
          || coalesce(' (' || file_name(own.file) || ':' || own.line || ')', '')
          || coalesce((SELECT ', under ' || k.caller FROM python_places k
                       WHERE k.snapshot_id = t.snapshot_id AND k.tid = t.tid AND k.own_depth IS NOT NULL), '')
      WHEN y.call IS NULL AND d.entry_depth IS NULL THEN substr(y.caller, length(y.own_function) + 1)
      ELSE ', called from ' || y.caller END AS caller,
    coalesce(y.own_function, own.short_name) AS own_function,
    coalesce(y.lines, d.outer_hash || (
      SELECT total(line * (depth - coalesce(d.entry_depth, 0))) FROM thread_frames f
      WHERE f.snapshot_id = t.snapshot_id AND f.tid = t.tid AND f.depth > coalesce(d.entry_depth, 0)), '') AS lines
  FROM threads t CROSS JOIN stack_depths d USING (stack_hash)
  LEFT JOIN python_places y ON y.snapshot_id = t.snapshot_id AND y.tid = t.tid AND (d.is_python OR d.own_depth IS NULL)
  LEFT JOIN named_host_frames own ON own.snapshot_id = t.snapshot_id AND own.tid = t.tid AND own.depth = d.own_depth
  -- The limit keeps SQLite from repeating these expressions at each use.
  LIMIT -1 OFFSET 0)
INSERT INTO thread_places
SELECT snapshot_id, tid, entry_depth, own_depth, python_depth, activity, call, caller, own_function, call || caller,
  hash_text(call || lines)
FROM parts;
