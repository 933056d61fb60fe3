#include "analyze/commands/inspect/buffer_request.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/text.h"

bool shape_parse(const char *text, struct buffer_shape *shape, uint64_t *count)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct buffer_shape parsed = { 0 };
	uint64_t product = 1;

	for (char *rest = copy, *item; (item = strsep(&rest, ",xX"));) {
		uint64_t size;

		if (parsed.rank == SHAPE_RANK_LIMIT ||
		    !text_to_u64(item + strspn(item, " "), &size) || !size ||
		    size > BUFFER_SIZE_LIMIT / product)
			return false;
		parsed.sizes[parsed.rank++] = size;
		product *= size;
	}
	*shape = parsed;
	*count = product;
	return true;
}

char *shape_index_text(const struct buffer_shape *shape, uint64_t index)
{
	AUTO_FREE char *inner = xstrdup("");

	for (size_t axis = shape->rank; axis-- > 1; index /= shape->sizes[axis]) {
		AUTO_FREE char *before = inner;

		inner = xasprintf(",%" PRIu64 "%s", index % shape->sizes[axis], before);
	}
	return xasprintf("[%" PRIu64 "%s]", index, inner);
}

static struct error *set_type(void *context, const char *name)
{
	struct buffer_request *request = context;

	request->type = element_type_named(name);
	return request->type ? NULL : error_new("'%s' is not " ELEMENT_TYPE_NAMES, name);
}

static struct error *parse_positive(const char *text, uint64_t *number)
{
	if (text_to_u64(text, number) && *number && *number <= INT64_MAX)
		return NULL;
	return error_new("'%s' is not a number above 0", text);
}

static struct error *check_no_count(const struct buffer_request *request)
{
	return request->count ? error_new("give only one --count or --shape") : NULL;
}

static struct error *set_shape(void *context, const char *text)
{
	struct buffer_request *request = context;

	TRY(check_no_count(request));
	if (shape_parse(text, &request->shape, &request->count))
		return NULL;
	return error_new("'%s' is not a shape such as 4,8, with at most %d axes and 2^40 elements",
			 text, SHAPE_RANK_LIMIT);
}

PARSED_OPTION(set_count, struct buffer_request,
	      check_no_count(settings) ?: parse_positive(value, &settings->count))
PARSED_OPTION(set_wave, struct buffer_request,
	      parse_positive(value, (uint64_t *)&settings->wave_id))

const struct option_spec buffer_options[] = {
	{ "type", 't', "TYPE", set_type, ELEMENT_TYPE_NAMES },
	{ "count", 'n', "N", set_count, "how many elements; by default, the rest of the name" },
	{ "shape", 0, "A,B,...", set_shape, "the same, as an array in C order" },
	{ "wave", 'w', "ID", set_wave, "the wave whose LDS or kernel arguments are meant" },
	{ 0 },
};

const char *take_place_argument(struct invocation *call)
{
	if (call->argument_count < 2)
		command_bad_usage(call, "give a PLACE, and then at least one INPUT");
	call->argument_count--;
	return *call->arguments++;
}
