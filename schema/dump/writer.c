#include "schema/dump/writer.h"

#include <inttypes.h>
#include <pthread.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/search.h"
#include "schema/dump/plan.h"
#include "schema/dump/seek_table.h"

/* A batch is what one thread compresses at a time. Each covers whole bytes of the bitmap of holes,
 * so no two threads write the same byte. Spare batches keep the threads busy while one is being
 * written. */
enum {
	BATCH_FRAMES = 8,
	BATCH_SIZE = BATCH_FRAMES * FRAME_SIZE,
	SPARE_BATCHES = 4,
	COMPRESSION_LEVEL = 1,
};

struct compressor {
	ZSTD_CCtx *compressor;
	uint8_t *frame;
};

struct frame_batch {
	bool is_ready;
	struct error *error;
	uint8_t *stored;
	size_t stored_size, entry_count;
	struct seek_entry entries[BATCH_FRAMES];
};

struct writer {
	const struct dump_contents *contents;
	struct sink *sink;
	struct core_plan plan;
	struct compressor *workers;
	struct frame_batch *ring;
	size_t ring_size;
	uint64_t start, end; /* of the section being written */
	const struct large_image *next_image;
	atomic_uint_fast64_t unreadable_bytes;
	atomic_bool has_failed;
	pthread_mutex_t lock;
	pthread_cond_t batch_emitted;
	size_t next_batch; /* for the sink */
	bool is_emitting;
	/* The rest belongs to the thread that is emitting. */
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
	const struct piece *pieces = plan->pieces.items;

	return partition_point(i, plan->pieces.count, pieces[i].offset + pieces[i].size <= offset);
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

static void worker_init(struct compressor *worker)
{
	worker->frame = xmalloc(FRAME_SIZE);
	worker->compressor = must_exist(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_checksumFlag, 1);
}

static struct error *add_frame(struct writer *writer, struct compressor *worker,
			       struct frame_batch *batch, uint64_t offset, size_t size)
{
	uint8_t *out = batch->stored + batch->stored_size;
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
	batch->stored_size += stored;
	batch->entries[batch->entry_count++] =
		(struct seek_entry){ (uint32_t)stored, (uint32_t)size };
	if (writer->contents->progress)
		progress_add(writer->contents->progress, size);
	return NULL;
}

static void fill_batch(struct writer *writer, struct compressor *worker, struct frame_batch *batch,
		       uint64_t offset)
{
	uint64_t end = MIN(offset + BATCH_SIZE, writer->end);

	if (!worker->frame)
		worker_init(worker);
	if (!batch->stored)
		batch->stored = xmalloc(BATCH_FRAMES * STORED_FRAME_SIZE);
	batch->stored_size = batch->entry_count = 0;
	for (; offset < end && !batch->error && !writer->has_failed; offset += FRAME_SIZE)
		batch->error =
			add_frame(writer, worker, batch, offset, MIN(FRAME_SIZE, end - offset));
}

static struct error *emit(struct writer *writer, const void *data, size_t size)
{
	writer->written_bytes += size;
	return writer->sink->write(writer->sink, data, size);
}

static void emit_batch(struct writer *writer, struct frame_batch *batch)
{
	if (!writer->error)
		writer->error =
			TAKE(batch->error) ?: emit(writer, batch->stored, batch->stored_size);
	error_destroy(TAKE(batch->error));
	writer->has_failed = writer->error != NULL;
	for (size_t i = 0; i < batch->entry_count; i++)
		vec_push(&writer->table, batch->entries[i]);
}

/* Called with the lock held, which it drops while it writes. */
static void emit_ready_batches(struct writer *writer)
{
	struct frame_batch *batch;

	writer->is_emitting = true;
	while ((batch = &writer->ring[writer->next_batch % writer->ring_size])->is_ready) {
		pthread_mutex_unlock(&writer->lock);
		emit_batch(writer, batch);
		pthread_mutex_lock(&writer->lock);
		batch->is_ready = false;
		writer->next_batch++;
		pthread_cond_broadcast(&writer->batch_emitted);
	}
	writer->is_emitting = false;
}

static void write_batch(void *context, size_t index, unsigned worker)
{
	struct writer *writer = context;
	struct frame_batch *batch = &writer->ring[index % writer->ring_size];

	pthread_mutex_lock(&writer->lock);
	while (index >= writer->next_batch + writer->ring_size)
		pthread_cond_wait(&writer->batch_emitted, &writer->lock);
	pthread_mutex_unlock(&writer->lock);

	fill_batch(writer, &writer->workers[worker], batch, writer->start + index * BATCH_SIZE);

	pthread_mutex_lock(&writer->lock);
	batch->is_ready = true;
	if (!writer->is_emitting)
		emit_ready_batches(writer);
	pthread_mutex_unlock(&writer->lock);
}

/* Writes the core from where it has got to up to END, which ends a frame. */
static struct error *write_until(struct writer *writer, uint64_t end)
{
	writer->start = writer->end;
	writer->end = end;
	writer->next_batch = 0;

	size_t batches = align_up(writer->end - writer->start, BATCH_SIZE) / BATCH_SIZE;

	if (writer->contents->plain)
		for (size_t index = 0; index < batches; index++)
			write_batch(writer, index, 0);
	else
		parallel_for(batches, write_batch, writer);
	return TAKE(writer->error);
}

/* Compresses the large image that comes next, and leaves the writer where it was. */
static struct error *write_to_cache(void *context, struct sink *cache)
{
	struct writer *writer = context;
	struct sink *sink = writer->sink;
	uint64_t position = writer->end, written_bytes = writer->written_bytes;
	size_t frame_count = writer->table.count;

	writer->sink = cache;

	struct error *error = write_until(writer, position + writer->next_image->size);

	writer->sink = sink;
	writer->end = position;
	writer->written_bytes = written_bytes;
	writer->table.count = frame_count;
	writer->has_failed = false;
	return error;
}

static struct error *write_large_image(struct writer *writer, const struct large_image *image)
{
	const struct dump_contents *contents = writer->contents;
	struct cursor frames = { .failed = true };

	TRY(write_until(writer, image->offset));
	writer->next_image = image;
	if (contents->frame_cache && !contents->plain)
		frames =
			frame_cache_get(contents->frame_cache, image->hash, write_to_cache, writer);
	if (frames.failed)
		return write_until(writer, image->offset + image->size);
	for (size_t at = 0, stored; at < frames.size; at += stored) {
		size_t size = MIN(FRAME_SIZE, image->offset + image->size - writer->end);

		stored = ZSTD_findFrameCompressedSize(frames.data + at, frames.size - at);
		vec_push(&writer->table, { (uint32_t)stored, (uint32_t)size });
		writer->end += size;
	}
	if (contents->progress)
		contents->progress->done = writer->end;
	return emit(writer, frames.data, frames.size);
}

static struct error *write_section(struct writer *writer, enum core_section section)
{
	if (section == SECTION_IMAGES)
		vec_each(image, &writer->plan.large_images)
			TRY(write_large_image(writer, image));
	return write_until(writer, writer->plan.section_ends[section]);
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
		ZSTD_freeCCtx(writer->workers[i].compressor);
		free(writer->workers[i].frame);
	}
	for (size_t i = 0; i < writer->ring_size; i++)
		free(writer->ring[i].stored);
	free(writer->workers);
	free(writer->ring);
	free(writer->table.items);
	core_plan_deinit(&writer->plan);
}

struct error *dump_write(const struct dump_contents *contents, struct sink *sink,
			 struct dump_totals *totals)
{
	size_t ring_size = parallel_workers() + SPARE_BATCHES;
	CLEANUP(writer_deinit)
	struct writer writer = { .contents = contents,
				 .sink = sink,
				 .workers = xcalloc(parallel_workers(), sizeof(struct compressor)),
				 .ring = xcalloc(ring_size, sizeof(struct frame_batch)),
				 .ring_size = ring_size,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .batch_emitted = PTHREAD_COND_INITIALIZER };

	TRY(core_plan_make(contents, &writer.plan));
	if (contents->progress)
		contents->progress->total = writer.plan.section_ends[SECTION_COUNT - 1];
	for (enum core_section section = 0; section < SECTION_LATE_NOTES; section++)
		TRY(write_section(&writer, section));
	TRY(prepare_late_notes(&writer));
	TRY(write_section(&writer, SECTION_LATE_NOTES));
	TRY(write_section(&writer, SECTION_EARLIER_LOOK));
	if (!contents->plain)
		TRY(write_seek_table(&writer));
	if (totals)
		*totals = (struct dump_totals){ writer.written_bytes, writer.unreadable_bytes };
	return NULL;
}

void dump_contents_deinit(struct dump_contents *contents)
{
	free(contents->notes.items);
	free(contents->images.items);
	free(contents->ranges.items);
	*contents = (struct dump_contents){ 0 };
}
