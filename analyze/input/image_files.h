/* GPU code objects in files. A name only says where to look; the contents decide. */
#pragma once

#include "schema/gpu/image.h"
#include "schema/gpu/uri.h"
#include "schema/host/modules.h"

/* The code object that URI names, if it matches what MEMORY holds at BIAS; otherwise NULL. The
 * caller frees *PATH. */
struct code_image *image_file_find(const struct file_search *search, const struct code_uri *uri,
				   struct memory *memory, uint64_t bias, char **path);

/* Gives IMAGE the debug information of an unstripped copy, if SEARCH offers one. */
void image_file_add_debug(const struct file_search *search, const struct code_uri *uri,
			  struct code_image *image);
