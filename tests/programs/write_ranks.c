/* write_ranks FOLDER COUNT
 *
 * Writes the dumps of a job of COUNT ranks with no GPU. Each has five threads, and no two threads
 * have the same stack: the bits of a thread's number choose between two functions at each of 16
 * levels. A third of the main threads are in each of three MPI calls. */
#include <elf.h>

#include "schema/base/map.h"
#include "schema/dump/writer.h"
#include "tests/support/test.h"

enum { THREADS = 5, LEVELS = 16, PROGRAM = 0x400000, LIBC = 0x7f000000 };

struct made_thread {
	struct facts *facts;
	unsigned tid, depth;
	uint64_t hash;
};

static void add_frame(struct made_thread *thread, const char *function, unsigned line)
{
	uint64_t offset = 0x1000 + 16 * line;

	FACT(thread->facts, "thread_frames", FACT_INT("tid", thread->tid),
	     FACT_INT("depth", thread->depth), FACT_INT("pc", (line ? PROGRAM : LIBC) + offset),
	     FACT_TEXT("function", function), FACT_TEXT("scope", ""),
	     FACT_TEXT("base_name", function), FACT_TEXT("module", line ? "ranks" : "libc.so.6"),
	     FACT_INT("offset", offset), FACT_TEXT("file", line ? "/src/ranks.c" : NULL),
	     FACT_INT_IF(line, "line", line), FACT_INT("inlined", 0),
	     FACT_TEXT("found_by", thread->depth ? "cfi" : "registers"));
	thread->depth++;
	thread->hash = hash_string(thread->hash, function);
}

static void add_thread(struct facts *facts, unsigned rank, unsigned index)
{
	static const char *const calls[] = { "MPI_Barrier", "MPI_Allreduce", "MPI_Recv" };
	unsigned number = rank * THREADS + index;
	struct made_thread thread = { facts, .tid = 100 + number };

	add_frame(&thread, "pause", 0);
	if (!index)
		add_frame(&thread, calls[rank % COUNT_OF(calls)], 5);
	for (unsigned level = LEVELS; level--;)
		add_frame(&thread, number >> level & 1 ? "left" : "right",
			  10 + (number >> level & 1));
	add_frame(&thread, index ? "work" : "main", 20 + !index);
	add_frame(&thread, index ? "start_thread" : "__libc_start_call_main", 0);
	add_frame(&thread, index ? "clone3" : "__libc_start_main", 0);
	FACT(facts, "threads", FACT_INT("tid", thread.tid), FACT_TEXT("name", "ranks"),
	     FACT_INT("is_main", !index), FACT_INT("stopped", 1),
	     FACT_INT("frame_count", thread.depth), FACT_INT("stack_hash", thread.hash));
}

static void add_module(struct facts *facts, uint64_t address, const char *name)
{
	FACT(facts, "modules", FACT_INT("address", address), FACT_INT("size", 0x10000),
	     FACT_INT("bias", address), FACT_TEXT("name", name), FACT_TEXT("path", name));
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_USAGE;

	unsigned count = (unsigned)strtoul(argv[2], NULL, 10);

	for (unsigned rank = 0; rank < count; rank++) {
		unsigned pid = 100 + rank * THREADS;
		CLEANUP(facts_deinit) struct facts facts = { 0 };
		CLEANUP(outfile_close) struct outfile file = { 0 };
		struct file_sink sink = file_sink_over(&file);
		struct dump_contents contents = { .machine = EM_X86_64, .facts = &facts };
		AUTO_FREE char *path = xasprintf("%s/pe%u_pid_%u.zst", argv[1], rank, pid);

		FACT(&facts, "snapshots", FACT_INT("pe", rank), FACT_INT("pid", pid),
		     FACT_INT("rank", rank), FACT_INT("rank_count", count),
		     FACT_TEXT("pe_source", "launcher"), FACT_TEXT("host", "node"),
		     FACT_TEXT("job", "ranks"), FACT_TEXT("gpu_status", "none"));
		add_module(&facts, PROGRAM, "ranks");
		add_module(&facts, LIBC, "libc.so.6");
		for (unsigned i = 0; i < THREADS; i++)
			add_thread(&facts, rank, i);
		assert_ok(outfile_open(path, 0600, true, &file));
		assert_ok(dump_write(&contents, &sink.sink, NULL));
		assert_ok(outfile_publish(&file));
	}
	return EXIT_SUCCESS;
}
