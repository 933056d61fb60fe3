#include "schema/host/frame_record.h"

#include <dwarf.h>
#include <string.h>

#include "schema/host/files.h"

enum {
	FUNCTION_SIZE_LIMIT = 1 << 20,
	FRAME_SIZE_LIMIT = 8 << 20,
	PROLOGUE_SIZE = 48,
	RECORD_LIMIT = 256,
	RBP = 6,
};

static bool needs_frame_pointer(struct host_module *module, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *rules = host_module_rules_at(module, address);
	Dwarf_Op *ops;
	size_t count;

	return rules && dwarf_frame_cfa(rules, &ops, &count) == 0 && count &&
	       (ops->atom == DW_OP_breg0 + RBP || (ops->atom == DW_OP_bregx && ops->number == RBP));
}

/* The address of the function's `mov %rsp, %rbp`, or 0. This needs no symbols. */
static uint64_t find_prologue(struct host_module *module, uint64_t pc)
{
	static const uint8_t move[] = { 0x48, 0x89, 0xe5 };

	for (uint64_t at = pc; pc - at < FUNCTION_SIZE_LIMIT; at--) {
		const uint8_t *code = host_module_code(module, at, sizeof(move));

		if (!code)
			break;
		if (memcmp(code, move, sizeof(move)) == 0 && !needs_frame_pointer(module, at))
			return at;
	}
	return 0;
}

/* Before `push %rbp`, the rules change only at the function's start. 0 if they are not known. */
static uint64_t find_entry(struct host_module *module, uint64_t prologue)
{
	uint64_t at = prologue + 1;

	for (int row = 0; row < 2; row++) {
		AUTO_FREE Dwarf_Frame *rules = host_module_rules_at(module, at - 1);
		Dwarf_Addr start;

		if (!rules || dwarf_frame_info(rules, &start, NULL, NULL) < 0)
			return 0;
		at = start + module->bias;
	}
	return at;
}

static int32_t immediate_at(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

/* The size that the prologue's first `sub $SIZE, %rsp` reserves, or 0. */
static uint64_t size_of_locals(struct host_module *module, uint64_t prologue, uint64_t pc)
{
	for (uint64_t at = prologue; at < pc && at < prologue + PROLOGUE_SIZE; at++) {
		const uint8_t *code = host_module_code(module, at, 3 + sizeof(int32_t));

		if (code && memcmp(code, "\x48\x83\xec", 3) == 0)
			return code[3] & INT8_MAX;
		if (code && memcmp(code, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, %rsp */
			return 128;
		if (code && memcmp(code, "\x48\x81\xec", 3) == 0)
			return (uint32_t)immediate_at(code + 3);
	}
	return 0;
}

enum call_before { NO_CALL, SOME_CALL, CALL_OF_FUNCTION };

static enum call_before call_before(const struct host_modules *modules, uint64_t return_address,
				    uint64_t entry)
{
	enum { LONGEST_CALL = 7, DIRECT_CALL = 5 };
	struct host_module *module = host_module_at(modules, return_address - 1);
	const uint8_t *code =
		module ? host_module_code(module, return_address - LONGEST_CALL, LONGEST_CALL) :
			 NULL;

	if (!code)
		return NO_CALL;

	const uint8_t *end = code + LONGEST_CALL;

	if (end[-DIRECT_CALL] == 0xe8) {
		uint64_t target = return_address + (uint64_t)immediate_at(end - sizeof(int32_t));

		return target == entry ? CALL_OF_FUNCTION : SOME_CALL;
	}
	/* An indirect call is 0xff, with 2 in the middle field of the next byte. */
	for (; code + 1 < end; code++)
		if (code[0] == 0xff && (code[1] >> 3 & 7) == 2)
			return SOME_CALL;
	return NO_CALL;
}

struct frame_records frame_records_find(const struct host_unwinder *unwinder,
					const struct host_frame *frame, uint64_t stack_pointer)
{
	uint64_t pc = host_frame_address(frame), return_address;
	struct host_module *module = host_module_at(unwinder->modules, pc);
	struct frame_records records = { 0 };

	if (unwinder->arch->machine != EM_X86_64 || !module || !needs_frame_pointer(module, pc))
		return records;

	uint64_t prologue = find_prologue(module, pc), entry = find_entry(module, prologue);

	for (uint64_t at = stack_pointer + (prologue ? size_of_locals(module, prologue, pc) : 0);
	     !records.named && at - stack_pointer < FRAME_SIZE_LIMIT &&
	     memory_read(unwinder->memory, at + sizeof(at), &return_address, sizeof(at));
	     at += sizeof(at)) {
		enum call_before call = call_before(unwinder->modules, return_address, entry);

		if (call == CALL_OF_FUNCTION)
			records.named = at;
		else if (call == SOME_CALL && records.others.count < RECORD_LIMIT)
			vec_push(&records.others, at);
	}
	return records;
}
