#include "analyze/commands/sql/raw_state.h"

#include <errno.h>

#include "analyze/input/snapshot.h"
#include "schema/gpu/wave.h"

enum { READ_SIZE_LIMIT = 1 << 24 };

/* A call's first argument, resolved. A function that sets no result gives NULL. */
struct function_call {
	sqlite3_context *context;
	const struct raw_function *function;
	sqlite3_value **arguments;
	struct snapshot *snapshot;
	struct memory *memory;
	struct wave wave;
};

struct raw_function {
	const char *name;
	int argument_count;
	bool takes_wave; /* or else a snapshot */
	void (*run)(const struct function_call *call);
	bool (*read)(const struct function_call *call, void *out, size_t size); /* for read_bytes */
};

struct binding {
	struct job *job;
	const struct raw_function *function;
};

static uint64_t number(const struct function_call *call, int index)
{
	return (uint64_t)sqlite3_value_int64(call->arguments[index]);
}

static void sgpr(const struct function_call *call)
{
	if (number(call, 1) < call->wave.slot->sgpr_count)
		sqlite3_result_int64(call->context, call->wave.sgprs[number(call, 1)]);
}

static void read_lane(const struct function_call *call, __typeof__(wave_read_vgpr) *read)
{
	uint32_t lanes[MAX_LANES];

	if (number(call, 1) <= UINT16_MAX && number(call, 2) < call->wave.slot->lane_count &&
	    read(&call->wave, call->memory, (unsigned)number(call, 1), lanes))
		sqlite3_result_int64(call->context, lanes[number(call, 2)]);
}

static void vgpr(const struct function_call *call)
{
	read_lane(call, wave_read_vgpr);
}

static void agpr(const struct function_call *call)
{
	read_lane(call, wave_read_agpr);
}

static void system_register(const struct function_call *call)
{
	struct system_register registers[SYSTEM_REGISTER_LIMIT];
	size_t count = wave_system_registers(&call->wave, registers);
	const char *name = (const char *)sqlite3_value_text(call->arguments[1]);

	for (size_t i = 0; i < count; i++)
		if (strcasecmp(registers[i].name, name) == 0)
			sqlite3_result_int64(call->context, (int64_t)registers[i].value);
}

/* The last argument is the size. Up to 8 bytes are an unsigned integer, and more are a blob. */
static void read_bytes(const struct function_call *call)
{
	uint64_t size = number(call, call->function->argument_count - 1);
	int64_t word = 0;

	if (size < 1 || size > READ_SIZE_LIMIT) {
		sqlite3_result_error(call->context, "a size must be from 1 byte to 16 MiB", -1);
	} else if (size <= sizeof(word)) {
		if (call->function->read(call, &word, size))
			sqlite3_result_int64(call->context, word);
	} else {
		AUTO_FREE void *bytes = xmalloc(size);

		if (call->function->read(call, bytes, size))
			sqlite3_result_blob64(call->context, TAKE(bytes), size, free);
	}
}

static bool read_lds(const struct function_call *call, void *out, size_t size)
{
	return wave_read_lds(&call->wave, call->memory, number(call, 1), out, size);
}

static bool read_scratch(const struct function_call *call, void *out, size_t size)
{
	return number(call, 1) < call->wave.slot->lane_count &&
	       wave_read_private(&call->wave, call->memory, (unsigned)number(call, 1),
				 number(call, 2), out, size);
}

static bool read_memory(const struct function_call *call, void *out, size_t size)
{
	return memory_read(call->memory, number(call, 1), out, size);
}

static const struct raw_function functions[] = {
	{ "sgpr", 2, true, sgpr, NULL },
	{ "vgpr", 3, true, vgpr, NULL },
	{ "agpr", 3, true, agpr, NULL },
	{ "system_register", 2, true, system_register, NULL },
	{ "lds", 3, true, read_bytes, read_lds },
	{ "scratch", 4, true, read_bytes, read_scratch },
	{ "memory", 3, false, read_bytes, read_memory },
};

static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct binding *binding = sqlite3_user_data(context);
	struct function_call call = { context, binding->function, .arguments = arguments };

	for (int i = 0; i < count; i++)
		if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;

	int64_t id = sqlite3_value_int64(arguments[0]);
	CLEANUP(error_destroy_at)
	struct error *error = binding->function->takes_wave ?
				      job_wave(binding->job, id, &call.snapshot, &call.wave) :
				      job_snapshot(binding->job, id, &call.snapshot);

	if (!error) {
		call.memory = job_memory(binding->job, call.snapshot);
		binding->function->run(&call);
	} else if (error->code != ENODATA) {
		sqlite3_result_error(context, error->message, -1);
	}
}

void add_raw_state(struct job *job)
{
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		struct binding binding = { job, &functions[i] };

		sqlite3_create_function_v2(job->db->handle, functions[i].name,
					   functions[i].argument_count, SQLITE_UTF8,
					   xmemdup(&binding, sizeof(binding)), dispatch, NULL, NULL,
					   free);
	}
}
