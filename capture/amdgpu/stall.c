/* Watches the read and write indices of a process's queues, for --stall. */
#include <errno.h>
#include <string.h>

#include "capture/amdgpu/backend.h"
#include "capture/amdgpu/session.h"
#include "capture/target/tracer.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

enum { LONGEST_GAP_IN_LIMITS = 8 };

/* The driver lists a process's queues in sysfs. Where that is hidden, as in some containers, a new
 * queue still shows as new GPU mappings. */
static uint64_t queue_layout(const struct live_memory *live)
{
	AUTO_FREE char *folder = xasprintf("/sys/class/kfd/kfd/proc/%d/queues", live->pid);
	CLEANUP(pids_deinit) struct pids ids = proc_numbers_in(folder);
	uint64_t hash = 1;

	vec_each(id, &ids.list)
		hash = hash_mix(hash, (uint64_t)*id);
	vec_each(mapping, &live->maps.list)
		if (!ids.list.count && mapping->kind == MAPPING_GPU)
			hash = hash_mix(hash_mix(hash, mapping->start), mapping->end);
	return hash;
}

/* Leaves the note without queues if the runtime is not up, or a debugger has the GPU. */
static struct error *ask_as_tracer(const struct live_memory *live, bool owes_answer,
				   struct driver *driver)
{
	bool has_context = false;

	TRY(driver_open(live->pid, driver));
	TRY(driver_probe(driver, &live->maps, &has_context));
	if (!has_context)
		return NULL;

	struct error *error = driver_begin(driver);

	if (owes_answer)
		driver_answer_runtime(driver);
	if (!error)
		error = driver_list_queues(driver);
	error_destroy(driver_end(driver));
	if (error && error->code != ENODATA && error->code != EAGAIN && error->code != ESRCH)
		return error;
	error_destroy(error);
	return NULL;
}

struct question {
	const struct live_memory *live;
	bool owes_answer;
	struct driver *driver;
};

/* A process that a debugger has, or that has gone, has no queues to watch. */
static struct error *seize_and_ask(void *context)
{
	const struct question *question = context;
	struct attachment attachment = attachment_to(question->live->pid);
	struct error *error = attachment_seize_main_thread(&attachment);

	if (error && (error->code == EBUSY || error->code == ESRCH))
		error_destroy(TAKE(error));
	else if (!error)
		error = ask_as_tracer(question->live, question->owes_answer, question->driver);
	attachment.tracer.resume(&attachment.tracer);
	return error;
}

static struct error *ask_driver(const struct live_memory *live, bool owes_answer,
				struct driver *driver)
{
	return tracer_run(seize_and_ask, &(struct question){ live, owes_answer, driver });
}

static uint64_t last_read_index(const struct stall_watch *watch, uint64_t address)
{
	vec_each(queue, &watch->queues)
		if (queue->read_index_address == address)
			return queue->read_index;
	return UINT64_MAX;
}

static struct error *list_queues(struct stall_watch *watch, const struct live_memory *live,
				 uint64_t limit_ns)
{
	CLEANUP(driver_close) struct driver driver = { 0 };
	CLEANUP(stall_watch_reset) struct stall_watch before = { .queues = watch->queues };

	memset(&watch->queues, 0, sizeof(watch->queues));
	watch->listing_gap_ns =
		MIN(MAX(2 * watch->listing_gap_ns, limit_ns / 2), LONGEST_GAP_IN_LIMITS * limit_ns);
	watch->next_listing_ns = monotonic_ns() + watch->listing_gap_ns;
	TRY(ask_driver(live, false, &driver));
	vec_each(entry, &driver.note.queues)
		vec_push(&watch->queues, { entry->read_index_address, entry->write_index_address,
					   last_read_index(&before, entry->read_index_address),
					   entry->type == KFD_QUEUE_AQL });
	return NULL;
}

/* The process runs on while the driver is asked, so the end of a session can miss the runtime's
 * event. */
static struct error *answer_missed_event(const struct stall_watch *watch,
					 const struct live_memory *live)
{
	CLEANUP(driver_close) struct driver driver = { 0 };
	bool has_asked = watch->next_listing_ns;

	return has_asked && driver_holds_runtime(live->pid) ? ask_driver(live, true, &driver) :
							      NULL;
}

/* True if any queue has advanced. */
static bool read_indices(struct stall_watch *watch, struct memory *memory)
{
	bool has_advanced = false, has_work = false;

	vec_each(queue, &watch->queues) {
		uint64_t read_index, write_index;

		if (!memory_read(memory, queue->read_index_address, &read_index,
				 sizeof(uint64_t)) ||
		    !memory_read(memory, queue->write_index_address, &write_index,
				 sizeof(uint64_t)))
			continue;
		has_advanced |= read_index != queue->read_index;
		has_work |= queue->runs_kernels && write_index > read_index;
		queue->read_index = read_index;
	}
	if (has_advanced)
		watch->advanced_ns = monotonic_ns();
	if (has_advanced || !has_work) {
		watch->stuck_since_ns = 0;
		watch->is_reported = false;
	}
	if (has_work && !watch->stuck_since_ns)
		watch->stuck_since_ns = monotonic_ns();
	return has_advanced;
}

static bool is_overdue(const struct stall_watch *watch, uint64_t limit_ns)
{
	return watch->stuck_since_ns && !watch->is_reported &&
	       monotonic_ns() - watch->stuck_since_ns >= limit_ns;
}

/* While any known queue advances there is no stall, so the others need not be known. */
struct error *amdgpu_check_stall(struct stall_watch *watch, struct live_memory *live,
				 uint64_t limit_ns)
{
	bool uses_gpu = host_maps_use_gpu(&live->maps);

	if (uses_gpu && read_indices(watch, &live->memory))
		return NULL;
	TRY(answer_missed_event(watch, live));
	if (!uses_gpu || watch->is_reported)
		return NULL;

	uint64_t layout = queue_layout(live);

	if ((layout != watch->listed_layout || !watch->queues.count) &&
	    (monotonic_ns() >= watch->next_listing_ns || is_overdue(watch, limit_ns))) {
		watch->listed_layout = layout;
		TRY(list_queues(watch, live, limit_ns));
		read_indices(watch, &live->memory);
	}
	return NULL;
}
