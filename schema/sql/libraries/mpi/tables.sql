-- The processes in which Open MPI or MPICH has been initialized.
CREATE TABLE mpi_processes (
  snapshot_id INTEGER PRIMARY KEY, -- the process
  library     TEXT NOT NULL,    -- `Open MPI` or `MPICH`, which stands for its derivatives too
  world_rank  INTEGER NOT NULL, -- its rank in MPI_COMM_WORLD
  world_size  INTEGER NOT NULL, -- the size of that
  sequence    INTEGER           -- changes with every message sent or matched; NULL if unknown
);

-- The MPI calls that threads are in, for those calls that can wait.
CREATE TABLE mpi_calls (
  snapshot_id  INTEGER NOT NULL, -- the process
  tid          INTEGER NOT NULL, -- the thread
  call         TEXT NOT NULL,    -- such as `MPI_Recv`
  depth        INTEGER NOT NULL, -- its frame; or, if it ended in a tail call, that of the function it jumped to
  communicator INTEGER, -- as in `mpi_communicators`; NULL if unknown, or if the call takes none
  world_root   INTEGER, -- the world rank of a collective's root; NULL likewise
  PRIMARY KEY (snapshot_id, tid)
) WITHOUT ROWID;

-- The sends and receives that those calls wait for, and the library's message queues.
CREATE TABLE mpi_messages (
  snapshot_id   INTEGER NOT NULL, -- the process
  tid           INTEGER, -- the thread whose call waits for it; NULL for a row from the queues
  direction     TEXT NOT NULL, -- `send`, `receive`, `collective` (a nonblocking one), or `unexpected` (it has
                               -- arrived, and no receive matches it)
  communicator  INTEGER, -- as in `mpi_communicators`; NULL if unknown
  peer          INTEGER, -- the other rank, in that communicator; NULL if unknown or any
  world_peer    INTEGER, -- the same in MPI_COMM_WORLD; NULL likewise
  is_any_source INTEGER NOT NULL, -- 1 for MPI_ANY_SOURCE
  tag           INTEGER, -- NULL if unknown or any
  is_any_tag    INTEGER NOT NULL, -- 1 for MPI_ANY_TAG
  is_pending    INTEGER  -- 1 if the library's own request is unfinished; NULL if only the arguments were read
);
CREATE INDEX mpi_messages_by_thread ON mpi_messages (snapshot_id, tid);

-- The unfinished messages by which Open MPI's ob1 PML carries out collectives.
CREATE TABLE mpi_collective_messages (
  snapshot_id  INTEGER NOT NULL, -- the process
  direction    TEXT NOT NULL,    -- `send`, `receive` or `unexpected`, as in `mpi_messages`
  communicator INTEGER NOT NULL, -- as in `mpi_communicators`
  world_peer   INTEGER NOT NULL, -- the other rank, in MPI_COMM_WORLD
  tag          INTEGER NOT NULL, -- negative, and different for each kind of collective
  PRIMARY KEY (snapshot_id, direction, communicator, tag, world_peer) ON CONFLICT IGNORE
) WITHOUT ROWID;

-- MPI_COMM_WORLD, and the communicators that those calls and messages use.
CREATE TABLE mpi_communicators (
  snapshot_id  INTEGER NOT NULL, -- the process
  communicator INTEGER NOT NULL, -- its context id, which its members share. The parts of one split may too
  name         TEXT,             -- as MPI_Comm_get_name gives it; NULL if it has none
  is_world     INTEGER NOT NULL, -- 1 for MPI_COMM_WORLD
  rank         INTEGER NOT NULL, -- this process's rank in it
  size         INTEGER NOT NULL, -- how many members it has
  members_hash INTEGER, -- equal for the same members in the same order; NULL for the world, or if they are unknown
  PRIMARY KEY (snapshot_id, communicator)
) WITHOUT ROWID;

-- The members of those communicators, but for the world's, as evenly spaced runs.
CREATE TABLE mpi_members (
  snapshot_id  INTEGER NOT NULL, -- the process
  communicator INTEGER NOT NULL, -- as in `mpi_communicators`
  rank         INTEGER NOT NULL, -- the run's first member, as a rank in the communicator
  count        INTEGER NOT NULL, -- how many members the run has
  world_rank   INTEGER NOT NULL, -- its first member's rank in MPI_COMM_WORLD
  stride       INTEGER NOT NULL, -- from one world rank to the next
  PRIMARY KEY (snapshot_id, communicator, rank)
) WITHOUT ROWID;
