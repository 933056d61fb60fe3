/* Reads one instruction a line, as hex words, and prints what the decoder makes of it as JSON.
 * tests/isa/compare_objdump.py drives it. */
#include <inttypes.h>
#include <string.h>

#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/alloc.h"

static void print_operand(const struct operand *operand)
{
	printf("[%u,%u,%u,%" PRIu64 ",%u,%u,%d,%d]", operand->kind, operand->number, operand->words,
	       operand->constant, operand->part, operand->fill, operand->negate, operand->absolute);
}

static void print_instruction(const struct instruction *in)
{
	const char *name = instruction_name(in);

	printf("{\"size\":%u,\"name\":\"%s\",\"steps\":%d,\"computed\":%d,", in->size,
	       name ? name : "", in->operation != OP_UNSUPPORTED, in->operation != OP_UNKNOWN);
	printf("\"immediate\":%d,\"clamp\":%d,\"scale\":%u,\"op_sel\":%u,\"op_sel_hi\":%u,",
	       in->immediate, in->clamp, in->output_scale, in->high_for_low, in->high_for_high);
	printf("\"coherent\":%d,\"idxen\":%d,\"offen\":%d,\"lds\":%d,\"access_size\":%u,",
	       in->coherent, in->has_index, in->has_offset, in->to_lds, in->access_size);
	if (in->dpp.enabled)
		printf("\"dpp\":[%u,%u,%u,%d],", in->dpp.control, in->dpp.row_mask,
		       in->dpp.bank_mask, in->dpp.zero_if_absent);
	printf("\"operands\":[");
	print_operand(&in->destination);
	putchar(',');
	print_operand(&in->carry_out);
	for (unsigned i = 0; i < MAX_SOURCES; i++) {
		putchar(',');
		print_operand(&in->sources[i]);
	}
	puts("]}");
}

static enum gpu_isa find_isa(const char *name)
{
	static const char *const names[] = {
		[ISA_GFX90A] = "gfx90a", [ISA_GFX942] = "gfx942", [ISA_GFX950] = "gfx950"
	};

	for (unsigned isa = ISA_GFX90A; isa < COUNT_OF(names); isa++)
		if (strcmp(name, names[isa]) == 0)
			return isa;
	return ISA_NONE;
}

int main(int argc, char **argv)
{
	enum gpu_isa isa = argc == 2 ? find_isa(argv[1]) : ISA_NONE;
	char line[256];

	if (isa == ISA_NONE) {
		fputs("usage: print_instructions gfx90a|gfx942|gfx950 <WORDS\n", stderr);
		return 2;
	}
	while (fgets(line, sizeof(line), stdin)) {
		uint32_t words[MAX_INSTRUCTION_SIZE / 4];
		struct instruction instruction;
		char *rest = line;

		/* Missing words are zeros, so the line's length does not give the size away. */
		for (size_t i = 0; i < COUNT_OF(words); i++)
			words[i] = (uint32_t)strtoul(rest, &rest, 16);
		if (instruction_decode(isa, words, sizeof(words), &instruction))
			print_instruction(&instruction);
		else
			puts("null");
	}
	return 0;
}
