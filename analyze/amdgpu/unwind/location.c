#include "analyze/amdgpu/unwind/location.h"

#include <string.h>

#include "schema/base/bits.h"

struct location location_of_register(uint64_t number, unsigned lane_count)
{
	struct register_span span = reg_from_dwarf(number, lane_count);

	if (!span.count)
		return (struct location){ .kind = LOCATION_UNDEFINED };
	return (struct location){ .kind = LOCATION_REGISTER,
				  .reg = (uint16_t)span.first,
				  .words = (uint8_t)span.count };
}

struct piece location_piece(const struct pieces *pieces, const struct location *location,
			    uint64_t offset)
{
	struct piece piece = { *location, UINT64_MAX };

	piece.location.offset += offset;
	if (location->kind != LOCATION_COMPOSITE)
		return piece;
	offset += location->offset;
	for (size_t i = 0; i < location->piece_count; i++) {
		piece = pieces->items[location->first_piece + i];
		if (offset < piece.size) {
			piece.location.offset += offset;
			piece.size -= offset;
			return piece;
		}
		offset -= piece.size;
	}
	return (struct piece){ .size = UINT64_MAX };
}

static bool continues(const struct piece *last, const struct location *next)
{
	const struct location *start = &last->location;

	return start->kind == next->kind && start->space == next->space &&
	       start->reg == next->reg && start->at_entry == next->at_entry &&
	       start->value == next->value && start->offset + last->size == next->offset;
}

/* Only the last composite in the list can grow, so this moves COMPOSITE's pieces there. */
static bool move_to_end(struct pieces *pieces, struct location *composite)
{
	if (composite->first_piece + composite->piece_count == pieces->count)
		return true;
	if (pieces->count + composite->piece_count > PIECE_LIMIT)
		return false;
	memcpy(&pieces->items[pieces->count], &pieces->items[composite->first_piece],
	       composite->piece_count * sizeof(*pieces->items));
	composite->first_piece = (uint16_t)pieces->count;
	pieces->count += composite->piece_count;
	return true;
}

bool location_append(struct pieces *pieces, struct location *composite, struct location source,
		     uint64_t size)
{
	if (size > UINT16_MAX || !move_to_end(pieces, composite))
		return false;
	for (uint64_t done = 0; done < size;) {
		struct piece piece = location_piece(pieces, &source, done);

		piece.size = MIN(piece.size, size - done);
		done += piece.size;
		if (composite->piece_count &&
		    continues(&pieces->items[pieces->count - 1], &piece.location)) {
			pieces->items[pieces->count - 1].size += piece.size;
			continue;
		}
		if (pieces->count == PIECE_LIMIT)
			return false;
		pieces->items[pieces->count++] = piece;
		composite->piece_count++;
	}
	return true;
}

static void read_word(struct location_reader *reader, const struct location *location,
		      unsigned size, uint64_t lanes, struct lane_words *out)
{
	out->lanes = 0;
	out->is_uniform = false;
	if (location->kind == LOCATION_MEMORY || location->kind == LOCATION_REGISTER) {
		reader->read(reader, location, size, lanes, out);
		reader->has_varied |= !out->is_uniform;
	} else if (location->kind == LOCATION_IMPLICIT && location->offset < sizeof(uint64_t)) {
		out->lanes = lanes;
		out->is_uniform = true;
		out->words[0] = (uint32_t)(location->value >> 8 * align_down(location->offset, 4));
	}
}

static bool all_alike(const struct lane_words *words, uint64_t lanes)
{
	unsigned first = (unsigned)__builtin_ctzll(lanes);
	unsigned span = MAX_LANES - (unsigned)__builtin_clzll(lanes) - first;
	uint32_t differences = 0;

	if (lanes >> first == low_bits(span))
		return !memcmp(words->words + first, words->words + first + 1,
			       (span - 1) * sizeof(uint32_t));
	each_lane(lane, lanes)
		differences |= words->words[lane] ^ words->words[first];
	return !differences;
}

/* Moves the bits of MASK, from bit FROM of each word, to bit TO of each value. */
static void merge(struct argument *out, const struct lane_words *words, unsigned from,
		  uint64_t mask, unsigned to)
{
	unsigned first = (unsigned)__builtin_ctzll(out->lanes);

	if (out->is_uniform && (words->is_uniform || all_alike(words, out->lanes))) {
		out->value |= (words->words[words->is_uniform ? 0 : first] >> from & mask) << to;
		return;
	}
	each_lane(lane, out->lanes)
		out->values[lane] = (out->is_uniform ? out->value : out->values[lane]) |
				    (words->words[words->is_uniform ? 0 : lane] >> from & mask)
					    << to;
	out->is_uniform = false;
	out->value = out->values[first];
}

bool location_read(struct location_reader *reader, const struct pieces *pieces,
		   const struct location *location, unsigned size, uint64_t lanes,
		   struct argument *out)
{
	out->lanes = lanes;
	out->is_uniform = true;
	out->value = 0;
	for (unsigned done = 0, step; done < size && out->lanes; done += step) {
		struct piece piece = location_piece(pieces, location, done);
		unsigned within = piece.location.offset % 4;
		struct lane_words words;

		step = (unsigned)MIN(MIN(piece.size, size - done), 4 - within);
		read_word(reader, &piece.location, step, out->lanes, &words);
		out->lanes &= words.lanes;
		if (out->lanes)
			merge(out, &words, 8 * within, low_bits(8 * step), 8 * done);
	}
	return out->lanes;
}
