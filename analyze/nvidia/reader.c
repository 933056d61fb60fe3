/* Loads a CUDA core: its state, its memory, and the modules that are in use. */
#include "analyze/nvidia/reader.h"

#include "analyze/input/snapshot.h"
#include "analyze/nvidia/lines.h"
#include "analyze/nvidia/residency.h"
#include "analyze/nvidia/stack.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/nvidia/barriers.h"
#include "schema/nvidia/cubin.h"
#include "schema/nvidia/sass/instruction.h"

struct code_address {
	uint64_t address;
};

struct cuda_loader {
	struct snapshot *snapshot;
	struct image_finder *finder;
	struct memory *memory;
	struct cuda_core *core;
	struct dump_segment file;
	struct dump_segments found;	 /* what the core holds of the GPU's memory */
	VEC(struct code_address) in_use; /* sorted */
};

static bool claims(const struct dump *dump)
{
	const struct dump_segment *file = segments_find(&dump->segments, DUMP_SECTIONS_ADDRESS);

	return file && file->start == DUMP_SECTIONS_ADDRESS && dump->machine != EM_AMDGPU;
}

/* Makes BYTES of the core appear at ADDRESS. */
static void map_bytes(struct cuda_loader *loader, uint64_t address, struct address_range bytes)
{
	if (address < DUMP_SECTIONS_ADDRESS && bytes.size)
		vec_push(&loader->found,
			 { address, MIN(bytes.size, DUMP_SECTIONS_ADDRESS - address),
			   loader->file.offset + (bytes.start - loader->file.start), PF_R | PF_W,
			   loader->file.layer });
}

static void publish_memory(struct cuda_loader *loader, struct dump_memory *reader)
{
	struct dump *dump = loader->snapshot->input->dump;

	vec_each(segment, &loader->found)
		vec_push(&dump->segments, *segment);
	loader->found.count = 0;
	segments_flatten(&dump->segments);
	loader->memory = dump_memory_use(reader, dump);
}

DEFINE_ORDER(compare_addresses, struct code_address, address)

static void list_code_in_use(struct cuda_loader *loader)
{
	const struct cuda_core *core = loader->core;
	CLEANUP(map_deinit) struct map seen = { 0 };

	vec_each(grid, &core->grids)
		vec_push(&loader->in_use, { grid->entry.entry });
	vec_each(part, &core->parts) {
		uint64_t pcs[2 + CUDA_CALL_LIMIT] = { part->pc, part->error_pc };
		uint64_t key = hash_mix(part->pc + part->call_depth, part->error_pc);
		size_t count = 2;

		if (map_get(&seen, key))
			continue;
		map_put(&seen, key, 1);
		if (part->call_depth)
			count += cuda_read_calls(
				core,
				&core->warps.items[part->warp].lanes[__builtin_ctz(part->lanes)],
				loader->memory, pcs + count);
		while (count--)
			vec_push(&loader->in_use, { pcs[count] });
	}
	vec_sort(&loader->in_use, compare_addresses);
}

static bool is_in_use(const struct cuda_loader *loader, const struct cubin *cubin)
{
	vec_each(section, &cubin->sections) {
		const struct code_address *last = vec_floor(
			&loader->in_use, address, section->sh_addr + section->sh_size - 1);

		if (cubin_is_loaded_code(section) && last && last->address >= section->sh_addr)
			return true;
	}
	return false;
}

static struct error *take_image(void *context, struct code_image **image)
{
	*image = TAKE(*(struct code_image **)context);
	return NULL;
}

static struct error *load_image(struct cuda_loader *loader, const struct cubin *cubin,
				struct found_image *found)
{
	CLEANUP(code_image_destroy_at) struct code_image *image = NULL;
	void *bytes;
	size_t size;

	TRY(cubin_summarise(cubin, &bytes, &size));
	found->hash = hash_bytes(0, bytes, size);
	TRY(code_image_create(bytes, size, &image));
	TRY(code_store_get(&loader->finder->store, found->hash, take_image, &image, &found->image));
	found->origin = xstrdup("dump");
	found->file = cubin->file;
	return NULL;
}

/* Relocation makes each process's cubin differ. So that ranks share their stacks, each function is
 * an object of its own, which is known by its name, its size and its module's identity. */
static void add_code(struct cuda_loader *loader, const struct cubin *cubin,
		     struct code_image *image)
{
	struct code_map *map = &loader->snapshot->code;
	uint64_t module = cubin_identity(cubin);
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(image, &count);

	vec_each(section, &cubin->sections) {
		if (!cubin_is_loaded_code(section))
			continue;
		map_bytes(loader, section->sh_addr, cubin_section_bytes(cubin, section));
		vec_push(&map->objects, { image,
					  0,
					  hash_mix(module + section->sh_size, section->sh_name),
					  { section->sh_addr, section->sh_size },
					  section->sh_addr });
	}
	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind == SYMBOL_DATA && symbols[i].range.size)
			vec_push(&map->objects,
				 { image, 0, module, symbols[i].range, symbols[i].range.start });
}

/* A cubin gives its kernels' parameters no types, so one that holds a plausible address is taken
 * for a buffer. */
static void mark_buffers(struct memory *memory, struct cuda_grid *grid)
{
	uint64_t value;

	vec_each(argument, &grid->kernel.arguments)
		if (argument->size == sizeof(value) &&
		    kernel_argument_read(argument, memory, grid->parameters.start, &value) &&
		    value >> 32 && !(value >> 48))
			argument->kind = "global_buffer";
}

/* Bank 2 holds the compiler's constants, and bank 4 the addresses of variables. A core may lack
 * them, but they never change, so the cubin's serve. */
static void add_fixed_banks(struct cuda_loader *loader, const struct cubin *cubin,
			    const struct cuda_grid *grid)
{
	static const struct {
		unsigned number;
		const char *name;
	} fixed[] = { { 2, ".nv.constant2" }, { 4, ".nv.constant4" } };

	for (size_t i = 0; i < COUNT_OF(fixed); i++) {
		const Elf64_Shdr *section =
			cubin_find_kernel_section(cubin, grid->entry.entry, fixed[i].name) ?:
				cubin_find_section(cubin, fixed[i].name);
		struct address_range bank = grid->banks[fixed[i].number];
		uint8_t byte;

		if (section && bank.size >= section->sh_size &&
		    !memory_read(loader->memory, bank.start, &byte, 1))
			map_bytes(loader, bank.start, cubin_section_bytes(cubin, section));
	}
}

static void describe_grids(struct cuda_loader *loader, const struct cubin *cubin, uint64_t module)
{
	for (size_t i = 0; i < loader->core->grids.count; i++) {
		struct cuda_grid *grid = &loader->core->grids.items[i];

		if (grid->entry.module != module || grid->kernel.arguments.count)
			continue;
		cubin_read_parameters(cubin, grid->entry.entry, &grid->kernel);
		if (grid->parameters.size)
			mark_buffers(loader->memory, grid);
		loader->snapshot->gpu.dispatches.items[i].kernel = &grid->kernel;
		add_fixed_banks(loader, cubin, grid);
	}
}

static struct error *load_module(struct cuda_loader *loader, size_t index)
{
	const struct cuda_module *module = &loader->core->modules.items[index];
	struct found_image *found = &loader->snapshot->images[index];
	CLEANUP(cubin_deinit) struct cubin cubin = { 0 };

	if (!module->image.size)
		return NULL;
	TRY(cubin_open(loader->memory, module->image, &cubin));
	if (!is_in_use(loader, &cubin))
		return NULL;
	TRY(cubin_read_symbols(&cubin));
	TRY(load_image(loader, &cubin, found));
	add_code(loader, &cubin, found->image);
	cubin_add_relocations(&cubin, &loader->core->relocations);
	describe_grids(loader, &cubin, module->handle);
	return NULL;
}

DEFINE_ORDER(compare_objects, struct loaded_code, range.start)

static void load_modules(struct cuda_loader *loader)
{
	struct snapshot *snapshot = loader->snapshot;
	uint64_t left = loader->file.size; /* in case modules share their bytes */

	snapshot->images = xcalloc(loader->core->modules.count + 1, sizeof(*snapshot->images));
	list_code_in_use(loader);
	for (size_t i = 0;
	     i < loader->core->modules.count && loader->core->modules.items[i].image.size <= left;
	     i++) {
		left -= loader->core->modules.items[i].image.size;
		snapshot_add_error(snapshot, "code",
				   error_wrap(load_module(loader, i), "%s",
					      snapshot->gpu.code_objects.items[i].uri));
	}
	vec_sort(&snapshot->code.objects, compare_objects);
}

static void find_barriers(struct cuda_loader *loader)
{
	struct snapshot *snapshot = loader->snapshot;
	struct cuda_barriers barriers = { 0 };

	cuda_find_barriers(&snapshot->gpu, loader->memory, &barriers);
	vec_each(barrier, &barriers.list)
		if (barrier->blocks_all)
			FACT(&snapshot->facts, "blocked_barriers",
			     FACT_INT("wave_index", barrier->first_wave),
			     FACT_INT("barrier", barrier->number),
			     FACT_INT("warps", barrier->warps),
			     FACT_INT("arrived_threads",
				      __builtin_popcountll(barrier->warps) * WARP_SIZE),
			     FACT_INT_IF(barrier->awaited_threads, "awaited_threads",
					 barrier->awaited_threads));
	free(barriers.list.items);
}

/* A module's handle is an address on the host, so it differs between processes. */
static void identify(struct snapshot *snapshot, const struct cuda_core *core)
{
	snapshot->identity = core->time;
	vec_each(module, &core->modules)
		snapshot->identity = hash_mix(snapshot->identity, module->handle);
	if (core->time && snapshot->dump->machine == EM_CUDA)
		FACT(&snapshot->facts, "snapshots",
		     FACT_INT("time_ms", core->time * INT64_C(1000)));
}

static void load(struct snapshot *snapshot, struct image_finder *finder, struct dump_memory *reader)
{
	struct cuda_loader loader = { snapshot, finder, dump_memory_use(reader, snapshot->dump),
				      .file = *segments_find(&snapshot->dump->segments,
							     DUMP_SECTIONS_ADDRESS) };
	struct error *error = cuda_core_decode(
		loader.memory, (struct address_range){ loader.file.start, loader.file.size },
		&snapshot->gpu);

	if (error)
		vec_push(&snapshot->gpu.problems, xstrdup(error->message));
	error_destroy(error);
	vec_each(problem, &snapshot->gpu.problems)
		snapshot_add_problem(snapshot, "gpu", xstrdup(*problem));
	loader.core = cuda_core_of(&snapshot->gpu);
	if (!loader.core)
		return;
	identify(snapshot, loader.core);
	each_subsection(section, &loader.core->sections,
			loader.core->sections.items) if (section->type == CUDA_GLOBAL_MEMORY ||
							 section->type == CUDA_MANAGED_MEMORY)
		map_bytes(&loader, section->address, section->bytes);
	publish_memory(&loader, reader);
	load_modules(&loader);
	publish_memory(&loader, reader);
	find_barriers(&loader);
	free(loader.found.items);
	free(loader.in_use.items);
}

const struct gpu_reader nvidia_reader = {
	.machine = EM_CUDA,
	.device_file = "/dev/nvidiactl",
	.core_name = "NVIDIA's core of the same name (NAME.nvcudmp)",
	.debugger_command = "cuda-gdb -ex 'target cudacore core'",
	.claims = claims,
	.load = load,
	.create_unwinder = nvidia_create_unwinder,
	.destroy_unwinder = nvidia_destroy_unwinder,
	.unwind = nvidia_unwind,
	.add_lines = nvidia_add_lines,
	.residency = nvidia_residency,
};
