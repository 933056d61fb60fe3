#include "schema/amdgpu/note.h"

#include <inttypes.h>

#include "schema/base/bits.h"
#include "schema/base/cursor.h"

enum { NOTE_VERSION = 1 };

struct note_header {
	uint64_t note_version;
	struct kfd_version version;
	uint64_t runtime_size;
	uint32_t device_count, device_size, queue_count, queue_size;
};

static uint8_t *put(uint8_t *next, const void *data, size_t size)
{
	return size ? mempcpy(next, data, size) : next;
}

void *gpu_note_build(const struct gpu_note *note, size_t *size)
{
	struct note_header header = {
		.note_version = NOTE_VERSION,
		.version = note->version,
		.runtime_size = sizeof(note->runtime),
		.device_count = (uint32_t)note->devices.count,
		.device_size = sizeof(struct kfd_device_entry),
		.queue_count = (uint32_t)note->queues.count,
		.queue_size = sizeof(struct kfd_queue_entry),
	};
	size_t device_bytes = note->devices.count * header.device_size;
	size_t queue_bytes = note->queues.count * header.queue_size;

	*size = sizeof(header) + sizeof(note->runtime) + device_bytes + queue_bytes;

	uint8_t *bytes = xmalloc(*size), *next = put(bytes, &header, sizeof(header));

	next = put(next, &note->runtime, sizeof(note->runtime));
	next = put(next, note->devices.items, device_bytes);
	put(next, note->queues.items, queue_bytes);
	return bytes;
}

/* Entries grow in newer drivers. Fields that we lack are skipped, and missing ones are 0. */
static void take_entry(struct cursor *cursor, uint64_t stored_size, void *entry, size_t size)
{
	const uint8_t *stored = cursor_take(cursor, stored_size);

	memset(entry, 0, size);
	if (stored)
		memcpy(entry, stored, MIN(size, stored_size));
}

static struct error *check_header(const struct note_header *header)
{
	if (header->note_version != NOTE_VERSION)
		return error_new("the GPU note has version %" PRIu64 "; only version %d is known",
				 header->note_version, NOTE_VERSION);
	if (header->device_count > GPU_DEVICE_LIMIT || header->queue_count > GPU_QUEUE_LIMIT)
		return error_new(
			"the GPU note lists %u devices and %u queues; the limits are %d and %d",
			header->device_count, header->queue_count, GPU_DEVICE_LIMIT,
			GPU_QUEUE_LIMIT);
	if (header->runtime_size < sizeof(struct kfd_runtime_info) ||
	    (header->device_count && header->device_size < KFD_OLD_DEVICE_ENTRY_SIZE) ||
	    (header->queue_count && header->queue_size < sizeof(struct kfd_queue_entry)))
		return error_new("the GPU note's entries are too small");
	return NULL;
}

struct error *gpu_note_parse(const void *data, size_t size, struct gpu_note *note)
{
	struct cursor cursor = cursor_over(data, size);
	struct gpu_note parsed = { 0 };
	struct note_header header;

	take_entry(&cursor, sizeof(header), &header, sizeof(header));
	if (!cursor.failed)
		TRY(check_header(&header));
	parsed.version = header.version;
	take_entry(&cursor, header.runtime_size, &parsed.runtime, sizeof(parsed.runtime));
	for (uint32_t i = 0; i < header.device_count && !cursor.failed; i++)
		take_entry(&cursor, header.device_size, vec_extend(&parsed.devices, 1),
			   sizeof(struct kfd_device_entry));
	for (uint32_t i = 0; i < header.queue_count && !cursor.failed; i++)
		take_entry(&cursor, header.queue_size, vec_extend(&parsed.queues, 1),
			   sizeof(struct kfd_queue_entry));
	if (cursor.failed || cursor_left(&cursor)) {
		gpu_note_deinit(&parsed);
		return error_new("the GPU note is %s",
				 cursor.failed ? "cut short" : "longer than its entries");
	}
	*note = parsed;
	return NULL;
}

void gpu_note_deinit(struct gpu_note *note)
{
	free(note->devices.items);
	free(note->queues.items);
	*note = (struct gpu_note){ 0 };
}
