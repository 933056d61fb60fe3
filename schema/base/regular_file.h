/* Opening a path that a dump names. */
#pragma once

/* A descriptor for reading; or -1, unless it is a regular file on an ordinary file system. A
 * device or FIFO is never opened. */
int open_regular(const char *path);
