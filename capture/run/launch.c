#include "capture/run/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/target/tracer.h"
#include "schema/host/proc.h"

void launch_in_place(char *const *words)
{
	execvp(words[0], words);
	error_print(error_errno("cannot start %s", words[0]));
	_exit(EXIT_CANNOT_START);
}

static void __attribute__((noreturn)) become(const struct job_launch *launch)
{
	sigaction(SIGCHLD, &launch->inherited_on_child, NULL);
	sigprocmask(SIG_SETMASK, &launch->inherited_mask, NULL);
	launch_in_place(launch->words);
}

static void __attribute__((noreturn))
launch_unwatched(const struct job_launch *launch, struct error *why)
{
	error_print(error_wrap(why, "%s runs unwatched, and will leave no dump", launch->words[0]));
	become(launch);
}

struct job_launch launch_child(char *const *words, const struct preload *preload)
{
	struct job_launch launch = { .words = words };
	sigset_t all;
	int gate[2];
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &launch.inherited_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &launch.inherited_on_child);
	if (pipe2(gate, O_CLOEXEC))
		launch_unwatched(&launch, error_errno("making a pipe"));
	launch.child = fork();
	if (launch.child < 0)
		launch_unwatched(&launch, error_errno("starting a process"));
	if (launch.child == 0) {
		close(gate[1]);
		while (read(gate[0], &byte, 1) > 0)
			continue;
		vec_each(variable, &preload->variables)
			putenv(*variable);
		become(&launch);
	}
	close(gate[0]);
	launch.gate = gate[1];
	return launch;
}

/* The other end of a pipe must see it close when the command closes it. */
static void drop_inherited_descriptors(void)
{
	CLEANUP(pids_deinit) struct pids descriptors = proc_numbers_in("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	vec_each(fd, &descriptors.list)
		if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
			close(*fd);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
			dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
}

static struct error *inject_catcher(void *context)
{
	struct job_launch *launch = context;

	preload_inject(launch->child, launch->gate);
	launch->gate = -1;
	return NULL;
}

void launch_proceed(struct job_launch *launch, const struct preload *preload)
{
	if (preload->path && preload_must_inject(launch->words[0]))
		error_destroy(tracer_run(inject_catcher, launch));
	close_at(&launch->gate);
	drop_inherited_descriptors();
}
