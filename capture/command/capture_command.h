/* `shmemcap [options] PID... | --name EXE`: capture processes that are already running. */
#pragma once

/* Returns the exit status. */
int capture_main(int argc, char **argv);
