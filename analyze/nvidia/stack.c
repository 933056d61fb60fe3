#include "analyze/nvidia/stack.h"

#include "schema/nvidia/code.h"

/* In bytes: a larger function is not searched for a call. */
enum { SEARCHED_FUNCTION_LIMIT = 1 << 18 };

struct stack_reader {
	const struct code_map *code;
	struct memory *memory;
	struct map call_sites; /* by caller and callee: 1 + the return address, or 1 */
	struct gpu_stack stack;
	struct gpu_frame frames[STACK_DEPTH_LIMIT + 1];
};

struct unwinder *nvidia_create_unwinder(const struct code_map *code, struct memory *memory)
{
	struct stack_reader *reader = xcalloc(1, sizeof(*reader));

	reader->code = code;
	reader->memory = memory;
	reader->stack.frames = reader->frames;
	return (struct unwinder *)reader;
}

void nvidia_destroy_unwinder(struct unwinder *unwinder)
{
	map_deinit(&((struct stack_reader *)unwinder)->call_sites);
	free(unwinder);
}

static const struct code_symbol *function_at(const struct stack_reader *reader, uint64_t address)
{
	const struct loaded_code *code = code_map_find(reader->code, address);

	return code ? code_image_symbol_at(code->image, address) : NULL;
}

static void add_frame(struct stack_reader *reader, uint64_t pc, enum frame_method method)
{
	struct gpu_frame *frame = &reader->frames[reader->stack.count];

	*frame = gpu_frame_at(reader->code, pc, reader->stack.count++);
	frame->found_by = method;
}

/* The return address of CALLER's only call of CALLEE, or 0. */
static uint64_t find_sole_call(struct stack_reader *reader, const struct cuda_wave *own,
			       const struct code_symbol *caller, const struct code_symbol *callee)
{
	uint64_t key = hash_mix(caller->range.start, callee->range.start), found = 0;
	struct sass_instruction in;
	size_t count = 0;

	if (map_get(&reader->call_sites, key) || caller->range.size > SEARCHED_FUNCTION_LIMIT)
		return (map_get(&reader->call_sites, key) ?: 1) - 1;
	for (uint64_t at = caller->range.start; function_at(reader, at) == caller;
	     at += SASS_SIZE) {
		if (cuda_fetch(own->core, reader->memory, own->warp->sm, at, &in) ==
			    FETCH_DECODED &&
		    in.operation == SASS_CALL && in.target == callee->range.start) {
			found = at + SASS_SIZE;
			count++;
		}
	}
	map_put(&reader->call_sites, key, count == 1 ? found + 1 : 1);
	return count == 1 ? found : 0;
}

/* A warp runs on after a fault, and its return addresses are those of where it stopped. PCS has
 * that place and then those. Returns how many of them are no callers of the faulting function, or
 * SIZE_MAX if its callers are unknown. */
static size_t connect_fault(struct stack_reader *reader, const struct wave *wave,
			    const uint64_t *pcs, size_t count)
{
	const struct code_symbol *faulted = function_at(reader, wave->pc);
	const struct code_symbol *stopped_in = function_at(reader, pcs[0]);

	for (size_t depth = 0; faulted && depth < count; depth++)
		if (function_at(reader, pcs[depth] - (depth > 0)) == faulted)
			return depth + 1;

	uint64_t call = faulted && stopped_in ?
				find_sole_call(reader, cuda_wave(wave), stopped_in, faulted) :
				0;

	if (!call)
		return SIZE_MAX;
	add_frame(reader, call, FOUND_BY_PROLOGUE);
	return 1;
}

const struct gpu_stack *nvidia_unwind(struct unwinder *unwinder, const struct wave *wave)
{
	struct stack_reader *reader = (struct stack_reader *)unwinder;
	const struct cuda_wave *own = cuda_wave(wave);
	uint64_t pcs[1 + CUDA_CALL_LIMIT] = { own->part->pc };
	size_t calls =
		own->part->call_depth ?
			cuda_read_calls(own->core, &own->warp->lanes[__builtin_ctzll(wave->exec)],
					reader->memory, pcs + 1) :
			0;

	reader->stack.count = 0;
	add_frame(reader, wave->pc, FOUND_BY_PC);

	size_t first = wave->pc == pcs[0] ? 1 : connect_fault(reader, wave, pcs, 1 + calls);

	for (size_t i = first; i <= calls; i++)
		add_frame(reader, pcs[i], FOUND_BY_DRIVER);
	reader->stack.end = calls == CUDA_CALL_LIMIT			       ? STACK_TOO_DEEP :
			    first == SIZE_MAX || calls < own->part->call_depth ? STACK_NOT_SAVED :
			    reader->frames[reader->stack.count - 1].code       ? STACK_COMPLETE :
										 STACK_NO_CODE;
	return &reader->stack;
}
