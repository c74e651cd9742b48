/* The library that stages Python's imports, and reports what the job changes in the staged directories. */
#pragma once
#include "../interpose.h"
#include "../staged.h"

#include <dirent.h>
#include <link.h>

/* Returns UNKNOWN, or MISSING with errno set, or FOUND with a descriptor of the copy. */
static enum verdict open_module(const char *path, int flags, int *descriptor);
