#include "capture/nvidia/backend.h"

#include <errno.h>

#include "capture/nvidia/fault_core.h"
#include "capture/nvidia/guard.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

struct nvidia_session {
	struct gpu_session session;
	pid_t pid;
};

static pid_t pid_of(struct gpu_session *session)
{
	return CONTAINER_OF(session, struct nvidia_session, session)->pid;
}

static struct error *open_session(pid_t pid, struct gpu_session **session)
{
	*session = xmemdup(&(struct nvidia_session){ { .pe = -1 }, pid },
			   sizeof(struct nvidia_session));
	return NULL;
}

/* CUDA starts threads with names such as cuda00001400006 and cuda-EvtHandlr. */
static bool has_driver_thread(pid_t pid)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(pid);

	vec_each(tid, &tids.list) {
		AUTO_FREE char *name = *tid == pid ? NULL : proc_read(*tid, "comm", NULL);

		if (name && (text_starts_with(name, "cuda0") || text_starts_with(name, "cuda-Evt")))
			return true;
	}
	return false;
}

/* A forked child has the device open and none of those threads, and so has a mere user of NVML. */
static struct error *probe(struct gpu_session *session,
			   __attribute__((unused)) const struct host_maps *maps, bool *has_context)
{
	*has_context = has_driver_thread(pid_of(session));
	return *has_context ? NULL : error_coded(ENODATA, "it has not started CUDA");
}

static struct error *read_running(struct gpu_session *session, const struct host_maps *maps,
				  const char *why_not_attach)
{
	struct cuda_capture capture = { .pe = -1 };

	session->core = fault_core_read(pid_of(session), &session->core_size);
	if (session->core)
		return NULL;
	if (why_not_attach)
		return error_coded(ECANCELED, "its NVIDIA GPU was not read%s", why_not_attach);

	struct error *error = cuda_capture(pid_of(session), maps, &capture);

	session->core = capture.core;
	session->core_size = capture.size;
	session->wave_count = capture.wave_count;
	session->pe = capture.pe;
	session->pause_ns = capture.pause_ns;
	if (capture.advice)
		vec_push(&session->advice, capture.advice);
	return error;
}

static void close_session(struct gpu_session *session)
{
	vec_free_all(&session->advice);
	free(session->core);
	free(CONTAINER_OF(session, struct nvidia_session, session));
}

const struct gpu_backend nvidia_backend = {
	.device_file = "/dev/nvidiactl",
	.open = open_session,
	.probe = probe,
	.read_running = read_running,
	.close = close_session,
	.expect_faults = fault_core_expect,
	.forget_faults = fault_core_forget,
};
