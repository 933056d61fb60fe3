#include "capture/nvidia/attach.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/clock.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

/* Lazy loading of functions, events on suspension, and none when contexts are pushed. With none of
 * these, driver 580 never reports the end of a detach. */
enum { CAPABILITIES = 0xb };
enum { ATTACH_TRIES = 250, RETRY_US = 20000, POLL_US = 200, ATTACH_MS = 30000, DETACH_MS = 2000 };
enum { HEADERS_SIZE = 4096 }; /* of a library, with its build id */

static uint64_t remote(const struct cuda_attachment *self, const char *name)
{
	void *own = dlsym(self->library, name);

	return own ? (uintptr_t)own + self->shift : 0;
}

static uint32_t get(const struct cuda_attachment *self, const char *name)
{
	uint32_t value;

	return pread(self->memory, &value, sizeof(value), (off_t)remote(self, name)) ==
			       sizeof(value) ?
		       value :
		       0;
}

static struct error *put(const struct cuda_attachment *self, const char *name, uint32_t value)
{
	return pwrite(self->memory, &value, sizeof(value), (off_t)remote(self, name)) ==
			       sizeof(value) ?
		       NULL :
		       error_errno("cannot set its %s", name);
}

/* The library's own copy must agree with the target's. */
static struct error *put_both(const struct cuda_attachment *self, const char *name, uint32_t value)
{
	TRY(put(self, name, value));
	*(uint32_t *)dlsym(self->library, name) = value;
	return NULL;
}

/* The mapping that starts it, or NULL. */
static const struct mapping *find_library(const struct host_maps *maps)
{
	return vec_find(mapping, &maps->list,
			!mapping->offset &&
				text_starts_with(basename(mapping->path), "libcuda.so"));
}

/* The target chose the file, whose code will run with our rights. */
static bool may_load(pid_t target, const struct stat *file)
{
	struct proc_status status;

	if (proc_read_status(target, &status) && status.real_uid == geteuid())
		return true;
	return (!file->st_uid || file->st_uid == geteuid()) &&
	       !(file->st_mode & (S_IWGRP | S_IWOTH));
}

/* The API's library is the target's own libcuda.so. Its variables and functions are found in the
 * target by their places in our copy, so the two must be one build. */
static struct error *open_library(struct cuda_attachment *self)
{
	const struct mapping *mapping = find_library(self->maps);

	if (!mapping)
		return error_new("it has not loaded libcuda.so");

	AUTO_CLOSE int fd = open(mapping->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *checked = xasprintf("/proc/self/fd/%d", fd);
	uint8_t ours[HEADERS_SIZE], theirs[HEADERS_SIZE];
	struct link_map *own;
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return error_errno("%s", mapping->path);
	if (!S_ISREG(file.st_mode) || !may_load(self->pid, &file))
		return error_new("%s can be changed by another user, so it is not loaded",
				 mapping->path);
	if (mapping->is_deleted || read(fd, ours, sizeof(ours)) != sizeof(ours) ||
	    pread(self->memory, theirs, sizeof(theirs), (off_t)mapping->start) != sizeof(theirs) ||
	    memcmp(ours, theirs, sizeof(ours)) != 0)
		return error_new("%s has been replaced since the process loaded it", mapping->path);
	self->library = dlopen(checked, RTLD_NOW);
	if (!self->library || dlinfo(self->library, RTLD_DI_LINKMAP, &own))
		return error_new("cannot load %s: %s", mapping->path, dlerror());
	self->shift = mapping->start - own->l_addr;
	return NULL;
}

static struct error *find_api(struct cuda_attachment *self)
{
	uint32_t (*get_api)(uint32_t, uint32_t, uint32_t, const cudbg_call **) =
		dlsym(self->library, "cudbgGetAPI");
	const cudbg_call *table;

	if (!get_api || !remote(self, "cudbgApiAttach") || !remote(self, "cudbgApiDetach"))
		return error_new("its libcuda.so has no debugger API");
	TRY(error_wrap(cuda_failure("cudbgGetAPI",
				    get_api(CUDBG_MAJOR, CUDBG_MINOR, CUDBG_REVISION, &table)),
		       "it needs NVIDIA's driver 580 or later"));
#define TAKE_CALL(place, name, ...) self->api.name = (uint32_t(*)(__VA_ARGS__))table[place];
	CUDBG_CALLS(TAKE_CALL)
	return NULL;
}

static void note_event(struct cuda_attachment *self, const struct cudbg_event *event)
{
	self->events_seen |= event->kind < 64 ? UINT64_C(1) << event->kind : 0;
	if (event->kind == CUDBG_IMAGE_LOADED || event->kind == CUDBG_IMAGE_UNLOADED)
		vec_each(image, &self->images)
			if (image->module == event->module && image->device == event->device)
				image->size = 0;
	if (event->kind == CUDBG_IMAGE_LOADED)
		vec_push(&self->images, *event);
}

/* A thread of the target stands still until its synchronous event is acknowledged. */
static struct error *take_events(struct cuda_attachment *self)
{
	for (uint32_t queue = 0; self->is_initialised && queue < CUDBG_QUEUE_COUNT; queue++) {
		struct cudbg_event event;
		bool has_any = false;

		while (!self->api.getNextEvent(queue, &event) && event.kind) {
			has_any = true;
			note_event(self, &event);
		}
		if (has_any && queue == CUDBG_SYNC_QUEUE)
			TRY(CUDBG(self, acknowledgeSyncEvents));
	}
	return NULL;
}

static struct error *await_event(struct cuda_attachment *self, uint32_t kind, uint64_t limit_ms)
{
	for (uint64_t start = monotonic_ns(); !(self->events_seen >> kind & 1); usleep(POLL_US)) {
		if (monotonic_ns() - start > limit_ms * (NS_PER_SECOND / 1000))
			return error_new("the driver did not answer in time");
		TRY(take_events(self));
	}
	return NULL;
}

/* Events are taken meanwhile, since the call may need a lock of a thread that has sent one. */
static struct error *call_in_target(struct cuda_attachment *self, const char *name)
{
	uint64_t function = remote(self, name);
	bool is_done = false;

	if (write(self->guard, &function, sizeof(function)) == sizeof(function))
		while (poll(&(struct pollfd){ self->guard, POLLIN, 0 }, 1, 1) <= 0)
			error_destroy(take_events(self));
	return read(self->guard, &is_done, sizeof(is_done)) == sizeof(is_done) && is_done ?
		       NULL :
		       error_new("it could not be made to call %s", name);
}

/* The driver declines while one of its locks is held, and always under MPS. */
static struct error *call_attach(struct cuda_attachment *self)
{
	uint32_t result = CUDBG_NOT_ATTACHABLE_NOW;

	for (int tries = 0; tries < ATTACH_TRIES && result == CUDBG_NOT_ATTACHABLE_NOW; tries++) {
		usleep(tries ? RETRY_US : 0);
		TRY(call_in_target(self, "cudbgApiAttach"));
		result = get(self, "cudbgReportedDriverInternalErrorCode");
	}
	self->is_called = !result;
	return result == CUDBG_NOT_ATTACHABLE_NOW ?
		       error_new("NVIDIA's driver declines to be debugged, as it does under MPS") :
		       cuda_failure("cudbgApiAttach", result);
}

static void ignore_notice(__attribute__((unused)) void *data)
{
}

struct error *cuda_attach(struct cuda_attachment *self)
{
	AUTO_FREE char *memory = xasprintf("/proc/%d/mem", (int)self->pid);
	uint32_t result;

	self->memory = open(memory, O_RDWR | O_CLOEXEC);
	if (self->memory < 0)
		return error_errno("%s", memory);
	TRY(open_library(self));
	TRY(find_api(self));
	TRY(put_both(self, "cudbgApiClientPid", (uint32_t)getpid()));
	TRY(put_both(self, "cudbgApiClientRevision", CUDBG_REVISION));
	TRY(put_both(self, "cudbgSessionId", 0));
	TRY(put(self, "cudbgDebuggerCapabilities", CAPABILITIES));
	TRY(CUDBG(self, setNotifyNewEventCallback41, ignore_notice));
	TRY(call_attach(self));
	for (int tries = 0; (result = self->api.initialize()) && tries < ATTACH_TRIES; tries++)
		usleep(RETRY_US);
	TRY(cuda_failure("initialize", result));
	self->is_initialised = true;
	TRY(get(self, "cudbgResumeForAttachDetach") ? await_event(self, CUDBG_ATTACHED, ATTACH_MS) :
						      put(self, "cudbgIpcFlag", 1));
	return CUDBG(self, getNumDevices, &self->device_count);
}

struct error *cuda_suspend(struct cuda_attachment *self)
{
	for (; self->suspended_count < self->device_count; self->suspended_count++) {
		uint32_t result = self->api.suspendDevice(self->suspended_count);

		TRY(cuda_failure("suspendDevice", result == CUDBG_IS_SUSPENDED ? 0 : result));
	}
	return NULL;
}

struct error *cuda_resume(struct cuda_attachment *self)
{
	uint32_t failure = 0;

	while (self->suspended_count) {
		uint32_t result = self->api.resumeDevice(--self->suspended_count);

		failure = result && result != CUDBG_IS_RUNNING ? result : failure;
	}
	self->is_stuck = failure;
	return cuda_failure("resumeDevice", failure);
}

/* Keeps the first error in *FIRST, since every step of a detach is worth trying. */
static void go_on(struct error **first, struct error *error)
{
	if (*first)
		error_destroy(error);
	else
		*first = error;
}

struct error *cuda_detach(struct cuda_attachment *self)
{
	struct error *error = NULL;

	if (self->is_initialised)
		go_on(&error, CUDBG(self, clearAttachState));
	if (self->is_called)
		go_on(&error, call_in_target(self, "cudbgApiDetach"));

	uint32_t resumes = self->is_initialised ? get(self, "cudbgResumeForAttachDetach") : 0;

	if (resumes)
		go_on(&error, CUDBG(self, requestCleanupOnDetach, resumes));
	if (self->api.initialize)
		go_on(&error, put(self, "cudbgDebuggerCapabilities", 0));
	if (self->is_called)
		go_on(&error, put(self, "cudbgDebuggerInitialized", 0));
	if (resumes)
		go_on(&error, await_event(self, CUDBG_DETACHED, DETACH_MS));
	if (self->is_called)
		go_on(&error, put(self, "cudbgIpcFlag", 0));
	if (self->is_initialised)
		go_on(&error, CUDBG(self, finalize));
	return error_wrap(error, "detaching");
}
