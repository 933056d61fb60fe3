#include "analyze/waves/kernels.h"

#include "analyze/gpu/source.h"

enum { KERNEL_ARGUMENT_LIMIT = 1024 };

static struct known_word read_signal(struct memory *memory, uint64_t signal)
{
	struct known_word word = { 0 };

	word.is_known = signal && memory_read(memory, signal + SIGNAL_VALUE_OFFSET, &word.value,
					      sizeof(word.value));
	return word;
}

/* HIP leaves the names out of the metadata. Use DWARF's if the count and sizes agree. */
static void borrow_names(struct launch *launch, const struct source_frame *kernel)
{
	if (kernel->parameters.count != launch->arguments.count)
		return;
	for (size_t i = 0; i < launch->arguments.count; i++)
		if (kernel->parameters.items[i].size != launch->arguments.items[i].declared->size)
			return;
	for (size_t i = 0; i < launch->arguments.count; i++)
		if (!launch->arguments.items[i].name)
			launch->arguments.items[i].name = kernel->parameters.items[i].name;
}

static void read_arguments(struct launch *launch, const struct kernel_info *info,
			   struct memory *memory, uint64_t kernarg)
{
	vec_each(declared, &info->arguments) {
		struct launch_argument argument = { declared, .name = declared->name };

		if (declared - info->arguments.items == KERNEL_ARGUMENT_LIMIT)
			break;
		if (declared->is_hidden)
			continue;
		argument.is_known =
			kernel_argument_read(declared, memory, kernarg, &argument.value);
		vec_push(&launch->arguments, argument);
	}
}

static void read_kernel(struct launch *launch, const struct gpu_dispatch *dispatch,
			const struct code_map *code, struct memory *memory)
{
	const struct loaded_code *object = code_map_find(code, dispatch->kernel_entry);

	if (!dispatch->kernel_entry || !object)
		return;

	uint64_t entry = dispatch->kernel_entry - object->bias;
	const struct source_frames *resolved = code_image_source(object->image, entry);
	const struct source_frame *kernel = &resolved->frames.items[resolved->frames.count - 1];

	launch->kernel = kernel->name.full;
	if (dispatch->kernel)
		read_arguments(launch, dispatch->kernel, memory, dispatch->kernarg);
	borrow_names(launch, kernel);
}

struct launch *launches_read(const struct snapshot *snapshot, struct memory *memory)
{
	struct launch *launches = xcalloc(snapshot->gpu.dispatches.count + 1, sizeof(*launches));
	struct launch *launch = launches;

	vec_each(dispatch, &snapshot->gpu.dispatches) {
		read_kernel(launch, dispatch, &snapshot->code, memory);
		launch->completion = read_signal(memory, dispatch->completion_signal);
		for (size_t i = 0; i < PACKET_DEPENDENCIES; i++)
			launch->dependencies[i] = read_signal(memory, dispatch->dependencies[i]);
		launch++;
	}
	return launches;
}

void launches_destroy(struct launch *launches, size_t count)
{
	for (size_t i = 0; launches && i < count; i++)
		free(launches[i].arguments.items);
	free(launches);
}
