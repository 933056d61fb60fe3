#include "analyze/waves/argument_text.h"
#include "tests/support/test.h"

TEST(qualifiers_do_not_hide_a_float)
{
	assert_int_equal(argument_float_size("float", "float"), 4);
	assert_int_equal(argument_float_size("float", "const float"), 4);
	assert_int_equal(argument_float_size("float", "double"), 8);
	assert_int_equal(argument_float_size("float", "const double"), 8);
	assert_int_equal(argument_float_size("float", "_Float16"), 0);
	assert_int_equal(argument_float_size("pointer", "double *"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(qualifiers_do_not_hide_a_float) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
