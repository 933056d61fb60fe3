/* Stops the fixtures' waves at every instruction of their loops. Replay must give the same place
 * and the same waits each time. */
#include <string.h>

#include "fixtures/demo/local.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/replay/replay.h"
#include "tests/support/test.h"

enum { WAVE_LIMIT = 64, STEP_LIMIT = 5000, TURNS = 2 };

/* Replay makes many small reads, and each would be a system call. */
struct page_cache {
	struct memory memory, *source;
	uint64_t addresses[32]; /* plus 1; 0 is empty */
	uint8_t pages[32][4096];
};

static size_t read_cached(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct page_cache *cache = CONTAINER_OF(memory, struct page_cache, memory);
	uint64_t page = align_down(address, sizeof(cache->pages[0]));
	size_t slot = hash_mix(0, page) % COUNT_OF(cache->pages);

	if (cache->addresses[slot] != page + 1)
		cache->addresses[slot] = memory_read(cache->source, page, cache->pages[slot],
						     sizeof(cache->pages[0])) ?
						 page + 1 :
						 0;
	if (!cache->addresses[slot] || address - page + size > sizeof(cache->pages[0]))
		return cache->source->read(cache->source, address, out, size);
	memcpy(out, &cache->pages[slot][address - page], size);
	return size;
}

struct answer {
	enum wave_state state;
	uint64_t site, waits;
	bool has_deadline;
};

struct follower {
	struct answer first;
	uint64_t first_pc;
	unsigned returns_to_first_pc;
	/* Return addresses of the calls that replay entered from the outermost frame it has seen.
	 */
	struct replay_site outermost;
};

static struct answer answer_of(const struct replay_result *result)
{
	struct answer answer = { result->state, result->site.pc, 0, result->has_deadline };

	for (size_t i = 0; i < result->wait_count; i++) {
		const struct wait *wait = &result->waits[i];
		const uint64_t fields[] = { wait->address,   wait->lanes,  wait->value,
					    wait->awaited,   wait->op,	   wait->size,
					    wait->is_signed, wait->in_lds, wait->is_lock };

		answer.waits = hash_bytes(answer.waits, fields, sizeof(fields));
	}
	return answer;
}

/* The calls inside the loop must be the same, whichever of them the wave is in now. */
static void check_callers(struct follower *follower, const struct replay_site *site)
{
	for (unsigned i = 0; i < site->call_count && i < follower->outermost.call_count; i++)
		assert_int_equal(site->calls[i], follower->outermost.calls[i]);
	if (site->call_count > follower->outermost.call_count)
		follower->outermost = *site;
}

/* Returns whether each waiting wave has gone round often enough. */
static bool check_waves(struct local_job *job, const char *label, struct follower *followers,
			size_t *waiting)
{
	static struct page_cache cache = { .memory.read = read_cached };
	struct memory *memory = &cache.memory;
	CLEANUP(replayer_destroy_at) struct replayer *replayer = replayer_create(memory);
	struct gpu_state state = { 0 };
	bool done = true;

	assert_ok(local_job_snapshot(job, 0, &state));
	cache.source = local_job_memory(job);
	memset(cache.addresses, 0, sizeof(cache.addresses));
	*waiting = 0;
	for (size_t i = 0; i < state.waves.count && i < WAVE_LIMIT; i++) {
		struct follower *follower = &followers[i];
		struct wave wave;

		assert_true(wave_read(&state, &state.waves.items[i], memory, &wave));

		const struct replay_result *result = replay_wave(replayer, &wave);
		struct answer answer = answer_of(result);

		if (!follower->first_pc)
			*follower = (struct follower){ .first = answer, .first_pc = wave.pc };
		if ((answer.state != WAVE_WAITING && answer.state != WAVE_BARRIER) ||
		    answer.state != follower->first.state || answer.site != follower->first.site ||
		    answer.waits != follower->first.waits ||
		    answer.has_deadline != follower->first.has_deadline)
			fail_msg("%s: wave %zu at %#lx is %s (%s), unlike at %#lx", label, i,
				 wave.pc, wave_state_name(answer.state),
				 result->reason ?: "no reason", follower->first_pc);
		check_callers(follower, &result->site);
		follower->returns_to_first_pc += wave.pc == follower->first_pc;
		done &= follower->returns_to_first_pc > TURNS;
		*waiting += answer.state == WAVE_WAITING;
	}
	gpu_state_deinit(&state);
	return done;
}

static void check_scenario(const char *name, const char *gpu, const char *build)
{
	struct demo_settings settings = { .scenario = scenario_find(name),
					  .gpu = gpu,
					  .build = build };
	AUTO_FREE char *label = xasprintf("%s on %s, %s", name, gpu, build);
	AUTO_FREE struct follower *followers = xcalloc(WAVE_LIMIT, sizeof(*followers));
	CLEANUP(local_job_destroy_at) struct local_job *job = NULL;
	size_t waiting;

	assert_non_null(settings.scenario);
	assert_ok(local_job_start(&settings, &job));
	for (unsigned step = 0; !check_waves(job, label, followers, &waiting); step++) {
		if (step == STEP_LIMIT)
			fail_msg("%s: a wave never came back to where it began", label);
		sim_gpu_step(local_job_gpu(job, 0));
	}
	assert_true(waiting > 0);
}

static void check_build(const char *gpu, const char *build)
{
	static const char *const names[] = {
		"absent-pe",	"alltoall",	"ring-reduction", "silent-mlx5",    "silent-bnxt",
		"silent-ionic", "ro-transport", "leaked-lock",	  "contended-lock", "rccl-simple",
		"rccl-ll",	"mori",		"deepep",	  "iris",	    "triton",
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		check_scenario(names[i], gpu, build);
	for (size_t i = 0; i < scenario_count; i++)
		if (strncmp(scenarios[i].name, "loop-", 5) == 0 && scenarios[i].workgroups < 8)
			check_scenario(scenarios[i].name, gpu, build);
}

TEST(optimised_code)
{
	check_build("gfx90a", "O2");
	check_build("gfx942", "O2");
	check_build("gfx950", "O2");
}

TEST(unoptimised_code)
{
	check_build("gfx90a", "O0");
	check_build("gfx942", "O0");
}

/* The other builds, and the unoptimised ones above all, take too long to run every time. */
TEST(other_generations)
{
	static const char *const gpus[] = { "gfx908", "gfx1030", "gfx1100", "gfx1201", "gfx1250" };

	check_build("gfx1100", "O2");
	check_build("gfx1250", "O2");
	for (size_t i = 0; i < COUNT_OF(gpus) && getenv("SHMEM_EVERY_FAMILY"); i++) {
		check_build(gpus[i], "O2");
		check_build(gpus[i], "O0");
		if (i >= 1 && i <= 3)
			check_build(gpus[i], "wave64");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(optimised_code),
		cmocka_unit_test(unoptimised_code),
		cmocka_unit_test(other_generations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
