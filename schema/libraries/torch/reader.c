#include "schema/libraries/torch/reader.h"

#include <string.h>

#include "schema/base/text.h"
#include "schema/host/arguments.h"
#include "schema/host/x86.h"

enum { GROUP_NAME_LIMIT = 64, GROUP_SIZE_LIMIT = 1 << 20 };

/* The start of c10d::Backend. The name, a std::string of libstdc++'s, came with PyTorch 2.3. */
struct c10d_backend {
	uint64_t vtable, reference_counts;
	int32_t rank, size, debug_level;
	uint64_t name, name_length;
};

/* A vtable is preceded by a pointer to its type_info, whose second word points at the name. */
static bool is_gloo_group(struct memory *memory, uint64_t vtable)
{
	static const char wanted[] = "N4c10d16ProcessGroupGlooE";
	char found[sizeof(wanted)];
	uint64_t type, name;

	return memory_read(memory, vtable - sizeof(type), &type, sizeof(type)) &&
	       memory_read(memory, type + sizeof(type), &name, sizeof(name)) &&
	       memory_read(memory, name, found, sizeof(found)) &&
	       memcmp(found, wanted, sizeof(wanted)) == 0;
}

static bool is_word_access(const struct x86_instruction *instruction, unsigned opcode, uint8_t reg)
{
	return instruction->opcode == opcode && instruction->reg == reg &&
	       instruction->operand_size == 4 && instruction->has_memory &&
	       instruction->index == X86_NONE;
}

/* mov OFFSET(%base),%eax; lea 1(%rax),%edx; mov %edx,OFFSET(%base) */
static bool is_increment(const struct x86_instruction *load, const struct x86_instruction *add,
			 const struct x86_instruction *store)
{
	return is_word_access(load, 0x8b, X86_RAX) && is_word_access(add, 0x8d, X86_RDX) &&
	       add->base == X86_RAX && add->displacement == 1 &&
	       is_word_access(store, 0x89, X86_RDX) && store->base == load->base &&
	       store->displacement == load->displacement;
}

/* The offset of a group's count of collectives, or 0 if unknown. It differs between releases, so it
 * is taken from the x86-64 code of nextTag(), which increments that count. */
static uint32_t find_counter(struct host_module *module, struct memory *memory)
{
	struct x86_instruction load = { 0 }, add = { 0 }, store;
	struct host_symbol symbol;
	uint8_t bytes[64];

	if (!host_module_find_symbol(module, "_ZN4c10d16ProcessGroupGloo7nextTagEv", &symbol) ||
	    symbol.size > sizeof(bytes) || !memory_read(memory, symbol.address, bytes, symbol.size))
		return 0;
	for (struct cursor code = cursor_over(bytes, symbol.size); x86_decode(&code, &store);
	     load = add, add = store)
		if (is_increment(&load, &add, &store))
			return (uint32_t)load.displacement;
	return 0;
}

static void add_group(struct memory *memory, uint64_t address, uint32_t counter, pid_t tid,
		      struct facts *facts)
{
	struct c10d_backend backend;
	char name[GROUP_NAME_LIMIT + 1] = "";
	uint32_t calls = 0;

	if (!memory_read(memory, address, &backend, sizeof(backend)) ||
	    !is_gloo_group(memory, backend.vtable) || backend.rank < 0 ||
	    backend.rank >= backend.size || backend.size > GROUP_SIZE_LIMIT)
		return;

	/* c10d names a group by a counter or a hash. */
	bool is_named = backend.name_length && backend.name_length <= GROUP_NAME_LIMIT &&
			memory_read(memory, backend.name, name, backend.name_length) &&
			strspn(name, "0123456789abcdef") == backend.name_length;
	bool is_counted = counter && memory_read(memory, address + counter, &calls, sizeof(calls));

	FACT(facts, "torch_groups", FACT_INT("tid", tid), FACT_TEXT("name", is_named ? name : NULL),
	     FACT_INT("rank", backend.rank), FACT_INT("size", backend.size),
	     FACT_INT_IF(is_counted, "calls", calls));
}

static void read_threads(const struct host_backtraces *backtraces, struct memory *memory,
			 struct facts *facts)
{
	const struct host_module *searched = NULL;
	uint32_t counter = 0;

	vec_each(thread, &backtraces->threads->list) {
		const struct host_stack *stack = host_backtrace_of(backtraces, thread);
		const struct host_frame *loop = host_stack_find(stack, "runLoop", SIZE_MAX);
		struct host_module *module =
			loop ? host_module_at(backtraces->modules, loop->pc) : NULL;

		if (!module || !text_starts_with(module->name, "libtorch"))
			continue;
		if (module != searched)
			counter = find_counter(module, memory);
		searched = module;

		struct host_arguments arguments =
			host_frame_arguments(backtraces, memory, stack, loop);

		add_group(memory, host_argument_pointer(&arguments, 0), counter, thread->tid,
			  facts);
	}
}

const struct library_reader torch_reader = { .name = "torch", .read_threads = read_threads };
