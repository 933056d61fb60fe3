#include "capture/amdgpu/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/host/proc.h"

enum {
	INTERRUPTION_LIMIT = 100,
	SUSPEND_ATTEMPTS = 8,
	DISABLE_ATTEMPTS = 3,
	EVENT_LIMIT = 1000,
	IDS_PER_CALL = 1024,
	FIRST_SNAPSHOT_CAPACITY = 32,
};

enum queue_outcome { QUEUE_PENDING, QUEUE_SUSPENDED, QUEUE_FAILED };

#define CWSR_PARAMETER "/sys/module/amdgpu/parameters/cwsr_enable"
#define RUNTIME_EVENT KFD_EXCEPTION_MASK(KFD_EXCEPTION_PROCESS_RUNTIME)

/* An interrupted call may have changed its argument, so each try starts from a fresh copy. */
static int call(const struct driver *driver, enum kfd_debug_op op, struct kfd_debug_args *args)
{
	struct kfd_debug_args attempt;
	unsigned tries = 0;
	int result;

	args->pid = (uint32_t)driver->pid;
	args->op = op;
	do {
		attempt = *args;
		result = ioctl(driver->fd, KFD_IOCTL_DEBUG, &attempt);
	} while (result < 0 && errno == EINTR && ++tries < INTERRUPTION_LIMIT);
	if (result >= 0)
		*args = attempt;
	return result;
}

static struct error *explain_open(void)
{
	if (errno == ENOENT)
		return error_coded(errno,
				   KFD_DEVICE_PATH " is missing; load the amdgpu driver, or "
						   "start the container with --device=/dev/kfd");
	if (errno == EACCES || errno == EPERM)
		return error_coded(errno,
				   KFD_DEVICE_PATH " is not open to this user; join the group "
						   "that owns it (usually render), or start the "
						   "container with --device=/dev/kfd");
	return error_errno("opening " KFD_DEVICE_PATH);
}

static struct error *session_exists(void)
{
	return error_coded(EALREADY, "another GPU debugger holds the process, most likely the ROCr "
				     "debug agent; start the job without librocm-debug-agent in "
				     "HSA_TOOLS_LIB");
}

static struct error *explain_enable(void)
{
	switch (errno) {
	case EALREADY:
		return session_exists();
	case EINVAL:
		return error_coded(errno,
				   "the GPU driver cannot debug without its hardware scheduler; "
				   "load amdgpu with sched_policy=0");
	case ENODEV:
		return error_coded(errno,
				   "the process can see a GPU older than gfx9, which the driver "
				   "cannot debug; keep that device out of the job's cgroup");
	case EBUSY:
		return error_coded(
			errno,
			"the GPU driver cannot debug this GPU during PC sampling or a "
			"cooperative launch; stop the profiler, or avoid that launch. On gfx908 "
			"and older GPUs, newer firmware allows the launch");
	default:
		return error_errno("starting a GPU debug session");
	}
}

/* The driver would still try to preempt a spinning wave, fail, and reset the queue or the GPU. */
static struct error *check_wave_saving(void)
{
	AUTO_CLOSE int fd = open(CWSR_PARAMETER, O_RDONLY | O_CLOEXEC);
	char value;

	if (fd >= 0 && read(fd, &value, 1) == 1 && value == '0')
		return error_new(
			"amdgpu was loaded with cwsr_enable=0, so it cannot save waves, and "
			"trying could reset the GPU; load it with cwsr_enable=1");
	return NULL;
}

struct error *driver_open(pid_t pid, struct driver *driver)
{
	struct kfd_version *version = &driver->note.version;
	int fd = open(KFD_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	*driver =
		(struct driver){ .pid = pid, .fd = fd, .notifier = { -1, -1 }, .is_open = fd >= 0 };
	if (fd < 0)
		return explain_open();
	for (unsigned tries = 1; ioctl(fd, KFD_IOCTL_GET_VERSION, version) < 0; tries++)
		if (errno != EINTR || tries == INTERRUPTION_LIMIT)
			return error_errno("asking the GPU driver for its version");
	if (version->major != KFD_MAJOR || version->minor < KFD_OLDEST_MINOR)
		return error_new(
			"the GPU driver's interface is %u.%u, but capture needs %u.%u or a "
			"later %u.x; install a current amdgpu driver",
			version->major, version->minor, KFD_MAJOR, KFD_OLDEST_MINOR, KFD_MAJOR);
	if (pipe2(driver->notifier, O_NONBLOCK | O_CLOEXEC))
		return error_errno("making a pipe for the GPU driver");
	return check_wave_saving();
}

void driver_close(struct driver *driver)
{
	if (driver->is_open) {
		close(driver->fd);
		close_at(&driver->notifier[0]);
		close_at(&driver->notifier[1]);
	}
	gpu_note_deinit(&driver->note);
	vec_free_all(&driver->problems);
	free(driver->suspended.items);
	*driver = (struct driver){ 0 };
}

/* A mapping of the device is not inherited, so it proves a context. While we trace the process,
 * only a debugger inside it, such as the ROCr debug agent, can have a session, through amd-dbgapi.
 */
static bool plainly_has_free_context(const struct host_maps *maps)
{
	bool has_context = false;

	vec_each(mapping, &maps->list) {
		if (strstr(mapping->path, "rocm-dbgapi") ||
		    strstr(mapping->path, "rocm-debug-agent"))
			return false;
		has_context |= mapping->kind == MAPPING_GPU_CONTROL;
	}
	return has_context;
}

/* Enabling would give a context to a process that has none, and take over another's session. The
 * query is harmless, but if there is a context the kernel logs an error, which health checks see.
 */
struct error *driver_probe(struct driver *driver, const struct host_maps *maps, bool *has_context)
{
	struct kfd_debug_args args = { .snapshot.entry_size = sizeof(struct kfd_queue_entry) };

	*has_context = plainly_has_free_context(maps);
	if (*has_context)
		return NULL;
	if (call(driver, KFD_OP_QUEUE_SNAPSHOT, &args) >= 0)
		return session_exists();
	if (errno != EINVAL && errno != ESRCH)
		return error_errno("asking the GPU driver about the process");
	*has_context = errno == EINVAL;
	return NULL;
}

/* Returns the entries, which the caller frees, or NULL with errno set. */
static void *snapshot(const struct driver *driver, enum kfd_debug_op op, uint64_t clear_mask,
		      uint32_t entry_size, size_t *count)
{
	for (uint32_t capacity = FIRST_SNAPSHOT_CAPACITY; capacity <= GPU_QUEUE_LIMIT;) {
		AUTO_FREE void *entries = xcalloc(capacity, entry_size);
		struct kfd_debug_args args = { .snapshot = { clear_mask, (uintptr_t)entries,
							     capacity, entry_size } };

		if (call(driver, op, &args) < 0)
			return NULL;
		if (args.snapshot.count <= capacity) {
			*count = args.snapshot.count;
			return TAKE(entries);
		}
		capacity = args.snapshot.count;
	}
	errno = E2BIG;
	return NULL;
}

static struct error *list_devices(struct driver *driver)
{
	size_t count;
	AUTO_FREE struct kfd_device_entry *devices =
		snapshot(driver, KFD_OP_DEVICE_SNAPSHOT, 0, sizeof(*devices), &count);

	if (!devices)
		return error_errno("listing the GPUs");
	driver->note.devices.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&driver->note.devices, devices[i]);
	return NULL;
}

static struct error *list_queues(struct driver *driver, uint64_t clear_mask)
{
	size_t count;
	AUTO_FREE struct kfd_queue_entry *queues =
		snapshot(driver, KFD_OP_QUEUE_SNAPSHOT, clear_mask, sizeof(*queues), &count);

	if (!queues)
		return error_errno("listing the GPU queues");
	driver->note.queues.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&driver->note.queues, queues[i]);
	return NULL;
}

struct error *driver_list_queues(struct driver *driver)
{
	return list_queues(driver, 0);
}

static struct error *check_runtime(const struct kfd_runtime_info *runtime)
{
	switch (runtime->runtime_state) {
	case KFD_RUNTIME_ENABLED:
		return NULL;
	case KFD_RUNTIME_DISABLED:
		return error_coded(ENODATA, "the GPU runtime is not running");
	case KFD_RUNTIME_BUSY:
		return error_coded(EAGAIN,
				   "the GPU's debug hardware is busy, with another process's "
				   "debugger or a queue that has a CU mask; end that debugger, or "
				   "run the job without the mask");
	default:
		return error_new("the GPU driver could not turn debugging on; dmesg may say why");
	}
}

/* A fault that is subscribed to is withheld from the runtime, so only this event is. */
struct error *driver_begin(struct driver *driver)
{
	struct kfd_runtime_info *runtime = &driver->note.runtime;
	struct kfd_debug_args args = { .enable = { RUNTIME_EVENT, (uintptr_t)runtime,
						   sizeof(*runtime),
						   (uint32_t)driver->notifier[1] } };

	if (call(driver, KFD_OP_ENABLE, &args) < 0)
		return explain_enable();
	driver->in_session = true;
	TRY(check_runtime(runtime));
	return list_devices(driver);
}

static struct error *suspend_ids(struct driver *driver, uint32_t *ids, size_t count,
				 struct map *outcomes)
{
	struct kfd_debug_args args = { .suspend = { .queue_ids = (uintptr_t)ids,
						    .count = (uint32_t)count } };

	if (call(driver, KFD_OP_SUSPEND_QUEUES, &args) < 0)
		return error_errno("suspending the GPU queues");
	for (size_t i = 0; i < count; i++) {
		uint32_t id = ids[i] & ~(KFD_QUEUE_ID_ERROR | KFD_QUEUE_ID_INVALID);

		if (ids[i] & KFD_QUEUE_ID_ERROR) {
			map_put(outcomes, id, QUEUE_FAILED);
		} else if (ids[i] == id) {
			map_put(outcomes, id, QUEUE_SUSPENDED);
			vec_push(&driver->suspended, id);
		}
	}
	return NULL;
}

/* Up to IDS_PER_CALL listed queues that have no outcome yet. IDS may be NULL. */
static size_t find_pending(const struct driver *driver, const struct map *outcomes, uint32_t *ids)
{
	size_t count = 0;

	vec_each(queue, &driver->note.queues) {
		if (count == IDS_PER_CALL || map_get(outcomes, queue->queue_id) != QUEUE_PENDING)
			continue;
		if (ids)
			ids[count] = queue->queue_id;
		count++;
	}
	return count;
}

static struct error *suspend_until_stable(struct driver *driver, struct map *outcomes)
{
	for (size_t attempt = 0;
	     attempt < SUSPEND_ATTEMPTS + driver->note.queues.count / IDS_PER_CALL; attempt++) {
		uint32_t ids[IDS_PER_CALL];

		/* The driver silently skips a queue that is still marked as new. */
		TRY(list_queues(driver, KFD_EXCEPTION_MASK(KFD_EXCEPTION_QUEUE_NEW)));

		size_t count = find_pending(driver, outcomes, ids);

		if (count)
			TRY(suspend_ids(driver, ids, count, outcomes));
		TRY(list_queues(driver, 0));
		if (!find_pending(driver, outcomes, NULL))
			break;
	}
	return NULL;
}

struct error *driver_suspend(struct driver *driver)
{
	CLEANUP(map_deinit) struct map outcomes = { 0 };
	size_t kept = 0;

	TRY(suspend_until_stable(driver, &outcomes));
	vec_each(queue, &driver->note.queues) {
		uint64_t outcome = map_get(&outcomes, queue->queue_id);

		if (outcome == QUEUE_SUSPENDED)
			driver->note.queues.items[kept++] = *queue;
		else
			vec_push(&driver->problems,
				 xasprintf("queue %u on GPU %u would not suspend, so its waves are "
					   "missing; %s",
					   queue->queue_id, queue->gpu_id,
					   outcome == QUEUE_FAILED ?
						   "the hardware did not respond, so look in dmesg "
						   "for a GPU reset" :
						   "it was being made or destroyed, so try again"));
	}
	driver->note.queues.count = kept;
	return NULL;
}

/* A failure here is mended by disabling, which resumes every queue. */
static void resume_queues(struct driver *driver)
{
	for (size_t done = 0; done < driver->suspended.count; done += IDS_PER_CALL) {
		size_t count = MIN(driver->suspended.count - done, IDS_PER_CALL);
		struct kfd_debug_args args = {
			.resume = { (uintptr_t)&driver->suspended.items[done], (uint32_t)count }
		};

		call(driver, KFD_OP_RESUME_QUEUES, &args);
	}
	driver->suspended.count = 0;
}

void driver_answer_runtime(const struct driver *driver)
{
	struct kfd_debug_args answer = { .event = { RUNTIME_EVENT, UINT32_MAX, UINT32_MAX } };

	call(driver, KFD_OP_SEND_RUNTIME_EVENT, &answer);
}

/* A runtime that starts or ends during a session sleeps until it is answered, even after the
 * session. Answers are counted, so each event gets exactly one. */
static void answer_runtime_events(const struct driver *driver)
{
	for (unsigned i = 0; i < EVENT_LIMIT; i++) {
		struct kfd_debug_args query = { .event.exception_mask = RUNTIME_EVENT };

		if (call(driver, KFD_OP_QUERY_EVENT, &query) < 0)
			return;
		if (query.event.exception_mask & RUNTIME_EVENT)
			driver_answer_runtime(driver);
	}
}

struct error *driver_end(struct driver *driver)
{
	struct kfd_debug_args args = { 0 };

	if (!driver->in_session)
		return NULL;
	driver->in_session = false;
	resume_queues(driver);
	answer_runtime_events(driver);
	for (unsigned attempt = 0; attempt < DISABLE_ATTEMPTS; attempt++)
		if (call(driver, KFD_OP_DISABLE, &args) >= 0 || errno == ESRCH)
			return NULL;
	return error_errno("ending the GPU debug session, which lasts until shmemcap exits");
}

static bool is_in_runtime_call(pid_t tid)
{
	struct proc_call call;

	return proc_read_call(tid, &call) && call.number == SYS_ioctl &&
	       (uint32_t)call.arguments[1] == KFD_IOCTL_RUNTIME;
}

/* The wait for an answer is that call's only interruptible sleep. */
bool driver_holds_runtime(pid_t pid)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(pid);
	struct proc_status status;

	return vec_find(tid, &tids.list,
			is_in_runtime_call(*tid) && proc_read_status(*tid, &status) &&
				status.state == 'S' && is_in_runtime_call(*tid));
}
