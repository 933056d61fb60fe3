#include "schema/libraries/rocshmem/walk.h"

#include "schema/base/bits.h"
#include "schema/base/text.h"

void walk_problem(struct walk *walk, const char *message)
{
	FACT(&walk->state->facts, "problems", FACT_TEXT("part", "rocshmem"),
	     FACT_TEXT("message", message));
}

uint64_t walk_bounded(struct walk *walk, uint64_t count, uint64_t limit, const char *what)
{
	if (count <= limit)
		return count;

	AUTO_FREE char *message =
		xasprintf("only the first %ju of %ju %s were read", limit, count, what);

	walk_problem(walk, message);
	return limit;
}

void walk_keep(struct walk *walk, uint64_t address, uint64_t size)
{
	if (address && size && address + size > address)
		ranges_add(&walk->state->keep, (struct address_range){ address, size });
}

static bool within_budget(struct walk *walk, uint64_t size)
{
	if (walk->read_count >= WALK_READ_LIMIT || size > WALK_BYTE_LIMIT - walk->byte_count)
		walk->is_exhausted = true;
	return !walk->is_exhausted;
}

size_t walk_peek(struct walk *walk, uint64_t address, void *out, size_t size)
{
	if (!address || address + size < address || !within_budget(walk, size))
		return 0;
	walk->read_count++;
	walk->byte_count += size;
	return walk->memory->read(walk->memory, address, out, size);
}

static void move_to_front(struct walk *walk, size_t index)
{
	struct loaded_range used = walk->loaded[index];

	memmove(&walk->loaded[1], &walk->loaded[0], index * sizeof(used));
	walk->loaded[0] = used;
}

static const uint8_t *find_loaded(struct walk *walk, uint64_t address, size_t size)
{
	for (size_t i = 0; i < WALK_LOADED_RANGES; i++) {
		struct address_range range = walk->loaded[i].range;

		if (range_holds(range, address) && size <= range.size - (address - range.start)) {
			move_to_front(walk, i);
			return walk->loaded[0].bytes + (address - range.start);
		}
	}
	return NULL;
}

void walk_load(struct walk *walk, struct object first, uint64_t count)
{
	uint64_t size;

	if (!first.type || __builtin_mul_overflow(first.type->size, count, &size) || !size ||
	    size > (WALK_BYTE_LIMIT - walk->byte_count) / 2 || walk->is_exhausted ||
	    find_loaded(walk, first.address, size))
		return;

	uint8_t *bytes = xmalloc(size);
	size_t known = walk_peek(walk, first.address, bytes, size);

	move_to_front(walk, WALK_LOADED_RANGES - 1);
	free(walk->loaded[0].bytes);
	walk->loaded[0] = (struct loaded_range){ { first.address, known }, bytes };
	walk_keep(walk, first.address, known);
}

bool walk_bytes(struct walk *walk, uint64_t address, void *out, size_t size)
{
	const uint8_t *loaded = find_loaded(walk, address, size);

	if (loaded)
		memcpy(out, loaded, size);
	else if (walk_peek(walk, address, out, size) == size)
		walk_keep(walk, address, size);
	else
		return false;
	return true;
}

struct number walk_word(struct walk *walk, uint64_t address, size_t size)
{
	uint64_t value = 0;
	bool known = size && size <= sizeof(value) && walk_bytes(walk, address, &value, size);

	return number_if(known, value);
}

struct number walk_number(struct walk *walk, struct object object)
{
	const struct type *type = object.type;

	if (!type || (type->kind != TYPE_INTEGER && type->kind != TYPE_POINTER))
		return (struct number){ 0 };

	struct number number = walk_word(walk, object.address, type->size);

	if (number.known && type->is_signed)
		number.value = (uint64_t)sign_extend(number.value, 8 * (unsigned)type->size);
	return number;
}

struct number walk_member(struct walk *walk, struct object object, const char *paths)
{
	return walk_number(walk, object_member(object, paths));
}

struct object walk_follow(struct walk *walk, struct object pointer)
{
	if (!pointer.type || (pointer.type->kind != TYPE_POINTER &&
			      !text_starts_with(pointer.type->name, "unique_ptr<")))
		return (struct object){ 0 };

	uint64_t address = walk_word(walk, pointer.address, sizeof(address)).value;

	return (struct object){ address ? pointer.type->target : NULL, address };
}

const char *walk_enumerator(struct walk *walk, struct object object)
{
	struct number number = walk_number(walk, object);

	return number.known ? type_enumerator(object.type, number.value) : NULL;
}

/* Reads the begin and end pointers by offset, since libstdc++ and libc++ name them differently, and
 * the DWARF may only declare the type. */
struct number walk_vector(struct walk *walk, struct object vector, uint64_t *start)
{
	uint64_t ends[2];

	if (!vector.type || (vector.type->size && vector.type->size != 3 * sizeof(uint64_t)) ||
	    !walk_bytes(walk, vector.address, ends, sizeof(ends)) || ends[1] < ends[0] ||
	    (ends[1] - ends[0]) % sizeof(uint64_t))
		return (struct number){ 0 };
	*start = ends[0];
	return number_of((ends[1] - ends[0]) / sizeof(uint64_t));
}

void walk_finish(struct walk *walk)
{
	if (walk->is_exhausted)
		walk_problem(walk, "its objects are too many or too large, and some were not read");
	for (size_t i = 0; i < WALK_LOADED_RANGES; i++)
		free(walk->loaded[i].bytes);
	ranges_merge(&walk->state->keep);
}
