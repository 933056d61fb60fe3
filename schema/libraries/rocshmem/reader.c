#include "schema/libraries/rocshmem/reader.h"

#include <elf.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/gpu/image.h"
#include "schema/host/modules.h"
#include "schema/libraries/rocshmem/library.h"

/* The library is linked statically, so each extension module and JIT kernel can have a copy. */
enum { COPY_LIMIT = 64, TYPED_COPY_LIMIT = 4 };

#define NAMESPACE "_ZN8rocshmem"
#define HOST_BACKEND "7backendE"

struct rocshmem_copies {
	VEC(struct library_symbols) copies; /* the host's first */
	size_t typed_count;
	bool has_host_types;
};

static void note_variable(struct library_symbols *copy, const char *name,
			  struct address_range range)
{
	if (strcmp(name, "ROCSHMEM_CTX_DEFAULT") == 0 && copy->is_device)
		copy->context = range.start;
	if (!text_starts_with(name, NAMESPACE))
		return;
	name += strlen(NAMESPACE);
	/* The host's variables with the device's names are only HIP's handles for those. */
	if (strcmp(name, copy->is_device ? "20device_backend_proxyE" : HOST_BACKEND) == 0)
		copy->backend = range.start;
	else if (strcmp(name, copy->is_device ? "20ROCSHMEM_CTX_DEFAULTE" :
						"25ROCSHMEM_HOST_CTX_DEFAULTE") == 0)
		copy->context = range.start;
	else if (strcmp(name, "8constmemE") == 0 && copy->is_device)
		copy->constmem = range;
	else if (text_starts_with(name, "6envvar") && text_ends_with(name, "16max_num_contextsE"))
		copy->pool_size = range.start;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct types *import_host_types(struct host_module *module)
{
	VEC(uint64_t) functions = { 0 };
	struct host_symbol symbol;
	uint64_t bias;
	Dwarf *dwarf = host_module_dwarf(module, &bias);

	if (!dwarf)
		return NULL;
	for (size_t position = 0; host_module_next_symbol(module, &position, &symbol);)
		if (symbol.type == STT_FUNC && text_starts_with(symbol.name, NAMESPACE))
			vec_push(&functions, symbol.address - bias);
	vec_sort(&functions, compare_addresses);

	struct types *types = types_import(dwarf, functions.items, functions.count);

	free(functions.items);
	return types;
}

static void add_copy(struct rocshmem_copies *reader, const struct library_symbols *copy)
{
	reader->typed_count += copy->types != NULL;
	vec_push(&reader->copies, *copy);
}

static void add_module(struct rocshmem_copies *reader, struct host_module *module)
{
	struct library_symbols copy = { 0 };
	struct host_symbol symbol;

	if (!host_module_may_name(module, NAMESPACE HOST_BACKEND))
		return;
	for (size_t position = 0; host_module_next_symbol(module, &position, &symbol);)
		if (symbol.type == STT_OBJECT)
			note_variable(&copy, symbol.name,
				      (struct address_range){ symbol.address, symbol.size });
	if (!copy.backend || reader->copies.count >= COPY_LIMIT)
		return;
	if (reader->typed_count < TYPED_COPY_LIMIT)
		copy.types = import_host_types(module);
	reader->has_host_types |= types_find(copy.types, "Backend") != NULL;
	add_copy(reader, &copy);
}

static void *create(struct host_modules *modules)
{
	struct rocshmem_copies *reader = xcalloc(1, sizeof(*reader));

	if (modules)
		vec_each(module, &modules->list)
			add_module(reader, module);
	return reader;
}

static void add_code(void *context, struct code_image *image, uint64_t bias)
{
	struct rocshmem_copies *reader = context;
	struct library_symbols copy = { .is_device = true };
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(image, &count);
	Dwarf *dwarf;

	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind == SYMBOL_DATA)
			note_variable(&copy, symbols[i].name,
				      (struct address_range){ symbols[i].range.start + bias,
							      symbols[i].range.size });
	if ((!copy.backend && !copy.context && !copy.constmem.start) ||
	    reader->copies.count >= COPY_LIMIT)
		return;
	if (reader->typed_count < TYPED_COPY_LIMIT && (dwarf = code_image_lock_dwarf(image))) {
		copy.types = types_import(dwarf, NULL, 0);
		code_image_unlock_dwarf(image);
	}
	add_copy(reader, &copy);
}

/* Code objects add nothing to a host library that has its debug info. */
static bool wants_code(const void *context)
{
	return !((const struct rocshmem_copies *)context)->has_host_types;
}

static void destroy(void *context)
{
	struct rocshmem_copies *reader = context;

	vec_each(copy, &reader->copies)
		types_destroy(copy->types);
	free(reader->copies.items);
	free(reader);
}

/* The first copy that has a backend, or else the first that also has its type. */
static void choose_backend(const struct rocshmem_copies *reader, struct library *library)
{
	vec_each(copy, &reader->copies) {
		struct number address = walk_word(&library->walk, copy->backend, sizeof(uint64_t));
		bool has_type = types_find(copy->types, "Backend");

		if (address.known && !copy->is_device && !library->initialized.known)
			library->initialized = number_of(0);
		if (!address.value || (library->symbols && !has_type))
			continue;
		library->initialized = number_of(1);
		library->symbols = copy;
		library->types = copy->types;
		library->backend.address = address.value;
		if (has_type)
			return;
	}
}

static void read_library(const struct rocshmem_copies *reader, struct library *library)
{
	choose_backend(reader, library);
	if (library->symbols)
		read_backend(library);
	else
		library->types = reader->copies.items[0].types;
	vec_each(copy, &reader->copies)
		read_constmem(library, copy);
	/* rocshmem_finalize leaves the backend in place, pointing at memory that it has freed. */
	if (library->is_unusable) {
		library->heap = (struct address_range){ 0 };
		return;
	}
	/* A code object's debug info may define the base class and not the backend's own. */
	if (library->symbols && !object_member(library->backend, "ctx_array").type)
		read_bare_backend(library);
	read_heaps(library);
	read_teams(library);
	read_queue_pairs(library);
	read_rings(library);
}

static void read_process(const void *context, const struct library_process *process,
			 struct library_state *state)
{
	const struct rocshmem_copies *reader = context;
	struct library library = { .walk = { .memory = process->memory, .state = state },
				   .facts = &state->facts,
				   .source = "symbols" };

	if (!reader->copies.count)
		return;
	read_library(reader, &library);

	const char *counters = library.is_unusable ? "unreadable" : read_counters(&library);

	FACT(&state->facts, "runtimes", FACT_NUMBER("initialized", library.initialized),
	     FACT_NUMBER("pe", library.pe), FACT_NUMBER("pe_count", library.pe_count),
	     FACT_TEXT("backend", backend_name(library.kind)),
	     FACT_TEXT("provider", library.kind == BACKEND_GDA ? nic_name(library.nic) : NULL),
	     FACT_INT_IF(library.heap.size, "heap_address", library.heap.start),
	     FACT_INT_IF(library.heap.size, "heap_size", library.heap.size),
	     FACT_TEXT("source", library.source), FACT_TEXT("counters", counters));
	walk_finish(&library.walk);
	state->heap = library.heap;
	if (library.pe.known) {
		state->pe = (int64_t)library.pe.value;
		state->pe_count = (int64_t)library.pe_count.value;
	}
}

const struct library_reader rocshmem_reader = {
	.name = "rocshmem",
	.create = create,
	.destroy = destroy,
	.wants_code = wants_code,
	.add_code = add_code,
	.read = read_process,
};
