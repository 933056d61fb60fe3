/* What the reader needs from one implementation of MPI. */
#pragma once

#include "schema/base/memory.h"
#include "schema/base/ranges.h"

enum { MPI_SIZE_LIMIT = 1 << 20, MPI_MESSAGE_LIMIT = 256, MPI_NAME_SIZE = 64 };
/* In place of a peer or a tag. */
enum { MPI_VALUE_UNKNOWN = INT32_MIN, MPI_VALUE_ANY };

struct mpi_communicator {
	uint64_t handle;
	int64_t id; /* the same on all of its members */
	bool is_world;
	int32_t rank, size;
	char name[MPI_NAME_SIZE];
	int32_t *members; /* their ranks in the world, or NULL */
};

enum mpi_direction { MPI_SENDS, MPI_RECEIVES, MPI_UNEXPECTED, MPI_COLLECTIVE };

struct mpi_message {
	enum mpi_direction direction;
	uint64_t communicator; /* its handle, or 0 */
	int32_t peer, tag;
	bool is_pending; /* known to be unfinished */
};

struct mpi_messages {
	VEC(struct mpi_message) list;
};

/* The library's own messages, by which it carries out collectives, have negative tags. */
static inline bool mpi_is_internal(const struct mpi_message *message)
{
	return message->tag < 0 && message->tag > MPI_VALUE_ANY;
}

/* Embedded in each implementation's own state. Any address may be invalid. */
struct mpi_library {
	const char *name;
	uint8_t handle_size; /* of a communicator */
	int32_t any_source;
	uint64_t world; /* its handle */
	/* POINTERS are the words in the frames of the call that uses it, if there is one. */
	bool (*read_communicator)(struct mpi_library *library, const uint64_t *pointers,
				  size_t pointer_count, struct mpi_communicator *communicator);
	/* The handle of the program's communicator whose object is at ADDRESS, or 0. */
	uint64_t (*handle_of)(struct mpi_library *library, uint64_t address);
	/* The rest may be NULL. False unless ADDRESS is an unfinished request. */
	bool (*read_request)(struct mpi_library *library, uint64_t address,
			     struct mpi_message *message);
	/* Lists the posted receives and unexpected messages. Returns a number that changes with
	 * every message sent or matched, or -1. */
	int64_t (*read_queues)(struct mpi_library *library, struct mpi_messages *messages);
	void (*destroy)(struct mpi_library *library);
};

/* The addresses of Open MPI's exported variables: its array of communicators, and four classes. */
struct open_mpi_symbols {
	uint64_t communicators, list_item, pool_item, list, convertor;
};

/* NULL unless the library has been initialized. VARIABLES is MPICH's writable segment. */
struct mpi_library *open_mpi_create(const struct open_mpi_symbols *symbols, struct memory *memory);
struct mpi_library *mpich_create(struct address_range variables, struct memory *memory);

/* 0 if it cannot be read. */
static inline uint64_t mpi_word(struct memory *memory, uint64_t address)
{
	uint64_t word;

	return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

static inline int32_t mpi_int(struct memory *memory, uint64_t address)
{
	int32_t number;

	return memory_read(memory, address, &number, sizeof(number)) ? number : MPI_VALUE_UNKNOWN;
}

static inline void mpi_read_name(struct memory *memory, uint64_t address, char name[MPI_NAME_SIZE])
{
	name[memory->read(memory, address, name, MPI_NAME_SIZE - 1)] = '\0';
}
