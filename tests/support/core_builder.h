/* Makes a whole synthetic core or dump from a description, for unit tests and benchmarks. */
#pragma once

#include "analyze/dump/reader.h"
#include "fixtures/gpu/save_area.h"
#include "schema/amdgpu/note.h"
#include "schema/dump/writer.h"

/* The builder's own structures lie from here up. */
#define CORE_BUILDER_BASE UINT64_C(0x7e0000000000)
enum { CORE_BUILDER_ENGINES = 4, CORE_BUILDER_RING_SLOTS = 64 };

/* Zero fields get the defaults shown. */
struct built_gpu {
	uint32_t gfx_target_version; /* 90402 */
	uint32_t xcc_count;	     /* 1 */
	bool lacks_identity;
	uint32_t runtime_version; /* 10 */
	uint32_t pid;		  /* 4242 */
	uint64_t junk_seed;
};

/* A queue with one dispatch. Its workgroups are dealt to the XCCs in turn. The builder sets each
 * wave's ring_slot, and its scratch fields if there is scratch. */
struct built_queue {
	uint64_t packet_id;
	uint64_t kernel_descriptor; /* 0 makes one, for kernel_entry */
	uint64_t kernel_entry, kernarg;
	uint32_t kernarg_size;
	uint32_t grid_size[3], workgroup_size[3]; /* 1 */
	uint32_t private_size;			  /* of each lane's scratch */
	/* May be NULL. Fills one lane's scratch; WAVE counts through all the workgroups. */
	void (*fill_private)(void *context, size_t wave, unsigned lane, void *bytes, size_t size);
	void *context;
	const struct saved_workgroup *workgroups;
	size_t workgroup_count;
};

struct core_builder {
	struct built_gpu gpu;
	struct facts facts; /* add your own */
	struct dump_contents
		contents; /* set `plain`, or clear `facts` for another program's core */
	struct gpu_note note;
	uint64_t next_address;
	uint8_t *list_tail; /* the pointer to the next code object */
	VEC(void *) buffers;
};

/* A bad description aborts. */
struct core_builder *core_builder_create(struct built_gpu gpu);
void core_builder_destroy(struct core_builder *builder);
DEFINE_CLEANUP(struct core_builder, core_builder_destroy)

/* Copies DATA, or zeros if it is NULL. The copy may be changed until the core is written. */
void *core_builder_add_memory(struct core_builder *builder, uint64_t address, const void *data,
			      size_t size);
/* The same, for bytes that were added before. */
void *core_builder_memory_at(struct core_builder *builder, uint64_t address);
/* Only lists it. */
void core_builder_list_code(struct core_builder *builder, const char *uri, uint64_t load_bias);
void core_builder_add_queue(struct core_builder *builder, const struct built_queue *queue);

/* Replaces the file. */
MUST_CHECK struct error *core_builder_save(struct core_builder *builder, const char *path);
/* Writes it to memory and opens that. */
struct dump *core_builder_open(struct core_builder *builder);
