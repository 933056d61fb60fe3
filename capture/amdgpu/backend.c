#include "capture/amdgpu/backend.h"

#include "capture/amdgpu/session.h"
#include "schema/amdgpu/state.h"
#include "schema/host/proc.h"

struct amdgpu_session {
	struct gpu_session session;
	struct driver driver;
};

static struct driver *driver_of(struct gpu_session *session)
{
	return &CONTAINER_OF(session, struct amdgpu_session, session)->driver;
}

static struct error *open_session(pid_t pid, struct gpu_session **session)
{
	struct amdgpu_session *own = xcalloc(1, sizeof(*own));

	*session = &own->session;
	return driver_open(pid, &own->driver);
}

static struct error *probe(struct gpu_session *session, const struct host_maps *maps,
			   bool *has_context)
{
	if (proc_has_exited(driver_of(session)->pid))
		return error_new("its main thread has exited, and the GPU driver serves no other; "
				 "keep that thread alive");
	return driver_probe(driver_of(session), maps, has_context);
}

static bool has_queues(const struct gpu_note *note, uint32_t gpu_id)
{
	return vec_find(queue, &note->queues, queue->gpu_id == gpu_id);
}

static void check_firmware(const struct gpu_note *note, struct gpu_session *session)
{
	vec_each(device, &note->devices)
		if (!(device->capability & KFD_CAPABILITY_DEBUG_FIRMWARE) &&
		    has_queues(note, device->gpu_id))
			vec_push(&session->advice,
				 xasprintf(
					 "the firmware of GPU %u is too old for the driver's debug "
					 "interface, so its waves may be incomplete; update it",
					 device->gpu_id));
}

static struct error *suspend(struct gpu_session *session, struct live_memory *live,
			     struct memory *memory, struct gpu_state *state)
{
	struct driver *driver = driver_of(session);
	size_t size;

	TRY(driver_begin(driver));
	TRY(driver_suspend(driver));
	live_memory_allow_staging(live, KFD_DEVICE_PATH);

	AUTO_FREE void *note = gpu_note_build(&driver->note, &size);

	TRY(gpu_state_decode(note, size, memory, state));
	session->note = (struct dump_note){ GPU_NOTE_OWNER, GPU_NOTE_TYPE, TAKE(note), size };
	vec_each(problem, &driver->problems)
		vec_push(&session->failures, TAKE(*problem));
	check_firmware(&driver->note, session);
	return NULL;
}

static struct error *resume(struct gpu_session *session)
{
	return driver_end(driver_of(session));
}

static void close_session(struct gpu_session *session)
{
	driver_close(driver_of(session));
	vec_free_all(&session->failures);
	vec_free_all(&session->advice);
	free((void *)session->note.data);
	free(CONTAINER_OF(session, struct amdgpu_session, session));
}

const struct gpu_backend amdgpu_backend = {
	.device_file = KFD_DEVICE_PATH,
	.runtime_library = "libhsa-runtime64",
	.code_list_symbol = "_amdgpu_r_debug",
	.decode_code_list = gpu_state_decode_code_objects,
	.open = open_session,
	.probe = probe,
	.suspend = suspend,
	.resume = resume,
	.close = close_session,
	.check_stall = amdgpu_check_stall,
};
