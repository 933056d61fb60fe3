#include "analyze/waves/argument_text.h"

#include <string.h>

unsigned argument_float_size(const char *kind, const char *type)
{
	if (strcmp(kind, "float") != 0)
		return 0;
	if (strstr(type, "double"))
		return sizeof(double);
	return !strcmp(type, "float") || !strcmp(type, "const float") ? sizeof(float) : 0;
}
