/* The ROCm runtime writes a GPU-only core, and leaves the rest to the kernel's core. */
#include <ctype.h>
#include <elf.h>

#include "analyze/load/inputs.h"
#include "schema/base/parallel.h"
#include "schema/base/text.h"
#include "schema/gpu/note.h"

enum { KEPT_OPEN_LIMIT = 64 };

struct half {
	enum { NO_HALF, HOST_HALF, GPU_HALF } kind;
	uint64_t runtime; /* of a GPU half: the address of r_debug, in host memory */
	uint32_t pid;	  /* of a host half */
};

struct survey {
	struct inputs *inputs;
	struct half *halves;
};

static struct half half_of(const struct dump *dump)
{
	const struct dump_note *note = dump_find_note(dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);
	CLEANUP(gpu_note_deinit) struct gpu_note parsed = { 0 };

	if (dump->format_version)
		return (struct half){ .kind = NO_HALF };
	if (dump->machine != EM_AMDGPU)
		return (struct half){ note ? NO_HALF : HOST_HALF, .pid = dump_host_pid(dump) };

	CLEANUP(error_destroy_at)
	struct error *error = note ? gpu_note_parse(note->data, note->size, &parsed) : NULL;

	return (struct half){ note && !error ? GPU_HALF : NO_HALF,
			      .runtime = parsed.runtime.r_debug };
}

/* A file that will not open is reported when it is loaded. */
static void survey_input(void *context, size_t index, unsigned worker)
{
	const struct survey *survey = context;
	struct input *input = &survey->inputs->dumps.items[index];
	CLEANUP(error_destroy_at) struct error *error = input_open(input);

	(void)worker;
	if (!error && !input->logged.data)
		survey->halves[index] = half_of(input->dump);
	if (index >= KEPT_OPEN_LIMIT && survey->halves[index].kind != HOST_HALF)
		input_release(input);
}

static bool name_has_number(const char *name, uint32_t number)
{
	for (const char *c = name; *c;) {
		char *end = NULL;

		if (isdigit((unsigned char)*c) && strtoull(c, &end, 10) == number)
			return true;
		c = end ? end : c + 1;
	}
	return false;
}

static bool in_same_folder(const char *a, const char *b)
{
	size_t length = (size_t)(basename(a) - a);

	return length == (size_t)(basename(b) - b) && strncmp(a, b, length) == 0;
}

/* 0 if they cannot be a pair. Ranks may share their addresses, so names break ties: the runtime
 * calls its core gpucore.PID, or the host core's name with .gpu after it. */
static int kinship(const struct input *host, const struct half *host_half, const struct input *gpu,
		   const struct half *gpu_half)
{
	static const char prefix[] = "gpucore.";
	const char *host_name = basename(host->path), *gpu_name = basename(gpu->path);

	if (!segments_find(&host->dump->segments, gpu_half->runtime))
		return 0;

	bool is_suffixed = text_starts_with(gpu_name, host_name) &&
			   text_starts_with(gpu_name + strlen(host_name), ".gpu");
	bool has_pid = name_has_number(gpu_name, host_half->pid);

	if (!has_pid && host_half->pid && text_starts_with(gpu_name, prefix) &&
	    isdigit((unsigned char)gpu_name[strlen(prefix)]))
		return 0;
	return 1 + in_same_folder(host->path, gpu->path) + 2 * has_pid + 4 * is_suffixed;
}

/* The half of the other kind that fits INDEX best; SIZE_MAX if there is none, or a tie. */
static size_t best_partner(const struct survey *survey, size_t index)
{
	const struct input *inputs = survey->inputs->dumps.items;
	const struct half *halves = survey->halves;
	size_t partner = SIZE_MAX;
	int best = 0;

	for (size_t other = 0; other < survey->inputs->dumps.count; other++) {
		if (halves[other].kind == NO_HALF || halves[other].kind == halves[index].kind)
			continue;

		size_t host = halves[index].kind == HOST_HALF ? index : other;
		size_t gpu = host == index ? other : index;
		int score = kinship(&inputs[host], &halves[host], &inputs[gpu], &halves[gpu]);

		if (score && score >= best)
			partner = score > best ? other : SIZE_MAX;
		best = score > best ? score : best;
	}
	return partner;
}

void inputs_pair(struct inputs *inputs)
{
	size_t count = inputs->dumps.count, kept = 0;
	struct input *list = inputs->dumps.items;

	if (count < 2)
		return;

	AUTO_FREE struct half *halves = xcalloc(count, sizeof(*halves));
	AUTO_FREE bool *joined = xcalloc(count, sizeof(*joined));
	struct survey survey = { inputs, halves };

	parallel_for(count, survey_input, &survey);
	for (size_t gpu = 0; gpu < count; gpu++) {
		size_t host = halves[gpu].kind == GPU_HALF ? best_partner(&survey, gpu) : SIZE_MAX;

		joined[gpu] = host != SIZE_MAX && best_partner(&survey, host) == gpu;
		if (joined[gpu])
			list[host].gpu_path = list[gpu].path;
	}
	for (size_t i = 0; i < count; i++) {
		if (joined[i] || list[i].gpu_path || i >= KEPT_OPEN_LIMIT)
			input_release(&list[i]);
		if (!joined[i])
			list[kept++] = list[i];
	}
	inputs->dumps.count = kept;
}
