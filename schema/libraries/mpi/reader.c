#include "schema/libraries/mpi/reader.h"

#include <fnmatch.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/host/arguments.h"
#include "schema/host/files.h"
#include "schema/libraries/mpi/library.h"

enum {
	POINTER_LIMIT = 2048,
	REQUEST_LIMIT = 4096,
	INNER_FRAME_LIMIT = 4,
	NONE = HOST_ARGUMENT_LIMIT
};

/* The positions of a call's arguments, by the MPI standard. A tag follows its peer, and an array of
 * requests its count. The first match wins, and a name may end in `_c`. */
static const struct mpi_signature {
	const char *pattern;
	uint8_t communicator, destination, source, root, requests;
} signatures[] = {
	{ "Sendrecv_replace*", 7, 3, 5, NONE, NONE },
	{ "Sendrecv*", 10, 3, 8, NONE, NONE },
	{ "Send", 5, 3, NONE, NONE, NONE },
	{ "[SRB]send", 5, 3, NONE, NONE, NONE },
	{ "Recv", 5, NONE, 3, NONE, NONE },
	{ "*[Pp]robe", 2, NONE, 0, NONE, NONE },
	{ "Wait", NONE, NONE, NONE, NONE, 0 },
	{ "Test", NONE, NONE, NONE, NONE, 0 },
	{ "Wait[as]*", NONE, NONE, NONE, NONE, 1 },
	{ "Test[as]*", NONE, NONE, NONE, NONE, 1 },
	{ "Barrier", 0, NONE, NONE, NONE, NONE },
	{ "Bcast", 4, NONE, NONE, 3, NONE },
	{ "Reduce", 6, NONE, NONE, 5, NONE },
	{ "Allreduce", 5, NONE, NONE, NONE, NONE },
	{ "Reduce_scatter", 5, NONE, NONE, NONE, NONE },
	{ "Reduce_scatter_block", 5, NONE, NONE, NONE, NONE },
	{ "*[Ss]can", 5, NONE, NONE, NONE, NONE },
	{ "Gather", 7, NONE, NONE, 6, NONE },
	{ "Scatter", 7, NONE, NONE, 6, NONE },
	{ "Gatherv", 8, NONE, NONE, 7, NONE },
	{ "Scatterv", 8, NONE, NONE, 7, NONE },
	{ "Allgather", 6, NONE, NONE, NONE, NONE },
	{ "Alltoall", 6, NONE, NONE, NONE, NONE },
	{ "Allgatherv", 7, NONE, NONE, NONE, NONE },
	{ "Alltoall[vw]", 8, NONE, NONE, NONE, NONE },
	{ "Comm_split*", 0, NONE, NONE, NONE, NONE },
	{ "Comm_dup*", 0, NONE, NONE, NONE, NONE },
	{ "Comm_create", 0, NONE, NONE, NONE, NONE },
	{ "Cart_create", 0, NONE, NONE, NONE, NONE },
	{ "Cart_sub", 0, NONE, NONE, NONE, NONE },
	{ "*raph_create*", 0, NONE, NONE, NONE, NONE },
	{ "File_open", 0, NONE, NONE, NONE, NONE },
	{ "Win_create", 4, NONE, NONE, NONE, NONE },
	{ "Win_allocate*", 3, NONE, NONE, NONE, NONE },
};

struct mpi_reading {
	const struct host_backtraces *backtraces;
	struct memory *memory;
	struct host_module *module;
	struct mpi_library *library;
	struct facts *facts;
	struct mpi_communicator world;
	/* Those read so far. The size is 0 for one that could not be. */
	VEC(struct mpi_communicator) communicators;
	VEC(uint64_t) pointers; /* in the frames of the present call */
};

/* Guards against a misread layout: all members are world ranks, and ours is at our own index. */
static bool has_sound_members(const struct mpi_reading *reading,
			      const struct mpi_communicator *communicator)
{
	for (int32_t i = 0; communicator->members && i < communicator->size; i++)
		if (communicator->members[i] < 0 ||
		    communicator->members[i] >= reading->world.size ||
		    (communicator->members[i] == reading->world.rank) != (i == communicator->rank))
			return false;
	return communicator->members;
}

/* Members are stored as runs with a stride, which is one row for most communicators. */
static void add_member_facts(struct facts *facts, const struct mpi_communicator *communicator)
{
	const int32_t *members = communicator->members;

	for (int32_t first = 0, end; members && first < communicator->size; first = end) {
		int32_t stride =
			first + 1 < communicator->size ? members[first + 1] - members[first] : 1;

		for (end = first + 1;
		     end < communicator->size && members[end] - members[end - 1] == stride;)
			end++;
		FACT(facts, "mpi_members", FACT_INT("communicator", communicator->id),
		     FACT_INT("rank", first), FACT_INT("count", end - first),
		     FACT_INT("world_rank", members[first]), FACT_INT("stride", stride));
	}
}

static void add_communicator_facts(struct facts *facts, const struct mpi_communicator *communicator)
{
	uint64_t hash = 0;

	for (int32_t i = 0; communicator->members && i < communicator->size; i++)
		hash = hash_mix(hash, (uint64_t)communicator->members[i]);
	FACT(facts, "mpi_communicators", FACT_INT("communicator", communicator->id),
	     FACT_TEXT("name", *communicator->name && text_is_plain(communicator->name) ?
				       communicator->name :
				       NULL),
	     FACT_INT("is_world", communicator->is_world), FACT_INT("rank", communicator->rank),
	     FACT_INT("size", communicator->size),
	     FACT_INT_IF(communicator->members, "members_hash", hash));
	add_member_facts(facts, communicator);
}

/* NULL if it cannot be read. The result lasts until the next call. */
static const struct mpi_communicator *find_communicator(struct mpi_reading *reading,
							uint64_t handle)
{
	struct mpi_communicator communicator = { .handle = handle };

	if (!handle || handle == reading->world.handle)
		return handle ? &reading->world : NULL;
	vec_each(known, &reading->communicators)
		if (known->handle == handle)
			return known->size ? known : NULL;
	if (!reading->library->read_communicator(reading->library, reading->pointers.items,
						 reading->pointers.count, &communicator)) {
		vec_push(&reading->communicators, { .handle = handle });
		return NULL;
	}
	if (!has_sound_members(reading, &communicator))
		free(TAKE(communicator.members));
	add_communicator_facts(reading->facts, &communicator);
	return vec_push(&reading->communicators, communicator);
}

/* Negative if unknown. */
static int32_t world_rank(const struct mpi_communicator *communicator, int32_t rank)
{
	if (!communicator || rank < 0 || rank >= communicator->size)
		return -1;
	return communicator->is_world ? rank :
	       communicator->members  ? communicator->members[rank] :
					-1;
}

/* TID is 0 for a message in the library's queues. */
static void add_message(struct mpi_reading *reading, pid_t tid, const struct mpi_message *message)
{
	static const char *const directions[] = { "send", "receive", "unexpected", "collective" };
	const struct mpi_communicator *communicator =
		find_communicator(reading, message->communicator);
	int32_t peer = world_rank(communicator, message->peer);

	if (!tid && mpi_is_internal(message)) {
		if (peer >= 0)
			FACT(reading->facts, "mpi_collective_messages",
			     FACT_TEXT("direction", directions[message->direction]),
			     FACT_INT("communicator", communicator->id),
			     FACT_INT("world_peer", peer), FACT_INT("tag", message->tag));
		return;
	}
	FACT(reading->facts, "mpi_messages", FACT_INT_IF(tid, "tid", tid),
	     FACT_TEXT("direction", directions[message->direction]),
	     FACT_INT_IF(communicator, "communicator", communicator ? communicator->id : 0),
	     FACT_INT_IF(message->peer >= 0, "peer", message->peer),
	     FACT_INT_IF(peer >= 0, "world_peer", peer),
	     FACT_INT("is_any_source", message->peer == MPI_VALUE_ANY),
	     FACT_INT_IF(message->tag >= 0, "tag", message->tag),
	     FACT_INT("is_any_tag", message->tag == MPI_VALUE_ANY),
	     FACT_INT_IF(message->is_pending, "is_pending", 1));
}

/* The registers and stack words of ENTRY and of the frames below it that could be pointers. */
static void list_pointers(struct mpi_reading *reading, const struct host_stack *stack,
			  const struct host_frame *entry)
{
	uint64_t start = stack->frames.items[0].kept_registers[KEPT_STACK_POINTER];
	uint64_t end = entry[entry + 1 < stack->frames.items + stack->frames.count]
			       .kept_registers[KEPT_STACK_POINTER];
	uint64_t words[POINTER_LIMIT];
	size_t size = MIN(end - start, sizeof(words));
	CLEANUP(map_deinit) struct map seen = { 0 };

	size = reading->backtraces->stack_memory->read(reading->backtraces->stack_memory,
						       end - size, words, size) /
	       sizeof(*words);
	reading->pointers.count = 0;
	for (size_t i = 0; i < size + KEPT_REGISTER_COUNT; i++) {
		uint64_t word =
			i < size ? words[i] : stack->frames.items[0].kept_registers[i - size];

		if (word > UINT16_MAX && word % sizeof(word) == 0 && !map_get(&seen, word))
			vec_push(&reading->pointers, word);
		map_put(&seen, word, true);
	}
}

static bool agrees(int32_t argument, int32_t found)
{
	return argument == MPI_VALUE_UNKNOWN || argument == found || argument == MPI_VALUE_ANY;
}

/* A blocking call keeps a pointer to its request, but stale pointers lie about too. So a request
 * counts only if it is the one that agrees with what is known of the arguments. */
static void complete_from_request(struct mpi_reading *reading, struct mpi_message *message)
{
	struct mpi_message found, match;
	unsigned matches = 0;

	vec_each(pointer, &reading->pointers) {
		if (reading->library->read_request &&
		    reading->library->read_request(reading->library, *pointer, &found) &&
		    found.direction == message->direction && agrees(message->peer, found.peer) &&
		    agrees(message->tag, found.tag) &&
		    (!message->communicator || message->communicator == found.communicator)) {
			match = found;
			matches++;
		}
	}
	if (matches == 1)
		*message = match;
}

/* A collective's receives are in the queues, but only its frames lead to its sends. */
static void add_collective_sends(struct mpi_reading *reading, uint64_t communicator)
{
	struct mpi_message found;

	vec_each(pointer, &reading->pointers)
		if (reading->library->read_request &&
		    reading->library->read_request(reading->library, *pointer, &found) &&
		    found.direction == MPI_SENDS && found.communicator == communicator &&
		    mpi_is_internal(&found))
			add_message(reading, 0, &found);
}

static int32_t argument_or(const struct host_arguments *arguments, unsigned position, int32_t any)
{
	int32_t value;

	if (!host_argument_int(arguments, position, &value))
		return MPI_VALUE_UNKNOWN;
	return value == any ? MPI_VALUE_ANY : value;
}

static void add_transfer(struct mpi_reading *reading, pid_t tid, struct mpi_message message,
			 const struct host_arguments *arguments, unsigned position)
{
	enum { ANY_TAG = -1 };

	if (position == NONE)
		return;
	message.peer = argument_or(arguments, position, reading->library->any_source);
	message.tag = argument_or(arguments, position + 1, ANY_TAG);
	complete_from_request(reading, &message);
	add_message(reading, tid, &message);
}

static void add_requests(struct mpi_reading *reading, pid_t tid,
			 const struct host_arguments *arguments, unsigned position)
{
	uint64_t array = host_argument_pointer(arguments, position);
	struct mpi_message message;
	int32_t count = 1;
	size_t added = 0;

	if (!array || !reading->library->read_request ||
	    (position && !host_argument_int(arguments, 0, &count)))
		return;
	for (int32_t i = 0; i < MIN(count, REQUEST_LIMIT) && added < MPI_MESSAGE_LIMIT; i++) {
		uint64_t request =
			mpi_word(reading->memory, array + (uint64_t)i * sizeof(uint64_t));

		if (reading->library->read_request(reading->library, request, &message)) {
			add_message(reading, tid, &message);
			added++;
		}
	}
}

static const struct mpi_signature *signature_of(const char *function)
{
	AUTO_FREE char *name = xstrdup(function + strlen("MPI_"));

	if (text_ends_with(name, "_c"))
		name[strlen(name) - 2] = '\0';
	return array_find(signature, signatures, fnmatch(signature->pattern, name, 0) == 0);
}

/* The call that the program made, under any wrappers of the same name that a profiler adds. */
static const struct host_frame *find_entry(const struct host_stack *stack)
{
	const struct host_frame *entry = NULL;

	vec_each(frame, &stack->frames)
		if (frame->function && text_starts_with(frame->function, "MPI_") &&
		    (!entry || strcmp(frame->function, entry->function) != 0))
			entry = frame;
	return entry;
}

/* Some calls end in a jump, and so leave no frame. The caller's instruction still names them. */
static void read_tail_call(struct mpi_reading *reading, const struct host_thread *thread)
{
	const struct host_backtraces *backtraces = reading->backtraces;
	const struct host_stack *stack = host_backtrace_of(backtraces, thread);
	const struct host_frame *inner = NULL;
	struct host_symbol symbol;

	for (size_t i = 0; i + 1 < stack->frames.count; i++) {
		const struct host_module *module =
			host_module_at(backtraces->modules, stack->frames.items[i].pc);

		if (module == reading->module || (module && text_starts_with(module->name, "mca_")))
			inner = &stack->frames.items[i];
	}

	uint64_t target =
		inner ? host_frame_call_target(backtraces, reading->memory, stack, inner + 1) : 0;

	for (size_t position = 0;
	     target && host_module_next_symbol(reading->module, &position, &symbol);)
		if (symbol.address == target && text_starts_with(symbol.name, "PMPI_")) {
			FACT(reading->facts, "mpi_calls", FACT_INT("tid", thread->tid),
			     FACT_TEXT("call", symbol.name + 1), FACT_INT("depth", inner->depth));
			return;
		}
}

static void take_argument(struct host_arguments *arguments, const struct host_arguments *from,
			  unsigned position)
{
	if (position != NONE && !arguments->sizes[position]) {
		arguments->values[position] = from->values[position];
		arguments->sizes[position] = from->sizes[position];
	}
}

/* The entry function may not keep the communicator or the root. Both libraries pass them on in the
 * same positions, with the communicator as a pointer to its object, which confirms the match. */
static void complete_from_inner_frames(struct mpi_reading *reading, const struct host_stack *stack,
				       const struct host_frame *entry,
				       const struct mpi_signature *signature,
				       struct host_arguments *arguments)
{
	struct mpi_library *library = reading->library;
	unsigned position = signature->communicator;
	size_t count = MIN((size_t)(entry - stack->frames.items), INNER_FRAME_LIMIT);

	for (size_t i = 1; i <= count && position != NONE; i++) {
		bool is_known = arguments->sizes[position] >= library->handle_size;

		if (is_known && (signature->root == NONE || arguments->sizes[signature->root]))
			return;

		struct host_arguments inner = host_frame_arguments(
			reading->backtraces, reading->memory, stack, entry - i);
		uint64_t handle =
			library->handle_of(library, host_argument_pointer(&inner, position));

		if (!handle || (is_known && handle != (arguments->values[position] &
						       low_bits(8U * library->handle_size))))
			continue;
		arguments->values[position] = handle;
		arguments->sizes[position] = library->handle_size;
		take_argument(arguments, &inner, signature->root);
	}
}

static void read_call(struct mpi_reading *reading, const struct host_thread *thread)
{
	const struct host_stack *stack = host_backtrace_of(reading->backtraces, thread);
	const struct host_frame *entry = find_entry(stack);
	const struct mpi_signature *signature = entry ? signature_of(entry->function) : NULL;

	if (!entry)
		read_tail_call(reading, thread);
	if (!signature)
		return;

	struct host_arguments arguments =
		host_frame_arguments(reading->backtraces, reading->memory, stack, entry);
	struct mpi_message message = { .direction = MPI_SENDS };
	uint8_t handle_size = reading->library->handle_size;

	complete_from_inner_frames(reading, stack, entry, signature, &arguments);
	if (signature->communicator != NONE &&
	    arguments.sizes[signature->communicator] >= handle_size)
		message.communicator =
			arguments.values[signature->communicator] & low_bits(8U * handle_size);
	list_pointers(reading, stack, entry);

	const struct mpi_communicator *communicator =
		find_communicator(reading, message.communicator);
	int32_t root = world_rank(communicator, argument_or(&arguments, signature->root, -1));

	FACT(reading->facts, "mpi_calls", FACT_INT("tid", thread->tid),
	     FACT_TEXT("call", entry->function), FACT_INT("depth", entry->depth),
	     FACT_INT_IF(communicator, "communicator", communicator ? communicator->id : 0),
	     FACT_INT_IF(root >= 0, "world_root", root));
	if (root >= 0)
		add_collective_sends(reading, message.communicator);
	add_transfer(reading, thread->tid, message, &arguments, signature->destination);
	message.direction = MPI_RECEIVES;
	add_transfer(reading, thread->tid, message, &arguments, signature->source);
	add_requests(reading, thread->tid, &arguments, signature->requests);
}

/* 0 if there is none. Looking in Open MPI's base library first spares a pass over the others. */
static uint64_t find_class(const struct host_modules *modules, const char *name)
{
	struct host_symbol symbol;

	vec_each(module, &modules->list)
		if (strstr(module->name, "open-pal") &&
		    host_module_find_symbol(module, name, &symbol))
			return symbol.address;
	return host_find_symbol(modules, name, &symbol) ? symbol.address : 0;
}

static struct mpi_library *try_open_mpi(const struct mpi_reading *reading)
{
	const struct host_modules *modules = reading->backtraces->modules;
	struct host_symbol array;

	if (!host_module_find_symbol(reading->module, "ompi_mpi_communicators", &array))
		return NULL;

	struct open_mpi_symbols symbols = {
		.communicators = array.address,
		.list_item = find_class(modules, "opal_list_item_t_class"),
		.pool_item = find_class(modules, "opal_free_list_item_t_class"),
		.list = find_class(modules, "opal_list_t_class"),
		.convertor = find_class(modules, "opal_convertor_t_class"),
	};

	return open_mpi_create(&symbols, reading->memory);
}

static struct mpi_library *try_mpich(const struct mpi_reading *reading)
{
	struct host_module *module = reading->module;
	struct host_symbol symbol;
	struct loaded_elf loaded;

	if (!host_module_find_symbol(module, "MPIR_Err_create_code", &symbol) ||
	    !loaded_elf_read(reading->memory, module->start, &loaded))
		return NULL;

	const Elf64_Phdr *data = loaded_elf_segment(&loaded, PT_LOAD);

	return data ? mpich_create(
			      (struct address_range){ module->bias + data->p_vaddr, data->p_memsz },
			      reading->memory) :
		      NULL;
}

static void try_module(struct mpi_reading *reading, struct host_module *module)
{
	reading->module = module;
	reading->library = try_open_mpi(reading) ?: try_mpich(reading);
}

/* In a library of its own, or else linked into the program. */
static bool open_library(struct mpi_reading *reading)
{
	const struct host_modules *modules = reading->backtraces->modules;
	struct host_module *program = host_module_at(modules, modules->entry_point);

	vec_each(module, &modules->list)
		if (!reading->library && text_starts_with(module->name, "libmpi"))
			try_module(reading, module);
	if (!reading->library && program && host_module_may_name(program, "PMPI_Init"))
		try_module(reading, program);
	return reading->library;
}

static void read_process(struct mpi_reading *reading)
{
	struct mpi_library *library = reading->library;
	struct mpi_messages queued = { 0 };

	add_communicator_facts(reading->facts, &reading->world);
	vec_each(thread, &reading->backtraces->threads->list)
		read_call(reading, thread);

	int64_t sequence = library->read_queues ? library->read_queues(library, &queued) : -1;

	vec_each(message, &queued.list)
		add_message(reading, 0, message);
	free(queued.list.items);
	FACT(reading->facts, "mpi_processes", FACT_TEXT("library", library->name),
	     FACT_INT("world_rank", reading->world.rank),
	     FACT_INT("world_size", reading->world.size),
	     FACT_INT_IF(sequence >= 0, "sequence", sequence));
}

static void read_threads(const struct host_backtraces *backtraces, struct memory *memory,
			 struct facts *facts)
{
	struct mpi_reading reading = { .backtraces = backtraces, .memory = memory, .facts = facts };

	if (!open_library(&reading))
		return;

	struct mpi_library *library = reading.library;

	reading.world = (struct mpi_communicator){ .handle = library->world, .is_world = true };
	if (library->read_communicator(library, NULL, 0, &reading.world))
		read_process(&reading);
	vec_each(communicator, &reading.communicators)
		free(communicator->members);
	free(reading.communicators.items);
	free(reading.pointers.items);
	library->destroy(library);
}

const struct library_reader mpi_reader = { .name = "mpi", .read_threads = read_threads };
