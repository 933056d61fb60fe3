/* Open MPI 4 and 5. Every object begins with a pointer to its class, which gives the class's name,
 * parent and size. So objects are recognised by name, and a subclass's fields are found after its
 * parent's size, whatever the build's options. Requests and queues are those of the ob1 PML. */
#include <string.h>

#include "schema/base/bits.h"
#include "schema/libraries/mpi/library.h"

enum {
	WORD = 8,
	CLASS_PARENT = 8,
	CLASS_SIZE = 56,
	CLASS_DEPTH_LIMIT = 8,
	OBJECT_WORD_LIMIT = 128,
	COMMUNICATOR_LIMIT = 4096,
	QUEUE_PEER_LIMIT = 1 << 14, /* over all communicators */
};

struct open_mpi {
	struct mpi_library library;
	struct memory *memory;
	uint64_t object_size, list_item_size, pool_item_size, list_size, mutex_size, convertor_size;
	VEC(uint64_t) communicators; /* by id; 0 where there is none */
	size_t peers_read;
	size_t own_count, internal_counts[MPI_COLLECTIVE]; /* of the messages listed so far */
};

static struct open_mpi *open_mpi_of(struct mpi_library *library)
{
	return CONTAINER_OF(library, struct open_mpi, library);
}

/* The size of the class NAME, if OBJECT is of it or of a subclass; otherwise 0. */
static uint64_t size_as(const struct open_mpi *mpi, uint64_t object, const char *name)
{
	uint64_t class = object % WORD ? 0 : mpi_word(mpi->memory, object);
	char found[MPI_NAME_SIZE];

	for (unsigned depth = 0; class && depth < CLASS_DEPTH_LIMIT; depth++) {
		mpi_read_name(mpi->memory, mpi_word(mpi->memory, class), found);
		if (strcmp(found, name) == 0)
			return mpi_word(mpi->memory, class + CLASS_SIZE);
		class = *found ? mpi_word(mpi->memory, class + CLASS_PARENT) : 0;
	}
	return 0;
}

/* The address of the first field of a communicator that points at an object of a class, or 0. */
static uint64_t find_field(const struct open_mpi *mpi, uint64_t communicator, const char *class)
{
	uint64_t words[OBJECT_WORD_LIMIT];
	uint64_t size = MIN(size_as(mpi, communicator, "ompi_communicator_t"), sizeof(words));

	if (!memory_read(mpi->memory, communicator, words, size))
		return 0;
	for (size_t i = 1; i < size / WORD; i++)
		if (words[i] && size_as(mpi, words[i], class))
			return communicator + i * WORD;
	return 0;
}

/* A process's name is its job's id, then its rank there. An odd pointer holds the name itself. */
static int32_t world_rank_of(const struct open_mpi *mpi, uint64_t process)
{
	return process & 1 ? (int32_t)(process >> 32) :
			     mpi_int(mpi->memory, process + mpi->list_item_size + sizeof(uint32_t));
}

/* After its header, a group has its size, our rank, an index, and a pointer to the processes. */
static void read_members(const struct open_mpi *mpi, uint64_t group,
			 struct mpi_communicator *communicator)
{
	size_t size = (size_t)communicator->size;
	AUTO_FREE uint64_t *processes = xcalloc(size, WORD);

	if (!memory_read(mpi->memory, mpi_word(mpi->memory, group + mpi->object_size + 2 * WORD),
			 processes, size * WORD))
		return;
	communicator->members = xcalloc(size, sizeof(int32_t));
	for (size_t i = 0; i < size; i++)
		communicator->members[i] = world_rank_of(mpi, processes[i]);
}

/* Version 4 has the name right after the lock. Version 5 has a pointer to it there. */
static void read_name(const struct open_mpi *mpi, struct mpi_communicator *communicator)
{
	uint64_t field = communicator->handle + mpi->mutex_size +
			 size_as(mpi, communicator->handle, "opal_infosubscriber_t");

	mpi_read_name(mpi->memory, mpi_word(mpi->memory, field), communicator->name);
	if (!*communicator->name)
		mpi_read_name(mpi->memory, field, communicator->name);
}

static bool read_communicator(struct mpi_library *library,
			      __attribute__((unused)) const uint64_t *pointers,
			      __attribute__((unused)) size_t pointer_count,
			      struct mpi_communicator *communicator)
{
	const struct open_mpi *mpi = open_mpi_of(library);
	uint64_t field = find_field(mpi, communicator->handle, "ompi_group_t");
	uint64_t group = mpi_word(mpi->memory, field);

	communicator->id = -1;
	vec_each(each, &mpi->communicators)
		if (*each == communicator->handle)
			communicator->id = each - mpi->communicators.items;
	communicator->size = mpi_int(mpi->memory, group + mpi->object_size);
	communicator->rank = mpi_int(mpi->memory, group + mpi->object_size + sizeof(int32_t));
	if (!field || communicator->id < 0 || communicator->size <= 0 ||
	    communicator->size > MPI_SIZE_LIMIT)
		return false;
	read_name(mpi, communicator);
	/* The remote group comes next. It differs only in an intercommunicator. */
	if (!communicator->is_world && mpi_word(mpi->memory, field + WORD) == group)
		read_members(mpi, group, communicator);
	return true;
}

static uint64_t handle_of(struct mpi_library *library, uint64_t address)
{
	return size_as(open_mpi_of(library), address, "ompi_communicator_t") ? address : 0;
}

static bool is_unfinished(const struct open_mpi *mpi, uint64_t request)
{
	enum { COMPLETE = 32, STATE = 40, IS_COMPLETE = 1, IS_ACTIVE = 2 };
	uint64_t fields = request + mpi->pool_item_size;

	return mpi_word(mpi->memory, fields + COMPLETE) != IS_COMPLETE &&
	       mpi_int(mpi->memory, fields + STATE) == IS_ACTIVE;
}

/* The request of MPI_Iallreduce or the like. An ompi_request_t ends with its communicator. */
static bool read_collective(struct open_mpi *mpi, uint64_t address, struct mpi_message *message)
{
	if (!size_as(mpi, address, "ompi_coll_libnbc_request_t"))
		return false;

	uint64_t last = address + size_as(mpi, address, "ompi_request_t") - WORD;

	*message = (struct mpi_message){
		.direction = MPI_COLLECTIVE,
		.communicator = handle_of(&mpi->library, mpi_word(mpi->memory, last)),
		.peer = MPI_VALUE_UNKNOWN,
		.tag = MPI_VALUE_UNKNOWN,
		.is_pending = true,
	};
	return is_unfinished(mpi, address);
}

static bool read_request(struct mpi_library *library, uint64_t address, struct mpi_message *message)
{
	enum {
		TYPE = 8,
		COMMUNICATOR = 16,
		CONVERTOR = 32,
		IS_SEND = 1
	};					/* after ompi_request_t */
	enum { PEER = 16, TAG = 20, ANY = -1 }; /* after the convertor */
	struct open_mpi *mpi = open_mpi_of(library);

	if (!size_as(mpi, address, "mca_pml_base_request_t"))
		return read_collective(mpi, address, message);

	uint64_t own = address + size_as(mpi, address, "ompi_request_t");
	uint64_t tail = own + CONVERTOR + mpi->convertor_size;
	int32_t peer = mpi_int(mpi->memory, tail + PEER), tag = mpi_int(mpi->memory, tail + TAG);

	*message = (struct mpi_message){
		.direction = mpi_int(mpi->memory, own + TYPE) == IS_SEND ? MPI_SENDS : MPI_RECEIVES,
		.communicator = mpi_word(mpi->memory, own + COMMUNICATOR),
		.peer = peer == ANY ? MPI_VALUE_ANY : peer,
		.tag = tag == ANY ? MPI_VALUE_ANY : tag,
		.is_pending = true,
	};
	return is_unfinished(mpi, address) && handle_of(library, message->communicator);
}

static bool read_fragment(const struct open_mpi *mpi, uint64_t address, struct mpi_message *message)
{
	enum { SOURCE = 4, TAG = 8, FIRST_MATCH_TYPE = 65, LAST_MATCH_TYPE = 67 };
	uint64_t header = address + mpi->pool_item_size;
	uint8_t type = (uint8_t)mpi_int(mpi->memory, header);

	message->direction = MPI_UNEXPECTED;
	message->peer = mpi_int(mpi->memory, header + SOURCE);
	message->tag = mpi_int(mpi->memory, header + TAG);
	return size_as(mpi, address, "mca_pml_ob1_recv_frag_t") && type >= FIRST_MATCH_TYPE &&
	       type <= LAST_MATCH_TYPE;
}

/* A list's header is followed by a sentinel item, and an item's header by its `next`. The
 * messages of collectives are counted apart, so that they do not crowd out the program's. */
static void read_list(struct open_mpi *mpi, uint64_t list, uint64_t communicator,
		      struct mpi_messages *messages)
{
	uint64_t sentinel = list + mpi->object_size, item = sentinel;

	for (size_t i = 0; i < MPI_MESSAGE_LIMIT && mpi->own_count < MPI_MESSAGE_LIMIT; i++) {
		struct mpi_message message = { .communicator = communicator, .is_pending = true };

		item = mpi_word(mpi->memory, item + mpi->object_size);
		if (!item || item == sentinel)
			return;
		if ((!read_fragment(mpi, item, &message) &&
		     !read_request(&mpi->library, item, &message)) ||
		    message.tag == MPI_VALUE_UNKNOWN)
			continue;

		size_t *count = mpi_is_internal(&message) ?
					&mpi->internal_counts[message.direction] :
					&mpi->own_count;

		if ((*count)++ < MPI_MESSAGE_LIMIT)
			vec_push(&messages->list, message);
	}
}

/* After its header and a pointer, a peer has its two sequence numbers. It ends with two lists. */
static uint32_t read_peer(struct open_mpi *mpi, uint64_t peer, uint64_t communicator,
			  struct mpi_messages *messages)
{
	uint64_t size = size_as(mpi, peer, "mca_pml_ob1_comm_proc_t");
	uint64_t sequences = mpi_word(mpi->memory, peer + mpi->object_size + WORD);

	if (!size)
		return 0;
	for (uint64_t from_end = 2; from_end; from_end--) {
		uint64_t list = peer + size - from_end * mpi->list_size;

		if (size_as(mpi, list, "opal_list_t"))
			read_list(mpi, list, communicator, messages);
	}
	return (uint16_t)sequences + (uint32_t)(sequences >> 32);
}

/* ob1's part of a communicator has a counter, a lock, the receives from any source, another lock,
 * the peers and their number. */
static int64_t read_queues_of(struct open_mpi *mpi, uint64_t communicator,
			      struct mpi_messages *messages)
{
	uint64_t field = find_field(mpi, communicator, "mca_pml_ob1_comm_t");
	uint64_t wild = mpi_word(mpi->memory, field) + mpi->object_size + WORD + mpi->mutex_size;
	uint64_t peers_field = wild + mpi->list_size + mpi->mutex_size;
	uint64_t count = mpi_word(mpi->memory, peers_field + WORD);
	int64_t sum = 0;

	if (!field || !size_as(mpi, wild, "opal_list_t") || count > MPI_SIZE_LIMIT)
		return -1;
	read_list(mpi, wild, communicator, messages);

	AUTO_FREE uint64_t *peers = xcalloc(count + 1, WORD);

	if (!memory_read(mpi->memory, mpi_word(mpi->memory, peers_field), peers, count * WORD))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (peers[i] && mpi->peers_read++ < QUEUE_PEER_LIMIT)
			sum += read_peer(mpi, peers[i], communicator, messages);
	return sum;
}

static int64_t read_queues(struct mpi_library *library, struct mpi_messages *messages)
{
	struct open_mpi *mpi = open_mpi_of(library);
	int64_t total = 0;

	vec_each(communicator, &mpi->communicators) {
		int64_t sum = *communicator ? read_queues_of(mpi, *communicator, messages) : 0;

		if (sum < 0 && *communicator == library->world)
			return -1;
		total += MAX(sum, 0);
	}
	return mpi->peers_read <= QUEUE_PEER_LIMIT ? total : -1;
}

static void destroy(struct mpi_library *library)
{
	free(open_mpi_of(library)->communicators.items);
	free(open_mpi_of(library));
}

/* The array has a lock, two counts and its length, and ends with a pointer to its items. */
static bool read_communicators(struct open_mpi *mpi, uint64_t array)
{
	uint64_t size = size_as(mpi, array, "opal_pointer_array_t");

	mpi->object_size = size_as(mpi, array, "opal_object_t");
	mpi->mutex_size = size_as(mpi, array + mpi->object_size, "opal_mutex_t");

	int32_t count = mpi_int(mpi->memory, array + mpi->object_size + mpi->mutex_size + WORD);

	if (!size || !mpi->mutex_size || count <= 0)
		return false;
	vec_extend(&mpi->communicators, MIN((size_t)count, COMMUNICATOR_LIMIT));
	return memory_read(mpi->memory, mpi_word(mpi->memory, array + size - WORD),
			   mpi->communicators.items, mpi->communicators.count * WORD);
}

struct mpi_library *open_mpi_create(const struct open_mpi_symbols *symbols, struct memory *memory)
{
	struct open_mpi *mpi = xcalloc(1, sizeof(*mpi));

	mpi->memory = memory;
	if (!read_communicators(mpi, symbols->communicators)) {
		destroy(&mpi->library);
		return NULL;
	}
	mpi->list_item_size = mpi_word(memory, symbols->list_item + CLASS_SIZE);
	mpi->pool_item_size = mpi_word(memory, symbols->pool_item + CLASS_SIZE);
	mpi->list_size = mpi_word(memory, symbols->list + CLASS_SIZE);
	mpi->convertor_size = mpi_word(memory, symbols->convertor + CLASS_SIZE);
	mpi->library = (struct mpi_library){ .name = "Open MPI",
					     .handle_size = WORD,
					     .any_source = -1,
					     .world = mpi->communicators.items[0],
					     .read_communicator = read_communicator,
					     .handle_of = handle_of,
					     .read_request = read_request,
					     .read_queues = read_queues,
					     .destroy = destroy };
	return &mpi->library;
}
