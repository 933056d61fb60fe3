// Calls of every shape that the unwinder tells apart. Tests know these lines by number.
#define CALLED __attribute__((device, noinline))
#define INLINED __attribute__((device, always_inline)) inline

namespace lib
{
struct Handle {
	void *context;
	int team;
};

template <class T> INLINED T peek(const volatile T *word)
{
	return *word;
}

struct Queue {
	long done;
	template <class T> CALLED void drain(T wanted)
	{
		while (peek(&done) < wanted)
			__builtin_amdgcn_s_sleep(1);
	}
};

namespace
{
CALLED void realigned(Queue *queue, int count)
{
	alignas(128) volatile int slots[2] = { count };
	queue->drain<long>(slots[0]);
	slots[1] = 0;
}
} // namespace

CALLED void crowded(Queue *queue, int count)
{
	asm volatile("v_mov_b32 v40, 0\nv_mov_b32 v41, 0\nv_mov_b32 v42, 0" ::
			     : "v40", "v41", "v42");
	realigned(queue, count);
	queue->done += 1;
}

__attribute__((device)) void (*volatile callback)(Queue *, int) = crowded;

CALLED void put(Handle handle, const unsigned long bytes, int pe, int turns)
{
	Queue *queue = static_cast<Queue *>(handle.context);
	turns += 3;
	if (pe % 4 == 3)
		callback(queue, turns);
	queue->done += bytes + pe + handle.team;
}

[[noreturn]] CALLED void give_up(Queue *queue)
{
	for (;;)
		queue->drain<long>(1L << 40);
}
} // namespace lib

extern "C" __attribute__((global)) void exchange(lib::Queue *queue, int pe)
{
	auto send = [queue](int target) __attribute__((noinline))
	{
		if (target % 2)
			lib::put({ queue, target + 1 }, 64, target, -target);
		if (queue->done)
			lib::give_up(queue);
	};
	send(pe + __builtin_amdgcn_workitem_id_x());
}
