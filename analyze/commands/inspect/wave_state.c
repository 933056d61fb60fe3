#include "analyze/commands/inspect/wave_state.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/gpu/vendor.h"

enum { ROW_WORDS = 8 };

/* A full device has 30 million words, which printf() would take seconds over. */
static void print_words(const uint32_t *words, size_t count)
{
	enum { WIDTH = 9 };
	char line[ROW_WORDS * WIDTH + 1], *end = line;

	for (size_t i = 0; i < MIN(count, ROW_WORDS); i++) {
		*end++ = ' ';
		for (int shift = 28; shift >= 0; shift -= 4)
			*end++ = "0123456789abcdef"[words[i] >> shift & 0xf];
	}
	*end++ = '\n';
	fwrite(line, 1, (size_t)(end - line), stdout);
}

void print_system_registers(const struct wave *wave)
{
	enum { COLUMNS = 3, COLUMN_WIDTH = 32 };
	struct system_register registers[SYSTEM_REGISTER_LIMIT];
	size_t count = wave_system_registers(wave, registers);
	int width = 0;

	fputs("  System registers:", stdout);
	for (size_t i = 0; i < count; i++) {
		if (i % COLUMNS && registers[i].size)
			printf("%*s", MAX(COLUMN_WIDTH - width, 1), "");
		else
			fputs("\n    ", stdout);
		width = printf("%-14s %0*" PRIx64, registers[i].name, (int)registers[i].size * 2,
			       registers[i].value) -
			1;
	}
	putchar('\n');
}

static void print_name(const char *file, unsigned number)
{
	printf("    %s%-*u", file, 5 - (int)strlen(file), number);
}

void print_scalar_registers(const struct wave *wave)
{
	/* The slots end with vcc; the rest of the block is padding or trap temporaries. */
	enum { SGPR_END = 108 };
	unsigned count = MIN(wave->slot->sgpr_count, (unsigned)SGPR_END);

	puts("  Scalar registers:");
	for (unsigned first = 0; first < count; first += ROW_WORDS) {
		print_name(wave->device->vendor->sgpr_name, first);
		print_words(&wave->sgprs[first], count - first);
	}
}

static void print_vector(const char *file, unsigned number, const uint32_t *lanes, unsigned count)
{
	print_name(file, number);
	if (!lanes) {
		puts(" unknown");
	} else if (memcmp(lanes, lanes + 1, (count - 1) * sizeof(*lanes)) == 0) {
		fputs(" [all]", stdout);
		print_words(lanes, 1);
	} else {
		for (unsigned lane = 0; lane < count; lane += ROW_WORDS) {
			printf("%*s  [%2u]", lane ? 9 : 0, "", lane);
			print_words(lanes + lane, ROW_WORDS);
		}
	}
}

void print_vector_registers(const struct wave *wave, struct memory *memory)
{
	const struct wave_slot *slot = wave->slot;
	uint32_t lanes[MAX_LANES];

	puts("  Vector registers, by lane:");
	for (unsigned i = 0; i < slot->vgpr_count; i++)
		print_vector(wave->device->vendor->vgpr_name, i,
			     wave_read_vgpr(wave, memory, i, lanes) ? lanes : NULL,
			     slot->lane_count);
	for (unsigned i = 0; i < slot->agpr_count; i++)
		print_vector(wave->device->vendor->agpr_name, i,
			     wave_read_agpr(wave, memory, i, lanes) ? lanes : NULL,
			     slot->lane_count);
}

struct lds_row {
	uint32_t is_known, words[ROW_WORDS];
};

void print_lds(const struct wave *wave, struct memory *memory)
{
	uint64_t size = wave->slot->workgroup->lds.size;
	struct lds_row last = { 0 };
	bool is_repeating = false;

	if (!size) {
		puts("  LDS: none");
		return;
	}
	printf("  LDS (%" PRIu64 " bytes; * repeats the row above):\n", size);
	for (uint64_t offset = 0; offset < size; offset += sizeof(last.words)) {
		struct lds_row row = { .is_known = true };
		size_t part = MIN(sizeof(row.words), size - offset);

		if (!wave_read_lds(wave, memory, offset, row.words, part))
			row = (struct lds_row){ 0 };

		bool repeats = offset && memcmp(&row, &last, sizeof(row)) == 0;

		if (repeats && !is_repeating)
			puts("    *");
		is_repeating = repeats;
		last = row;
		if (repeats)
			continue;
		printf("    0x%04" PRIx64, offset);
		if (row.is_known)
			print_words(row.words, part / sizeof(*row.words));
		else
			puts(" unknown");
	}
}
