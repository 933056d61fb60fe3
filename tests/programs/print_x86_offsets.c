/* Prints the offset of each instruction in the x86-64 code on standard input, in hex. */
#include "schema/base/alloc.h"
#include "schema/host/x86.h"

int main(void)
{
	static uint8_t bytes[16 << 20];
	struct cursor code = cursor_over(bytes, fread(bytes, 1, sizeof(bytes), stdin));
	struct x86_instruction instruction;

	while (code.offset < code.size) {
		printf("%zx\n", code.offset);
		if (!x86_decode(&code, &instruction))
			return 1;
	}
	return 0;
}
