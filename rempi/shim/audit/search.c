/* The loader does its own search, in its own order, and shows us each candidate. So the same library wins. */
#include "../kernel.h"
#include "../staged.h"
#include "audit.h"
#include "loaded.h"
#include "tls.h"

#include <link.h>

#if defined(__x86_64__)
enum { MACHINE = EM_X86_64 };
#else
enum { MACHINE = EM_AARCH64 };
#endif

/* NULL saves the loader a system call, but leaves it with an old errno, for which it may give up the search.
 * So the first miss of a row is this path, which sets ENOENT. */
static char nowhere[] = "";

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
  (void)count;
  first_arguments = arguments;
  first_environment = environment;
}

EXPORT unsigned la_version(unsigned version) {
  greet_agent(first_environment);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader's complaints about anything else must name the original. */
static bool offer_is_library(void) {
  long descriptor = KERNEL(openat, AT_FDCWD, offered.path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  Elf64_Ehdr header = {0};
  struct stat status = {0};
  bool whole = KERNEL(read, descriptor, &header, sizeof header) == sizeof header && !KERNEL(fstat, descriptor, &status);
  KERNEL(close, descriptor);
  offered.device = status.st_dev;
  offered.inode = status.st_ino;
  return whole && after((char *)header.e_ident, ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_type == ET_DYN && header.e_machine == MACHINE;
}

static bool has_dollar(const char *text) {
  while (*text && *text != '$') text++;
  return *text;
}

/* Asks for offered.absolute. Slashes in front make room for restore_names. */
static enum verdict offer(const char *original) {
  static char copy[PATH_MAX];
  struct answer answer;
  enum verdict verdict = find_file(offered.absolute, &answer, copy);
  if (verdict != FOUND) return verdict;
  size_t length = strlen(copy), needed = strlen(offered.absolute), padding = needed > length ? needed - length : 0;
  memset(offered.path, '/', padding);
  memcpy(offered.path + padding, copy, length + 1);
  memcpy(offered.original, original, strlen(original) + 1);
  offered.identity = (struct identity){answer.inode, answer.size, answer.modified};
  offered.waits = !is_loaded(offered.identity) && !has_dollar(copy) && offer_is_library();
  return offered.waits ? FOUND : UNKNOWN;
}

/* Of the many subdirectories for kinds of processors, the directory's own listing tells. */
static bool is_in_missing_variant(char *path) {
  static const char *const variants[] = {"/glibc-hwcaps/", "/tls/", "/haswell/", "/xeon_phi/", "/avx512_1/", "/x86_64/", "/aarch64/", "/atomics/", NULL};
  for (char *rest = path; *rest; rest++)
    for (const char *const *variant = variants; *rest == '/' && *variant; variant++)
      if (after(rest, *variant) && look_up(path, rest + 1 - path) == MISSING) return true;
  return false;
}

/* After its first miss in a directory, the loader cuts the name off its buffer and calls stat, which no auditor is
 * shown. That would be some twenty calls for each directory and process. One byte turns them into stat("/") or
 * stat(""), and is put back when the loader comes with the next candidate in the same buffer. */
static struct {
  char *buffer, start[2];
} diverted;

static void divert_stat(char *candidate, bool exists) {
  enum { LOADERS_FRAMES = 1 << 16 };
  if (candidate[0] != '/' || (uintptr_t)candidate - (uintptr_t)__builtin_frame_address(0) > LOADERS_FRAMES) return;
  diverted.buffer = candidate;
  memcpy(diverted.start, candidate, sizeof diverted.start);
  candidate[exists] = 0;
}

static void undo_diversion(const char *name) {
  if (name == diverted.buffer && strlen(name) < sizeof diverted.start) diverted.buffer[strlen(name)] = diverted.start[strlen(name)];
  diverted.buffer = NULL;
}

static char *try_candidate(char *candidate, bool in_directory) {
  char *path = offered.absolute;
  if (!is_staged(candidate, path) || !is_loadable(path)) return NULL;
  bool no_directory = is_in_missing_variant(path);
  enum verdict verdict = no_directory ? MISSING : offer(candidate);
  if (verdict != MISSING) return verdict == FOUND ? offered.path : NULL;
  size_t offset = last_name(path) - path;
  if (in_directory) divert_stat(candidate, !no_directory && list(path, offset > 1 ? offset - 1 : 1)->answer.verdict != MISSING);
  return nowhere;
}

/* A name with a slash is not searched for, and the loader would keep the copy's name. */
static char *try_path(const char *name, struct link_map *caller) {
  static char expanded[PATH_MAX];
  const char *rest = after(name, "$ORIGIN/") ? after(name, "$ORIGIN") : after(name, "${ORIGIN}/") ? after(name, "${ORIGIN}") : NULL;
  if (!can_restore_names()) return NULL;
  expanded[0] = 0;
  if (rest && !(origin_of(caller) && append(expanded, origin_of(caller)))) return NULL;
  if (!append(expanded, rest ? rest : name) || has_dollar(expanded)) return NULL;
  if (is_staged(expanded, offered.absolute) && is_loadable(expanded) && offer(expanded) == FOUND) return offered.path;
  avoid_second_load(expanded);
  return NULL;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  undo_diversion(name);
  offered.waits = false;
  char *instead = NULL;
  if (flag != LA_SER_ORIG) {
    if (!(instead = try_candidate((char *)name, flag != LA_SER_CONFIG))) avoid_second_load(name);
  } else if (last_name(name) != name) {
    instead = try_path(name, (struct link_map *)*cookie);
  }
  static unsigned missed_in;
  bool missed_before = missed_in == flag;
  missed_in = instead == nowhere ? flag : 0;
  if (instead == nowhere && missed_before) return NULL;
  return instead ? instead : (char *)name;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) {
  (void)space, (void)cookie;
  bool renamed = offered.waits && !strcmp(map->l_name, offered.path);
  if (renamed) restore_names(map);
  note_loaded(map, offered.waits && !strcmp(map->l_name, offered.original));
  offered.waits = false;
  check_static_tls(map);
  return 0;
}
