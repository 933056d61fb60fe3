"""--stall on jobs with no GPU work."""

import shutil
import signal
import sys

from support import SHMEMCAP, needs, query, run, tuples
from watching import MPIRUN, WatchTestCase

# Rank 1 leaves the reductions at the round that its argument gives, to run the command that follows
# or for good. With no argument, all finish.
REDUCTIONS = """#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, one = 1, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 20; round++) {
        if (rank == 1 && argc > 1 && round == atoi(argv[1]))
            argc > 2 ? system(argv[2]) : pause();
        if (rank == 1)
            usleep(300000);
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
"""

WATCHDOG = ("--preset=watchdog", "--stall=2")


class HostStalls(WatchTestCase):
    def reductions(self, *arguments):
        source, program = self.folder / "reduce.c", self.folder / "reduce"
        source.write_text(REDUCTIONS)
        run("mpicc", "-g", source, "-o", program)
        return (*MPIRUN, "--mca", "mpi_yield_when_idle", "1", "-n", "2", program, *arguments)

    @needs("mpirun", "mpicc")
    def test_ranks_that_are_stuck_on_the_host_are_dumped_and_killed(self):
        for options in ((), ("-l", "reduce")):
            with self.subTest(options=options):
                shutil.rmtree(self.out, ignore_errors=True)
                watcher = self.start_watched(*self.reductions(1), options=[*WATCHDOG, *options])
                self.assertEqual(watcher.wait(timeout=60), 128 + signal.SIGKILL)
                self.assertEqual(self.causes(), [("reduce", "stall", None)] * 2)
                self.assertEqual(tuples(query("SELECT DISTINCT pe FROM blamed", self.out)), [(1,)])

    @needs("mpirun", "mpicc")
    def test_ranks_that_mostly_wait_for_a_slow_one_are_left_alone(self):
        for options in ((), ("-l", "reduce")):
            done = self.watch(*self.reductions(), options=[*WATCHDOG, *options])
            self.assertEqual((done.stderr, self.dumps()), ("", []))

    @needs("mpirun", "mpicc")
    def test_a_job_is_not_killed_while_a_ranks_helper_works(self):
        """As a compiler does. It has no rank, so it is in no dump."""
        helper = "env -i sh -c 'while :; do :; done'"
        for options in ((), ("-l", "reduce")):
            with self.subTest(options=options):
                self.log.write_text("")
                command = self.reductions(1, helper)
                watcher = self.start_watched(*command, options=[*WATCHDOG, *options])
                try:
                    self.wait_for_log("is at work, so it runs on")
                    self.assertIsNone(watcher.poll())
                finally:
                    watcher.terminate()
                    watcher.wait(timeout=60)

    def test_a_job_that_sleeps_or_computes_is_left_alone(self):
        script = "import time; time.sleep(1); end = time.time() + 1\nwhile time.time() < end: pass"
        options = ["--preset=watchdog", "--stall=300ms"]
        self.assertEqual(self.watch(sys.executable, "-c", script, options=options).stderr, "")

    def test_without_the_analyzer_it_says_that_it_kills_nothing(self):
        tool, sleep = shutil.copy(SHMEMCAP, self.folder), shutil.which("sleep")
        options = ["--stall=100ms", "--then=kill"]
        watcher = self.start_watched(sleep, 600, options=options, tool=tool, env={"PATH": "/none"})
        self.wait_for_log("kills nothing: cannot start shmemanalyze")
        self.assertIsNone(watcher.poll())
