#include "analyze/amdgpu/metadata/kernels.h"

#include "analyze/amdgpu/metadata/msgpack.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "schema/gpu/image_parts.h"

struct kernels {
	struct map by_symbol;
	VEC(char *) strings;
};

static bool key_is(struct cursor key, const char *text)
{
	return key.size == strlen(text) && !memcmp(key.data, text, key.size);
}

static const char *read_text(struct kernels *kernels, struct cursor *c)
{
	struct cursor text = msgpack_string(c);

	if (!text.size)
		return NULL;
	return *vec_push(&kernels->strings,
			 must_exist(strndup((const char *)text.data, text.size)));
}

static void read_argument(struct kernels *kernels, struct cursor *c, struct kernel_info *kernel)
{
	struct kernel_argument argument = { 0 };

	for (uint64_t keys = msgpack_map(c); keys && !c->failed; keys--) {
		struct cursor key = msgpack_string(c);

		if (key_is(key, ".name"))
			argument.name = read_text(kernels, c);
		else if (key_is(key, ".value_kind"))
			argument.kind = read_text(kernels, c);
		else if (key_is(key, ".offset"))
			argument.offset = (uint32_t)msgpack_unsigned(c);
		else if (key_is(key, ".size"))
			argument.size = (uint32_t)msgpack_unsigned(c);
		else
			msgpack_skip(c);
	}
	if (!argument.kind || c->failed)
		return;
	argument.is_hidden = text_starts_with(argument.kind, "hidden_");
	vec_push(&kernel->arguments, argument);
}

static void kernel_destroy(void *value)
{
	struct kernel_info *kernel = value;

	free(kernel->arguments.items);
	free(kernel);
}

static void read_kernel(struct kernels *kernels, struct cursor *c)
{
	struct kernel_info *kernel = xcalloc(1, sizeof(*kernel));

	for (uint64_t keys = msgpack_map(c); keys && !c->failed; keys--) {
		struct cursor key = msgpack_string(c);

		if (key_is(key, ".symbol")) {
			kernel->symbol = read_text(kernels, c);
		} else if (key_is(key, ".args")) {
			for (uint64_t left = msgpack_array(c); left && !c->failed; left--)
				read_argument(kernels, c, kernel);
		} else {
			msgpack_skip(c);
		}
	}
	if (c->failed || !kernel->symbol ||
	    map_get(&kernels->by_symbol, hash_string(0, kernel->symbol)))
		kernel_destroy(kernel);
	else
		map_put_pointer(&kernels->by_symbol, hash_string(0, kernel->symbol), kernel);
}

static void kernels_init(void *kernels, struct code_image *image)
{
	struct cursor note = image->metadata;

	for (uint64_t keys = msgpack_map(&note); keys && !note.failed; keys--) {
		if (!key_is(msgpack_string(&note), "amdhsa.kernels")) {
			msgpack_skip(&note);
			continue;
		}
		for (uint64_t left = msgpack_array(&note); left && !note.failed; left--)
			read_kernel(kernels, &note);
	}
}

static void kernels_deinit(void *part)
{
	struct kernels *kernels = part;

	map_deinit_freeing(&kernels->by_symbol, kernel_destroy);
	vec_free_all(&kernels->strings);
}

const struct kernel_info *code_image_kernel(struct code_image *image, uint64_t address)
{
	const struct code_symbol *symbol = code_image_symbol_at(image, address);

	if (!symbol || symbol->kind == SYMBOL_FUNCTION)
		return NULL;

	const struct kernels *kernels =
		image_part(image, &image->kernels, sizeof(*kernels), kernels_init, kernels_deinit);
	AUTO_FREE char *descriptor =
		xasprintf("%s%s", symbol->name, symbol->kind == SYMBOL_KERNEL ? KERNEL_SUFFIX : "");

	return map_get_pointer(&kernels->by_symbol, hash_string(0, descriptor));
}
