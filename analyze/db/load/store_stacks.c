#include "analyze/db/batch.h"
#include "analyze/db/load/store.h"

static void store_frame(struct db *db, int64_t id, const struct stack_frame *frame, size_t depth,
			size_t level)
{
	static const struct source_frame nameless;
	const struct source_frame *source = frame->source ? frame->source : &nameless;

	db_insert(db, "stack_frames", SQL_INT(id), SQL_INT(depth), SQL_INT(level),
		  SQL_TEXT(source->name.full), SQL_TEXT(source->name.scope),
		  SQL_TEXT(source->name.base), SQL_TEXT(source->file),
		  SQL_INT_IF(source->line, source->line), SQL_INT(frame->is_inlined),
		  SQL_TEXT(frame->found_by), SQL_INT_IF(frame->source, frame->code_hash),
		  SQL_INT_IF(frame->source, frame->code_offset), SQL_INT(frame->pc_delta));
	vec_each(parameter, &source->parameters)
		db_insert(db, "stack_parameters", SQL_INT(id), SQL_INT(level),
			  SQL_INT(parameter - source->parameters.items), SQL_TEXT(parameter->name),
			  SQL_TEXT(parameter->type),
			  SQL_TEXT(parameter_kind_name(parameter->kind)));
}

int64_t store_stack(struct db *db, struct ids *ids, const struct stack *stack)
{
	size_t count = stack->frames.count;
	int64_t id;

	if (!ids_claim(ids, ID_STACK, stack->hash, &id))
		return id;
	db_insert(db, "stacks", SQL_INT(id), SQL_INT(count), SQL_TEXT(stack->end_reason),
		  SQL_INT(stack->hash));
	for (size_t depth = 0; depth < count; depth++)
		store_frame(db, id, &stack->frames.items[depth], depth, count - 1 - depth);
	return id;
}

int64_t store_group(struct db *db, struct ids *ids, const struct placement *placement)
{
	static const char *const names[] = { [PLACE_LOOP] = "loop",
					     [PLACE_BARRIER] = "barrier",
					     [PLACE_STOP] = "stop",
					     [PLACE_FUNCTION] = "function" };
	int64_t id;

	if (!ids_claim(ids, ID_GROUP, placement->group_hash, &id))
		return id;

	int64_t stack_id = store_stack(db, ids, placement->group_stack);

	db_insert(db, "groups", SQL_INT(id), SQL_INT(stack_id), SQL_TEXT(names[placement->place]),
		  SQL_INT(placement->group_hash));
	return id;
}
