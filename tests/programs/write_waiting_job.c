/* write_waiting_job FOLDER PES WORKGROUPS one|own|random [TEXT]
 *
 * Writes a dump for each PE of a job whose lanes wait for a word to reach 7, with no simulator:
 *   one     wave 0 of each workgroup polls heap+0x28, and the other three are at a barrier
 *   own     every lane of every wave polls a word of its own
 *   random  lanes poll at random; each wait is printed as pe,workgroup,wave,lane,address,value
 * TEXT is the host's name. */
#include <inttypes.h>

#include "schema/amdgpu/family.h"
#include "schema/base/bits.h"
#include "tests/support/core_builder.h"
#include "tests/support/test.h"

enum { WAVES = 4, VGPRS = 48, SGPRS = 16, AWAITED = 7, RANDOM_WORDS = 1024 };

#define CODE UINT64_C(0x7f0000001000)

static const uint32_t code[] = {
	0xde558000, 0x027f0000, /* global_load_dwordx2 v[2:3], v[0:1], off sc0 sc1 */
	0xbf8c0f70,		/* s_waitcnt vmcnt(0) */
	0x7dd60404,		/* v_cmp_le_u64 vcc, s[4:5], v[2:3] */
	0x8786066a,		/* s_or_b64 s[6:7], vcc, s[6:7] */
	0x89fe067e,		/* s_andn2_b64 exec, exec, s[6:7] */
	0xbf89fff9,		/* s_cbranch_execnz to the load */
	0xbf8a0000,		/* s_barrier */
	0xbf810000,		/* s_endpgm */
};

#define BARRIER (CODE + 7 * sizeof(uint32_t))

struct process {
	const char *pattern;
	unsigned pe;
	uint64_t heap, *words, seed;
};

static bool is(const struct process *process, const char *pattern)
{
	return strcmp(process->pattern, pattern) == 0;
}

/* Mostly even steps through the heap, broken now and then. */
static uint64_t next_random_word(struct process *process, uint64_t word, uint64_t step)
{
	return (random_next(&process->seed) % 16 ? word + step : random_next(&process->seed)) %
	       RANDOM_WORDS;
}

static struct saved_wave make_wave(struct process *process, size_t index, uint32_t *vgprs)
{
	static const uint32_t sgprs[SGPRS] = { [4] = AWAITED };
	struct saved_wave wave = { .pc = is(process, "one") && index % WAVES ? BARRIER : CODE,
				   .exec = UINT64_MAX,
				   .workgroup = { (uint32_t)(index / WAVES) },
				   .wave_in_group = index % WAVES,
				   .sgprs = sgprs,
				   .vgprs = vgprs };
	uint64_t word = 5, step = random_next(&process->seed) % 4;

	for (size_t i = 0; i < VGPRS * MAX_LANES; i++)
		vgprs[i] = (uint32_t)random_next(&process->seed);
	if (is(process, "random") && index % 2)
		wave.exec = random_next(&process->seed) | 1;
	each_lane(lane, wave.exec) {
		if (is(process, "own"))
			word = index * MAX_LANES + lane;
		if (is(process, "random")) {
			word = next_random_word(process, word, step);
			printf("%u,%zu,%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", process->pe,
			       index / WAVES, index % WAVES, lane, process->heap + 8 * word,
			       process->words[word]);
		}
		vgprs[lane] = (uint32_t)(process->heap + 8 * word);
		vgprs[MAX_LANES + lane] = (uint32_t)((process->heap + 8 * word) >> 32);
	}
	return wave;
}

static void add_waves(struct core_builder *builder, struct process *process, size_t count)
{
	AUTO_FREE struct saved_workgroup *workgroups = xcalloc(count, sizeof(*workgroups));
	AUTO_FREE struct saved_wave *waves = xcalloc(count * WAVES, sizeof(*waves));
	AUTO_FREE uint32_t *vgprs = xcalloc(count * WAVES, VGPRS * MAX_LANES * sizeof(*vgprs));
	static const uint32_t lds[128] = { [3] = 0xc0ffee };

	for (size_t i = 0; i < count * WAVES; i++)
		waves[i] = make_wave(process, i, &vgprs[i * VGPRS * MAX_LANES]);
	for (size_t i = 0; i < count; i++)
		workgroups[i] = (struct saved_workgroup){ .sgpr_count = SGPRS,
							  .vgpr_count = VGPRS,
							  .lds = lds,
							  .lds_size = sizeof(lds),
							  .waves = &waves[i * WAVES],
							  .wave_count = WAVES };
	core_builder_add_queue(builder,
			       &(struct built_queue){
				       .kernel_entry = CODE,
				       .grid_size = { (uint32_t)count * WAVES * MAX_LANES, 1, 1 },
				       .workgroup_size = { WAVES * MAX_LANES, 1, 1 },
				       .workgroups = workgroups,
				       .workgroup_count = count,
			       });
}

static void add_heap(struct core_builder *builder, struct process *process, size_t workgroups)
{
	size_t words = is(process, "own") ? workgroups * WAVES * MAX_LANES : RANDOM_WORDS;

	process->words = core_builder_add_memory(builder, process->heap, NULL, 8 * words);
	if (is(process, "one"))
		process->words[6] = AWAITED;
	for (size_t i = 0; is(process, "random") && i < words; i++)
		process->words[i] = random_next(&process->seed) % 16 ? 0 : i % AWAITED;
	FACT(&builder->facts, "regions", FACT_INT("address", process->heap),
	     FACT_INT("size", 8 * words), FACT_TEXT("kind", "heap"), FACT_TEXT("name", "heap"));
	FACT(&builder->facts, "regions", FACT_INT("address", process->heap + 0x800),
	     FACT_INT("size", 0x100), FACT_TEXT("kind", "sync"), FACT_TEXT("name", "slots"),
	     FACT_INT("element_size", 8));
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return EXIT_USAGE;

	unsigned pe_count = (unsigned)strtoul(argv[2], NULL, 10);
	size_t workgroups = strtoul(argv[3], NULL, 10);

	for (unsigned pe = 0; pe < pe_count; pe++) {
		CLEANUP(core_builder_destroy_at)
		struct core_builder *builder =
			core_builder_create((struct built_gpu){ .pid = 100 + pe });
		struct process process = { argv[4], pe,
					   UINT64_C(0x7f1000000000) + ((uint64_t)pe << 24),
					   .seed = pe + 1 };
		AUTO_FREE char *path = xasprintf("%s/pe%u_pid_%u.zst", argv[1], pe, 100 + pe);

		FACT(&builder->facts, "snapshots", FACT_INT("pe", pe), FACT_INT("pid", 100 + pe),
		     FACT_INT("pe_count", pe_count), FACT_TEXT("pe_source", "rocshmem"),
		     FACT_TEXT("host", argc > 5 ? argv[5] : "node"), FACT_TEXT("job", argv[4]));
		core_builder_add_memory(builder, CODE, code, sizeof(code));
		add_heap(builder, &process, workgroups);
		add_waves(builder, &process, workgroups);
		assert_ok(core_builder_save(builder, path));
	}
	return EXIT_SUCCESS;
}
