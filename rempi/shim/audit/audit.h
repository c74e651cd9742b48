/* The auditor (see rtld-audit(7)) leads the loader's searches to copies on this host. It is built
 * as one translation unit without a C library. The loader calls it under its own lock. */
#pragma once
#include "../staged.h"

#include <link.h>

#define EXPORT __attribute__((visibility("default")))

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

static char **first_arguments, **first_environment;

static bool is_readable(const void *address);
static bool can_restore_names(void);
static const char *origin_of(struct link_map *map);
static void restore_names(struct link_map *map);
static bool is_loaded(struct identity identity);
static void avoid_second_load(const char *path);
static void note_loaded(struct link_map *map, bool is_copy);
static void check_static_tls(struct link_map *map);
