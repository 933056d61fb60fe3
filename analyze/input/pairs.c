/* A GPU's runtime writes a GPU-only core, and leaves the rest to the kernel's core. */
#include <ctype.h>
#include <elf.h>
#include <pthread.h>

#include "analyze/gpu/reader.h"
#include "analyze/input/inputs.h"
#include "schema/base/parallel.h"
#include "schema/base/progress.h"
#include "schema/base/text.h"
#include "schema/gpu/machines.h"

/* Opening a compressed core reads all of it, so the first few stay open for loading. */
enum { KEPT_OPEN_LIMIT = 64 };

struct half {
	enum { NO_HALF, HOST_HALF, GPU_HALF } kind;
	uint64_t runtime;   /* of a GPU half: an address that its host half must hold */
	bool pairs_by_name; /* with a half that has the same name up to its suffixes, and no other
			     */
	uint32_t pid;	    /* of a host half */
	/* The best match among the halves of the other kind. */
	size_t partner;
	int match_score;
	bool is_tied;
};

struct survey {
	struct inputs *inputs;
	struct half *halves;
	pthread_mutex_t lock; /* for the partners */
	struct progress progress;
};

static struct half half_of(const struct dump *dump)
{
	const struct gpu_reader *reader = gpu_reader_of(dump);

	if (dump->header.version)
		return (struct half){ reader ? NO_HALF : HOST_HALF, .pairs_by_name = true };
	if (machine_is_gpu(dump->machine) && reader && !reader->host_address)
		return (struct half){ GPU_HALF, .pairs_by_name = true };
	if (!machine_is_gpu(dump->machine))
		return (struct half){ reader ? NO_HALF : HOST_HALF, .pid = dump_host_pid(dump) };
	return reader ? (struct half){ GPU_HALF, .runtime = reader->host_address(dump) } :
			(struct half){ .kind = NO_HALF };
}

/* A file that will not open is reported when it is loaded. */
static void survey_input(void *context, size_t index, __attribute__((unused)) unsigned worker)
{
	struct survey *survey = context;
	struct input *input = &survey->inputs->dumps.items[index];

	error_destroy(input_open(input));
	if (input->dump) {
		survey->halves[index] = half_of(input->dump);
		if (index >= KEPT_OPEN_LIMIT)
			input_release(input);
	}
	progress_add(&survey->progress, 1);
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

/* The length of NAME in NAME, NAME.zst, NAME.SUFFIX or NAME.SUFFIX.zst. A suffix has only
 * letters. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name) - (text_ends_with(name, ".zst") ? strlen(".zst") : 0);
	size_t letters = length;

	while (letters && isalpha((unsigned char)name[letters - 1]))
		letters--;
	return letters > 1 && letters < length && name[letters - 1] == '.' ? letters - 1 : length;
}

/* Higher for a better match, and 0 if they cannot be a pair. Ranks may share their addresses, so
 * names break ties: the runtime calls its core gpucore.PID, or the host core's name with .gpu after
 * it. */
static int score_match(const struct input *host, const struct half *host_half,
		       const struct input *gpu, const struct half *gpu_half)
{
	static const char prefix[] = "gpucore.";
	const char *host_name = basename(host->path), *gpu_name = basename(gpu->path);

	if (gpu_half->pairs_by_name)
		return stem_length(host_name) == stem_length(gpu_name) &&
				       !strncmp(host_name, gpu_name, stem_length(host_name)) ?
			       1 + in_same_folder(host->path, gpu->path) :
			       0;
	if (host_half->pairs_by_name || !segments_find(&host->dump->segments, gpu_half->runtime))
		return 0;

	bool is_suffixed = text_starts_with(gpu_name, host_name) &&
			   text_starts_with(gpu_name + strlen(host_name), ".gpu");
	bool has_pid = name_has_number(gpu_name, host_half->pid);

	if (!has_pid && host_half->pid && text_starts_with(gpu_name, prefix) &&
	    isdigit((unsigned char)gpu_name[strlen(prefix)]))
		return 0;
	return 1 + in_same_folder(host->path, gpu->path) + 2 * has_pid + 4 * is_suffixed;
}

static void offer_partner(struct half *half, size_t partner, int score)
{
	if (score == half->match_score) {
		half->is_tied = true;
	} else if (score > half->match_score) {
		half->partner = partner;
		half->match_score = score;
		half->is_tied = false;
	}
}

static void match_host(void *context, size_t host, __attribute__((unused)) unsigned worker)
{
	struct survey *survey = context;
	struct input *inputs = survey->inputs->dumps.items;
	struct half *halves = survey->halves;
	bool was_open = inputs[host].dump;

	progress_add(&survey->progress, 1);
	if (halves[host].kind != HOST_HALF)
		return;
	error_destroy(input_open(&inputs[host]));
	for (size_t gpu = 0; inputs[host].dump && gpu < survey->inputs->dumps.count; gpu++) {
		int score = halves[gpu].kind == GPU_HALF ? score_match(&inputs[host], &halves[host],
								       &inputs[gpu], &halves[gpu]) :
							   0;

		if (!score)
			continue;
		pthread_mutex_lock(&survey->lock);
		offer_partner(&halves[host], gpu, score);
		offer_partner(&halves[gpu], host, score);
		pthread_mutex_unlock(&survey->lock);
	}
	if (!was_open)
		input_release(&inputs[host]);
}

static void find_partners(struct inputs *inputs, struct half *halves)
{
	struct survey survey = { inputs, halves, .lock = PTHREAD_MUTEX_INITIALIZER };
	size_t count = inputs->dumps.count;
	bool has_gpu_half = false;

	progress_begin(&survey.progress, "opening", count);
	parallel_for(count, survey_input, &survey);
	progress_end(&survey.progress);
	for (size_t i = 0; i < count; i++)
		has_gpu_half |= halves[i].kind == GPU_HALF;
	if (!has_gpu_half)
		return;
	progress_begin(&survey.progress, "pairing", count);
	parallel_for(count, match_host, &survey);
	progress_end(&survey.progress);
}

static bool is_paired(const struct half *halves, size_t index)
{
	const struct half *half = &halves[index], *other = &halves[half->partner];

	return half->match_score && !half->is_tied && !other->is_tied && other->partner == index;
}

void inputs_pair(struct inputs *inputs)
{
	size_t count = inputs->dumps.count, kept = 0;
	struct input *list = inputs->dumps.items;

	if (count < 2)
		return;

	AUTO_FREE struct half *halves = xcalloc(count, sizeof(*halves));

	find_partners(inputs, halves);
	for (size_t i = 0; i < count; i++) {
		if (!is_paired(halves, i))
			continue;
		input_release(&list[i]);
		if (halves[i].kind == HOST_HALF)
			list[i].gpu_half = xmemdup(&list[halves[i].partner], sizeof(*list));
	}
	for (size_t i = 0; i < count; i++)
		if (halves[i].kind != GPU_HALF || !is_paired(halves, i))
			list[kept++] = list[i];
	inputs->dumps.count = kept;
}
