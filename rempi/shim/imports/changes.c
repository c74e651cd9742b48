/* A process that changes a library or a module waits until every host has forgotten what it knew. So whatever
 * the job does afterwards, on any host, sees the change. The wrappers keep errno, as staged.h never sets it. */
#include "../creation_mode.h"
#include "../interpose.h"
#include "../staged.h"
#include "python.h"

__attribute__((constructor)) static void start(void) {
  static const char *const launchers[] = {"mpirun", "mpiexec", "orterun", "prterun", "srun", NULL};
  greet_agent(environ);
  /* A job script may have had something rebuilt, on a host that we know nothing of. */
  struct answer answer;
  for (const char *const *name = launchers; stage.on && *name; name++)
    if (after(program_invocation_short_name, *name)) finish_request(begin_request("changed ", "0", &answer, NULL), &answer, NULL, 0);
}

static bool path_of(int descriptor, char *path) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  long length = KERNEL(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = 0;
  return length > 0;
}

/* Python itself compares a compiled module with its source. */
__attribute__((noinline)) static void report(int directory, const char *name, uint64_t inode) {
  char path[PATH_MAX] = "", absolute[PATH_MAX], number[24];
  if (name[0] != '/' && directory != AT_FDCWD && !(path_of(directory, path) && append(path, "/"))) return;
  if (!append(path, name) || !is_staged(path, absolute) || strstr(absolute, "/__pycache__")) return;
  struct answer answer;
  snprintf(number, sizeof number, "%llu", (unsigned long long)inode);
  finish_request(begin_request("changed ", number, &answer, NULL), &answer, NULL, 0);
}

/* What is written later goes unseen, so this file is never staged again. */
__attribute__((noinline)) static void report_writing(int descriptor) {
  char path[PATH_MAX];
  struct stat status = {0};
  if (path_of(descriptor, path) && !KERNEL(fstat, descriptor, &status)) report(AT_FDCWD, path, status.st_ino);
}

static int opened(int descriptor, const char *path, int flags) {
  if (stage.on && descriptor >= 0 && ((flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT)) && is_loadable(path)) report_writing(descriptor);
  return descriptor;
}

static FILE *opened_stream(FILE *stream, const char *path, const char *mode) {
  if (stream && path && (mode[0] != 'r' || strchr(mode, '+'))) opened(descriptor_of(stream), path, O_WRONLY);
  return stream;
}

static int made(int failed, int directory, const char *path) {
  if (stage.on && !failed) report(directory, path, 0);
  return failed;
}

static int touched(int failed, int directory, const char *path) { return failed || !is_loadable(path) ? failed : made(failed, directory, path); }

static int moved(int failed, int from_directory, const char *from, int to_directory, const char *to) {
  struct stat status = {0};
  if (!stage.on || failed) return failed;
  if (is_loadable(from) || is_loadable(to) || KERNEL(newfstatat, to_directory, to, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
    made(made(failed, from_directory, from), to_directory, to);
  return failed;
}

#define OPENERS(bits)                                                                                                                                  \
  WRAPPER(int, open##bits, const char *path, int flags, ...) {                                                                                         \
    int descriptor = -1;                                                                                                                               \
    return open_module(path, flags, &descriptor) ? descriptor : opened(NEXT(open##bits)(path, flags, CREATION_MODE), path, flags);                     \
  }                                                                                                                                                    \
  WRAPPER(int, __open##bits##_2, const char *path, int flags) {                                                                                        \
    int descriptor = -1;                                                                                                                               \
    return open_module(path, flags, &descriptor) ? descriptor : opened(NEXT(__open##bits##_2)(path, flags), path, flags);                              \
  }                                                                                                                                                    \
  WRAPPER(int, openat##bits, int at, const char *path, int flags, ...) { return opened(NEXT(openat##bits)(at, path, flags, CREATION_MODE), path, flags); } \
  WRAPPER(int, __openat##bits##_2, int at, const char *path, int flags) { return opened(NEXT(__openat##bits##_2)(at, path, flags), path, flags); }     \
  WRAPPER(int, creat##bits, const char *path, mode_t mode) { return opened(NEXT(creat##bits)(path, mode), path, O_WRONLY); }                           \
  WRAPPER(FILE *, fopen##bits, const char *path, const char *mode) { return opened_stream(NEXT(fopen##bits)(path, mode), path, mode); }                \
  WRAPPER(FILE *, freopen##bits, const char *path, const char *mode, FILE *old) { return opened_stream(NEXT(freopen##bits)(path, mode, old), path, mode); }

OPENERS()
OPENERS(64)

WRAPPER(int, mkdir, const char *path, mode_t mode) { return made(NEXT(mkdir)(path, mode), AT_FDCWD, path); }
WRAPPER(int, mkdirat, int at, const char *path, mode_t mode) { return made(NEXT(mkdirat)(at, path, mode), at, path); }
WRAPPER(int, symlink, const char *target, const char *path) { return made(NEXT(symlink)(target, path), AT_FDCWD, path); }
WRAPPER(int, symlinkat, const char *target, int at, const char *path) { return made(NEXT(symlinkat)(target, at, path), at, path); }
WRAPPER(int, link, const char *from, const char *to) { return touched(NEXT(link)(from, to), AT_FDCWD, to); }
WRAPPER(int, linkat, int from_at, const char *from, int at, const char *to, int flags) { return touched(NEXT(linkat)(from_at, from, at, to, flags), at, to); }
WRAPPER(int, unlink, const char *path) { return touched(NEXT(unlink)(path), AT_FDCWD, path); }
WRAPPER(int, unlinkat, int at, const char *path, int flags) { return touched(NEXT(unlinkat)(at, path, flags), at, path); }
WRAPPER(int, remove, const char *path) { return touched(NEXT(remove)(path), AT_FDCWD, path); }
WRAPPER(int, rename, const char *from, const char *to) { return moved(NEXT(rename)(from, to), AT_FDCWD, from, AT_FDCWD, to); }
WRAPPER(int, renameat, int from_at, const char *from, int at, const char *to) { return moved(NEXT(renameat)(from_at, from, at, to), from_at, from, at, to); }

#if __GLIBC_PREREQ(2, 28)
WRAPPER(int, renameat2, int from_at, const char *from, int at, const char *to, unsigned flags) {
  return moved(NEXT(renameat2)(from_at, from, at, to, flags), from_at, from, at, to);
}
#endif
