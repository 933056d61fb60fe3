#include "analyze/input/describe.h"

#include <ctype.h>
#include <elf.h>

#include "analyze/input/host_core.h"
#include "analyze/input/host_rename.h"
#include "schema/libraries/rocshmem/reader.h"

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

/* From a name such as pe3_pid_1234 or gpucore.1234. */
static struct name_clues clues_in_name(const char *path)
{
	const char *name = basename(path);
	struct name_clues clues = { 0 };

	clues.has_pe = take_number(&name, "pe", &clues.pe) && !isalpha((unsigned char)*name);
	clues.has_pid = take_number(&name, clues.has_pe ? "_pid_" : "gpucore.", &clues.pid);
	return clues;
}

static void read_rocshmem(const struct snapshot *snapshot, struct host_modules *modules,
			  struct memory *memory, struct facts *facts)
{
	CLEANUP(rocshmem_reader_destroy_at)
	struct rocshmem_reader *reader = rocshmem_reader_create(modules);
	CLEANUP(rocshmem_state_deinit) struct rocshmem_state state = { 0 };

	vec_each(object, &snapshot->code.objects)
		rocshmem_reader_add_code(reader, object->image, object->bias);
	rocshmem_read(reader, memory, &state);
	facts_append(facts, &state.facts);
	FACT(facts, "snapshots", FACT_INT_IF(state.pe >= 0, "pe", state.pe),
	     FACT_TEXT("pe_source", state.pe >= 0 ? "rocshmem" : NULL),
	     FACT_INT_IF(state.pe_count >= 0, "pe_count", state.pe_count));
}

static bool maps_a_gpu(const struct dump *dump)
{
	const struct dump_note *files = dump_find_note(dump, "CORE", NT_FILE);

	return files && memmem(files->data, files->size, "/dev/kfd", sizeof("/dev/kfd"));
}

static const char *find_missing_half(struct snapshot *snapshot)
{
	if (snapshot->dump->machine == EM_AMDGPU) {
		if (snapshot->gpu.problems.count)
			snapshot_add_problem(
				snapshot, "host",
				xstrdup("the host half is missing: this is the runtime's "
					"GPU-only core, so give the process's ordinary "
					"core with it"));
		return "host";
	}
	if (snapshot->has_gpu_note || !maps_a_gpu(snapshot->dump))
		return NULL;
	snapshot_add_problem(snapshot, "gpu",
			     xstrdup("the GPU half is missing: the process used a GPU, so give the "
				     "runtime's core (gpucore.PID or NAME.gpu) with this one"));
	return "gpu";
}

static const char *gpu_status_of(const struct snapshot *snapshot)
{
	if (snapshot->has_gpu_note)
		return snapshot->gpu.problems.count ? "partial" : "captured";
	return dump_find_note(snapshot->dump, "CORE", NT_FILE) && !maps_a_gpu(snapshot->dump) ?
		       "none" :
		       NULL;
}

static void describe_core(struct snapshot *snapshot, struct dump_memory *reader,
			  const struct file_search *search, struct description *description)
{
	struct code_memory memory = snapshot_memory(snapshot, reader);
	CLEANUP(host_core_close_at)
	struct host_core *host = snapshot->dump->machine == EM_AMDGPU ?
					 NULL :
					 host_core_open(snapshot->dump, memory.inner, search);
	struct name_clues clues = clues_in_name(snapshot->input->path);
	int64_t pid = dump_host_pid(snapshot->dump);

	if (!pid && clues.has_pid)
		pid = clues.pid;
	FACT(&description->facts, "snapshots", FACT_INT_IF(pid, "pid", pid),
	     FACT_TEXT("gpu_status", gpu_status_of(snapshot)));
	vec_each(segment, &snapshot->dump->segments)
		FACT(&description->facts, "mappings", FACT_INT("address", segment->start),
		     FACT_INT("size", segment->size));
	if (host)
		host_core_describe(host, &description->facts);
	read_rocshmem(snapshot, host ? host_core_modules(host) : NULL, &memory.memory,
		      &description->facts);
	description->missing_half = find_missing_half(snapshot);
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
	if (!clues.has_pe && snapshot->input->gpu_path)
		clues = clues_in_name(snapshot->input->gpu_path);
	if (description->has_pe || (!has_rank && !clues.has_pe))
		return;
	description->has_pe = true;
	description->pe = has_rank ? rank : clues.pe;
	description->pe_source = has_rank ? "launcher" : "file name";
}

void snapshot_describe(struct snapshot *snapshot, struct dump_memory *reader,
		       const struct file_search *search, struct description *description)
{
	host_rename_frames(snapshot->dump->facts, search, &description->facts);
	if (!snapshot->dump->format_version)
		describe_core(snapshot, reader, search, description);
	find_pe(snapshot, description);
}
