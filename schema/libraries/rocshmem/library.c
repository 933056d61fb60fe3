#include "schema/libraries/rocshmem/library.h"

#include <stdarg.h>

enum { NAME_SIZE = 96 };

static const struct {
	const char *name, *prefix;
} backends[] = {
	[BACKEND_IPC] = { "ipc", "IPC" },
	[BACKEND_RO] = { "ro", "RO" },
	[BACKEND_GDA] = { "gda", "GDA" },
	[BACKEND_GPU_IB] = { "gpu_ib", "GPUIB" },
};

const char *backend_prefix(enum backend_kind kind)
{
	return backends[kind].prefix;
}

const char *backend_name(enum backend_kind kind)
{
	return backends[kind].name;
}

const char *nic_name(enum nic_kind nic)
{
	static const char *const names[] = {
		[NIC_IONIC] = "ionic", [NIC_BNXT] = "bnxt", [NIC_MLX5] = "mlx5"
	};

	return names[nic];
}

void library_add_region(struct library *library, struct rocshmem_region region,
			const char *name_format, ...)
{
	char name[NAME_SIZE];
	va_list arguments;

	if (!region.range.start || !region.range.size)
		return;
	va_start(arguments, name_format);
	vsnprintf(name, sizeof(name), name_format, arguments);
	va_end(arguments);
	FACT(library->facts, "regions", FACT_INT("address", region.range.start),
	     FACT_INT("size", region.range.size), FACT_TEXT("kind", region.kind),
	     FACT_TEXT("name", name),
	     FACT_INT_IF(region.element_size, "element_size", region.element_size),
	     FACT_NUMBER("owner_pe", region.owner_pe), FACT_NUMBER("array_id", region.array_id),
	     FACT_NUMBER("pair_id", region.pair_id), FACT_NUMBER("ring_id", region.ring_id));
}

struct object library_object(const struct library *library, const char *base, uint64_t address)
{
	struct object object = { .address = address };
	char derived[NAME_SIZE];

	if (!address)
		return object;
	object = object_as(object, library->types, base);
	if (!library->kind)
		return object;
	snprintf(derived, sizeof(derived), "%s%s", backend_prefix(library->kind), base);
	return object_as(object, library->types, derived);
}

struct object library_context(const struct library *library, uint64_t number)
{
	return number ? object_element(library->context_pool, number - 1) :
			library->default_context;
}

uint64_t library_load_contexts(struct library *library)
{
	walk_load(&library->walk, library->default_context, 1);
	walk_load(&library->walk, library->context_pool, library->context_pool_size.value);
	return 1 + library->context_pool_size.value;
}

bool library_adopt_identity(struct library *library, uint64_t pe, uint64_t pe_count,
			    const char *source)
{
	if (pe >= pe_count || pe_count > PE_LIMIT || (library->pe.known && library->pe.value != pe))
		return false;
	if (!library->pe.known)
		library->source = source;
	library->pe = number_of(pe);
	library->pe_count = number_of(pe_count);
	library->initialized = number_of(1);
	return true;
}
