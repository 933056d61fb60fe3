#include "schema/host/unwind.h"

#include <dwarf.h>

#include "schema/host/files.h"
#include "schema/host/frame_record.h"

enum { EXPRESSION_DEPTH_LIMIT = 16, LOWEST_CODE_ADDRESS = 0x10000 };

struct unwound_value {
	bool known;
	uint64_t bits;
};

struct registers {
	struct unwound_value general[HOST_REGISTER_LIMIT];
	struct unwound_value link;
	uint64_t pc;
};

/* One step from a frame to its caller. */
struct unwind_step {
	struct host_unwinder *unwinder;
	const struct registers *callee;
	struct unwound_value frame_address;
};

static struct unwound_value known(uint64_t bits)
{
	return (struct unwound_value){ true, bits };
}

static struct unwound_value plus(struct unwound_value value, uint64_t offset)
{
	return (struct unwound_value){ value.known, value.bits + offset };
}

static struct unwound_value load(const struct unwind_step *step, struct unwound_value address)
{
	struct unwound_value word = { 0 };

	word.known = address.known && memory_read(step->unwinder->memory, address.bits, &word.bits,
						  sizeof(word.bits));
	return word;
}

/* x86-64 numbers its PC straight after its general registers. */
static struct unwound_value register_value(const struct unwind_step *step, uint64_t number)
{
	const struct host_arch *arch = step->unwinder->arch;

	if (number < arch->register_count)
		return step->callee->general[number];
	return arch->link_slot == NO_REGISTER && number == arch->register_count ?
		       known(step->callee->pc) :
		       (struct unwound_value){ 0 };
}

static bool evaluate_operand(const struct unwind_step *step, const Dwarf_Op *op,
			     struct unwound_value *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = known(op->atom - (uint64_t)DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = known(op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = plus(register_value(step, op->atom - (uint64_t)DW_OP_breg0), op->number);
	else if (op->atom == DW_OP_bregx)
		*value = plus(register_value(step, op->number), op->number2);
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = step->frame_address;
	else
		return false;
	return true;
}

static struct unwound_value evaluate_binary(uint8_t atom, struct unwound_value left,
					    struct unwound_value right)
{
	uint64_t a = left.bits, b = right.bits;

	if (!left.known || !right.known)
		return (struct unwound_value){ 0 };
	switch (atom) {
	case DW_OP_plus:
		return known(a + b);
	case DW_OP_minus:
		return known(a - b);
	case DW_OP_mul:
		return known(a * b);
	case DW_OP_and:
		return known(a & b);
	case DW_OP_shl:
		return known(b < 64 ? a << b : 0);
	case DW_OP_ge:
		return known((int64_t)a >= (int64_t)b);
	default:
		return (struct unwound_value){ 0 };
	}
}

/* Covers what compilers, linkers and hand-written assembly put in call frame rules. */
static struct unwound_value evaluate(const struct unwind_step *step, const Dwarf_Op *ops,
				     size_t count)
{
	struct unwound_value stack[EXPRESSION_DEPTH_LIMIT + 1];
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; count-- && depth < EXPRESSION_DEPTH_LIMIT; op++) {
		if (evaluate_operand(step, op, &stack[depth]))
			depth++;
		else if (depth && op->atom == DW_OP_deref)
			stack[depth - 1] = load(step, stack[depth - 1]);
		else if (depth && op->atom == DW_OP_plus_uconst)
			stack[depth - 1] = plus(stack[depth - 1], op->number);
		else if (depth && op->atom == DW_OP_drop)
			depth--;
		else if (depth < 2)
			return (struct unwound_value){ 0 };
		else {
			depth--;
			stack[depth - 1] =
				evaluate_binary(op->atom, stack[depth - 1], stack[depth]);
		}
	}
	return depth && depth < EXPRESSION_DEPTH_LIMIT ? stack[depth - 1] :
							 (struct unwound_value){ 0 };
}

enum rule { RULE_UNDEFINED, RULE_SAME, RULE_GIVEN };

static enum rule apply_rule(const struct unwind_step *step, Dwarf_Frame *rules, int number,
			    struct unwound_value *value)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(rules, number, space, &ops, &count)) {
		*value = (struct unwound_value){ 0 };
		return RULE_GIVEN;
	}
	if (!count)
		return ops ? RULE_UNDEFINED : RULE_SAME;
	if (ops[0].atom == DW_OP_regx)
		*value = register_value(step, ops[0].number);
	else if (ops[count - 1].atom == DW_OP_stack_value)
		*value = evaluate(step, ops, count - 1);
	else
		*value = load(step, evaluate(step, ops, count));
	return RULE_GIVEN;
}

enum unwind_outcome { FOUND_CALLER, IS_OUTERMOST, IS_LOST };

static enum unwind_outcome return_to(const struct unwind_step *step, struct unwound_value address,
				     struct registers *caller)
{
	caller->pc = address.bits & step->unwinder->arch->code_mask;
	caller->link.known = false;
	return address.known ? FOUND_CALLER : IS_LOST;
}

/* A register with no rule keeps its value, as in gdb: libdw's defaults omit x86-64's rbx. */
static enum unwind_outcome step_by_rules(struct unwind_step *step, Dwarf_Frame *rules,
					 struct registers *caller)
{
	const struct host_arch *arch = step->unwinder->arch;
	int return_column = dwarf_frame_info(rules, NULL, NULL, NULL);
	struct unwound_value return_address = step->callee->link;
	Dwarf_Op *ops;
	size_t count;

	if (return_column < 0 || dwarf_frame_cfa(rules, &ops, &count))
		return IS_LOST;
	step->frame_address = evaluate(step, ops, count);
	caller->general[arch->stack_pointer] = step->frame_address;
	for (int number = 0; number < arch->register_count; number++)
		apply_rule(step, rules, number, &caller->general[number]);
	if (return_column < arch->register_count)
		return_address = step->callee->general[return_column];
	if (apply_rule(step, rules, return_column, &return_address) == RULE_UNDEFINED)
		return IS_OUTERMOST;
	return return_to(step, return_address, caller);
}

/* After a call to an address that holds no code, the stack is just as the call left it. */
static enum unwind_outcome step_out_of_call(const struct unwind_step *step,
					    struct registers *caller)
{
	const struct host_arch *arch = step->unwinder->arch;
	struct unwound_value top = step->callee->general[arch->stack_pointer];

	if (arch->link_slot != NO_REGISTER)
		return return_to(step, step->callee->link, caller);
	caller->general[arch->stack_pointer] = plus(top, sizeof(uint64_t));
	return return_to(step, load(step, top), caller);
}

static enum unwind_outcome step_by_frame_pointer(const struct unwind_step *step,
						 struct registers *caller)
{
	const struct host_arch *arch = step->unwinder->arch;
	struct unwound_value record = register_value(step, arch->frame_pointer);
	struct unwound_value saved_at = plus(record, arch->return_address_offset);

	if (!record.known || record.bits % sizeof(uint64_t) ||
	    record.bits < step->callee->general[arch->stack_pointer].bits)
		return IS_LOST;
	*caller = (struct registers){ 0 };
	caller->general[arch->frame_pointer] = load(step, record);
	caller->general[arch->stack_pointer] = plus(saved_at, sizeof(uint64_t));
	if (return_to(step, load(step, saved_at), caller) == IS_LOST ||
	    caller->pc < LOWEST_CODE_ADDRESS)
		return IS_LOST;
	return FOUND_CALLER;
}

static Dwarf_Frame *rules_at(struct host_unwinder *unwinder, struct host_module *module,
			     uint64_t address)
{
	Dwarf_Frame *rules = map_get_pointer(&unwinder->rules, address);

	if (!rules && module && (rules = host_module_rules_at(module, address)))
		map_put_pointer(&unwinder->rules, address, rules);
	return rules;
}

static bool is_wild_call(const struct host_thread *thread, const struct host_frame *frame)
{
	return !frame->is_return_address &&
	       (frame->pc < LOWEST_CODE_ADDRESS ||
		(host_thread_faulted(thread) && thread->signal == SIGSEGV &&
		 (uintptr_t)thread->signal_info.si_addr == frame->pc));
}

static void add_frame(const struct host_arch *arch, const struct registers *registers,
		      struct host_frame frame, struct host_stack *stack)
{
	static const uint8_t kept[KEPT_REGISTER_COUNT] = { 7, 3, 6, 12, 13, 14, 15 };

	frame.pc = registers->pc;
	for (unsigned i = 0; i < COUNT_OF(kept) && arch->machine == EM_X86_64; i++) {
		if (!registers->general[kept[i]].known)
			continue;
		frame.kept_registers[i] = registers->general[kept[i]].bits;
		frame.known_registers |= (uint8_t)(1 << i);
	}
	vec_push(&stack->frames, frame);
}

/* Moves REGISTERS to the caller of the last frame and adds its frame. False at the end. */
static bool add_caller(struct host_unwinder *unwinder, const struct host_thread *thread,
		       struct registers *registers, struct host_stack *stack)
{
	struct host_frame *frame = &stack->frames.items[stack->frames.count - 1];
	struct host_module *module = host_module_at(unwinder->modules, host_frame_address(frame));
	Dwarf_Frame *rules = rules_at(unwinder, module, host_frame_address(frame));
	const struct registers callee = *registers;
	struct unwind_step step = { unwinder, &callee, { 0 } };
	bool is_signal_return = false;
	enum unwind_outcome outcome;
	const char *found_by;

	if (rules) {
		dwarf_frame_info(rules, NULL, NULL, &is_signal_return);
		outcome = step_by_rules(&step, rules, registers);
		found_by = is_signal_return ? "signal" : "cfi";
		/* The kernel put this address on the stack. No call lies before it. */
		frame->is_return_address &= !is_signal_return;
	} else if (is_wild_call(thread, frame)) {
		outcome = step_out_of_call(&step, registers);
		found_by = "call";
	} else if (module && !host_module_has_binary(module)) {
		stack->end_reason = xasprintf("no file matches %s", module->name);
		return false;
	} else if (rules_at(unwinder, module, frame->pc)) {
		/* makecontext plants the start of a function as a coroutine's return address. */
		return false;
	} else {
		outcome = step_by_frame_pointer(&step, registers);
		found_by = "frame pointer";
	}
	if (outcome == IS_LOST)
		stack->end_reason = xstrdup(rules ? "the stack or a register is not known" :
						    "the code has no call frame information");
	if (outcome != FOUND_CALLER || (!registers->pc && !is_signal_return))
		return false;

	uint64_t before = callee.general[unwinder->arch->stack_pointer].bits;
	uint64_t after = registers->general[unwinder->arch->stack_pointer].bits;

	if (!is_signal_return && after == before && registers->pc == callee.pc) {
		stack->end_reason = xstrdup("the stack is corrupt");
		return false;
	}
	add_frame(
		unwinder->arch, registers,
		(struct host_frame){ .is_return_address = !is_signal_return, .found_by = found_by },
		stack);
	return true;
}

static bool reaches_outermost(struct host_unwinder *unwinder, const struct host_thread *thread,
			      struct registers registers, const struct host_frame *frame)
{
	CLEANUP(host_stack_deinit) struct host_stack trial = { 0 };

	vec_push(&trial.frames, *frame);
	while (trial.frames.count < HOST_FRAME_LIMIT &&
	       add_caller(unwinder, thread, &registers, &trial))
		continue;
	vec_each(each, &trial.frames)
		if (!host_module_at(unwinder->modules, host_frame_address(each)))
			return false;
	/* The outermost frame's rules say that it has no caller. Stale frames often end in a zero.
	 */
	return !trial.end_reason && registers.pc;
}

static void recover_frame_pointer(struct host_unwinder *unwinder, const struct host_thread *thread,
				  struct registers *registers, const struct host_stack *stack)
{
	const struct host_arch *arch = unwinder->arch;
	const struct host_frame *frame = &stack->frames.items[stack->frames.count - 1];

	if (arch->frame_pointer == NO_REGISTER || registers->general[arch->frame_pointer].known)
		return;

	struct frame_records records =
		frame_records_find(unwinder, frame, registers->general[arch->stack_pointer].bits);
	struct registers trial = *registers;
	uint64_t record = records.named;

	for (size_t i = 0; !record && i < records.others.count; i++) {
		trial.general[arch->frame_pointer] = known(records.others.items[i]);
		if (reaches_outermost(unwinder, thread, trial, frame))
			record = records.others.items[i];
	}
	if (record)
		registers->general[arch->frame_pointer] = known(record);
	free(records.others.items);
}

static struct unwound_value slot_value(const struct host_thread *thread, unsigned slot)
{
	if (slot == NO_REGISTER)
		return (struct unwound_value){ 0 };
	return (struct unwound_value){ thread->known_slots >> slot & 1, thread->slots[slot] };
}

struct host_stack host_unwind(struct host_unwinder *unwinder, const struct host_thread *thread)
{
	const struct host_arch *arch = unwinder->arch;
	struct registers registers = { .link = slot_value(thread, arch->link_slot),
				       .pc = thread->slots[arch->pc_slot] };
	struct host_stack stack = { 0 };

	if (!slot_value(thread, arch->pc_slot).known) {
		stack.end_reason = xstrdup("its registers could not be read");
		return stack;
	}
	for (unsigned number = 0; number < arch->register_count; number++)
		registers.general[number] = slot_value(thread, host_arch_slot(arch, number));
	add_frame(arch, &registers, (struct host_frame){ .found_by = "registers" }, &stack);
	while (!stack.end_reason) {
		recover_frame_pointer(unwinder, thread, &registers, &stack);
		if (!add_caller(unwinder, thread, &registers, &stack))
			break;
		if (stack.frames.count == HOST_FRAME_LIMIT)
			stack.end_reason =
				xasprintf("it reached the limit of %d frames", HOST_FRAME_LIMIT);
		else if (++unwinder->total_frames >= HOST_TOTAL_FRAME_LIMIT)
			stack.end_reason = xasprintf("the process reached the limit of %d frames",
						     HOST_TOTAL_FRAME_LIMIT);
	}
	return stack;
}

void host_unwinder_deinit(struct host_unwinder *unwinder)
{
	map_deinit_freeing(&unwinder->rules, free);
}

void host_stack_deinit(struct host_stack *stack)
{
	vec_each(frame, &stack->frames)
		free(frame->function);
	free(stack->frames.items);
	free(stack->end_reason);
}
