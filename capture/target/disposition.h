/* What a process has chosen to do with a signal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum disposition { SIGNAL_DEFAULT, SIGNAL_IGNORED, SIGNAL_CAUGHT };

enum disposition disposition_of(pid_t tid, int signal);
/* As it is in a program that takes it by sigwait or signalfd. */
bool signal_is_blocked(pid_t tid, int signal);
/* Whether a signal is pending for the whole process, and the thread does not block it. */
bool has_signal_to_take(pid_t tid);

/* Like kill(), which gives the signal to the main thread if it can take it. But kill() passes over
 * one that a capture has stopped or just resumed, and then a Python program that is blocked in a
 * call does not run its handler. EVEN_IF_BLOCKED is for a thread that may be in the catcher. */
void send_to_main_thread(pid_t pid, int signal, bool even_if_blocked);
