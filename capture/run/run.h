/* `shmemcap run`: start a command, watch it, and capture it when it crashes or hangs. */
#pragma once

/* ARGV[0] is "run". Returns the exit status. */
int run_main(int argc, char **argv);
