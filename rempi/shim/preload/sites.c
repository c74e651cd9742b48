/* Numbers the places from which the program calls MPI. */
#include "preload.h"

#include <unwind.h>

#include "paths.h"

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
  /* With call paths an address alone is no call's site, so the wrappers must not find a number for it. */
  static struct map frames;
  struct map *numbers = rank.shared->call_paths ? &frames : &rank.callers;
  lock();
  uint32_t site = map_get(numbers, (uintptr_t)caller) >> ORIGIN_BITS;
  unlock();
  if (site) return site;
  struct module module = {"[generated code]", 0};
  find_module(caller, &module);
  char absolute[PATH_MAX];
  const char *path = !module.path[0] ? program_path() : realpath(module.path, absolute) ? absolute : module.path;
  site = new_site(path, "", (uintptr_t)caller - module.bias, 0);
  uint64_t known = (uint64_t)site << ORIGIN_BITS | unhang_origin(caller);
  lock();
  map_put(numbers, (uintptr_t)caller, known);
  unlock();
  return site;
}

static _Unwind_Reason_Code add_program_frame(struct _Unwind_Context *frame, void *path) {
  void *address = (void *)_Unwind_GetIP(frame);
  if (!address) return _URC_END_OF_STACK;
  enum origin origin = unhang_origin(address);
  return origin == FROM_MPI || origin == FROM_BINDING || extend_path(path, native_site(address)) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The site of a frame when it is reached through another. */
static uint32_t site_within(uint32_t outer, uint32_t frame) {
  static struct map sites;
  uint64_t key = (uint64_t)outer << 32 | frame;
  lock();
  uint32_t site = map_get(&sites, key);
  if (!site) {
    map_put(&sites, key, site = next_site());
    aim_as_at(site, frame);
    emit_locked((struct event){.kind = EVENT_SITE, .site = site, .comm = frame, .back = outer});
  }
  unlock();
  return site;
}

static bool is_in_mpi4py(void *caller) {
  static struct map answers;
  lock();
  uint64_t answer = map_get(&answers, (uintptr_t)caller);
  unlock();
  if (answer) return answer == 2;
  struct module module;
  bool inside = find_module(caller, &module) && strstr(module.path, "/mpi4py/");
  lock();
  map_put(&answers, (uintptr_t)caller, 1 + inside);
  unlock();
  return inside;
}

uint32_t unhang_site(void *caller) {
  int saved = errno;
  struct call_path path;
  path.length = path.visited = 0;
  bool binding = unhang_origin(caller) == FROM_BINDING;
  if (binding && is_in_mpi4py(caller)) python_path(&path);
  if (!path.length && (binding || extend_path(&path, native_site(caller)))) _Unwind_Backtrace(add_program_frame, &path);
  uint32_t site = path.length ? path.frames[--path.length] : native_site(caller);
  while (path.length) site = site_within(site, path.frames[--path.length]);
  errno = saved;
  return site;
}
