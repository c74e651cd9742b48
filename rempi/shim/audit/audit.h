/* The auditor (see rtld-audit(7)) leads the loader's searches to copies on this host. It is built
 * as one translation unit without a C library. The loader calls it under its own lock. */
#pragma once
#include "../kernel.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* The kernel reads the mask before it refuses the operation. */
static bool is_readable(const void *address) { return (uintptr_t)address >= 4096 && KERNEL(rt_sigprocmask, -1, address, NULL, 8) == -EINVAL; }
