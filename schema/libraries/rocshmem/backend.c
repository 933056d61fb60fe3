/* The Backend and constmem, by member name: who this PE is, and where the rest lies. */
#include <strings.h>

#include "schema/libraries/rocshmem/library.h"

enum { NODE_SIZE_LIMIT = 1024 };

/* The numbers changed between versions, so go by "IPC_BACKEND" and the like. */
static enum backend_kind backend_named(const char *enumerator)
{
	for (enum backend_kind kind = BACKEND_IPC; enumerator && kind <= BACKEND_GPU_IB; kind++) {
		size_t length = strlen(backend_name(kind));

		if (strncasecmp(enumerator, backend_name(kind), length) == 0 &&
		    strcmp(enumerator + length, "_BACKEND") == 0)
			return kind;
	}
	return BACKEND_UNKNOWN;
}

/* Some versions keep the provider in a plain int. */
static enum nic_kind read_provider(struct library *library, const struct types *types,
				   struct object holder)
{
	struct object member = object_member(holder, "gda_provider");
	const char *name = walk_enumerator(&library->walk, member);
	struct number number = walk_number(&library->walk, member);

	if (!name && number.known)
		name = type_enumerator(types_find(types, "GDAProvider"), number.value);
	for (enum nic_kind nic = NIC_IONIC; name && nic < NIC_KINDS; nic++)
		if (strcasecmp(name, nic_name(nic)) == 0)
			return nic;
	return NIC_UNKNOWN;
}

/* False if the two are unknown or not set yet, as in a module that was never initialised. */
static bool read_identity(struct library *library, struct object holder, const char *source)
{
	struct number pe = walk_member(&library->walk, holder, "my_pe");
	struct number pe_count = walk_member(&library->walk, holder, "num_pes");

	return pe.known && library_adopt_identity(library, pe.value, pe_count.value, source);
}

static struct address_range read_range(struct library *library, struct object holder,
				       const char *start_member, const char *size_member)
{
	uint64_t start = walk_member(&library->walk, holder, start_member).value;
	uint64_t size = walk_member(&library->walk, holder, size_member).value;

	return start && start + size > start ? (struct address_range){ start, size } :
					       (struct address_range){ 0 };
}

static void read_own_heap(struct library *library)
{
	struct object memory = object_member(library->backend, "heap.single_heap_.heap_mem_");
	struct object pointed = walk_follow(&library->walk, memory);

	if (pointed.address)
		memory = object_as(pointed, library->types, "HeapMemoryType");
	library->heap = read_range(library, memory, "ptr_", "size_");
}

static void find_teams(struct library *library)
{
	static const char *const members[SYNC_KINDS] = { "barrier_pSync_pool", "reduce_pSync_pool",
							 "bcast_pSync_pool",
							 "alltoall_pSync_pool" };
	struct walk *walk = &library->walk;
	struct object backend = library->backend;
	struct object list = object_member(backend, "team_tracker.teams_");
	struct number team_count = walk_member(walk, backend, "team_tracker.max_num_teams_");

	library->sync.barrier_all = walk_member(walk, backend, "barrier_sync").value;
	for (size_t i = 0; i < SYNC_KINDS; i++)
		library->sync.pools[i] = walk_member(walk, backend, members[i]).value;
	library->sync.work = walk_member(walk, backend, "pWrk_pool").value;
	library->sync.team_count = number_within(team_count, 1, TEAM_LIMIT).value;
	library->team_list_count = walk_vector(walk, list, &library->team_list).value;
}

static void find_contexts(struct library *library)
{
	struct walk *walk = &library->walk;
	struct object backend = library->backend;
	struct object variable = { types_find(library->types, "max_num_contexts"),
				   library->symbols->pool_size };
	struct number size = walk_member(walk, backend, "maximum_num_contexts_");

	if (!size.known && variable.address)
		size = walk_member(walk, variable, "value");
	library->default_context =
		walk_follow(walk, object_member(backend, "default_context_proxy_.proxy_.ptr_"));
	library->context_pool = walk_follow(walk, object_member(backend, "ctx_array"));
	if (!library->context_pool.type)
		return;
	if (size.known)
		library->context_pool_size =
			number_of(walk_bounded(walk, size.value, CONTEXT_LIMIT, "contexts"));
	else if (library->kind != BACKEND_IPC)
		walk_problem(walk,
			     "the number of contexts is unknown, so only the default one was read");
}

void read_backend(struct library *library)
{
	struct walk *walk = &library->walk;
	uint64_t address = library->backend.address;

	library->backend = library_object(library, "Backend", address);
	walk_load(walk, library->backend, 1);
	/* Prefer the vtable: until the derived constructor runs, `type` holds only a default. */
	if (!bare_backend_kind(library, &library->kind))
		library->kind = backend_named(
			walk_enumerator(walk, object_member(library->backend, "type")));
	library->backend = library_object(library, "Backend", address);
	if (!library->backend.type)
		return;
	walk_load(walk, library->backend, 1);
	library->source = library->symbols->is_device ? "device debug info" : "host debug info";
	/* Without a valid PE this may be freed and reused memory, so keep none of it. */
	if (!read_identity(library, library->backend, library->source) &&
	    walk_member(walk, library->backend, "my_pe").known &&
	    walk_member(walk, library->backend, "num_pes").known) {
		library->is_unusable = true;
		walk->state->keep.list.count = 0;
	}
	if (library->is_unusable)
		return;
	library->nic = read_provider(library, library->types, library->backend);
	read_own_heap(library);
	find_teams(library);
	find_contexts(library);
}

static void read_typed_constmem(struct library *library, struct object constmem,
				const struct types *types)
{
	if (!read_identity(library, constmem, "constmem"))
		return;
	if (!library->kind)
		library->kind = backend_named(
			walk_enumerator(&library->walk, object_member(constmem, "backend_type")));
	if (!library->nic)
		library->nic = read_provider(library, types, constmem);
	if (!library->heap.size)
		library->heap = read_range(library, constmem, "heap_base", "heap_size");
}

void read_constmem(struct library *library, const struct library_symbols *symbols)
{
	struct object constmem = { types_find(symbols->types, "constmem_t"),
				   symbols->constmem.start };

	if (!constmem.address)
		return;
	if (!constmem.type) {
		read_bare_constmem(library, symbols->constmem);
		return;
	}
	walk_load(&library->walk, constmem, 1);
	read_typed_constmem(library, constmem, symbols->types);
}

/* The IPC backend has every PE on the node, in order. Old versions of the others keep no list. */
static struct number local_pe(struct library *library, struct object list, uint64_t index)
{
	if (list.type)
		return number_within(walk_number(&library->walk, object_element(list, index)), 0,
				     PE_LIMIT);
	return number_if(library->kind == BACKEND_IPC, index);
}

void read_heaps(struct library *library)
{
	struct walk *walk = &library->walk;
	struct object ipc = object_member(library->backend, "ipcImpl");
	struct object bases = walk_follow(walk, object_member(ipc, "ipc_bases"));
	struct object pes = walk_follow(walk, object_member(ipc, "pes_with_ipc_avail"));
	uint64_t count =
		number_within(walk_member(walk, ipc, "shm_size"), 1, NODE_SIZE_LIMIT).value;
	struct rocshmem_region heap = { library->heap, "heap", .owner_pe = library->pe };

	library_add_region(library, heap, "heap");
	walk_load(walk, bases, count);
	walk_load(walk, pes, count);
	for (uint64_t i = 0; i < count; i++) {
		struct rocshmem_region peer = {
			{ walk_number(walk, object_element(bases, i)).value, library->heap.size },
			"peer_heap",
			.owner_pe = local_pe(library, pes, i),
		};

		if (peer.range.start == library->heap.start)
			continue;
		if (peer.owner_pe.known)
			library_add_region(library, peer, "heap@pe%ju", peer.owner_pe.value);
		else
			library_add_region(library, peer, "heap@local%ju", i);
	}
}
