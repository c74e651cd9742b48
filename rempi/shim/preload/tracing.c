/* What both tracers of file accesses need, that of POSIX and that of MPI-IO: where an access comes from, and which file it is to. */
#include "../access.h"
#include "../rank.h"
#include "../tables.h"
#include "call_paths.h"
#include "modules.h"
#include "python.h"
#include "sites.h"
#include "system.h"
#include "unwinding.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum frame_role { FRAME_SKIPPED = 1, FRAME_MPI, FRAME_INTERPRETER, FRAME_LIBRARY, FRAME_OWN };

static enum frame_role find_role(void *address) {
  static const char *const skipped[] = {"libunhang", "libstdc++.", "libc++.", "libgfortran", NULL};
  struct module module = {"", 0};
  find_module(address, &module);
  const char *path = module.path[0] ? module.path : program_path();
  const char *name = base_name(path);
  enum origin origin = unhang_origin(address);
  if (origin == FROM_RUNTIME || origin == FROM_BINDING || starts_with_any(name, skipped)) return FRAME_SKIPPED;
  if (origin == FROM_MPI) return FRAME_MPI;
  if (is_interpreter(&module)) return FRAME_INTERPRETER;
  return strstr(path, "/lib/python") || strstr(name, "libhdf5") ? FRAME_LIBRARY : FRAME_OWN;
}

static enum frame_role role_of(void *address) {
  static struct map roles;
  return lookup(&roles, (uintptr_t)address) ?: cache(&roles, (uintptr_t)address, find_role(address));
}

/* The whole stack is wanted, since only symbols tell a statically linked HDF5 from the program. It returns the last frame's role. */
SLOW enum frame_role unwind_access(struct call_path *path) {
  struct walk walk = begin_walk();
  enum frame_role role = FRAME_SKIPPED;
  for (int visited = 0; visited < MOST_VISITS && path->length < PATH_FRAMES && step_out(&walk); visited++) {
    role = role_of((void *)walk.address);
    if (role == FRAME_MPI || role == FRAME_INTERPRETER) break;
    if (role != FRAME_SKIPPED) extend_path(path, native_site((void *)walk.address));
  }
  return role;
}

static uint32_t number_origin(const char *function, uint16_t mpi_call, uint32_t native, uint32_t script) {
  static struct map origins;
  static uint32_t numbered;
  uint64_t key = mix(mix(0, (uintptr_t)function), (uint64_t)native << 32 | script);
  uint32_t origin = lookup(&origins, key);
  if (origin) return origin;
  struct event event = access_event(NOTE_ORIGIN, __atomic_add_fetch(&numbered, 1, __ATOMIC_RELAXED), 0, 0);
  event.comm = native;
  event.poster = script;
  event.tag = mpi_call;
  unhang_emit_with_data(event, function, strlen(function));
  return cache(&origins, key, event.site);
}

uint32_t unhang_access_origin(const char *function, uint16_t mpi_call, void *caller) {
  if (caller && role_of(caller) == FRAME_OWN) return number_origin(function, mpi_call, native_site(caller), 0);
  struct call_path native = {0}, script = {0};
  enum frame_role last = unwind_access(&native);
  if (last == FRAME_MPI && !native.length && !mpi_call) return 0;
  if (last == FRAME_INTERPRETER) python_path(&script, NULL);
  return number_origin(function, mpi_call, site_of_path(&native), site_of_path(&script));
}

/* A file handle holds the inode's generation, and on a network file system is alike on all hosts. */
static uint64_t hash_of_handle(int descriptor) {
  union {
    struct file_handle handle;
    char space[sizeof(struct file_handle) + MAX_HANDLE_SZ];
  } room = {.handle.handle_bytes = MAX_HANDLE_SZ};
  int mount;
  if (name_to_handle_at(descriptor, "", &room.handle, &mount, AT_EMPTY_PATH)) return 0;
  uint64_t hash = 1;
  for (unsigned i = 0; i < room.handle.handle_bytes; i++) hash = mix(hash, room.handle.f_handle[i]);
  return hash;
}

static uint64_t birth_of(UNUSED int descriptor) {
#if __GLIBC_PREREQ(2, 28)
  struct statx status;
  if (!statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status) && (status.stx_mask & STATX_BTIME))
    return (uint64_t)status.stx_btime.tv_sec * NS + status.stx_btime.tv_nsec;
#endif
  return 0;
}

bool unhang_identify_file(int descriptor, bool read_only, struct event owner) {
  static const char *const no_files[] = {"/proc/", "/sys/", "/memfd:", NULL};
  static const char *const installed[] = {"/etc/", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/share/", NULL};
  struct {
    struct file_identity identity;
    char path[PATH_MAX];
  } file = {0};
  struct stat status;
  struct statfs filesystem;
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (fstat(descriptor, &status) || !S_ISREG(status.st_mode)) return false;
  if (fstatfs(descriptor, &filesystem)) return false;
  if (readlink(link, file.path, PATH_MAX - 1) < 0) return false;
  if (starts_with_any(file.path, no_files) || strstr(file.path, "/__pycache__/")) return false;
  if (read_only && (starts_with_any(file.path, installed) || strstr(file.path, "/lib/python"))) return false;
  file.identity = (struct file_identity){(uint32_t)filesystem.f_type, status.st_dev, status.st_ino, hash_of_handle(descriptor), birth_of(descriptor)};
  unhang_emit_with_data(owner, &file, sizeof file.identity + strlen(file.path));
  return true;
}

/* A program may open its files before it starts MPI. A child that it forks is no rank. */
bool unhang_attach_if_rank(void) {
  static bool tried;
  if (!tried && !rank.head && may_become_rank()) unhang_attach();
  tried = true;
  return rank.recording;
}
