#include <string.h>

#include "schema/dwarf/names.h"
#include "tests/support/test.h"

static void assert_parts(struct function_name name, const char *scope, const char *base)
{
	assert_string_equal(name.scope, scope);
	assert_string_equal(name.base, base);
	function_name_deinit(&name);
}

TEST(names_split_into_scope_and_base)
{
	static const char *const cases[][3] = {
		{ "f", "", "f" },
		{ "", "", "" },
		{ "ns::Ctx<a::b>::wait<unsigned long>", "ns::Ctx<a::b>", "wait" },
		{ "unsigned int ns::load<unsigned int>(unsigned int*)", "ns", "load" },
		{ "std::vector<int> const& ns::get<(1>2)>(a::b) const", "ns", "get" },
		{ "(anonymous namespace)::f(int)", "(anonymous namespace)", "f" },
		{ "ns::f(int) const::{lambda(a::b)#1}::operator()(int) const",
		  "ns::f(int) const::{lambda(a::b)#1}", "operator()" },
		{ "ns::A::operator<(ns::A)", "ns::A", "operator<" },
		{ "void ns::operator<< <int>(int)", "ns", "operator<<" },
		{ "ns::operator+<int>", "ns", "operator+" },
		{ "A::operator->()", "A", "operator->" },
		{ "A::operator unsigned long() const", "A", "operator unsigned long" },
		{ "ns::operator_table(int)", "ns", "operator_table" },
		{ "A::~A()", "A", "~A" },
		{ "ns::name[abi:cxx11](int) [clone .cold]", "ns", "name" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_parts(function_name_split(cases[i][0]), cases[i][1], cases[i][2]);
}

TEST(symbols_are_demangled_and_lose_their_endings)
{
	struct function_name name = function_name_of_symbol("_ZN3lib5Queue5drainIlEEvT_");

	assert_string_equal(name.full, "void lib::Queue::drain<long>(long)");
	assert_parts(name, "lib::Queue", "drain");
	assert_parts(function_name_of_symbol("_ZN2ns1fEi.constprop.0"), "ns", "f");
	assert_parts(function_name_of_symbol("poll_queue.isra.0"), "", "poll_queue");
	/* The demangler would take this for the type "int". */
	assert_parts(function_name_of_symbol("i"), "", "i");
}

TEST(a_symbol_whose_text_is_too_long_stays_mangled)
{
	char symbol[MANGLED_NAME_LIMIT] = "_Z1f1AIiiE";

	/* Each parameter is a template of the one before, twice. */
	for (const char *digit = "0123456789ABCD"; *digit; digit++)
		sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *digit, *digit);

	AUTO_FREE char *name = name_demangle(symbol);

	assert_string_equal(name, symbol);
}

TEST(any_text_splits_into_parts_of_itself)
{
	static const char *const parts[] = { "operator", "::", ":", "<", ">", "(",
					     ")",	 " ",  "{", "[", "a", "\"" };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char text[128], *end = text;

		for (uint64_t left = random_next(&seed) % 12 + 1; left; left--)
			end = stpcpy(end, parts[random_next(&seed) % COUNT_OF(parts)]);

		AUTO_FREE char *exact = xstrdup(text);
		struct function_name name = function_name_split(exact);

		assert_non_null(strstr(text, name.scope));
		assert_non_null(strstr(text, name.base));
		function_name_deinit(&name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_split_into_scope_and_base),
		cmocka_unit_test(symbols_are_demangled_and_lose_their_endings),
		cmocka_unit_test(a_symbol_whose_text_is_too_long_stays_mangled),
		cmocka_unit_test(any_text_splits_into_parts_of_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
