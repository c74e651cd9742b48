/* Counts the program's writes for --io-timeout, buffered ones included. It is a
 * library of its own, so that a job without that flag pays nothing for it. */
#include "../interpose.h"

#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { DESCRIPTORS = 64, RECHECK = 20000000 };

static bool is_watched(int descriptor) {
  const char *target = getenv("UNHANG_TARGET");
  struct stat status;
  /* A pattern names the program, as in io-watchdog, or else the files. */
  if (!target || !fnmatch(target, program_invocation_name, 0) || !fnmatch(target, program_invocation_short_name, 0))
    return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO || (!fstat(descriptor, &status) && S_ISREG(status.st_mode));
  char link[32], path[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0) return false;
  /* A relative pattern may match any tail of the path. */
  for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
    if (!fnmatch(target, tail, 0)) return true;
  return false;
}

static void count_write(int descriptor, void *caller) {
  static __thread int64_t checked_at[DESCRIPTORS];
  if (!rank.shared || self.depth || self.foreign || descriptor < 0) return;
  int saved = errno;
  self.depth++;
  int64_t now = unhang_now(), *checked = &checked_at[descriptor % DESCRIPTORS];
  if (now - *checked > RECHECK) {
    *checked = now;
    if (unhang_origin(caller) != FROM_MPI && is_watched(descriptor)) __atomic_add_fetch(&rank.shared->writes, 1, __ATOMIC_RELAXED);
  }
  self.depth--;
  errno = saved;
}

#define WRAP(result, name, descriptor, arguments, ...) \
  WRAPPER(result, name, __VA_ARGS__) {                 \
    count_write(descriptor, CALLER);                   \
    return NEXT(name) arguments;                       \
  }

#define WRAP_FORMAT(name, listed, descriptor, arguments, ...)         \
  WRAP(int, listed, descriptor, arguments, __VA_ARGS__, va_list list) \
  WRAPPER(int, name, __VA_ARGS__, ...) {                              \
    count_write(descriptor, CALLER);                                  \
    va_list list;                                                     \
    va_start(list, format);                                           \
    int written = NEXT(listed) arguments;                             \
    va_end(list);                                                     \
    return written;                                                   \
  }

WRAP(ssize_t, write, file, (file, data, size), int file, const void *data, size_t size)
WRAP(ssize_t, pwrite, file, (file, data, size, at), int file, const void *data, size_t size, off_t at)
WRAP(ssize_t, pwrite64, file, (file, data, size, at), int file, const void *data, size_t size, off_t at)
WRAP(ssize_t, writev, file, (file, parts, count), int file, const struct iovec *parts, int count)
WRAP(ssize_t, pwritev, file, (file, parts, count, at), int file, const struct iovec *parts, int count, off_t at)
WRAP(ssize_t, pwritev64, file, (file, parts, count, at), int file, const struct iovec *parts, int count, off_t at)
WRAP(size_t, fwrite, descriptor_of(stream), (data, size, count, stream), const void *data, size_t size, size_t count, FILE *stream)
WRAP(int, fputs, descriptor_of(stream), (text, stream), const char *text, FILE *stream)
WRAP(int, fputc, descriptor_of(stream), (byte, stream), int byte, FILE *stream)
WRAP(int, putc, descriptor_of(stream), (byte, stream), int byte, FILE *stream)
WRAP(int, puts, STDOUT_FILENO, (text), const char *text)
WRAP(int, putchar, STDOUT_FILENO, (byte), int byte)
WRAP_FORMAT(printf, vprintf, STDOUT_FILENO, (format, list), const char *format)
WRAP_FORMAT(fprintf, vfprintf, descriptor_of(stream), (stream, format, list), FILE *stream, const char *format)
WRAP_FORMAT(dprintf, vdprintf, file, (file, format, list), int file, const char *format)
WRAP_FORMAT(__printf_chk, __vprintf_chk, STDOUT_FILENO, (flag, format, list), int flag, const char *format)
WRAP_FORMAT(__fprintf_chk, __vfprintf_chk, descriptor_of(stream), (stream, flag, format, list), FILE *stream, int flag, const char *format)

/* Ends a gfortran WRITE statement, whose text can stay in the runtime's buffer for long. */
EXPORT void _gfortran_st_write_done(int32_t *statement) {
  static __thread void *last_caller;
  static __thread void (*finish)(int32_t *);
  static __thread int32_t (*descriptor_of_unit)(int32_t *);
  if (last_caller != CALLER) {
    last_caller = CALLER;
    finish = as_seen_from(CALLER, "_gfortran_st_write_done");
    descriptor_of_unit = as_seen_from(CALLER, "_gfortran_fnum_i4");
  }
  int32_t flags = statement[STATEMENT_FLAGS], unit = statement[STATEMENT_UNIT];
  finish(statement);
  if (descriptor_of_unit && !(flags & HAS_INTERNAL_UNIT)) count_write(descriptor_of_unit(&unit), CALLER);
}
