#include "capture/snapshot/settings.h"

#include <ctype.h>
#include <string.h>

#include "schema/base/text.h"

#define DEFAULT_TIMEOUT "120"
#define TIMEOUT_VARIABLE "ROCSHMEM_GDB_TIMEOUT"

static const char *const level_names[] = { "minimal", "stacks", "heap", "all", NULL };

const char *memory_level_name(enum memory_level level)
{
	return level_names[level];
}

static struct error *set_memory(void *context, const char *value)
{
	struct capture_settings *settings = context;
	unsigned level;

	TRY(parse_choice(value, level_names, &level));
	settings->memory = level;
	return NULL;
}

PARSED_OPTION(set_timeout, struct capture_settings, parse_duration(value, &settings->timeout_ns))

/* A number that may end in K, M or G. */
static bool parse_size(char *text, uint64_t *size)
{
	static const char suffixes[] = "KMG";
	char *last = text + strlen(text) - (*text != '\0');
	const char *suffix = *last ? strchr(suffixes, toupper((unsigned char)*last)) : NULL;
	uint64_t unit = suffix ? UINT64_C(1) << (10 * (suffix - suffixes + 1)) : 1;

	if (suffix)
		*last = '\0';
	return text_to_u64(text, size) && !__builtin_mul_overflow(*size, unit, size);
}

/* START-END or START+SIZE. */
static bool parse_range(char *text, struct inclusion *inclusion)
{
	char *second = text + strcspn(text, "+-");
	char separator = *second;
	uint64_t end;

	if (!separator)
		return false;
	*second++ = '\0';
	if (!text_to_u64(text, &inclusion->address))
		return false;
	if (separator == '+')
		return parse_size(second, &inclusion->size) && inclusion->size &&
		       !__builtin_add_overflow(inclusion->address, inclusion->size, &end);
	if (!text_to_u64(second, &end) || end <= inclusion->address)
		return false;
	inclusion->size = end - inclusion->address;
	return true;
}

/* SYMBOL or SYMBOL+SIZE. */
static bool parse_symbol(char *text, struct inclusion *inclusion)
{
	char *size = strrchr(text, '+');

	if (size) {
		*size++ = '\0';
		if (!*text || !parse_size(size, &inclusion->size) || !inclusion->size)
			return false;
	}
	inclusion->symbol = xstrdup(text);
	return true;
}

static struct error *add_inclusion(void *context, const char *value)
{
	struct capture_settings *settings = context;
	AUTO_FREE char *text = xstrdup(value);
	struct inclusion inclusion = { 0 };

	if (!(isdigit((unsigned char)*text) ? parse_range : parse_symbol)(text, &inclusion))
		return error_new("'%s' is not 0xSTART-0xEND, 0xSTART+SIZE, SYMBOL or SYMBOL+SIZE",
				 value);
	vec_push(&settings->inclusions, inclusion);
	return NULL;
}

FLAG_OPTION(set_attach_cuda, struct capture_settings, attaches_cuda)

const struct option_spec capture_options[] = {
	{ "memory", 'm', "LEVEL", set_memory, "minimal (the default), stacks, heap or all" },
	{ "include", 0, "RANGE", add_inclusion,
	  "also keep START-END, START+SIZE or SYMBOL[+SIZE]" },
	{ "timeout", 't', "DURATION", set_timeout,
	  "give up on a process after this long (" DEFAULT_TIMEOUT " s; 0 is never)" },
	{ "attach-cuda", 0, NULL, set_attach_cuda,
	  "read NVIDIA GPUs too, which may slow or stall the job" },
	{ 0 },
};

struct error *capture_settings_init(struct capture_settings *settings)
{
	const char *timeout = getenv(TIMEOUT_VARIABLE);

	*settings = (struct capture_settings){ .memory = MEMORY_MINIMAL,
					       .frame_cache = frame_cache_create() };
	return error_wrap(set_timeout(settings, timeout && *timeout ? timeout : DEFAULT_TIMEOUT),
			  TIMEOUT_VARIABLE);
}

void capture_settings_deinit(struct capture_settings *settings)
{
	vec_each(inclusion, &settings->inclusions)
		free(inclusion->symbol);
	free(settings->inclusions.items);
	frame_cache_destroy(settings->frame_cache);
}
