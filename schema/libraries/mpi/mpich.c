/* MPICH and its derivatives. A communicator is an integer handle, and its object begins with that
 * handle. The objects have no symbols in a stripped library, and their layout depends on how it was
 * configured. So MPI_COMM_WORLD is found by its handle and name among the library's variables, and
 * its known values show where the fields are. */
#include <string.h>

#include "schema/base/bits.h"
#include "schema/libraries/mpi/library.h"

enum {
	WORD = 8,
	WORLD_HANDLE = 0x44000000,
	SELF_HANDLE = 0x44000001,
	KIND_SHIFT = 26, /* a handle has the kind of its object in these bits */
	KIND_MASK = 15,
	NAME_OFFSET_LIMIT = 512,
	OBJECT_SIZE_LIMIT = 16 << 10,
	VARIABLES_SIZE_LIMIT = 64 << 20,
};

/* Offsets in MPIR_Comm. Version 5 has `group`, and older ones with the ch4 device have `map`. */
struct mpich_layout {
	uint64_t context, rank, size, name, group, map;
};

struct mpich {
	struct mpi_library library;
	struct memory *memory;
	struct address_range variables;
	uint8_t *bytes; /* a copy of them */
	uint64_t world;
	struct mpich_layout layout;
};

static struct mpich *mpich_of(struct mpi_library *library)
{
	return CONTAINER_OF(library, struct mpich, library);
}

/* The next variable after AFTER that begins with HANDLE and a count of references, or 0. */
static uint64_t next_with_handle(const struct mpich *mpi, uint32_t handle, uint64_t after)
{
	for (uint64_t at = after ? after - mpi->variables.start + WORD : 0;
	     at + WORD <= mpi->variables.size; at += WORD) {
		int32_t header[2];

		memcpy(header, mpi->bytes + at, sizeof(header));
		if ((uint32_t)header[0] == handle && header[1] > 0)
			return mpi->variables.start + at;
	}
	return 0;
}

static int32_t field(const struct mpich *mpi, uint64_t object, uint64_t offset)
{
	return mpi_int(mpi->memory, object + offset);
}

static bool is_communicator(const struct mpich *mpi, uint64_t object, uint32_t handle)
{
	if ((uint32_t)mpi_int(mpi->memory, object) != handle)
		return false;

	int32_t rank = field(mpi, object, mpi->layout.rank);
	int32_t size = field(mpi, object, mpi->layout.size);

	return rank >= 0 && rank < size && size <= field(mpi, mpi->world, mpi->layout.size) &&
	       size <= MPI_SIZE_LIMIT;
}

/* The communicators that MPICH makes for itself, within and between nodes, are marked in their
 * context id. */
static uint64_t handle_of(struct mpi_library *library, uint64_t address)
{
	enum { COMMUNICATOR_KIND = 1, INTERNAL_CONTEXT_BITS = 6 };
	const struct mpich *mpi = mpich_of(library);
	uint32_t handle = (uint32_t)mpi_int(mpi->memory, address);

	return (handle >> KIND_SHIFT & KIND_MASK) == COMMUNICATOR_KIND &&
			       is_communicator(mpi, address, handle) &&
			       !(field(mpi, address, mpi->layout.context) & INTERNAL_CONTEXT_BITS) ?
		       handle :
		       0;
}

/* The first few objects are variables. Later ones are on the heap, and the call points at them. */
static uint64_t find_object(const struct mpich *mpi, uint32_t handle, const uint64_t *pointers,
			    size_t pointer_count)
{
	if (handle == WORLD_HANDLE)
		return mpi->world;
	for (uint64_t object = 0; (object = next_with_handle(mpi, handle, object));)
		if (is_communicator(mpi, object, handle))
			return object;
	for (size_t i = 0; i < pointer_count; i++)
		if (is_communicator(mpi, pointers[i], handle))
			return pointers[i];
	return 0;
}

static bool is_group(const struct mpich *mpi, uint64_t group, int32_t size)
{
	enum { GROUP_KIND = 2, SIZE = 8 };

	return (mpi_int(mpi->memory, group) >> KIND_SHIFT & KIND_MASK) == GROUP_KIND &&
	       field(mpi, group, SIZE) == size;
}

/* MPIR_Pmap: a table of 64-bit ranks, or else a first rank and a stride. */
static bool read_group(const struct mpich *mpi, uint64_t object, int32_t size, int32_t *members)
{
	enum { USES_TABLE = 16, TABLE_OR_FIRST = 24, STRIDE = 32 };
	uint64_t group = mpi_word(mpi->memory, object + mpi->layout.group);
	uint64_t first = mpi_word(mpi->memory, group + TABLE_OR_FIRST);
	uint64_t stride = mpi_word(mpi->memory, group + STRIDE);
	bool uses_table = (uint8_t)field(mpi, group, USES_TABLE);
	bool is_intercommunicator = mpi_word(mpi->memory, object + mpi->layout.group + WORD);

	for (uint64_t i = 0; i < (uint64_t)size; i++)
		members[i] = (int32_t)(uses_table ? mpi_word(mpi->memory, first + i * WORD) :
						    first + i * stride);
	return is_group(mpi, group, size) && !is_intercommunicator;
}

/* MPIDI_rank_map_t. Each mode but the last is followed by a twin for MPI_COMM_WORLD's processes. */
enum { MAP_DIRECT, MAP_OFFSET, MAP_STRIDE, MAP_STRIDE_BLOCK, MAP_TABLE };

struct mpich_rank_map {
	int32_t mode, world, size, offset, stride, block_size;
	uint64_t table_object, table;
};

static bool read_map(const struct mpich *mpi, uint64_t object, int32_t size, int32_t *members)
{
	enum { KIND_BEFORE_NAME = 4 };
	struct mpich_rank_map map;

	if (!memory_read(mpi->memory, object + mpi->layout.map, &map, sizeof(map)) || map.world ||
	    map.size != size || field(mpi, object, mpi->layout.name - KIND_BEFORE_NAME))
		return false;

	int mode = map.mode / 2;
	int64_t offset = mode == MAP_DIRECT ? 0 : map.offset;
	int64_t stride = mode >= MAP_STRIDE ? map.stride : 1;
	int64_t block = mode == MAP_STRIDE_BLOCK ? map.block_size : 1;

	if (mode == MAP_TABLE)
		return memory_read(mpi->memory, map.table, members,
				   (size_t)size * sizeof(*members));
	if (mode < 0 || mode > MAP_TABLE || block <= 0)
		return false;
	for (int32_t i = 0; i < size; i++)
		members[i] = (int32_t)(offset + i / block * stride + i % block);
	return true;
}

static bool read_communicator(struct mpi_library *library, const uint64_t *pointers,
			      size_t pointer_count, struct mpi_communicator *communicator)
{
	const struct mpich *mpi = mpich_of(library);
	const struct mpich_layout *layout = &mpi->layout;
	uint64_t object = find_object(mpi, (uint32_t)communicator->handle, pointers, pointer_count);

	if (!object || !is_communicator(mpi, object, (uint32_t)communicator->handle))
		return false;
	communicator->id = (uint16_t)field(mpi, object, layout->context);
	communicator->rank = field(mpi, object, layout->rank);
	communicator->size = field(mpi, object, layout->size);
	mpi_read_name(mpi->memory, object + layout->name, communicator->name);

	AUTO_FREE int32_t *members = xcalloc((size_t)communicator->size, sizeof(*members));

	if (!communicator->is_world &&
	    (layout->group ? read_group(mpi, object, communicator->size, members) :
			     layout->map && read_map(mpi, object, communicator->size, members)))
		communicator->members = TAKE(members);
	return true;
}

/* The world's map is direct, and MPI_COMM_SELF's, in the next object, has one rank: ours. */
static uint64_t find_map(const struct mpich *mpi)
{
	uint64_t self = next_with_handle(mpi, SELF_HANDLE, mpi->world);
	struct mpich_rank_map world_map, self_map;

	for (uint64_t offset = mpi->layout.name & ~UINT64_C(7);
	     self && offset < MIN(self - mpi->world, OBJECT_SIZE_LIMIT); offset += WORD)
		if (memory_read(mpi->memory, mpi->world + offset, &world_map, sizeof(world_map)) &&
		    world_map.mode == 2 * MAP_DIRECT + 1 && !world_map.world &&
		    world_map.size == field(mpi, mpi->world, mpi->layout.size) &&
		    memory_read(mpi->memory, self + offset, &self_map, sizeof(self_map)) &&
		    self_map.size == 1 &&
		    self_map.offset == field(mpi, mpi->world, mpi->layout.rank))
			return offset;
	return 0;
}

/* Before version 5, a lock of varying size comes first, and the rest lie before the name. */
static bool find_layout(struct mpich *mpi, uint64_t name)
{
	enum { CONTEXT = 52, REMOTE_SIZE = 48, RANK = 44, SIZE = 28 };
	const struct mpich_layout newer = { 12, 20, 24, name, 32, 0 };

	if (is_group(mpi, mpi_word(mpi->memory, mpi->world + newer.group),
		     field(mpi, mpi->world, newer.size))) {
		mpi->layout = newer;
		return true;
	}
	if (name < CONTEXT ||
	    field(mpi, mpi->world, name - SIZE) != field(mpi, mpi->world, name - REMOTE_SIZE))
		return false;
	mpi->layout = (struct mpich_layout){ name - CONTEXT, name - RANK, name - SIZE, name, 0, 0 };
	mpi->layout.map = find_map(mpi);
	return true;
}

static bool find_world(struct mpich *mpi)
{
	static const char name[] = "MPI_COMM_WORLD";

	while ((mpi->world = next_with_handle(mpi, WORLD_HANDLE, mpi->world))) {
		uint64_t at = mpi->world - mpi->variables.start;
		const uint8_t *found =
			memmem(mpi->bytes + at, MIN(mpi->variables.size - at, NAME_OFFSET_LIMIT),
			       name, sizeof(name));

		if (found)
			return find_layout(mpi, (uint64_t)(found - mpi->bytes) - at) &&
			       is_communicator(mpi, mpi->world, WORLD_HANDLE);
	}
	return false;
}

static void destroy(struct mpi_library *library)
{
	free(mpich_of(library)->bytes);
	free(mpich_of(library));
}

struct mpi_library *mpich_create(struct address_range variables, struct memory *memory)
{
	struct mpich *mpi = xcalloc(1, sizeof(*mpi));
	size_t size = MIN(variables.size, VARIABLES_SIZE_LIMIT);

	mpi->memory = memory;
	mpi->bytes = xmalloc(size);
	mpi->variables.start = variables.start & ~UINT64_C(7);
	mpi->variables.size = memory->read(memory, mpi->variables.start, mpi->bytes, size);
	if (!find_world(mpi)) {
		destroy(&mpi->library);
		return NULL;
	}
	mpi->library = (struct mpi_library){ .name = "MPICH",
					     .handle_size = sizeof(int32_t),
					     .any_source = -2,
					     .world = WORLD_HANDLE,
					     .read_communicator = read_communicator,
					     .handle_of = handle_of,
					     .destroy = destroy };
	return &mpi->library;
}
