#include "schema/libraries/rocshmem/types.h"

#include <dwarf.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/dwarf/dies.h"

enum { IMPORT_DEPTH_LIMIT = 128, NAMESPACE_DEPTH_LIMIT = 8, BASE_CLASS_LIMIT = 64 };

struct named_type {
	char *name;
	Dwarf_Die die;
	const struct type *type;
};

struct types {
	VEC(struct type *) all;
	VEC(struct named_type) named; /* those of the namespace `rocshmem` */
	struct map by_name;	      /* to 1 more than an index in NAMED */
};

struct importer {
	struct types *types;
	struct map by_die;
	size_t member_count;
	unsigned depth;
};

static const char *name_of(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name && strnlen(name, TYPE_NAME_LIMIT) < TYPE_NAME_LIMIT ? name : "";
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	*type = *die;
	return die_follow(type, DW_AT_type) && dwarf_peel_type(type, type) == 0;
}

static bool is_record(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static struct named_type *find_named(const struct types *types, const char *name)
{
	uint64_t position = map_get(&types->by_name, hash_string(0, name));

	return position ? &types->named.items[position - 1] : NULL;
}

static void add_named(struct types *types, const char *name, Dwarf_Die *die)
{
	if (!*name || types->named.count >= TYPE_LIMIT || find_named(types, name))
		return;
	vec_push(&types->named, { .name = xstrdup(name), .die = *die });
	map_put(&types->by_name, hash_string(0, name), types->named.count);
}

static void index_namespace(struct types *types, Dwarf_Die *namespace, unsigned depth)
{
	each_child(child, namespace) {
		int tag = dwarf_tag(child);
		Dwarf_Die type;

		if (tag == DW_TAG_namespace && depth < NAMESPACE_DEPTH_LIMIT)
			index_namespace(types, child, depth + 1);
		else if (tag == DW_TAG_variable && type_of(child, &type) && is_record(&type))
			add_named(types, name_of(child), &type);
		else if ((is_record(child) || tag == DW_TAG_enumeration_type) &&
			 !dwarf_hasattr(child, DW_AT_declaration))
			add_named(types, name_of(child), child);
	}
}

static bool holds_one_of(const uint64_t *addresses, size_t count, uint64_t start, uint64_t end)
{
	size_t first = partition_point(i, count, addresses[i] < start);

	return first < count && addresses[first] < end;
}

/* Skips the program's own units, which can be a hundred times larger than the library's. A unit
 * without code may hold the library's types. */
static bool may_be_library_unit(Dwarf_Die *unit, const uint64_t *functions, size_t count)
{
	Dwarf_Addr base, start, end;
	bool has_code = false;

	for (ptrdiff_t at = 0; count && (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
		if (holds_one_of(functions, count, start, end))
			return true;
		has_code = true;
	}
	return !has_code;
}

static void index_units(struct types *types, Dwarf *dwarf, const uint64_t *functions, size_t count)
{
	Dwarf_Die unit;

	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
		if (!unit.addr || !may_be_library_unit(&unit, functions, count))
			continue;
		each_child(child, &unit)
			if (dwarf_tag(child) == DW_TAG_namespace &&
			    strcmp(name_of(child), "rocshmem") == 0)
				index_namespace(types, child, 0);
	}
}

static const struct type *import_type(struct importer *importer, Dwarf_Die *die);

static void add_member(struct importer *importer, struct type *type, const char *name,
		       uint64_t offset, const struct type *member_type)
{
	importer->member_count++;
	vec_push(&type->members, { *name ? xstrdup(name) : NULL, offset, member_type });
}

static void import_member(struct importer *importer, struct type *record, Dwarf_Die *member)
{
	Dwarf_Die die;
	uint64_t offset = 0;

	/* Static members, bit fields and virtual bases have no plain offset. */
	if (dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size) ||
	    (dwarf_hasattr(member, DW_AT_data_member_location) &&
	     !die_number(member, DW_AT_data_member_location, &offset)) ||
	    !type_of(member, &die))
		return;

	const struct type *type = import_type(importer, &die);

	if (type)
		add_member(importer, record, name_of(member), offset, type);
}

static void import_children(struct importer *importer, struct type *type, Dwarf_Die *die)
{
	each_child(child, die) {
		int tag = dwarf_tag(child);
		uint64_t value;

		if (importer->member_count >= TYPE_MEMBER_LIMIT)
			return;
		if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
			import_member(importer, type, child);
		else if (tag == DW_TAG_enumerator && die_number(child, DW_AT_const_value, &value))
			add_member(importer, type, name_of(child), value, NULL);
	}
}

static void import_pointer(struct importer *importer, struct type *type, Dwarf_Die *die)
{
	Dwarf_Die target;

	type->kind = TYPE_POINTER;
	type->size = sizeof(uint64_t);
	if (type_of(die, &target) &&
	    (!is_record(&target) || find_named(importer->types, name_of(&target))))
		type->target = import_type(importer, &target);
}

static void import_array(struct importer *importer, struct type *type, Dwarf_Die *die)
{
	Dwarf_Die element, range;
	uint64_t count;

	type->kind = TYPE_ARRAY;
	if (!type_of(die, &element) || dwarf_child(die, &range))
		return;
	type->target = import_type(importer, &element);
	if (die_number(&range, DW_AT_upper_bound, &count))
		count++;
	else if (!die_number(&range, DW_AT_count, &count))
		return;
	if (type->target)
		type->size = count * type->target->size;
}

static void fill_type(struct importer *importer, struct type *type, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	uint64_t encoding;

	if (!die_number(die, DW_AT_byte_size, &type->size))
		type->size = 0;
	if (tag == DW_TAG_pointer_type) {
		import_pointer(importer, type, die);
	} else if (tag == DW_TAG_array_type) {
		import_array(importer, type, die);
	} else if (tag == DW_TAG_base_type && die_number(die, DW_AT_encoding, &encoding)) {
		type->kind = TYPE_INTEGER;
		type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	} else if (tag == DW_TAG_enumeration_type || is_record(die)) {
		type->kind = is_record(die) ? TYPE_RECORD : TYPE_INTEGER;
		import_children(importer, type, die);
	}
}

/* Compilers define a class only in the unit that has its constructor or vtable. */
static const struct type *import_type(struct importer *importer, Dwarf_Die *die)
{
	struct named_type *named = find_named(importer->types, name_of(die));

	if (named && dwarf_hasattr(die, DW_AT_declaration))
		die = &named->die;

	struct type *type = map_get_pointer(&importer->by_die, (uintptr_t)die->addr);

	if (type || importer->depth >= IMPORT_DEPTH_LIMIT ||
	    importer->types->all.count >= TYPE_LIMIT)
		return type;
	type = xcalloc(1, sizeof(*type));
	type->name = xstrdup(name_of(die));
	vec_push(&importer->types->all, type);
	map_put_pointer(&importer->by_die, (uintptr_t)die->addr, type);
	importer->depth++;
	fill_type(importer, type, die);
	importer->depth--;
	return type;
}

struct types *types_import(Dwarf *dwarf, const uint64_t *functions, size_t function_count)
{
	struct types *types = xcalloc(1, sizeof(*types));
	struct importer importer = { .types = types };

	index_units(types, dwarf, functions, function_count);
	vec_each(named, &types->named)
		named->type = import_type(&importer, &named->die);
	map_deinit(&importer.by_die);
	if (types->named.count)
		return types;
	types_destroy(types);
	return NULL;
}

void types_destroy(struct types *types)
{
	if (!types)
		return;
	vec_each(type, &types->all) {
		vec_each(member, &(*type)->members)
			free(member->name);
		free((*type)->members.items);
		free((*type)->name);
		free(*type);
	}
	vec_each(named, &types->named)
		free(named->name);
	free(types->all.items);
	free(types->named.items);
	map_deinit(&types->by_name);
	free(types);
}

static const struct type *find_instance(const struct types *types, const char *template)
{
	const struct type *found = NULL;
	size_t length = strlen(template);

	vec_each(named, &types->named) {
		if (!named->type || strncmp(named->name, template, length) != 0 ||
		    named->name[length] != '<')
			continue;
		if (found && found->size != named->type->size)
			return NULL;
		found = named->type;
	}
	return found;
}

const struct type *types_find(const struct types *types, const char *name)
{
	if (!types)
		return NULL;

	const struct named_type *named = find_named(types, name);

	return named ? named->type : find_instance(types, name);
}

const char *type_enumerator(const struct type *type, uint64_t value)
{
	if (!type || type->kind != TYPE_INTEGER)
		return NULL;
	vec_each(member, &type->members)
		if (member->offset == value)
			return member->name;
	return NULL;
}

/* BUDGET bounds the search, since damaged DWARF can make a class its own base. */
static struct object find_member(struct object object, const char *name, size_t length,
				 unsigned *budget)
{
	if (!object.type || object.type->kind != TYPE_RECORD || !*budget)
		return (struct object){ 0 };
	--*budget;
	vec_each(member, &object.type->members)
		if (member->name && strncmp(member->name, name, length) == 0 &&
		    !member->name[length])
			return (struct object){ member->type, object.address + member->offset };
	vec_each(member, &object.type->members) {
		if (member->name)
			continue;

		struct object base = { member->type, object.address + member->offset };
		struct object found = find_member(base, name, length, budget);

		if (found.type || !*budget)
			return found;
	}
	return (struct object){ 0 };
}

struct object object_member(struct object object, const char *paths)
{
	struct object found = object;

	for (const char *name = paths;;) {
		size_t length = strcspn(name, ".|");
		unsigned budget = BASE_CLASS_LIMIT;
		char next = name[length];

		found = find_member(found, name, length, &budget);
		if (!next || (next == '|' && found.type))
			return found;
		if (next == '|')
			found = object;
		name += length + 1;
	}
}

struct object object_element(struct object first, uint64_t index)
{
	if (!first.type || !first.type->size)
		return (struct object){ 0 };
	return (struct object){ first.type, first.address + index * first.type->size };
}

struct object object_as(struct object object, const struct types *types, const char *name)
{
	const struct type *type = types_find(types, name);

	return type ? (struct object){ type, object.address } : object;
}
