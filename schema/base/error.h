/* A function that can fail returns an error, or NULL. Only command code prints one. */
#pragma once

#include "schema/base/alloc.h"

#define MUST_CHECK __attribute__((warn_unused_result))

enum { EXIT_USAGE = 2 };

struct error {
	int code; /* the errno behind it, or 0 */
	char *message;
};

#define error_new(...) error_coded(0, __VA_ARGS__)
/* The same, with a code for the caller to test. */
struct error *error_coded(int code, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));
/* "FORMAT: strerror(errno)" */
struct error *error_errno(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));
/* "FORMAT: message". Takes ERROR, and passes NULL through. */
struct error *error_wrap(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void error_destroy(struct error *error);
DEFINE_CLEANUP(struct error, error_destroy)

/* Prints "program: message" to stderr, safe for a terminal. Takes ERROR. */
void error_print(struct error *error);

#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)
