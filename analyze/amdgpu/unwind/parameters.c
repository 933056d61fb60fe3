#include "analyze/amdgpu/unwind/parameters.h"

#include <dwarf.h>

#include "analyze/amdgpu/unwind/location_list.h"
#include "analyze/amdgpu/unwind/types.h"
#include "schema/base/bits.h"
#include "schema/gpu/image_parts.h"

/* A structure is listed member by member only within these. */
enum { SMALL_STRUCTURE_SIZE = 32, MEMBER_LIMIT = 8, PARAMETER_NAME_LIMIT = 256 };

struct declared {
	size_t count;
	Dwarf_Die dies[PARAMETER_LIMIT];
};

struct reader {
	struct code_image *image;
	Dwarf_Die unit;
	uint64_t address, entry;
	struct unit_lists lists;
	struct parameter_location common;
	struct source_frame *frame;
};

static struct cursor expression_at(struct reader *reader, Dwarf_Die die, unsigned name,
				   uint64_t address, size_t *count)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	*count = 1;
	if (!dwarf_attr(&die, name, &attribute))
		return (struct cursor){ 0 };
	if (!dwarf_formblock(&attribute, &block))
		return cursor_over(block.data, block.length);

	struct location_list list = unit_lists_open(&reader->lists, &attribute);

	return location_list_find(&list, address, count);
}

static void locate(struct reader *reader, Dwarf_Die die, struct parameter_location *location)
{
	size_t count;

	location->here = expression_at(reader, die, DW_AT_location, reader->address, &count);
	location->is_fixed = count == 1;
	if (!location->is_inlined)
		location->at_entry =
			expression_at(reader, die, DW_AT_location, reader->entry, &count);
	location->has_constant = die_number(&die, DW_AT_const_value, &location->constant);
}

static void add_value(struct reader *reader, Dwarf_Die *die, const char *name,
		      const struct parameter_location *location)
{
	struct type_info type = type_of(die);
	bool has_place = location->here.size || location->at_entry.size || location->has_constant ||
			 location->kernel_argument;
	/* A structure that is not listed by member has no value, since it may hold padding. */
	bool has_value = type.kind != PARAMETER_OTHER && type.size && type.size <= sizeof(uint64_t);

	if (reader->frame->parameters.count == PARAMETER_LIMIT)
		return;
	vec_push(&reader->frame->parameters,
		 { .name = name ? must_exist(strndup(name, PARAMETER_NAME_LIMIT)) : NULL,
		   .type = type_name_of(die),
		   .kind = type.kind,
		   .size = type.size,
		   .location =
			   has_place && has_value ? xmemdup(location, sizeof(*location)) : NULL });
}

/* False unless it is small, and all its members are whole scalars. */
static bool list_members(struct type_info *type, struct declared *members)
{
	members->count = 0;
	if (!type->is_structure || type->size > SMALL_STRUCTURE_SIZE)
		return false;
	each_child(child, &type->die) {
		if (dwarf_tag(child) != DW_TAG_member || dwarf_hasattr(child, DW_AT_declaration))
			continue;
		if (members->count == MEMBER_LIMIT || dwarf_hasattr(child, DW_AT_bit_size) ||
		    type_of(child).kind == PARAMETER_OTHER || !dwarf_diename(child))
			return false;
		members->dies[members->count++] = *child;
	}
	return members->count;
}

static void add_parameter(struct reader *reader, Dwarf_Die *die, struct parameter_location location)
{
	struct type_info type = type_of(die);
	const char *name = dwarf_diename(die);
	struct declared members;

	location.is_scalar = !type.is_structure;
	location.is_const = type.is_const || dwarf_hasattr_integrate(die, DW_AT_artificial);
	if (!name || !list_members(&type, &members)) {
		add_value(reader, die, name, &location);
		return;
	}
	for (Dwarf_Die *member = members.dies; member < members.dies + members.count; member++) {
		AUTO_FREE char *path = xasprintf("%.*s.%.*s", PARAMETER_NAME_LIMIT, name,
						 PARAMETER_NAME_LIMIT, dwarf_diename(member));
		Dwarf_Word offset;

		if (!die_number(member, DW_AT_data_member_location, &offset) || offset >= type.size)
			continue;
		location.offset = (uint32_t)offset;
		location.has_constant = false;
		add_value(reader, member, path, &location);
	}
}

/* In the order of the source. An instance may leave some out, and reorder the rest. */
static void list_declared(const struct scope *scope, struct declared *declared)
{
	Dwarf_Die origin = scope->die;

	declared->count = 0;
	if (die_follow(&origin, DW_AT_abstract_origin)) {
		each_child(child, &origin)
			if (dwarf_tag(child) == DW_TAG_formal_parameter &&
			    declared->count < PARAMETER_LIMIT)
				declared->dies[declared->count++] = *child;
		return;
	}
	for (; declared->count < MIN(scope->parameters.count, PARAMETER_LIMIT); declared->count++)
		declared->dies[declared->count] = scope->parameters.items[declared->count];
}

static Dwarf_Die instance_of(const struct scope *scope, Dwarf_Die declared)
{
	for (size_t i = 0; i < MIN(scope->parameters.count, PARAMETER_LIMIT); i++) {
		Dwarf_Die origin = scope->parameters.items[i];

		if (die_follow(&origin, DW_AT_abstract_origin) && origin.addr == declared.addr)
			return scope->parameters.items[i];
	}
	return declared;
}

/* The kernel that starts at ENTRY, if its arguments are those declared, one for one. */
static const struct kernel_info *matching_kernel(struct reader *reader, struct declared *declared)
{
	const struct kernel_info *kernel = code_image_kernel(reader->image, reader->entry);
	size_t count = 0;

	if (!kernel)
		return NULL;
	vec_each(argument, &kernel->arguments) {
		if (argument->is_hidden)
			break;
		if (count == declared->count ||
		    argument->size != type_of(&declared->dies[count++]).size)
			return NULL;
	}
	return count == declared->count ? kernel : NULL;
}

/* LLVM puts the types that expressions name at the start of the unit. */
static void list_base_types(Dwarf_Die *unit, struct unit_tables *tables)
{
	each_child(child, unit) {
		if (dwarf_tag(child) != DW_TAG_base_type || tables->type_count == BASE_TYPE_LIMIT)
			break;
		tables->types[tables->type_count++] = (struct base_type){
			.offset = (uint32_t)dwarf_cuoffset(child),
			.size = (uint8_t)MIN(dwarf_bytesize(child), UINT8_MAX),
			.is_signed = type_kind_of_base(child) == PARAMETER_SIGNED,
		};
	}
}

void parameters_read(struct code_image *image, const struct scope_chain *chain, size_t depth,
		     uint64_t address, struct source_frame *frame)
{
	const struct scope *scope = chain->scopes[depth], *real = chain->scopes[chain->count - 1];
	struct reader reader = { image, chain->unit, address, chain->entry, .frame = frame };
	struct declared declared;
	size_t count;

	list_declared(scope, &declared);
	if (!declared.count)
		return;

	reader.lists = unit_lists_of(image->dwarf, &reader.unit);
	reader.common.entry = chain->entry;
	reader.common.is_inlined = scope != real;
	reader.common.in_prologue =
		lines_in_prologue(image->symbolizer.lines, &reader.unit, chain->entry, address);
	reader.common.tables.addresses = reader.lists.all.addresses;
	list_base_types(&reader.unit, &reader.common.tables);
	reader.common.frame_base =
		expression_at(&reader, real->die, DW_AT_frame_base, address, &count);

	const struct kernel_info *kernel =
		scope == real ? matching_kernel(&reader, &declared) : NULL;

	for (size_t i = 0; i < declared.count; i++) {
		struct parameter_location location = reader.common;

		locate(&reader, instance_of(scope, declared.dies[i]), &location);
		location.kernel_argument = kernel ? &kernel->arguments.items[i] : NULL;
		add_parameter(&reader, &declared.dies[i], location);
	}
}
