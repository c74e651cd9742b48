/* Makes a copy pass for its original. Two of the fields for that are private to the loader; they are found
 * by their known contents, not by an offset. */
#pragma once
#include "../kernel.h"
#include "../staged.h"
#include "audit.h"

#include <link.h>

/* What a file is on any host. */
struct identity {
  uint64_t inode, size, modified;
};

/* The copy that the loader was last sent to. */
static struct {
  bool waits;
  char original[PATH_MAX], absolute[PATH_MAX], path[PATH_MAX];
  struct identity identity;
  uint64_t device, inode; /* the copy's own */
} offered;

enum { MOST_LOADED = 8192, PRIVATE_WORDS = 160, FIRST_PRIVATE = sizeof(struct link_map) / sizeof(void *) };

static struct loaded {
  struct link_map *map;
  struct identity identity;
  uint64_t *file; /* of a copy: the device and inode by which the loader knows it */
} loaded[MOST_LOADED];
static int loaded_count, copies;
static size_t origin_word; /* where a link_map points to its $ORIGIN */

static bool is_directory_of(const char *text, const char *path) {
  size_t length = last_name(path) - 1 - path;
  for (size_t i = 0; i <= length; i++)
    if (((i == 0 || (uintptr_t)(text + i) % 4096 == 0) && !is_readable((void *)((uintptr_t)(text + i) & ~7UL))) || text[i] != (i < length ? path[i] : 0)) return false;
  return true;
}

static void find_origin_word(struct link_map *map) {
  char **words = (char **)map;
  if (map->l_name[0] != '/' || last_name(map->l_name) == map->l_name + 1) return;
  for (size_t i = FIRST_PRIVATE; i < PRIVATE_WORDS && !origin_word && is_readable(words + i); i++)
    if (is_directory_of(words[i], map->l_name)) origin_word = i;
}

static bool can_restore_names(void) { return origin_word; }

static const char *origin_of(struct link_map *map) {
  static char program[PATH_MAX];
  const char *origin = ((char **)map)[origin_word];
  if (origin || map->l_name[0]) return origin == (char *)-1 ? NULL : origin;
  if (!program[0] && KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) > 0) program[last_name(program) - 1 - program] = 0;
  return program[0] ? program : NULL;
}

/* Both strings are as long as the copy's path, and the loader will free them. */
static void restore_names(struct link_map *map) {
  char *origin = ((char **)map)[origin_word];
  if (is_directory_of(origin, map->l_name)) {
    size_t length = last_name(offered.absolute) - 1 - offered.absolute;
    memcpy(origin, offered.absolute, length + 1);
    origin[length ? length : 1] = 0;
  }
  memcpy(map->l_name, offered.original, strlen(offered.original) + 1);
}

static struct identity identity_of(const struct stat *status) {
  return (struct identity){status->st_ino, status->st_size, status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec};
}

static struct loaded *find_loaded(struct identity wanted) {
  for (struct loaded *each = loaded; each < loaded + loaded_count; each++)
    if (each->identity.inode == wanted.inode && each->identity.size == wanted.size && each->identity.modified == wanted.modified) return each;
  return NULL;
}

static bool is_loaded(struct identity identity) { return find_loaded(identity); }

/* The loader is about to open an original. If it has that file's copy, it must take the two for one. */
static void avoid_second_load(const char *path) {
  struct stat status = {0};
  struct loaded *same = copies && !KERNEL(newfstatat, AT_FDCWD, path, &status) ? find_loaded(identity_of(&status)) : NULL;
  if (!same || !same->file) return;
  same->file[0] = status.st_dev;
  same->file[1] = status.st_ino;
}

static void note_loaded(struct link_map *map, bool is_copy) {
  if (!stage.on && !is_copy) return;
  if (!origin_word) find_origin_word(map);
  struct loaded entry = {map, offered.identity, NULL};
  struct stat status = {0};
  uint64_t *words = (uint64_t *)map;
  if (is_copy) {
    copies++;
    for (size_t i = origin_word ? origin_word : FIRST_PRIVATE; i < PRIVATE_WORDS && !entry.file && is_readable(words + i + 1); i++)
      if (words[i] == offered.device && words[i + 1] == offered.inode) entry.file = words + i;
  } else if (KERNEL(newfstatat, AT_FDCWD, map->l_name, &status)) {
    return;
  } else {
    entry.identity = identity_of(&status);
  }
  if (loaded_count < MOST_LOADED) loaded[loaded_count++] = entry;
  if (loaded_count == MOST_LOADED) stage.on = false;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
  for (int i = loaded_count - 1; i >= 0; i--)
    if (loaded[i].map == (struct link_map *)*cookie) loaded[i] = loaded[--loaded_count];
  return 0;
}
