#include "analyze/commands/inspect/decoder_library.h"

#include <dlfcn.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

#define TRIPLE "amdgcn-amd-amdhsa"

struct comgr {
	struct decoder_library library;
	uint64_t info;
	int (*disassemble)(uint64_t info, uint64_t address, void *request, uint64_t *size);
};

struct comgr_request {
	const uint8_t *bytes;
	size_t size;
	char *text;
};

static uint64_t comgr_read(uint64_t from, char *to, uint64_t size, void *context)
{
	const struct comgr_request *request = context;

	from = MIN(from, request->size);
	size = MIN(size, request->size - from);
	memcpy(to, request->bytes + from, size);
	return size;
}

static void comgr_take_text(const char *text, void *context)
{
	const struct comgr_request *request = context;

	snprintf(request->text, INSTRUCTION_TEXT_SIZE, "%s", text);
}

static void comgr_ignore_address(uint64_t address, void *context)
{
	(void)address;
	(void)context;
}

static size_t comgr_decode(struct decoder_library *library, const uint8_t *bytes, size_t size,
			   char text[INSTRUCTION_TEXT_SIZE])
{
	struct comgr *comgr = CONTAINER_OF(library, struct comgr, library);
	struct comgr_request request = { bytes, size, text };
	uint64_t used = 0;

	return comgr->disassemble(comgr->info, 0, &request, &used) ? 0 : used;
}

static struct decoder_library *start_comgr(void *handle, const char *target)
{
	int (*create)(const char *isa, __typeof__(comgr_read) *, __typeof__(comgr_take_text) *,
		      __typeof__(comgr_ignore_address) *, uint64_t *info) =
		dlsym(handle, "amd_comgr_create_disassembly_info");
	struct comgr comgr = { .library = { comgr_decode },
			       .disassemble = dlsym(handle, "amd_comgr_disassemble_instruction") };
	AUTO_FREE char *isa = xasprintf(TRIPLE "--%s", target);

	if (!create || !comgr.disassemble ||
	    create(isa, comgr_read, comgr_take_text, comgr_ignore_address, &comgr.info))
		return NULL;
	return &((struct comgr *)xmemdup(&comgr, sizeof(comgr)))->library;
}

struct llvm {
	struct decoder_library library;
	void *context;
	size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
			      char *text, size_t text_size);
};

static size_t llvm_decode(struct decoder_library *library, const uint8_t *bytes, size_t size,
			  char text[INSTRUCTION_TEXT_SIZE])
{
	struct llvm *llvm = CONTAINER_OF(library, struct llvm, library);

	return llvm->disassemble(llvm->context, bytes, size, 0, text, INSTRUCTION_TEXT_SIZE);
}

static struct decoder_library *start_llvm(void *handle, const char *target, bool wave64)
{
	static const char *const initializers[] = { "LLVMInitializeAMDGPUTargetInfo",
						    "LLVMInitializeAMDGPUTargetMC",
						    "LLVMInitializeAMDGPUDisassembler" };
	void *(*create)(const char *triple, const char *cpu, const char *features, void *, int,
			void *, void *) = dlsym(handle, "LLVMCreateDisasmCPUFeatures");
	struct llvm llvm = { .library = { llvm_decode },
			     .disassemble = dlsym(handle, "LLVMDisasmInstruction") };

	if (!create || !llvm.disassemble)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(initializers); i++) {
		void (*initialize)(void) = dlsym(handle, initializers[i]);

		if (!initialize)
			return NULL;
		initialize();
	}
	llvm.context =
		create(TRIPLE, target, wave64 ? "+wavefrontsize64" : "", NULL, 0, NULL, NULL);
	return llvm.context ? &((struct llvm *)xmemdup(&llvm, sizeof(llvm)))->library : NULL;
}

struct decoder_library *decoder_library_start(void *handle, const char *target, bool wave64)
{
	return start_comgr(handle, target) ?: start_llvm(handle, target, wave64);
}
