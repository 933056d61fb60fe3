/* A GPU runtime that ends when the stand-in driver says so, and then sleeps in the driver's call
 * until a debugger answers. The argument is shmemgpu. A seccomp filter stands for the driver's
 * sleep: it holds the call until its listener is closed. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/amdgpu/session.h"
#include "fixtures/gpu/context.h"
#include "fixtures/runtime/runtime.h"

#ifndef SECCOMP_RET_USER_NOTIF
#define SECCOMP_RET_USER_NOTIF 0x7fc00000U
#define SECCOMP_FILTER_FLAG_NEW_LISTENER 8UL
#endif

static int listener;

static int hold_runtime_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, KFD_IOCTL_RUNTIME, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &(struct sock_fprog){ COUNT_OF(rules), rules });
}

static void wait_until_awaiting_is(const volatile struct sim_session *session, bool wanted)
{
	while (session->runtime_awaits_answer != wanted)
		usleep(1000);
}

static void *wake_when_answered(void *session)
{
	wait_until_awaiting_is(session, false);
	close(listener);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = argv[argc - 1] };
	struct sim_runtime *runtime;
	struct error *error = sim_runtime_create(&options, &runtime);
	pthread_t thread;

	if (error) {
		error_print(error);
		return EXIT_FAILURE;
	}

	struct sim_session *session = &sim_runtime_context(runtime)->session;

	listener = hold_runtime_calls();
	if (listener < 0) {
		puts("unsupported");
	} else {
		wait_until_awaiting_is(session, true);
		pthread_create(&thread, NULL, wake_when_answered, session);
		ioctl(-1, KFD_IOCTL_RUNTIME, NULL);
		puts("answered");
	}
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}
