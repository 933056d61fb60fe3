#include "analyze/waves/kernels.h"

#include "analyze/amdgpu/unwind/source.h"
#include "schema/base/map.h"

enum { KERNEL_ARGUMENT_LIMIT = 1024 };

static struct known_word read_signal(struct memory *memory, uint64_t signal)
{
	struct known_word word = { 0 };

	word.is_known = signal && memory_read(memory, signal + SIGNAL_VALUE_OFFSET, &word.value,
					      sizeof(word.value));
	return word;
}

/* HIP leaves the names out of the metadata. DWARF's serve if they pair off with it. */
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

/* Returns what it cost to name the kernel. */
static uint64_t read_kernel(struct launch *launch, const struct gpu_dispatch *dispatch,
			    const struct code_map *code, struct memory *memory)
{
	const struct loaded_code *object = code_map_find(code, dispatch->kernel_entry);

	if (!dispatch->kernel_entry || !object)
		return 0;

	uint64_t entry = dispatch->kernel_entry - object->bias;
	const struct kernel_info *info = code_image_kernel(object->image, entry);
	const struct source_place *place = code_image_source(object->image, entry);
	const struct source_frame *kernel = &place->frames.items[place->frames.count - 1];

	launch->kernel = kernel->name.full;
	if (info)
		read_arguments(launch, info, memory, dispatch->kernarg);
	borrow_names(launch, kernel);
	return (uint64_t)place->cost;
}

static uint64_t row_bytes_of(const struct launch *launch)
{
	uint64_t bytes = row_text_bytes(launch->kernel);

	vec_each(argument, &launch->arguments)
		bytes += sizeof(*argument) + row_text_bytes(argument->name) +
			 row_text_bytes(argument->declared->kind);
	return bytes;
}

struct launch *launches_read(const struct snapshot *snapshot, struct memory *memory,
			     struct allowance *allowance)
{
	struct spender spender = spender_begin(allowance);
	struct launch *launches = xcalloc(snapshot->gpu.dispatches.count + 1, sizeof(*launches));
	struct launch *launch = launches;
	CLEANUP(map_deinit) struct map named = { 0 };

	vec_each(dispatch, &snapshot->gpu.dispatches) {
		uint64_t cost = spender_may_go_on(&spender) ?
					read_kernel(launch, dispatch, &snapshot->code, memory) :
					0;

		if (!map_get(&named, dispatch->kernel_entry))
			spender_add_rows(&spender, cost);
		map_put(&named, dispatch->kernel_entry, 1);
		spender_add_rows(&spender, row_bytes_of(launch));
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
