#include "schema/libraries/openshmem/reader.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/host/arguments.h"

/* The standard leaves the values of SHMEM_CMP_ to each library. */
static const char *comparison_in(const struct host_module *module, int32_t value)
{
	static const char *const open_mpi[] = { "==", "!=", ">", "<=", "<", ">=" };

	return module && text_starts_with(module->name, "liboshmem") && value >= 0 &&
			       value < (int32_t)COUNT_OF(open_mpi) ?
		       open_mpi[value] :
		       NULL;
}

/* By the type in a name such as shmem_uint32_wait_until. */
static unsigned size_in_name(const char *name)
{
	return strstr(name, "short_") ? 2 : strstr(name, "int_") || strstr(name, "int32_") ? 4 : 8;
}

static int64_t extend(uint64_t bits, unsigned size, bool is_unsigned)
{
	return is_unsigned ? (int64_t)(bits & low_bits(8 * size)) : sign_extend(bits, 8 * size);
}

static void read_threads(const struct host_backtraces *backtraces, struct memory *memory,
			 struct facts *facts)
{
	enum { VARIABLE, COMPARISON, AWAITED };

	vec_each(thread, &backtraces->threads->list) {
		const struct host_stack *stack = host_backtrace_of(backtraces, thread);
		const struct host_frame *call =
			host_stack_find(stack, "shmem*_wait_until", SIZE_MAX);

		if (!call)
			continue;

		struct host_arguments arguments =
			host_frame_arguments(backtraces, memory, stack, call);
		uint64_t address = host_argument_pointer(&arguments, VARIABLE), value = 0;
		AUTO_FREE char *name = host_variable_name(backtraces->modules, address);
		unsigned size = size_in_name(call->function);
		bool is_unsigned = text_starts_with(call->function, "shmem_u");
		bool has_value = memory_read(memory, address, &value, size);
		int32_t comparison = -1;

		host_argument_int(&arguments, COMPARISON, &comparison);
		FACT(facts, "openshmem_waits", FACT_INT("tid", thread->tid),
		     FACT_INT_IF(address, "address", address), FACT_TEXT("variable", name),
		     FACT_INT_IF(has_value, "value", extend(value, size, is_unsigned)),
		     FACT_TEXT("op", comparison_in(host_module_at(backtraces->modules, call->pc),
						   comparison)),
		     FACT_INT_IF(arguments.sizes[AWAITED] >= size, "awaited",
				 extend(arguments.values[AWAITED], size, is_unsigned)));
	}
}

const struct library_reader openshmem_reader = { .name = "openshmem",
						 .read_threads = read_threads };
