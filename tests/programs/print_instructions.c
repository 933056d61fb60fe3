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

static void print_operands(const struct operand *destination, const struct operand *carry,
			   const struct operand *sources, size_t count)
{
	printf("\"operands\":[");
	print_operand(destination);
	putchar(',');
	print_operand(carry);
	for (size_t i = 0; i < count; i++) {
		putchar(',');
		print_operand(&sources[i]);
	}
	putchar(']');
}

static void print_instruction(const struct instruction *in)
{
	char text[INSTRUCTION_NAME_SIZE];
	const char *name = instruction_name(in, text);
	const struct second_operation *second = &in->second;

	printf("{\"size\":%u,\"name\":\"%s\",\"steps\":%d,\"computed\":%d,", in->size,
	       name ? name : "", in->operation != OP_UNSUPPORTED, in->operation != OP_UNKNOWN);
	printf("\"no_effect\":%d,\"is_clock\":%d,\"scale_offset\":%d,\"fi\":%d,\"bound_ctrl\":%d,",
	       in->operation == OP_NOTHING, in->operation == OP_CLOCK, in->scales_offset,
	       in->dpp.reads_inactive, in->dpp.zero_if_absent);
	printf("\"immediate\":%d,\"clamp\":%d,\"scale\":%u,\"op_sel\":%u,\"op_sel_hi\":%u,",
	       in->immediate, in->clamp, in->output_scale, in->high_for_low, in->high_for_high);
	printf("\"coherent\":%d,\"idxen\":%d,\"offen\":%d,\"lds\":%d,\"access_size\":%u,",
	       in->coherent, in->has_index, in->has_offset, in->to_lds, in->access_size);
	if (in->dpp.enabled)
		printf("\"dpp\":[%u,%u,%u,%u],", in->dpp.control, in->dpp.row_mask,
		       in->dpp.bank_mask, in->dpp.selectors);
	if (second->opcode) {
		printf("\"second\":{\"name\":\"%s\",\"computed\":%d,\"immediate\":%u,",
		       second->name, second->opcode->operation != OP_UNKNOWN, second->truth_table);
		print_operands(&second->destination, &in->carry_out, second->sources,
			       COUNT_OF(second->sources));
		printf("},");
	}
	print_operands(&in->destination, &in->carry_out, in->sources, MAX_SOURCES);
	puts("}");
}

/* NAME is such as gfx90a or gfx1100. */
static const struct gpu_family *find_family(const char *name)
{
	unsigned long digits = strncmp(name, "gfx", 3) ? 0 : strtoul(name + 3, NULL, 16);
	unsigned long major = (digits >> 12) * 10 + (digits >> 8 & 15);

	return gpu_family_find(
		(uint32_t)(major * 10000 + (digits >> 4 & 15) * 100 + (digits & 15)));
}

int main(int argc, char **argv)
{
	const struct gpu_family *family = argc == 3 ? find_family(argv[1]) : NULL;
	char line[256];

	if (!family) {
		fputs("usage: print_instructions TARGET 32|64 <WORDS\n", stderr);
		return 2;
	}
	while (fgets(line, sizeof(line), stdin)) {
		uint32_t words[MAX_INSTRUCTION_SIZE / 4];
		struct instruction instruction;
		char *rest = line;

		/* Missing words are zeros, so the line's length does not give the size away. */
		for (size_t i = 0; i < COUNT_OF(words); i++)
			words[i] = (uint32_t)strtoul(rest, &rest, 16);
		if (instruction_decode(family->isa, strcmp(argv[2], "32") ? 64 : 32, words,
				       sizeof(words), &instruction))
			print_instruction(&instruction);
		else
			puts("null");
	}
	return 0;
}
