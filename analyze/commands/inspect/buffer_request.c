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

bool buffer_take_option(struct buffer_request *request, const struct command *command, int option)
{
	uint64_t number;

	if ((option == 'n' || option == OPTION_SHAPE) && request->count)
		command_bad_usage(command, "give only one --count or --shape");
	switch (option) {
	case 't':
		request->type = element_type_named(optarg);
		if (!request->type)
			command_bad_usage(command, "'%s' is not " ELEMENT_TYPE_NAMES, optarg);
		return true;
	case OPTION_SHAPE:
		if (!shape_parse(optarg, &request->shape, &request->count))
			command_bad_usage(command,
					  "'%s' is not a shape such as 4,8, with at most %d axes "
					  "and 2^40 elements",
					  optarg, SHAPE_RANK_LIMIT);
		return true;
	case 'n':
	case 'w':
		if (!text_to_u64(optarg, &number) || !number || number > INT64_MAX)
			command_bad_usage(command, "'%s' is not a number above 0", optarg);
		if (option == 'n')
			request->count = number;
		else
			request->wave_id = (int64_t)number;
		return true;
	default:
		return false;
	}
}

const char *take_place_argument(const struct command *command, int argc, char **argv)
{
	if (argc - optind < 2)
		command_bad_usage(command, "give a PLACE, and then at least one INPUT");
	return argv[optind++];
}
