#include "analyze/input/describe.h"

#include <ctype.h>
#include <elf.h>

#include "analyze/input/host_core.h"
#include "analyze/input/host_rename.h"
#include "schema/gpu/machines.h"
#include "schema/libraries/table/readers.h"

/* The number after PREFIX at the start of *TEXT, which moves past it. */
static bool take_number(const char **text, const char *prefix, int64_t *number)
{
	size_t length = strlen(prefix);
	char *end;

	if (strncasecmp(*text, prefix, length) != 0 || !isdigit((unsigned char)(*text)[length]))
		return false;
	*number = strtoll(*text + length, &end, 10);
	*text = end;
	return *number <= INT32_MAX;
}

struct name_clues {
	bool has_pe, has_pid;
	int64_t pe, pid;
};

/* From a name such as pe3_pid_1234, gpucore.1234 or core_TIME_HOST_1234. */
static struct name_clues clues_in_name(const char *path)
{
	const char *name = basename(path);
	struct name_clues clues = { 0 };

	clues.has_pe = take_number(&name, "pe", &clues.pe) && !isalpha((unsigned char)*name);
	clues.has_pid = take_number(&name, clues.has_pe ? "_pid_" : "gpucore.", &clues.pid);
	if (!clues.has_pe && strncmp(name, "core_", strlen("core_")) == 0) {
		name = strrchr(name, '_');
		clues.has_pid = take_number(&name, "_", &clues.pid);
	}
	return clues;
}

static void read_libraries(const struct snapshot *snapshot, struct host_modules *modules,
			   const struct library_process *process, struct library_state *state)
{
	CLEANUP(library_readers_destroy_at)
	struct library_readers *readers = library_readers_create(modules);

	for (size_t i = 0; i < snapshot->gpu.code_objects.count; i++)
		if (snapshot->images[i].image)
			library_readers_add_code(readers, snapshot->images[i].image,
						 snapshot->gpu.code_objects.items[i].load_bias);
	library_readers_read(readers, process, state);
}

/* The reader for the GPU whose device file the process had mapped, or NULL. */
static const struct gpu_reader *mapped_gpu(const struct dump *dump)
{
	const struct dump_note *files = dump_find_note(dump, "CORE", NT_FILE);

	for (const struct gpu_reader *const *reader = gpu_readers; files && *reader; reader++)
		if (memmem(files->data, files->size, (*reader)->device_file,
			   strlen((*reader)->device_file) + 1))
			return *reader;
	return NULL;
}

static const char *find_missing_half(struct snapshot *snapshot)
{
	if (machine_is_gpu(snapshot->dump->machine)) {
		if (snapshot->gpu.problems.count && snapshot->gpu_reader->host_address)
			snapshot_add_problem(
				snapshot, "host",
				xstrdup("the host half is missing: this is the runtime's "
					"GPU-only core, so give the process's ordinary "
					"core with it"));
		return "host";
	}
	if (snapshot->gpu_reader || !mapped_gpu(snapshot->dump))
		return NULL;
	snapshot_add_problem(
		snapshot, "gpu",
		xasprintf(
			"the GPU half is missing: the process used a GPU, so give %s with this one",
			mapped_gpu(snapshot->dump)->core_name));
	return "gpu";
}

static const char *gpu_status_of(const struct snapshot *snapshot)
{
	if (snapshot->gpu_reader)
		return snapshot->gpu.problems.count ? "partial" : "captured";
	return dump_find_note(snapshot->dump, "CORE", NT_FILE) && !mapped_gpu(snapshot->dump) ?
		       "none" :
		       NULL;
}

static void add_mapping(struct description *description, const struct dump_segment *segment)
{
	if (segment->start != DUMP_SECTIONS_ADDRESS)
		FACT(&description->facts, "mappings", FACT_INT("address", segment->start),
		     FACT_INT("size", segment->size));
}

static void describe_core(struct snapshot *snapshot, struct code_memory *memory,
			  const struct file_search *search, struct library_state *libraries,
			  struct description *description)
{
	struct library_process process = { &memory->memory, .gpu = &snapshot->gpu };
	CLEANUP(host_core_close_at)
	struct host_core *host = machine_is_gpu(snapshot->dump->machine) ?
					 NULL :
					 host_core_open(snapshot->dump, memory->inner, search);
	struct name_clues clues = clues_in_name(snapshot->input->path);
	int64_t pid = dump_host_pid(snapshot->dump);

	if (!pid && clues.has_pid)
		pid = clues.pid;
	FACT(&description->facts, "snapshots", FACT_INT_IF(pid, "pid", pid),
	     FACT_TEXT("gpu_status", gpu_status_of(snapshot)));
	vec_each(segment, &snapshot->dump->segments)
		add_mapping(description, segment);
	if (host)
		host_core_describe(host, &description->facts);
	read_libraries(snapshot, host ? &host->modules : NULL, &process, libraries);
	description->missing_half = find_missing_half(snapshot);
}

/* For a dump of ours that holds a vendor's own core, or is joined to one. */
static void describe_gpu_half(const struct snapshot *snapshot,
			      const struct library_process *process,
			      struct library_state *libraries, struct description *description)
{
	FACT(&description->facts, "snapshots", FACT_TEXT("gpu_status", gpu_status_of(snapshot)));
	vec_each(segment, &snapshot->dump->segments)
		if (segment->layer || !snapshot->input->gpu_half)
			add_mapping(description, segment);
	read_libraries(snapshot, NULL, process, libraries);
}

static void find_pe(struct snapshot *snapshot, struct description *description)
{
	struct cursor facts = facts_cursor(&description->facts);
	struct name_clues clues = clues_in_name(snapshot->input->path);
	bool has_rank = false;
	int64_t rank = 0;

	for (struct fact fact; facts_next_in(&facts, "snapshots", &fact);) {
		has_rank |= fact_integer(&fact, "rank", &rank);
		if (fact_integer(&fact, "pe", &description->pe)) {
			description->has_pe = true;
			description->pe_source = fact_text(&fact, "pe_source");
		}
	}
	if (facts.failed)
		snapshot_add_problem(
			snapshot, "file",
			xstrdup("its facts are damaged, and the later ones are left out"));
	if (!clues.has_pe && snapshot->input->gpu_half)
		clues = clues_in_name(snapshot->input->gpu_half->path);
	if (description->has_pe || (!has_rank && !clues.has_pe))
		return;
	description->has_pe = true;
	description->pe = has_rank ? rank : clues.pe;
	description->pe_source = has_rank ? "launcher" : "file name";
}

void snapshot_describe(struct snapshot *snapshot, struct dump_memory *reader,
		       const struct file_search *search, struct description *description)
{
	struct code_memory memory = snapshot_memory(snapshot, reader);
	struct library_process process = { &memory.memory, .gpu = &snapshot->gpu };
	CLEANUP(library_state_deinit) struct library_state libraries = LIBRARY_STATE_EMPTY;

	host_rename_frames(snapshot->dump->facts, search, &description->facts);
	if (!snapshot->dump->header.version)
		describe_core(snapshot, &memory, search, &libraries, description);
	else if (segments_find(&snapshot->dump->segments, DUMP_SECTIONS_ADDRESS))
		describe_gpu_half(snapshot, &process, &libraries, description);
	facts_append(&description->facts, &snapshot->facts);
	library_readers_read_gpu(&process, &libraries);
	facts_append(&description->facts, &libraries.facts);
	if (libraries.pe_source)
		FACT(&description->facts, "snapshots", FACT_INT("pe", libraries.pe),
		     FACT_TEXT("pe_source", libraries.pe_source),
		     FACT_INT_IF(libraries.pe_count >= 0, "pe_count", libraries.pe_count));
	find_pe(snapshot, description);
}
