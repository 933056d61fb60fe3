/* What a process has chosen to do with a signal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum disposition { SIGNAL_DEFAULT, SIGNAL_IGNORED, SIGNAL_CAUGHT };

enum disposition disposition_of(pid_t tid, int signal);
/* As it is in a program that takes it by sigwait or signalfd. */
bool signal_is_blocked(pid_t tid, int signal);
