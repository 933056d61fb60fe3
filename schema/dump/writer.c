#include "schema/dump/writer.h"

#include <inttypes.h>
#include <pthread.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/dump/plan.h"
#include "schema/dump/seek_table.h"

/* A batch is what one thread compresses between its turns at the sink. Each covers whole bytes
 * of the list of holes, so no two threads share one. */
enum { BATCH_FRAMES = 8, BATCH_SIZE = BATCH_FRAMES * FRAME_SIZE, COMPRESSION_LEVEL = 1 };

struct worker {
	ZSTD_CCtx *compressor;
	uint8_t frame[FRAME_SIZE];
	uint8_t stored[BATCH_FRAMES * STORED_FRAME_SIZE];
	size_t stored_size, entry_count;
	struct seek_entry entries[BATCH_FRAMES];
};

struct writer {
	const struct dump_contents *contents;
	struct sink *sink;
	struct core_plan plan;
	struct worker **workers;
	uint64_t start, end; /* of the section being written */
	atomic_uint_fast64_t unreadable_bytes;
	atomic_bool has_failed;
	pthread_mutex_t lock;
	pthread_cond_t turn_changed;
	/* The rest belongs to the batch whose turn it is. */
	size_t turn;
	struct error *error;
	VEC(struct seek_entry) table;
	uint64_t written_bytes;
};

static void mark_hole(struct writer *writer, uint64_t offset, uint8_t *out, size_t size)
{
	uint64_t page = (offset - writer->plan.header.stream_offset) / DUMP_PAGE_SIZE;

	memset(out, 0, size);
	writer->unreadable_bytes += size;
	if (writer->plan.holes)
		writer->plan.holes[page / 8] |= (uint8_t)(1 << page % 8);
}

static void stream_in(struct writer *writer, uint64_t offset, uint64_t address, uint8_t *out,
		      size_t size)
{
	struct memory *source = writer->contents->source;

	for (size_t done = 0; done < size;) {
		done += source->read(source, address + done, out + done, size - done);
		if (done == size)
			break;

		size_t into_page = (address + done) % DUMP_PAGE_SIZE;
		size_t start = done - MIN(done, into_page);

		done = MIN(size, done + DUMP_PAGE_SIZE - into_page);
		mark_hole(writer, offset + start, out + start, done - start);
	}
}

/* The first piece that ends after OFFSET. */
static size_t find_piece(const struct core_plan *plan, uint64_t offset)
{
	size_t low = 0, high = plan->pieces.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct piece *piece = &plan->pieces.items[middle];

		if (piece->offset + piece->size <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void gather(struct writer *writer, uint64_t offset, uint8_t *out, size_t size)
{
	const struct core_plan *plan = &writer->plan;
	size_t done = 0;

	for (size_t i = find_piece(plan, offset);
	     i < plan->pieces.count && plan->pieces.items[i].offset < offset + size; i++) {
		const struct piece *piece = &plan->pieces.items[i];
		uint64_t from = MAX(piece->offset, offset), skip = from - piece->offset;
		size_t at = from - offset, part = MIN(piece->size - skip, size - at);

		memset(out + done, 0, at - done);
		if (piece->data)
			memcpy(out + at, piece->data + skip, part);
		else
			stream_in(writer, from, piece->address + skip, out + at, part);
		done = at + part;
	}
	memset(out + done, 0, size - done);
}

static struct worker *worker_create(void)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	worker->compressor = must_exist(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_checksumFlag, 1);
	return worker;
}

static struct error *add_frame(struct writer *writer, struct worker *worker, uint64_t offset,
			       size_t size)
{
	uint8_t *out = worker->stored + worker->stored_size;
	size_t stored = size;

	if (writer->contents->plain) {
		gather(writer, offset, out, size);
	} else {
		gather(writer, offset, worker->frame, size);
		stored = ZSTD_compress2(worker->compressor, out, STORED_FRAME_SIZE, worker->frame,
					size);
		if (ZSTD_isError(stored))
			return error_new("compressing: %s", ZSTD_getErrorName(stored));
	}
	worker->stored_size += stored;
	worker->entries[worker->entry_count++] =
		(struct seek_entry){ (uint32_t)stored, (uint32_t)size };
	if (writer->contents->progress)
		progress_add(writer->contents->progress, size);
	return NULL;
}

static struct error *emit(struct writer *writer, const void *data, size_t size)
{
	writer->written_bytes += size;
	return writer->sink->write(writer->sink, data, size);
}

/* Takes ERROR, which is the batch's own. */
static void emit_in_turn(struct writer *writer, size_t batch, const struct worker *worker,
			 struct error *error)
{
	pthread_mutex_lock(&writer->lock);
	while (writer->turn != batch)
		pthread_cond_wait(&writer->turn_changed, &writer->lock);
	if (writer->error)
		error_destroy(error);
	else
		writer->error = error ?: emit(writer, worker->stored, worker->stored_size);
	writer->has_failed = writer->error != NULL;
	for (size_t i = 0; i < worker->entry_count; i++)
		vec_push(&writer->table, worker->entries[i]);
	writer->turn++;
	pthread_cond_broadcast(&writer->turn_changed);
	pthread_mutex_unlock(&writer->lock);
}

static void write_batch(void *context, size_t batch, unsigned worker_index)
{
	struct writer *writer = context;
	struct worker **worker = &writer->workers[worker_index];
	uint64_t offset = writer->start + (uint64_t)batch * BATCH_SIZE;
	uint64_t end = MIN(offset + BATCH_SIZE, writer->end);
	struct error *error = NULL;

	if (!*worker)
		*worker = worker_create();
	(*worker)->stored_size = (*worker)->entry_count = 0;
	for (; offset < end && !error && !writer->has_failed; offset += FRAME_SIZE)
		error = add_frame(writer, *worker, offset, MIN(FRAME_SIZE, end - offset));
	emit_in_turn(writer, batch, *worker, error);
}

static struct error *write_section(struct writer *writer, enum section section)
{
	writer->start = writer->end;
	writer->end = writer->plan.section_ends[section];
	writer->turn = 0;

	size_t batches = align_up(writer->end - writer->start, BATCH_SIZE) / BATCH_SIZE;

	if (writer->contents->plain)
		for (size_t batch = 0; batch < batches; batch++)
			write_batch(writer, batch, 0);
	else
		parallel_for(batches, write_batch, writer);
	return TAKE(writer->error);
}

static struct error *prepare_late_notes(struct writer *writer)
{
	CLEANUP(facts_deinit) struct facts facts = { 0 };

	if (writer->unreadable_bytes && !writer->plan.holes)
		return error_new("%" PRIu64 " bytes could not be read",
				 (uint64_t)writer->unreadable_bytes);
	if (writer->contents->finish)
		writer->contents->finish(writer->contents->context, &facts);
	if (!facts.bytes.count || !writer->plan.late_facts)
		return NULL;

	/* Facts that do not fit are cut, which a reader reports. The dump itself is not lost. */
	uint32_t size = (uint32_t)MIN(facts.bytes.count, DUMP_LATE_FACTS_SIZE - sizeof(size));

	memcpy(mempcpy(writer->plan.late_facts, &size, sizeof(size)), facts.bytes.items, size);
	return NULL;
}

static struct error *write_seek_table(struct writer *writer)
{
	struct total_frame total = { { TOTAL_FRAME_MAGIC, sizeof(total.core_size) }, writer->end };

	vec_push(&writer->table, { sizeof(total), 0 });

	size_t size = writer->table.count * sizeof(struct seek_entry);
	struct seek_footer footer = { (uint32_t)writer->table.count, 0, SEEK_FOOTER_MAGIC };
	struct skippable_header header = { SEEK_FRAME_MAGIC, (uint32_t)(size + sizeof(footer)) };

	TRY(emit(writer, &total, sizeof(total)));
	TRY(emit(writer, &header, sizeof(header)));
	TRY(emit(writer, writer->table.items, size));
	return emit(writer, &footer, sizeof(footer));
}

static void writer_deinit(struct writer *writer)
{
	for (unsigned i = 0; i < parallel_workers(); i++) {
		if (writer->workers[i])
			ZSTD_freeCCtx(writer->workers[i]->compressor);
		free(writer->workers[i]);
	}
	free(writer->workers);
	free(writer->table.items);
	core_plan_deinit(&writer->plan);
}

struct error *dump_write(const struct dump_contents *contents, struct sink *sink,
			 struct dump_totals *totals)
{
	CLEANUP(writer_deinit)
	struct writer writer = { .contents = contents,
				 .sink = sink,
				 .workers = xcalloc(parallel_workers(), sizeof(struct worker *)),
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .turn_changed = PTHREAD_COND_INITIALIZER };

	TRY(core_plan_make(contents, &writer.plan));
	if (contents->progress)
		contents->progress->total = writer.plan.section_ends[SECTION_COUNT - 1];
	for (enum section section = 0; section < SECTION_LATE_NOTES; section++)
		TRY(write_section(&writer, section));
	TRY(prepare_late_notes(&writer));
	TRY(write_section(&writer, SECTION_LATE_NOTES));
	if (!contents->plain)
		TRY(write_seek_table(&writer));
	if (totals)
		*totals = (struct dump_totals){ writer.end, writer.written_bytes,
						writer.unreadable_bytes };
	return NULL;
}

void dump_contents_deinit(struct dump_contents *contents)
{
	free(contents->notes.items);
	free(contents->images.items);
	free(contents->ranges.items);
	*contents = (struct dump_contents){ 0 };
}
