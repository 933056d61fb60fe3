#include "analyze/commands/inspect/listing.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/commands/inspect/print.h"
#include "analyze/gpu/source.h"
#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "schema/base/text.h"
#include "schema/gpu/vendor.h"

/* With no function start, decoding begins this much earlier, to find instruction boundaries. */
enum { WORD = 4, RUN_UP = 512, DECODED_LIMIT = 256 };

struct listing {
	const struct loaded_code *object;   /* or NULL */
	const struct code_symbol *function; /* or NULL */
	uint64_t start;
	struct code_window window;
};

static uint64_t first_known_word(struct memory *memory, uint64_t address, uint64_t reach)
{
	for (uint32_t word; reach >= WORD && memory_read(memory, address - WORD, &word, WORD);
	     reach -= WORD)
		address -= WORD;
	return address;
}

/* Returns the window's bytes, for the caller to free; or NULL if the PC's are unknown. */
static void *read_window(struct listing *listing, struct memory *memory, uint64_t pc,
			 uint32_t context)
{
	uint64_t side = (context + 1) * INSTRUCTION_SIZE_LIMIT, after = side;

	listing->start = first_known_word(memory, pc, MIN(pc, side + RUN_UP));
	if (listing->function) {
		struct address_range range = listing->function->range;
		uint64_t into = pc - listing->object->bias - range.start;

		if (into <= LISTING_REACH)
			listing->start = pc - into;
		if (into < range.size)
			after = MIN(after, range.size - into);
	}

	size_t mark = pc - listing->start;
	AUTO_FREE uint8_t *bytes = xmalloc(mark + after);
	size_t known = memory->read(memory, listing->start, bytes, mark + after);

	listing->window = (struct code_window){ bytes, (uint32_t)known, (uint32_t)mark, context };
	return known >= mark + WORD ? TAKE(bytes) : NULL;
}

static void instruction_list_destroy(void *list)
{
	free(((struct instruction_list *)list)->lines.items);
	free(list);
}

static const struct instruction_list *decode(struct lister *lister, const struct wave *wave,
					     const struct code_window *window)
{
	const char *target = wave->device->target;
	bool wave64 = wave->slot->lane_count > wave->device->lane_count;
	uint64_t key = hash_bytes(hash_string(hash_mix(wave64, window->mark), target),
				  window->bytes, window->size);

	if (!map_get(&lister->decoded, key)) {
		struct instruction_list list =
			disassemble(lister->disassembler, target, wave64, window);

		if (lister->decoded.count == DECODED_LIMIT)
			map_deinit_freeing(&lister->decoded, instruction_list_destroy);
		map_put_pointer(&lister->decoded, key, xmemdup(&list, sizeof(list)));
	}
	return map_get_pointer(&lister->decoded, key);
}

/* Prints it unless it is the line in *LAST. */
static void print_source(struct lister *lister, const struct loaded_code *object, uint64_t address,
			 const struct source_frame **last)
{
	const struct source_frame *frame =
		code_image_source(object->image, address - object->bias)->frames.items;

	if (!frame->file ||
	    (*last && (*last)->line == frame->line && strcmp((*last)->file, frame->file) == 0))
		return;
	*last = frame;
	if (!frame->line) {
		print_line("    ; %s, no line", frame->file);
		return;
	}

	const struct source_file *file = sources_find(&lister->sources, frame->file);
	const char *text =
		frame->line <= file->lines.count ? file->lines.items[frame->line - 1] : NULL;

	if (text)
		print_line("    ; %s:%" PRIu32 ": %.200s", file->path, frame->line,
			   text + strspn(text, " "));
	else
		print_line("    ; %s:%" PRIu32, frame->file, frame->line);
}

static void print_instruction(const struct listing *listing, const struct listed_instruction *line)
{
	struct cursor words = cursor_over(listing->window.bytes + line->offset, line->size);
	const char *text = line->text + strspn(line->text, " \t");
	uint64_t address = listing->start + line->offset;
	uint32_t word = 0;
	int length = (int)strlen(text);

	printf("    %s 0x%" PRIx64 ":", line->offset == listing->window.mark ? "=>" : "  ",
	       address);
	while (cursor_left(&words) >= WORD) {
		word = cursor_u32(&words);
		printf(" %08" PRIx32, word);
	}
	while (length && text[length - 1] == ' ')
		length--;
	if (length)
		print_text("%*s  %.*s", line->size == WORD ? 9 : 0, "", length, text);
	if (line->size == WORD &&
	    (text_starts_with(text, "s_branch ") || text_starts_with(text, "s_cbranch_")) &&
	    !strstr(text, "_fork") && !strstr(text, "_join"))
		printf("  ; to 0x%" PRIx64,
		       address + WORD + (uint64_t)sign_extend(word, 16) * WORD);
	putchar('\n');
}

static void print_fixed_size_listing(struct lister *lister, const struct wave *wave,
				     const struct listing *listing, struct memory *memory)
{
	const struct gpu_vendor *vendor = wave->device->vendor;
	uint64_t reach = (uint64_t)lister->context * vendor->instruction_size;
	const struct source_frame *last = NULL;
	char text[INSTRUCTION_TEXT_SIZE];

	print_line("  Code (%s):", wave->device->target);
	for (uint64_t done = 0; done <= 2 * reach; done += vendor->instruction_size) {
		uint64_t address = wave->pc - reach + done;

		if ((listing->function &&
		     !range_holds(listing->function->range, address - listing->object->bias)) ||
		    !vendor->print_instruction(wave, memory, address, text, sizeof(text)))
			continue;
		if (listing->object)
			print_source(lister, listing->object, address, &last);
		print_line("    %s 0x%" PRIx64 ":  %s", address == wave->pc ? "=>" : "  ", address,
			   *text ? text : "(not decoded)");
	}
}

void print_listing(struct lister *lister, const struct wave *wave, const struct code_map *code,
		   struct memory *memory)
{
	struct listing listing = { .object = code_map_find(code, wave->pc) };
	const struct source_frame *last = NULL;

	if (listing.object)
		listing.function = code_image_symbol_at(listing.object->image,
							wave->pc - listing.object->bias);

	AUTO_FREE void *bytes = read_window(&listing, memory, wave->pc, lister->context);

	if (!bytes) {
		puts("  Code: unknown; it is not in the dump");
		return;
	}

	if (wave->device->vendor->print_instruction) {
		print_fixed_size_listing(lister, wave, &listing, memory);
		return;
	}

	const struct instruction_list *list = decode(lister, wave, &listing.window);

	print_text("  Code (%s, %s", wave->device->target,
		   list->library ? list->library : "as raw words: no comgr or LLVM decoded it");
	if (listing.object)
		printf("; load bias 0x%" PRIx64, listing.object->bias);
	puts("):");
	vec_each(line, &list->lines) {
		if (listing.object)
			print_source(lister, listing.object, listing.start + line->offset, &last);
		print_instruction(&listing, line);
	}
}

void lister_deinit(struct lister *lister)
{
	disassembler_destroy(lister->disassembler);
	sources_deinit(&lister->sources);
	map_deinit_freeing(&lister->decoded, instruction_list_destroy);
}
