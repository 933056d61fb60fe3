/* Picks values out of py-spy's JSON, in place. A value is a pointer to its first character. Every
 * function takes NULL, and treats a value of another type as a missing one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool json_is_whole_array(const char *value);
const char *json_first(const char *array);
const char *json_next(const char *item);
const char *json_member(const char *object, const char *name);

/* The caller frees it. */
char *json_text(const char *value);
/* 0 if it is missing or negative. */
uint64_t json_integer(const char *value);
bool json_is_true(const char *value);
