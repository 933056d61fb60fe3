/* The input is a frame section, read as either kind. */
#include "analyze/amdgpu/unwind/cfi.h"
#include "tests/fuzz/fuzz.h"

enum { ENTRIES_TRIED = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct code_target targets[] = { { gpu_family_find(90010), 64 },
					       { gpu_family_find(110000), 32 } };
	struct frame_rules rules;
	struct cfi cfi = { 0 };

	cfi_add_section(&cfi, cursor_over(data, size), 0, false);
	cfi_add_section(&cfi, cursor_over(data, size), 0x1000, true);
	for (size_t i = 0; i < cfi.fdes.count && i < ENTRIES_TRIED; i++) {
		struct address_range range = cfi.fdes.items[i].range;

		for (size_t which = 0; which < COUNT_OF(targets); which++) {
			if (cfi_rules(&cfi.fdes.items[i], &targets[which],
				      range.start + range.size / 2, &rules) != CFI_RULES)
				continue;
			/* The unwinder indexes by these. */
			for (const struct origin *origin = rules.origins;
			     origin < rules.origins + REG_COUNT; origin++)
				if (origin->reg >= REG_COUNT ||
				    (origin->kind && origin->lane != ANY_LANE &&
				     origin->lane >= targets[which].lane_count))
					abort();
		}
	}
	cfi_deinit(&cfi);
	return 0;
}
