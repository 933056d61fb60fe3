#include "analyze/commands/inspect/comparison.h"

#include <math.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/progress.h"

enum { BLOCK_ELEMENTS = 512, TASK_SIZE = 8 * BUFFER_CHUNK_SIZE };

/* A stretch of both buffers. */
struct compared_block {
	const struct element_type *type;
	const uint8_t *data[2];
	uint64_t first;
	size_t count;
};

static struct differing_pair pair_at(const struct compared_block *block, size_t i, double error)
{
	struct differing_pair pair = { .index = block->first + i, .error = error };

	for (size_t side = 0; side < 2; side++)
		memcpy(pair.elements[side], block->data[side] + i * block->type->size,
		       block->type->size);
	return pair;
}

static inline void count_difference(struct buffer_comparison *result,
				    const struct compared_block *block, size_t i, double error)
{
	if (!result->differing++)
		result->first = pair_at(block, i, error);
	if (error > result->largest.error)
		result->largest = pair_at(block, i, error);
}

static inline double relative_error(double distance, double a, double b, double floor)
{
	return distance / MAX(floor, MIN(fabs(a), fabs(b)));
}

/* Subtracts before converting to double, which would round large integers to equal values. */
static void compare_integers(struct buffer_comparison *result, const struct compared_block *block,
			     const struct tolerance *tolerance)
{
	const struct element_type *type = block->type;
	bool is_signed = type->kind == ELEMENT_SIGNED;

	for (size_t i = 0; i < block->count; i++) {
		uint64_t a = element_bits(type, block->data[0] + i * type->size);
		uint64_t b = element_bits(type, block->data[1] + i * type->size);

		if (a == b)
			continue;

		bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
		double error = relative_error((double)(is_less ? b - a : a - b),
					      is_signed ? (double)(int64_t)a : (double)a,
					      is_signed ? (double)(int64_t)b : (double)b,
					      tolerance->floor);

		if (error > tolerance->limit)
			count_difference(result, block, i, error);
	}
}

/* For a pair with a NaN or an infinity: counts those, and says whether the two match. */
static bool nonfinite_pair_matches(struct buffer_comparison *result,
				   const struct tolerance *tolerance, double a, double b)
{
	result->nans[0] += isnan(a) ? 1U : 0U;
	result->nans[1] += isnan(b) ? 1U : 0U;
	result->infinities[0] += isinf(a) ? 1U : 0U;
	result->infinities[1] += isinf(b) ? 1U : 0U;
	return tolerance->equal_nonfinite && (a == b || (isnan(a) && isnan(b)));
}

static void compare_floats(struct buffer_comparison *result, const struct compared_block *block,
			   const struct tolerance *tolerance)
{
	double a[BLOCK_ELEMENTS], b[BLOCK_ELEMENTS];

	block->type->to_doubles(block->data[0], block->count, a);
	block->type->to_doubles(block->data[1], block->count, b);
	for (size_t i = 0; i < block->count; i++) {
		double error = relative_error(fabs(a[i] - b[i]), a[i], b[i], tolerance->floor);

		if (error <= tolerance->limit)
			continue;
		if (!isfinite(a[i]) || !isfinite(b[i])) {
			if (!nonfinite_pair_matches(result, tolerance, a[i], b[i]))
				count_difference(result, block, i, NAN);
		} else if (a[i] != b[i]) {
			count_difference(result, block, i, error);
		}
	}
}

/* Looks at a word of floats at a time: adding 1 to an exponent of all ones carries into the sign.
 */
static bool is_surely_finite(const struct element_type *type, const uint8_t *data, size_t size)
{
	uint64_t exponents = type->exponent * (UINT64_MAX / low_bits(8 * type->size));
	uint64_t ones = exponents & ~(exponents << 1), sums = 0;

	for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, data + at, sizeof(word));
		sums |= (word & exponents) + ones;
	}
	return size % sizeof(uint64_t) == 0 && !(sums & ~exponents);
}

static void compare_block(struct buffer_comparison *result, const struct compared_block *block,
			  const struct tolerance *tolerance)
{
	size_t size = block->count * block->type->size;
	bool is_same = memcmp(block->data[0], block->data[1], size) == 0;

	result->compared += block->count;
	if (block->type->kind != ELEMENT_FLOAT) {
		if (!is_same)
			compare_integers(result, block, tolerance);
	} else if (!is_same || !is_surely_finite(block->type, block->data[0], size)) {
		compare_floats(result, block, tolerance);
	}
}

struct work {
	const struct buffer *buffers;
	const struct tolerance *tolerance;
	uint64_t task_elements;
	struct buffer_reader (*readers)[2]; /* for each worker */
	struct buffer_comparison *results;  /* for each task */
	struct progress progress;
};

/* Both runs start at FIRST and hold at least COUNT elements. */
static void compare_runs(const struct work *work, struct buffer_comparison *result,
			 const struct run runs[2], uint64_t first, uint64_t count)
{
	const struct element_type *type = work->buffers[0].type;

	if (!runs[0].data || !runs[1].data) {
		if (!result->unknown)
			result->first_unknown = first;
		result->unknown += count;
		return;
	}
	for (uint64_t done = 0; done < count; done += BLOCK_ELEMENTS) {
		struct compared_block block = { type,
						{ runs[0].data + done * type->size,
						  runs[1].data + done * type->size },
						first + done,
						MIN(BLOCK_ELEMENTS, count - done) };

		compare_block(result, &block, work->tolerance);
	}
}

static void do_task(void *context, size_t task, unsigned worker)
{
	struct work *work = context;
	struct buffer_comparison result = { 0 };
	struct run runs[2] = { 0 };
	uint64_t start = task * work->task_elements;
	uint64_t end = MIN(start + work->task_elements, work->buffers[0].count);

	for (uint64_t index = start, count; index < end; index += count) {
		for (size_t side = 0; side < 2; side++)
			if (!runs[side].count)
				runs[side] = buffer_read(&work->readers[worker][side],
							 &work->buffers[side], index, end);
		count = MIN(runs[0].count, runs[1].count);
		compare_runs(work, &result, runs, index, count);
		for (struct run *run = runs; run < runs + 2; run++) {
			run->count -= count;
			if (run->data)
				run->data += count * work->buffers[0].type->size;
		}
	}
	work->results[task] = result;
	progress_add(&work->progress, 1);
}

static void add_later_part(struct buffer_comparison *total, const struct buffer_comparison *part)
{
	if (!total->differing)
		total->first = part->first;
	if (!total->unknown)
		total->first_unknown = part->first_unknown;
	if (part->largest.error > total->largest.error)
		total->largest = part->largest;
	total->compared += part->compared;
	total->differing += part->differing;
	total->unknown += part->unknown;
	for (size_t side = 0; side < 2; side++) {
		total->nans[side] += part->nans[side];
		total->infinities[side] += part->infinities[side];
	}
}

struct buffer_comparison compare_buffers(const struct buffer buffers[2],
					 const struct tolerance *tolerance)
{
	struct work work = { .buffers = buffers,
			     .tolerance = tolerance,
			     .task_elements = TASK_SIZE / buffers[0].type->size };
	size_t tasks = (buffers[0].count + work.task_elements - 1) / work.task_elements;
	unsigned workers = parallel_workers();
	struct buffer_comparison total = { 0 };

	work.readers = xcalloc(workers, sizeof(*work.readers));
	work.results = xcalloc(tasks, sizeof(*work.results));
	progress_begin(&work.progress, "comparing", tasks);
	parallel_for(tasks, do_task, &work);
	progress_end(&work.progress);
	for (size_t task = 0; task < tasks; task++)
		add_later_part(&total, &work.results[task]);
	for (unsigned worker = 0; worker < workers; worker++)
		for (size_t side = 0; side < 2; side++)
			buffer_reader_deinit(&work.readers[worker][side]);
	free(work.readers);
	free(work.results);
	return total;
}
