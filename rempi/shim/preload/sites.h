/* Numbers the places in the program's code, and tells the agent of each. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "../tables.h"
#include "delays.h"
#include "modules.h"

#include <limits.h>

static uint32_t next_site(void) {
  static uint32_t sites;
  return __atomic_add_fetch(&sites, 1, __ATOMIC_RELAXED);
}

static uint32_t new_site(const char *file, const char *function, uintptr_t address, int line) {
  char data[PATH_MAX + 256];
  int length = snprintf(data, sizeof data, "%s%c%s", file, 0, function);
  struct event event = {.kind = EVENT_SITE, .site = next_site(), .bytes = address, .tag = line};
  unhang_emit_with_data(event, data, length < (int)sizeof data ? length : (int)sizeof data - 1);
  aim_at(event.site, address ? address : (uint64_t)line);
  return event.site;
}

static uint32_t native_site(void *caller) {
  static struct map sites;
  uint32_t site = lookup(&sites, (uintptr_t)caller);
  if (site) return site;
  struct module module = {"[generated code]", 0};
  find_module(caller, &module);
  char absolute[PATH_MAX];
  const char *path = module.path;
  if (!path[0]) path = program_path();
  else if (realpath(path, absolute)) path = absolute;
  return cache(&sites, (uintptr_t)caller, new_site(path, "", (uintptr_t)caller - module.bias, 0));
}

/* The site of a frame, or of a path, when it is reached through another.
 * A recursion can have new paths without end, so beyond a limit the frame stands alone. */
static uint32_t site_within(uint32_t outer, uint32_t frame) {
  enum { MOST_PATHS = 1 << 16 };
  static struct map sites;
  static uint32_t paths;
  uint64_t key = (uint64_t)outer << 32 | frame;
  lock();
  uint32_t site = map_get(&sites, key);
  if (!site && paths >= MOST_PATHS) {
    bool is_first = paths == MOST_PATHS;
    paths = MOST_PATHS + 1;
    unlock();
    if (is_first) unhang_warn("a rank has reached MPI through over 65,536 different callers; further call paths lack their outer frames");
    return frame;
  }
  if (!site) {
    paths++;
    site = next_site();
    map_put(&sites, key, site);
    aim_as_at(site, frame);
    unhang_write_note(&(struct event){.kind = EVENT_SITE, .site = site, .comm = frame, .back = outer});
  }
  unlock();
  return site;
}
