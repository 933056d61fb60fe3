/* Each function below is assembled here, and ends with the call that is asked about. */
#include "schema/host/value_flow.h"
#include "tests/support/test.h"

enum { R8 = 8, R12 = 12, R13 };

#define FLOW_OF(code)                                                               \
	({                                                                          \
		const uint8_t *start_, *end_;                                       \
		__asm__(".pushsection .rodata\n1:" code ";call 1b\n2:.popsection\n" \
			"lea 1b(%%rip),%0; lea 2b(%%rip),%1"                        \
			: "=r"(start_), "=r"(end_));                                \
		flow_between(start_, end_);                                         \
	})

static struct value_flow flow_between(const uint8_t *start, const uint8_t *end)
{
	size_t size = (size_t)(end - start);
	struct value_flow flow;

	assert_true(value_flow_find(cursor_over(start, size), 0, size, &flow));
	return flow;
}

static void assert_value(struct flow_value value, enum flow_kind kind, int64_t number)
{
	assert_int_equal(value.kind, kind);
	assert_int_equal(value.number, number);
}

TEST(arguments_survive_calls_only_where_they_are_kept)
{
	struct value_flow flow =
		FLOW_OF("push %%rbx; mov %%ecx,%%ebx; mov %%rdi,%%r12; sub $16,%%rsp;"
			"mov %%r9,8(%%rsp); call 1b; mov 8(%%rsp),%%rsi; mov $8,%%r8d");
	const struct flow_value *registers = flow.places.registers;

	assert_value(registers[X86_RBX], FLOW_ARGUMENT, 3);
	assert_true(registers[X86_RBX].is_narrow);
	assert_value(registers[R12], FLOW_ARGUMENT, 0);
	assert_false(registers[R12].is_narrow);
	assert_value(registers[X86_RSI], FLOW_ARGUMENT, 5);
	assert_value(registers[R8], FLOW_CONSTANT, 8);
	assert_value(registers[X86_RSP], FLOW_STACK, -24);
	assert_int_equal(registers[X86_RDI].kind, FLOW_UNKNOWN);
}

TEST(paths_must_agree)
{
	struct value_flow flow =
		FLOW_OF("mov %%edi,%%ebx; mov %%esi,%%r12d; test %%edx,%%edx; je 3f;"
			"mov %%esi,%%ebx; 3:");

	assert_int_equal(flow.places.registers[X86_RBX].kind, FLOW_UNKNOWN);
	assert_value(flow.places.registers[R12], FLOW_ARGUMENT, 1);
}

TEST(a_loop_counter_is_no_constant)
{
	struct value_flow flow =
		FLOW_OF("xor %%ebx,%%ebx; 3: mov %%ebx,%%r8d; add $1,%%ebx; cmp $9,%%ebx; jne 3b");

	assert_int_not_equal(flow.places.registers[R8].kind, FLOW_CONSTANT);
	assert_false(flow_is_same(flow.places.registers[R8], flow.places.registers[X86_RBX]));
}

TEST(other_instructions_make_what_they_write_unknown)
{
	struct value_flow flow =
		FLOW_OF("mov %%edi,%%ebx; mov %%edi,%%r12d; mov %%edi,%%r13d; mov %%rsi,-16(%%rsp);"
			"mov $1,%%bh; cmovl %%eax,%%r12d; cmp %%eax,%%r13d; add %%r13d,%%eax;"
			"movups %%xmm0,-24(%%rsp); mov -16(%%rsp),%%r8; shlx %%eax,%%eax,%%ecx");

	assert_int_equal(flow.places.registers[X86_RBX].kind, FLOW_UNKNOWN);
	assert_int_equal(flow.places.registers[R12].kind, FLOW_UNKNOWN);
	assert_int_equal(flow.places.registers[X86_RCX].kind, FLOW_UNKNOWN);
	assert_int_equal(flow.places.registers[R8].kind, FLOW_RESULT);
	assert_value(flow.places.registers[R13], FLOW_ARGUMENT, 0);
}

TEST(a_callee_may_change_a_variable_whose_address_it_was_given)
{
	struct value_flow flow = FLOW_OF("sub $24,%%rsp; mov %%edi,8(%%rsp); movl $0,12(%%rsp);"
					 "lea 8(%%rsp),%%rdi; lea 12(%%rsp),%%rsi; call 1b;"
					 "mov 8(%%rsp),%%ecx; mov 12(%%rsp),%%r8d");

	assert_int_equal(flow.places.registers[X86_RCX].kind, FLOW_RESULT);
	assert_int_equal(flow.places.registers[R8].kind, FLOW_RESULT);
}

TEST(a_load_is_repeated_only_if_nothing_was_stored_since)
{
	assert_int_equal(FLOW_OF("mov 4(%%rdi),%%r8d").recipe_count, 1);
	assert_int_equal(FLOW_OF("mov 4(%%rdi),%%r8d; incl 4(%%rdi)").recipe_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_survive_calls_only_where_they_are_kept),
		cmocka_unit_test(paths_must_agree),
		cmocka_unit_test(a_loop_counter_is_no_constant),
		cmocka_unit_test(other_instructions_make_what_they_write_unknown),
		cmocka_unit_test(a_callee_may_change_a_variable_whose_address_it_was_given),
		cmocka_unit_test(a_load_is_repeated_only_if_nothing_was_stored_since),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
