#include "schema/host/arguments.h"

#include "schema/base/search.h"
#include "schema/host/files.h"
#include "schema/host/value_flow.h"

enum { WORD = 8, CALLER_LIMIT = 3, RECIPE_DEPTH_LIMIT = 4, STUB_SIZE = 16 };

/* A function, stopped at the call that it has under way. */
struct call_site {
	const struct host_backtraces *backtraces;
	struct memory *memory;
	const struct host_stack *stack;
	const struct host_frame *frame;
	struct value_flow flow;
	uint64_t entry_stack_pointer;
	struct host_arguments own; /* as its caller shows them */
};

struct known_bits {
	uint64_t bits;
	uint8_t size; /* 0, 4 or 8 */
};

static int32_t table_entry(struct memory *memory, uint64_t table, size_t index)
{
	int32_t offset = INT32_MAX;

	return memory_read(memory, table + index * sizeof(offset), &offset, sizeof(offset)) ?
		       offset :
		       INT32_MAX;
}

/* .eh_frame_hdr has a sorted table of pairs, a function's start and its FDE, even in stripped code.
 * The size is 0 if unknown. */
static struct address_range function_around(const struct call_site *site, uint64_t address)
{
	enum { USUAL_ENCODINGS = 0x3b031b01, COUNT = 2, FIRST_PAIR, FDE_RANGE = 3 };
	const struct host_module *module = host_module_at(site->backtraces->modules, address);
	struct memory *memory = site->memory;
	struct loaded_elf loaded;
	const Elf64_Phdr *segment = module && loaded_elf_read(memory, module->start, &loaded) ?
					    loaded_elf_segment(&loaded, PT_GNU_EH_FRAME) :
					    NULL;
	uint64_t table = segment ? module->bias + segment->p_vaddr : 0;

	if (!table || table_entry(memory, table, 0) != USUAL_ENCODINGS)
		return (struct address_range){ 0 };

	size_t after = partition_point(i, (uint32_t)table_entry(memory, table, COUNT),
				       table_entry(memory, table, FIRST_PAIR + 2 * i) <=
					       (int64_t)(address - table));
	size_t pair = FIRST_PAIR + 2 * (after - 1);
	uint64_t fde = table + (uint64_t)table_entry(memory, table, pair + 1);
	struct address_range function = { table + (uint64_t)table_entry(memory, table, pair),
					  (uint32_t)table_entry(memory, fde, FDE_RANGE) };

	return after && range_holds(function, address) && function.size <= FLOW_CODE_LIMIT ?
		       function :
		       (struct address_range){ 0 };
}

static const struct host_frame *caller_of(const struct call_site *site)
{
	const struct host_frame *caller = site->frame + 1;

	return caller < site->stack->frames.items + site->stack->frames.count &&
			       caller->is_return_address &&
			       caller->known_registers >> KEPT_STACK_POINTER & 1 ?
		       caller :
		       NULL;
}

/* In the order of `kept_registers`. */
static const uint8_t kept_registers[] = { X86_RSP, X86_RBX, X86_RBP, 12, 13, 14, 15 };

/* The analysis must agree with the unwinder on the frame's size. They disagree in the cold
 * part of a split function, which starts with its frame already set up. */
static bool has_right_stack(const struct call_site *site)
{
	for (unsigned i = 0; i < KEPT_REGISTER_COUNT; i++) {
		struct flow_value value = site->flow.places.registers[kept_registers[i]];

		if (value.kind == FLOW_STACK && site->frame->known_registers >> i & 1)
			return site->frame->kept_registers[i] ==
			       site->entry_stack_pointer + (uint64_t)value.number;
	}
	return false;
}

static bool analyse(struct call_site *site)
{
	struct address_range function = function_around(site, host_frame_address(site->frame));
	AUTO_FREE uint8_t *code = xmalloc(function.size + 1);

	if (!caller_of(site) || !site->frame->is_return_address ||
	    !memory_read(site->memory, function.start, code, function.size) ||
	    !value_flow_find(cursor_over(code, function.size), function.start, site->frame->pc,
			     &site->flow))
		return false;
	site->entry_stack_pointer = caller_of(site)->kept_registers[KEPT_STACK_POINTER] - WORD;
	return has_right_stack(site);
}

/* Stacks are read as they were in the pause. */
static struct known_bits load(const struct call_site *site, uint64_t address, uint8_t size)
{
	struct known_bits word = { .size = size };

	return memory_read(site->backtraces->stack_memory, address, &word.bits, size) ||
			       memory_read(site->memory, address, &word.bits, size) ?
		       word :
		       (struct known_bits){ 0 };
}

static uint8_t size_of(struct flow_value value)
{
	return value.is_narrow ? 4 : WORD;
}

static void keep_wider(struct known_bits *best, struct known_bits other)
{
	if (other.size > best->size)
		*best = other;
}

static struct known_bits evaluate(const struct call_site *site, struct flow_value value,
				  unsigned depth);

static struct known_bits follow_recipe(const struct call_site *site, struct flow_value value,
				       unsigned depth)
{
	for (size_t i = 0; i < site->flow.recipe_count && depth < RECIPE_DEPTH_LIMIT; i++) {
		const struct flow_recipe *recipe = &site->flow.recipes[i];

		if (recipe->result != value.number)
			continue;

		struct known_bits sum = evaluate(site, recipe->base, depth + 1);

		sum.bits += (uint64_t)recipe->offset;
		if (!recipe->is_load)
			return sum;
		if (sum.size == WORD)
			return load(site, sum.bits, size_of(value));
	}
	return (struct known_bits){ 0 };
}

static struct known_bits evaluate(const struct call_site *site, struct flow_value value,
				  unsigned depth)
{
	const struct flow_places *places = &site->flow.places;
	struct known_bits best = { 0 };

	if (value.kind == FLOW_CONSTANT)
		best = (struct known_bits){ (uint64_t)value.number, WORD };
	if (value.kind == FLOW_STACK)
		best = (struct known_bits){ site->entry_stack_pointer + (uint64_t)value.number,
					    WORD };
	for (unsigned i = 0; i < KEPT_REGISTER_COUNT; i++) {
		struct flow_value held = places->registers[kept_registers[i]];

		if (flow_is_same(held, value) && site->frame->known_registers >> i & 1)
			keep_wider(&best, (struct known_bits){ site->frame->kept_registers[i],
							       size_of(held) });
	}
	for (const struct flow_slot *slot = places->slots; slot < places->slots + FLOW_SLOT_LIMIT;
	     slot++)
		if (flow_is_same(slot->value, value))
			keep_wider(&best,
				   load(site, site->entry_stack_pointer + (uint64_t)slot->offset,
					size_of(slot->value)));
	if (value.kind == FLOW_ARGUMENT)
		keep_wider(&best, (struct known_bits){ site->own.values[value.number],
						       site->own.sizes[value.number] });
	if (value.kind == FLOW_RESULT)
		keep_wider(&best, follow_recipe(site, value, depth));
	if (best.size > size_of(value))
		best.size = size_of(value);
	return best;
}

/* Where a call or jump that ends at END goes, if it is direct or through the GOT; otherwise 0. */
static uint64_t branch_target(const struct call_site *site, const struct x86_instruction *branch,
			      uint64_t end)
{
	if (branch->opcode == 0xe8 || branch->opcode == 0xe9)
		return end + (uint64_t)branch->immediate;
	return branch->opcode == 0xff && branch->base == X86_RIP ?
		       load(site, end + (uint64_t)branch->displacement, WORD).bits :
		       0;
}

/* Passes over a PLT entry, or a function that is nothing but a jump. */
static uint64_t skip_stub(const struct call_site *site, uint64_t address)
{
	uint8_t bytes[STUB_SIZE];
	struct cursor code =
		cursor_over(bytes, site->memory->read(site->memory, address, bytes, sizeof(bytes)));
	struct x86_instruction jump;

	while (x86_decode(&code, &jump) && jump.opcode == (X86_0F | 0x1e))
		continue; /* endbr64 */
	return !code.failed && (jump.opcode == 0xe9 || (jump.opcode == 0xff && jump.reg == 4)) ?
		       branch_target(site, &jump, address + code.offset) :
		       0;
}

/* After a tail call, the caller's arguments are those of a function that has left the stack. */
static bool calls_directly(const struct call_site *caller, const struct host_frame *callee)
{
	uint64_t start = function_around(caller, host_frame_address(callee)).start;
	uint64_t target = branch_target(caller, &caller->flow.instruction, caller->frame->pc);

	for (unsigned i = 0; i < CALLER_LIMIT && target && target != start; i++)
		target = skip_stub(caller, target);
	return target && target == start;
}

static void set_argument(struct host_arguments *arguments, size_t position, struct known_bits value)
{
	if (value.size > arguments->sizes[position]) {
		arguments->values[position] = value.bits;
		arguments->sizes[position] = value.size;
	}
}

static void ask_callers(struct call_site *callee, unsigned depth)
{
	struct call_site caller = { .backtraces = callee->backtraces,
				    .memory = callee->memory,
				    .stack = callee->stack,
				    .frame = caller_of(callee) };

	if (!caller.frame || !depth || !analyse(&caller) || !calls_directly(&caller, callee->frame))
		return;
	ask_callers(&caller, depth - 1);
	for (size_t i = 0; i < COUNT_OF(flow_argument_registers); i++)
		set_argument(&callee->own, i,
			     evaluate(&caller,
				      caller.flow.places.registers[flow_argument_registers[i]], 0));
}

struct host_arguments host_frame_arguments(const struct host_backtraces *backtraces,
					   struct memory *memory, const struct host_stack *stack,
					   const struct host_frame *frame)
{
	struct call_site site = {
		.backtraces = backtraces, .memory = memory, .stack = stack, .frame = frame
	};
	const size_t in_registers = COUNT_OF(flow_argument_registers);
	struct host_arguments arguments = { 0 };
	bool is_analysed = analyse(&site);

	for (size_t i = 0; i < in_registers && is_analysed; i++)
		set_argument(&arguments, i,
			     evaluate(&site,
				      (struct flow_value){ FLOW_ARGUMENT, false, (int64_t)i }, 0));
	ask_callers(&site, CALLER_LIMIT);
	for (size_t i = 0; i < in_registers; i++)
		set_argument(&arguments, i,
			     (struct known_bits){ site.own.values[i], site.own.sizes[i] });
	for (size_t i = in_registers; i < HOST_ARGUMENT_LIMIT && caller_of(&site); i++) {
		uint64_t address = caller_of(&site)->kept_registers[KEPT_STACK_POINTER] +
				   (i - in_registers) * WORD;

		set_argument(&arguments, i, load(&site, address, WORD));
	}
	return arguments;
}

uint64_t host_frame_call_target(const struct host_backtraces *backtraces, struct memory *memory,
				const struct host_stack *stack, const struct host_frame *frame)
{
	struct call_site site = {
		.backtraces = backtraces, .memory = memory, .stack = stack, .frame = frame
	};
	uint64_t target =
		analyse(&site) ? branch_target(&site, &site.flow.instruction, frame->pc) : 0;

	return host_module_at(backtraces->modules, target) ==
			       host_module_at(backtraces->modules, frame->pc) ?
		       skip_stub(&site, target) ?: target :
		       target;
}
