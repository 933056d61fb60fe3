/* Tells static programs from others. It calls no library, so that the catcher can use it too. */
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static inline long kernel(long number, long a, long b, long c, long d, long e)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

/* A system call that leaves errno alone, and returns it negated. */
#define KERNEL(name, ...) KERNEL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, ...) \
	kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

/* False too for a program that gains privileges, since it would not gain them while traced. */
static inline bool program_needs_injection(const char *path)
{
	struct stat status = { 0 };
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[16];
	} start = { 0 };

	if (KERNEL(stat, path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_mode & (S_ISUID | S_ISGID))
		return false;

	long fd = KERNEL(open, path, O_RDONLY | O_CLOEXEC);
	bool is_static = KERNEL(read, fd, &start, sizeof(start)) > 0 &&
			 start.header.e_ident[EI_MAG0] == ELFMAG0 &&
			 start.header.e_ident[EI_CLASS] == ELFCLASS64 &&
			 start.header.e_machine == EM_X86_64 &&
			 start.header.e_phoff == sizeof(start.header);

	KERNEL(close, fd);
	for (size_t i = 0; i < start.header.e_phnum && i < 16; i++)
		is_static &= start.segments[i].p_type != PT_INTERP;
	return is_static && KERNEL(getxattr, path, "security.capability") < 0;
}
