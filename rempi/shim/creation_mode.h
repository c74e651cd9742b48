#pragma once
#include "libc.h"

#include <fcntl.h>
#include <stdarg.h>

/* In a wrapper of open or openat: the argument after flags, which a caller passes only if they may create a file. */
#define CREATION_MODE                                            \
  ({                                                             \
    mode_t mode = 0;                                             \
    if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) { \
      va_list rest;                                              \
      va_start(rest, flags);                                     \
      mode = va_arg(rest, mode_t);                               \
      va_end(rest);                                              \
    }                                                            \
    mode;                                                        \
  })
