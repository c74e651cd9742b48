/* The calls on descriptors. */
#include "../access.h"
#include "../creation_mode.h"
#include "../interpose.h"
#include "../rank.h"
#include "descriptors.h"
#include "tracer.h"
#include "transfers.h"

#include <aio.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

static size_t total_of(const struct iovec *parts, int count, ssize_t result) {
  size_t total = 0;
  for (int i = 0; i < count && result >= 0; i++) total += parts[i].iov_len;
  return total;
}

static int was_done(enum access_note what, const char *function, int descriptor, int64_t offset, int error) {
  if (!error && is_traced(descriptor)) QUIETLY note_call(what, 0, function, descriptor, offset, 0);
  return error;
}

#define OPEN(name, arguments, ...) \
  WRAPPER(int, name, __VA_ARGS__, int flags, ...) { return opened("open", NEXT(name) arguments, flags & O_TRUNC); }

#define READ(name, function, offset, wanted, arguments, ...) \
  WRAPPER(ssize_t, name, int file, __VA_ARGS__) {            \
    ssize_t got = NEXT(name) arguments;                      \
    return was_read(function, file, offset, wanted, got);    \
  }

#define WRITE(name, function, offset, arguments, ...) \
  WRAPPER(ssize_t, name, int file, __VA_ARGS__) { return was_written(function, file, offset, 0, NEXT(name) arguments); }

#define PARTS const struct iovec *parts, int count
#define TOTAL total_of(parts, count, got)

READ(read, "read", AT_POSITION, size, (file, data, size), void *data, size_t size)
READ(__read_chk, "read", AT_POSITION, size, (file, data, size, room), void *data, size_t size, size_t room)
READ(readv, "readv", AT_POSITION, TOTAL, (file, parts, count), PARTS)
WRITE(write, "write", AT_POSITION, (file, data, size), const void *data, size_t size)
WRITE(writev, "writev", AT_POSITION, (file, parts, count), PARTS)

static ssize_t was_copied(const char *function, int from, const off_t *source_end, int to, const off_t *target_end, ssize_t copied) {
  if (copied > 0) was_read(function, from, source_end ? *source_end - copied : AT_POSITION, copied, copied);
  return was_written(function, to, copied > 0 && target_end ? *target_end - copied : AT_POSITION, 0, copied);
}

static int was_truncated(const char *path, off_t length, int error) {
  int saved = errno, file = error || !rank.recording || !in_program() ? -1 : syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
  forget(file, false);
  was_done(NOTE_TRUNCATE, "truncate", file, length, 0);
  forget(file, false);
  if (file >= 0) syscall(SYS_close, file);
  errno = saved;
  return error;
}

/* Allocators map memory before dlsym works. */
static __typeof__(mmap) *next_mmap;
__attribute__((constructor)) static void find_mmap(void) { next_mmap = dlsym(RTLD_NEXT, "mmap"); }

EXPORT void *unhang_mmap(void *address, size_t length, int protection, int flags, int file, off_t at) {
  void *memory = next_mmap ? next_mmap(address, length, protection, flags, file, at)
                           : (void *)syscall(SYS_mmap, address, length, (long)protection, (long)flags, (long)file, at);
  if (!(flags & MAP_ANONYMOUS)) was_done(NOTE_UNSEEN, "mmap", file, at, memory == MAP_FAILED);
  return memory;
}

/* UCX overwrites the code that dlsym finds for mmap, and must find glibc's. Programs bind to a version that is not the default, but dlsym does not. */
EXPORT __typeof__(unhang_mmap) unhang_mmap64 __attribute__((alias("unhang_mmap")));
#if defined(__x86_64__)
__asm__(".symver unhang_mmap, mmap@GLIBC_2.2.5; .symver unhang_mmap64, mmap64@GLIBC_2.2.5");
#else
__asm__(".symver unhang_mmap, mmap@GLIBC_2.17; .symver unhang_mmap64, mmap64@GLIBC_2.17");
#endif

#define WIDTH(bits)                                                                                                                         \
  OPEN(open##bits, (path, flags, CREATION_MODE), const char *path)                                                                          \
  OPEN(openat##bits, (directory, path, flags, CREATION_MODE), int directory, const char *path)                                              \
  WRAPPER(int, __open##bits##_2, const char *path, int flags) { return opened("open", NEXT(__open##bits##_2)(path, flags), flags & O_TRUNC); } \
  WRAPPER(int, __openat##bits##_2, int directory, const char *path, int flags) {                                                            \
    return opened("open", NEXT(__openat##bits##_2)(directory, path, flags), flags & O_TRUNC);                                               \
  }                                                                                                                                         \
  WRAPPER(int, creat##bits, const char *path, mode_t mode) { return opened("creat", NEXT(creat##bits)(path, mode), true); }                 \
  WRAPPER(int, mkstemp##bits, char *pattern) { return opened("mkstemp", NEXT(mkstemp##bits)(pattern), false); }                             \
  READ(pread##bits, "pread", at, size, (file, data, size, at), void *data, size_t size, off_t at)                                           \
  READ(__pread##bits##_chk, "pread", at, size, (file, data, size, at, room), void *data, size_t size, off_t at, size_t room)                \
  READ(preadv##bits, "preadv", at, TOTAL, (file, parts, count, at), PARTS, off_t at)                                                        \
  WRITE(pwrite##bits, "pwrite", at, (file, data, size, at), const void *data, size_t size, off_t at)                                        \
  WRITE(pwritev##bits, "pwritev", at, (file, parts, count, at), PARTS, off_t at)                                                            \
  WRAPPER(ssize_t, sendfile##bits, int to, int from, off_t *at, size_t size) {                                                              \
    return was_copied("sendfile", from, at, to, NULL, NEXT(sendfile##bits)(to, from, at, size));                                            \
  }                                                                                                                                         \
  WRAPPER(int, truncate##bits, const char *path, off_t length) { return was_truncated(path, length, NEXT(truncate##bits)(path, length)); }  \
  WRAPPER(int, ftruncate##bits, int file, off_t length) {                                                                                   \
    return was_done(NOTE_TRUNCATE, "ftruncate", file, length, NEXT(ftruncate##bits)(file, length));                                         \
  }                                                                                                                                         \
  WRAPPER(int, aio_read##bits, struct aiocb *request) {                                                                                     \
    return was_done(NOTE_UNSEEN, "aio_read", request->aio_fildes, 0, 0) ?: NEXT(aio_read##bits)(request);                                   \
  }                                                                                                                                         \
  WRAPPER(int, aio_write##bits, struct aiocb *request) {                                                                                    \
    return was_done(NOTE_UNSEEN, "aio_write", request->aio_fildes, 0, 0) ?: NEXT(aio_write##bits)(request);                                 \
  }

WIDTH()
WIDTH(64)

/* For these the offset -1 means the position, as it does here. */
READ(preadv2, "preadv2", at, TOTAL, (file, parts, count, at, flags), PARTS, off_t at, int flags)
READ(preadv64v2, "preadv2", at, TOTAL, (file, parts, count, at, flags), PARTS, off_t at, int flags)

#define WRITE_WITH_FLAGS(name)                                                                  \
  WRAPPER(ssize_t, name, int file, PARTS, off_t at, int flags) {                                \
    return was_written("pwritev2", file, at, flags, NEXT(name)(file, parts, count, at, flags)); \
  }

WRITE_WITH_FLAGS(pwritev2)
WRITE_WITH_FLAGS(pwritev64v2)

WRAPPER(ssize_t, copy_file_range, int from, off_t *source, int to, off_t *target, size_t size, unsigned flags) {
  __typeof__(wrapped_copy_file_range) *next = NEXT(copy_file_range);
  ssize_t copied = next ? next(from, source, to, target, size, flags) : (errno = ENOSYS, -1);
  return was_copied("copy_file_range", from, source, to, target, copied);
}

WRAPPER(int, fsync, int file) { return was_done(NOTE_SYNC, "fsync", file, 0, NEXT(fsync)(file)); }
WRAPPER(int, fdatasync, int file) { return was_done(NOTE_SYNC, "fdatasync", file, 0, NEXT(fdatasync)(file)); }
WRAPPER(int, dup, int file) { return duplicated(file, NEXT(dup)(file)); }
WRAPPER(int, dup2, int file, int copy) { return duplicated(file, NEXT(dup2)(file, copy)); }
WRAPPER(int, dup3, int file, int copy, int flags) { return duplicated(file, NEXT(dup3)(file, copy, flags)); }

WRAPPER(int, close, int file) {
  closing(file);
  return NEXT(close)(file);
}
