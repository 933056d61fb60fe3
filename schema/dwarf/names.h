/* C++ function names, for GPU and host frames alike. */
#pragma once

/* A symbol stays mangled if it or its text is longer than these. */
enum { MANGLED_NAME_LIMIT = 1024, DEMANGLED_NAME_LIMIT = 1 << 16 };

struct function_name {
	char *full;  /* "void ns::Ctx<int>::wait<long>(long*)", or "ns::Ctx<int>::wait<long>" */
	char *scope; /* "ns::Ctx<int>"; "" if global */
	char *base;  /* "wait" */
};

/* The caller frees it. A name that is not mangled is copied. */
char *name_demangle(const char *symbol);

/* NAME is a qualified name or a demangled symbol. */
struct function_name function_name_split(const char *name);
struct function_name function_name_of_symbol(const char *symbol);
void function_name_deinit(struct function_name *name);
