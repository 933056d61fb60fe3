#include "schema/dump/log_line.h"

#include <string.h>

#include "schema/base/map.h"

enum {
	CHECKED_SIZE = LOG_MARKER_SIZE + sizeof(struct log_record) / 3 * 4,
	CHECKSUM_SIZE = LOG_SUM_BITS / 6,
};

_Static_assert(CHECKED_SIZE + CHECKSUM_SIZE + 1 == LOG_LINE_SIZE, "the line is full");

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t digit_numbers[UINT8_MAX + 1]; /* 1 + each character's value, or 0 */

__attribute__((constructor)) static void number_digits(void)
{
	for (uint8_t i = 0; digits[i]; i++)
		digit_numbers[(uint8_t)digits[i]] = i + 1;
}

/* -1 if it is not a base64 digit. */
static int digit_value(char c)
{
	return digit_numbers[(uint8_t)c] - 1;
}

bool log_is_inner_character(char character)
{
	return digit_value(character) >= 0;
}

/* SIZE is a multiple of 3. */
static void encode_base64(const void *data, size_t size, char *text)
{
	for (const uint8_t *next = data; size; next += 3, size -= 3) {
		int bits = next[0] << 16 | next[1] << 8 | next[2];

		*text++ = digits[bits >> 18];
		*text++ = digits[bits >> 12 & 63];
		*text++ = digits[bits >> 6 & 63];
		*text++ = digits[bits & 63];
	}
}

static void decode_base64(const char *text, void *data, size_t size)
{
	for (uint8_t *next = data; size; text += 4, size -= 3) {
		int bits = (digit_value(text[0]) & 63) << 18 | (digit_value(text[1]) & 63) << 12 |
			   (digit_value(text[2]) & 63) << 6 | (digit_value(text[3]) & 63);

		*next++ = (uint8_t)(bits >> 16);
		*next++ = (uint8_t)(bits >> 8);
		*next++ = (uint8_t)bits;
	}
}

static uint64_t hashed_weight(size_t position, char character)
{
	return hash_mix(0, position << 8 | (uint8_t)character);
}

uint64_t log_weight(size_t position, char character)
{
	if (position == LOG_LINE_SIZE - 1)
		return 0;
	if (position < CHECKED_SIZE || digit_value(character) < 0)
		return hashed_weight(position, character);
	return -((uint64_t)digit_value(character) << 6 * (LOG_LINE_SIZE - 2 - position));
}

static void encode_checksum(const char *line, char text[CHECKSUM_SIZE])
{
	uint64_t sum = 0;

	for (size_t i = 0; i < CHECKED_SIZE; i++)
		sum += hashed_weight(i, line[i]);
	encode_base64(&(uint64_t){ __builtin_bswap64(sum << (64 - LOG_SUM_BITS)) },
		      LOG_SUM_BITS / 8, text);
}

void log_line_encode(const struct log_record *record, char line[LOG_LINE_SIZE])
{
	encode_base64(record, sizeof(*record), mempcpy(line, LOG_MARKER, LOG_MARKER_SIZE));
	encode_checksum(line, line + CHECKED_SIZE);
	line[LOG_LINE_SIZE - 1] = LOG_LINE_END;
}

bool log_line_decode(const char line[LOG_NEEDED_SIZE], struct log_record *record)
{
	char checksum[CHECKSUM_SIZE];

	if (memcmp(line, LOG_MARKER, LOG_MARKER_SIZE) != 0)
		return false;
	encode_checksum(line, checksum);
	if (memcmp(line + CHECKED_SIZE, checksum, LOG_NEEDED_SIZE - CHECKED_SIZE) != 0)
		return false;
	decode_base64(line + LOG_MARKER_SIZE, record, sizeof(*record));
	return record->kind <= LOG_END && record->size <= LOG_PAYLOAD_SIZE;
}
