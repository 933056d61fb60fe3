/* Printing what a dump says. */
#pragma once

#include <stdio.h>

/* As printf, but what could steer a terminal is escaped, newlines too. */
void print_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, and then a newline. */
#define print_line(...) (print_text(__VA_ARGS__), (void)putchar('\n'))
