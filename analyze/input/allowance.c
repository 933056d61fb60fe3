#include "analyze/input/allowance.h"

#include "schema/base/bits.h"
#include "schema/base/clock.h"

#define COUNTED_FILE_LIMIT (UINT64_C(1) << 40)

/* A dump may spend `free`, and `per_byte` for each byte of its file. All that it spends beyond
 * `own_per_byte` comes from the reserve, which real dumps hardly touch. */
static const struct rate {
	int64_t free, per_byte, own_per_byte;
} rates[RESOURCE_COUNT] = {
	[RESOURCE_TIME] = { 5 * (int64_t)NS_PER_SECOND, 2000, 100000 },
	[RESOURCE_ROWS] = { 128 << 20, 64, 256 },
	[RESOURCE_TABLES] = { 128 << 20, 256, 256 },
	[RESOURCE_CODE] = { 256 << 20, 512, 512 },
};

static int64_t limit_of(const struct allowance *allowance, enum resource resource)
{
	return rates[resource].free + allowance->file_size * rates[resource].per_byte;
}

static int64_t borrowed(const struct allowance *allowance, enum resource resource, int64_t spent)
{
	int64_t excess = spent - allowance->file_size * rates[resource].own_per_byte;

	return excess < 0 ? 0 : MIN(excess, rates[resource].free);
}

static void spend(struct allowance *allowance, enum resource resource, int64_t amount)
{
	int64_t before = atomic_fetch_add(&allowance->spent[resource], amount);
	int64_t more = borrowed(allowance, resource, before + amount) -
		       borrowed(allowance, resource, before);

	if (more)
		allowance->reserve->spent[resource] += more;
}

/* The reserve is more than one dump can take, so one bad file costs only itself. */
static bool is_overdrawn(const struct allowance *allowance, enum resource resource)
{
	int64_t spent = allowance->spent[resource];

	return spent > limit_of(allowance, resource) ||
	       (borrowed(allowance, resource, spent) &&
		allowance->reserve->spent[resource] > rates[resource].free * 3 / 2);
}

/* Rows are counted only once they are made, so many bad files could each overshoot with one wave.
 * The further they have gone together, the more a dump must have in hand to go on. */
static bool could_deepen_debt(const struct allowance *allowance)
{
	int64_t debt = allowance->reserve->spent[RESOURCE_ROWS] - 2 * rates[RESOURCE_ROWS].free;

	return debt > 0 &&
	       borrowed(allowance, RESOURCE_ROWS, allowance->spent[RESOURCE_ROWS] + debt);
}

void reserve_refill(struct reserve *reserve)
{
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (resource != RESOURCE_CODE)
			reserve->spent[resource] = 0;
}

void allowance_init(struct allowance *allowance, struct reserve *reserve, uint64_t file_size)
{
	*allowance = (struct allowance){ .reserve = reserve,
					 .file_size = (int64_t)MIN(file_size, COUNTED_FILE_LIMIT) };
}

uint64_t allowance_left(const struct allowance *allowance, enum resource resource)
{
	int64_t left = limit_of(allowance, resource) - allowance->spent[resource];

	return (uint64_t)MAX(left, 0);
}

bool allowance_take(struct allowance *allowance, enum resource resource, uint64_t amount)
{
	if (amount > allowance_left(allowance, resource))
		return false;
	spend(allowance, resource, (int64_t)amount);
	if (!is_overdrawn(allowance, resource))
		return true;
	spend(allowance, resource, -(int64_t)amount);
	return false;
}

struct spender spender_begin(struct allowance *allowance)
{
	return (struct spender){ allowance, clock_ns(CLOCK_MONOTONIC_COARSE),
				 clock_ns(CLOCK_THREAD_CPUTIME_ID) };
}

/* Processor time takes a system call to read, so it is read once for each tick of a cheap clock. */
bool spender_may_go_on(struct spender *spender)
{
	struct allowance *allowance = spender->allowance;

	if (clock_ns(CLOCK_MONOTONIC_COARSE) != spender->tick_ns) {
		uint64_t before = spender->cpu_ns;

		*spender = spender_begin(allowance);
		spend(allowance, RESOURCE_TIME, (int64_t)(spender->cpu_ns - before));
	}
	if (!is_overdrawn(allowance, RESOURCE_TIME) && !is_overdrawn(allowance, RESOURCE_ROWS) &&
	    !could_deepen_debt(allowance))
		return true;
	atomic_fetch_add(&allowance->left_out, 1);
	return false;
}

void spender_add_rows(struct spender *spender, uint64_t bytes)
{
	spend(spender->allowance, RESOURCE_ROWS, (int64_t)bytes);
}
