/* print_code FILE GFX_TARGET_VERSION LANES: what schema/code makes of a code object, a line for
 * each instruction, for tests/code_objects/compare_llvm.py. */
#include <inttypes.h>

#include "analyze/amdgpu/unwind/flow.h"
#include "analyze/amdgpu/unwind/flow_rules.h"
#include "analyze/amdgpu/unwind/functions.h"
#include "analyze/gpu/source.h"
#include "tests/support/code_objects.h"

struct function {
	struct code_image *image;
	struct code_target target;
	const struct code_symbol *symbol;
	struct flow *flow;
};

static void print_writes(const struct effect *effect)
{
	struct term exec = term_of(REG_EXEC, effect->saves_exec ? 2 : 0);
	struct term terms[] = { effect->result, effect->other_result, exec, effect->possible[0],
				effect->possible[1] };

	for (size_t i = 0; i < COUNT_OF(terms); i++)
		printf("%c%u+%u", i ? ' ' : '\t', terms[i].reg, terms[i].count);
}

/* CFI gives the base of a realigned frame for the stack pointer. It also gives a slot for a vector
 * register that callers save, though only the lanes that were off are there. */
static bool is_known_to_be_wrong(const struct flow_state *state, unsigned reg)
{
	if (reg == REG_STACK)
		return state->regs[REG_FRAME].kind == HELD_ALIGNED;
	return reg_is_vector(reg) && !reg_is_preserved(reg);
}

static bool has_instructions(const struct fde *entry)
{
	for (size_t i = 0; entry && i < entry->instructions.size; i++)
		if (entry->instructions.data[i])
			return true;
	return false;
}

/* Lists the registers that CFI has somewhere that the scan does not. */
static void print_agreement(const struct function *function, uint64_t return_address)
{
	const struct fde *entry = image_fde(function->image, return_address - 1);
	struct frame_rules stated, scanned;
	struct flow_state state;
	enum cfi_result cfi =
		entry ? cfi_rules(entry, &function->target, return_address - 1, &stated) : CFI_NONE;

	printf("\t%s", cfi != CFI_NONE ? "cfi" : has_instructions(entry) ? "unusable" : "none");
	if (function->symbol->kind == SYMBOL_KERNEL) {
		printf("\tkernel\t");
		return;
	}
	if (!flow_state_at(function->flow, return_address - function->symbol->range.start, true,
			   &state)) {
		printf("\tunreached\t");
		return;
	}
	flow_rules(&state, function->target.lane_count, true, &scanned);
	printf("\t%s\t", scanned.origins[REG_RETURN].kind && scanned.origins[REG_STACK].kind ?
				 "found" :
				 "lost");
	for (unsigned reg = 0; cfi == CFI_RULES && reg < REG_COUNT; reg++) {
		struct origin origin = stated.origins[reg];
		bool is_saved = origin.kind != ORIGIN_LOST && !origin_is_unmoved(origin, reg);

		if ((is_saved || reg_is_return(reg)) && !is_known_to_be_wrong(&state, reg) &&
		    !flow_confirms(&state, function->target.lane_count, reg, origin))
			printf("%u ", reg);
	}
}

static void print_call(const struct function *function, uint64_t return_address)
{
	print_agreement(function, return_address);
	vec_each(frame, &code_image_source(function->image, return_address - 1)->frames)
		printf("\t%s\t%s\t%s\t%s\t%u", frame->name.full ?: "", frame->name.scope ?: "",
		       frame->name.base ?: "", frame->file ?: "", frame->line);
}

static void print_function(struct function *function)
{
	struct address_range range = function->symbol->range;
	size_t available = 0;
	const uint8_t *code = code_image_bytes(function->image, range.start, &available);
	struct effect effect;

	if (range.size > available)
		return;
	function->flow = flow_create(&function->target, code,
				     function->symbol->kind == SYMBOL_KERNEL ? 0 : range.size);
	for (size_t at = 0; at < range.size &&
			    effect_decode(&function->target, code + at, range.size - at, &effect);
	     at += effect.size) {
		printf("%" PRIx64 "\t%u", range.start + at, effect.size);
		print_writes(&effect);
		if (effect.kind == EFFECT_CALL)
			print_call(function, range.start + at + effect.size);
		putchar('\n');
	}
	flow_destroy(function->flow);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return EXIT_USAGE;

	CLEANUP(code_image_destroy_at) struct code_image *image = test_image_open(argv[1]);
	struct code_target target = { must_exist((void *)gpu_family_find(
					      (uint32_t)strtoul(argv[2], NULL, 10))),
				      (unsigned)strtoul(argv[3], NULL, 10) };
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(image, &count);

	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind != SYMBOL_DATA)
			print_function(&(struct function){ image, target, &symbols[i], NULL });
	return EXIT_SUCCESS;
}
