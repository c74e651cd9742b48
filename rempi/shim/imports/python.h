/* Answers the calls that Python's import system makes, and no others: the program's own always reach the
 * file system. Python keeps the paths that it asked for, so __file__ is the original's. */
#pragma once
#include "../interpose.h"
#include "../staged.h"

#include <dirent.h>
#include <link.h>

static struct {
  int (*Py_IsInitialized)(void);
  void *(*PyGILState_GetThisThreadState)(void), *(*PyInterpreterState_Head)(void), *(*PyInterpreterState_Next)(void *);
  int (*PyGILState_Ensure)(void);
  void (*PyGILState_Release)(int);
  void *(*PyEval_GetGlobals)(void), *(*PyDict_GetItemString)(void *, const char *);
  uintptr_t start, end; /* of its code */
} python;

static int find_interpreter(struct dl_phdr_info *info, size_t size, void *landmark) {
  (void)size;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (segment->p_type != PT_LOAD || (uintptr_t)landmark - start >= segment->p_memsz) continue;
    python.start = start;
    python.end = start + segment->p_memsz;
    return 1;
  }
  return 0;
}

/* Only an interpreter that is there from the start is found: dlsym is not safe in every caller of open. */
__attribute__((constructor)) static void find_python(void) {
#define FIND(name) (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name))
  if (FIND(Py_IsInitialized) && FIND(PyGILState_GetThisThreadState) && FIND(PyInterpreterState_Head) && FIND(PyInterpreterState_Next) &&
      FIND(PyGILState_Ensure) && FIND(PyGILState_Release) && FIND(PyEval_GetGlobals) && FIND(PyDict_GetItemString))
    dl_iterate_phdr(find_interpreter, (void *)python.PyEval_GetGlobals);
  dlerror();
}

static bool is_interpreter(void *caller) { return (uintptr_t)caller >= python.start && (uintptr_t)caller < python.end; }

/* The interpreter has let go of its lock for this call, and would take it again right after. */
static bool is_importing(void) {
  static bool has_started;
  if (!python.Py_IsInitialized()) return !has_started; /* it looks for its own library */
  has_started = true;
  if (!python.PyGILState_GetThisThreadState() || python.PyInterpreterState_Next(python.PyInterpreterState_Head())) return false;
  int state = python.PyGILState_Ensure();
  void *globals = python.PyEval_GetGlobals();
  bool in_importlib = globals && python.PyDict_GetItemString(globals, "_path_stat") && python.PyDict_GetItemString(globals, "FileFinder");
  python.PyGILState_Release(state);
  return in_importlib;
}

/* Guards the listings. Nobody waits for it, so neither fork nor a signal can make that hang. */
static bool listings_taken;

static bool begin_import(const char *path, char *absolute) {
  return is_staged(path, absolute) && is_importing() && !__atomic_test_and_set(&listings_taken, __ATOMIC_ACQUIRE);
}

static enum verdict end_import(enum verdict verdict) {
  __atomic_clear(&listings_taken, __ATOMIC_RELEASE);
  if (verdict == MISSING) errno = ENOENT;
  return verdict;
}

__attribute__((noinline)) static enum verdict open_copy(const char *path, int flags, int *descriptor) {
  char absolute[PATH_MAX], copy[PATH_MAX];
  struct answer answer;
  if (!begin_import(path, absolute)) return UNKNOWN;
  enum verdict verdict = find_file(absolute, &answer, copy);
  if (verdict == FOUND && (*descriptor = KERNEL(openat, AT_FDCWD, copy, flags)) < 0) verdict = UNKNOWN;
  return end_import(verdict);
}

/* Returns UNKNOWN, or MISSING with errno set, or FOUND with a descriptor of the copy. */
static enum verdict open_module(const char *path, int flags, int *descriptor) {
  bool is_module = python.end && path && (flags & ~O_CLOEXEC) == O_RDONLY && (ends_in(path, ".py") || ends_in(path, ".pyc"));
  return is_module ? open_copy(path, flags, descriptor) : UNKNOWN;
}

/* The import system reads only the kind, the size and the time. */
__attribute__((noinline)) static enum verdict stat_module(const char *path, struct stat *status) {
  char absolute[PATH_MAX];
  struct answer answer = {UNKNOWN};
  if (!begin_import(path, absolute)) return UNKNOWN;
  enum verdict verdict = is_loadable(absolute) ? find_file(absolute, &answer, NULL) : (answer = list(absolute, strlen(absolute))->answer).verdict;
  struct timespec modified = {answer.modified / 1000000000, answer.modified % 1000000000};
  if ((int64_t)answer.modified < 0) verdict = UNKNOWN;
  if (verdict == FOUND) *status = (struct stat){.st_mode = answer.mode, .st_ino = answer.inode, .st_nlink = 1, .st_size = answer.size, .st_mtim = modified};
  return end_import(verdict);
}

/* C libraries have either of the two names, and programs call the one of theirs. */
#define STAT(name, arguments, ...)                                                          \
  WRAPPER(int, name, __VA_ARGS__) {                                                         \
    enum verdict verdict = is_interpreter(CALLER) ? stat_module(path, status) : UNKNOWN;    \
    if (verdict) return verdict == FOUND ? 0 : -1;                                          \
    if (NEXT(name)) return NEXT(name) arguments;                                            \
    return fstatat(AT_FDCWD, path, status, 0);                                              \
  }

STAT(stat, (path, status), const char *path, struct stat *status)
STAT(stat64, (path, status), const char *path, struct stat *status)
STAT(__xstat, (version, path, status), int version, const char *path, struct stat *status)
STAT(__xstat64, (version, path, status), int version, const char *path, struct stat *status)

/* One at a time: os.listdir reads and closes it at once. The handle is a real one, of /. */
static struct {
  DIR *handle;
  char *names, *next, *end;
  struct dirent64 entry;
} listed;

WRAPPER(DIR *, opendir, const char *path);

__attribute__((noinline)) static DIR *open_listing(const char *path) {
  char absolute[PATH_MAX];
  if (!begin_import(path, absolute)) return NULL;
  const struct listing *listing = list(absolute, strlen(absolute));
  DIR *handle = NULL;
  if (listing->answer.verdict == FOUND && !load(listed.handle) && (listed.names = malloc(listing->answer.length + 1))) {
    listed.next = memcpy(listed.names, names_of(listing), listing->answer.length);
    listed.end = listed.names + listing->answer.length;
    if ((handle = NEXT(opendir)("/"))) store(listed.handle, handle);
    else free(listed.names);
  }
  end_import(UNKNOWN);
  return handle;
}

DIR *wrapped_opendir(const char *path) {
  DIR *handle = is_interpreter(CALLER) ? open_listing(path) : NULL;
  return handle ? handle : NEXT(opendir)(path);
}

static struct dirent64 *next_listed(void) {
  if (listed.next == listed.end) return NULL;
  snprintf(listed.entry.d_name, sizeof listed.entry.d_name, "%s", listed.next);
  listed.next += strlen(listed.next) + 1;
  return &listed.entry;
}

static bool is_listed(DIR *handle) { return handle && handle == load(listed.handle); }

WRAPPER(struct dirent64 *, readdir, DIR *handle) { return is_listed(handle) ? next_listed() : NEXT(readdir)(handle); }
WRAPPER(struct dirent64 *, readdir64, DIR *handle) { return is_listed(handle) ? next_listed() : NEXT(readdir64)(handle); }

WRAPPER(int, closedir, DIR *handle) {
  if (is_listed(handle)) {
    free(listed.names);
    store(listed.handle, NULL);
  }
  return NEXT(closedir)(handle);
}
