#include "schema/host/system_call.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

/* Indices in user_regs_struct, and system call numbers. */
enum { RESULT_SLOT = 10, NUMBER_SLOT = 15, FUTEX_CALL = 202, RESTART_CALL = 219 };
static const uint8_t argument_slots[] = { 14, 13, 12, 7, 9, 8 };

/* The kernel's internal results for a call that it will restart: ERESTARTSYS and the like. */
enum { FIRST_RESTART_CODE = 512, LAST_RESTART_CODE = 516 };

bool host_thread_system_call(const struct host_arch *arch, const struct host_thread *thread,
			     struct system_call *call)
{
	uint64_t error = -thread->slots[RESULT_SLOT];

	if (arch->machine != EM_X86_64 || !(thread->known_slots >> NUMBER_SLOT & 1) ||
	    (int64_t)thread->slots[NUMBER_SLOT] < 0)
		return false;
	if (thread->known_slots >> RESULT_SLOT & 1 && error != EINTR && error != ETIMEDOUT &&
	    (error < FIRST_RESTART_CODE || error > LAST_RESTART_CODE))
		return false;
	call->number = thread->slots[NUMBER_SLOT];
	for (size_t i = 0; i < COUNT_OF(argument_slots); i++)
		call->arguments[i] = thread->slots[argument_slots[i]];
	return true;
}

static void set_slot(struct host_thread *thread, unsigned slot, uint64_t value)
{
	thread->slots[slot] = value;
	thread->known_slots |= UINT64_C(1) << slot;
}

void host_thread_set_call(const struct host_arch *arch, struct host_thread *thread,
			  const struct proc_call *call)
{
	set_slot(thread, arch->pc_slot, call->pc);
	set_slot(thread, host_arch_slot(arch, arch->stack_pointer), call->stack_pointer);
	if (call->number < 0)
		return;
	set_slot(thread, NUMBER_SLOT, (uint64_t)call->number);
	for (size_t i = 0; i < COUNT_OF(argument_slots); i++)
		set_slot(thread, argument_slots[i], call->arguments[i]);
}

void host_threads_copy_futexes(struct host_threads *threads, struct memory *memory)
{
	struct system_call call;

	vec_each(thread, &threads->list)
		if (host_thread_system_call(threads->arch, thread, &call) &&
		    (call.number == FUTEX_CALL || call.number == RESTART_CALL) &&
		    !memory_read(memory, call.arguments[0], thread->futex_words,
				 sizeof(thread->futex_words)))
			memset(thread->futex_words, 0, sizeof(thread->futex_words));
}
