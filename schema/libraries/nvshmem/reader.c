#include "schema/libraries/nvshmem/reader.h"

#include "schema/gpu/image.h"

/* The library has a copy of the constant, and so has each program that calls it from a kernel. */
enum { COPY_LIMIT = 64, LAYOUT_VERSION = 1 };
/* Barriers take turns between two arrays, each with a slot for every PE that there could be. */
enum { SYNC_ARRAY_SLOTS = 2 * 27648, SYNC_ARRAY_COUNT = 2 };

/* The start of nvshmemi_device_host_state_v1, as in NVSHMEM 3.4 and 3.5. */
struct nvshmem_device_state {
	uint16_t size, version;
	int32_t pe, pe_count;
	uint32_t unused[7];
	uint64_t heap, heap_size;
	uint64_t more_unused[6];
	uint64_t sync_pool; /* the world team's part comes first */
};

struct nvshmem_symbols {
	size_t count;
	struct address_range copies[COPY_LIMIT];
};

static void *create(__attribute__((unused)) struct host_modules *modules)
{
	return xcalloc(1, sizeof(struct nvshmem_symbols));
}

static void add_code(void *context, struct code_image *image, uint64_t bias)
{
	struct nvshmem_symbols *symbols = context;
	const struct code_symbol *state = code_image_symbol_named(image, "nvshmemi_device_state_d");

	if (state && symbols->count < COPY_LIMIT)
		symbols->copies[symbols->count++] =
			(struct address_range){ bias + state->range.start, state->range.size };
}

static void add_region(struct library_state *state, const char *kind, const char *name,
		       struct address_range range, uint64_t element_size)
{
	FACT(&state->facts, "regions", FACT_INT("address", range.start),
	     FACT_INT("size", range.size), FACT_TEXT("kind", kind), FACT_TEXT("name", name),
	     FACT_INT_IF(element_size, "element_size", element_size),
	     FACT_INT("owner_pe", state->pe));
	if (element_size)
		ranges_add(&state->keep, range);
}

static bool read_copy(struct memory *memory, struct address_range copy, struct library_state *state)
{
	struct nvshmem_device_state device;
	uint64_t array_size = SYNC_ARRAY_SLOTS * sizeof(int64_t);

	if (!memory_read(memory, copy.start, &device, sizeof(device)) || device.size != copy.size ||
	    device.version != LAYOUT_VERSION || device.pe < 0 || device.pe >= device.pe_count)
		return false;
	ranges_add(&state->keep, (struct address_range){ copy.start, sizeof(device) });
	state->pe = device.pe;
	state->pe_count = device.pe_count;
	state->heap = (struct address_range){ device.heap, device.heap_size };
	add_region(state, "heap", "heap", state->heap, 0);
	for (uint64_t i = 0; i < SYNC_ARRAY_COUNT && range_holds(state->heap, device.sync_pool);
	     i++)
		add_region(state, "sync", "world_sync",
			   (struct address_range){ device.sync_pool + i * array_size,
						   (uint64_t)device.pe_count * sizeof(int64_t) },
			   sizeof(int64_t));
	return true;
}

static void read_process(const void *context, const struct library_process *process,
			 struct library_state *state)
{
	const struct nvshmem_symbols *symbols = context;

	for (size_t i = 0; i < symbols->count; i++)
		if (read_copy(process->memory, symbols->copies[i], state))
			return;
}

const struct library_reader nvshmem_reader = {
	.name = "nvshmem",
	.create = create,
	.destroy = free,
	.add_code = add_code,
	.read = read_process,
};
