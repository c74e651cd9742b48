/* Numbers the places from which the program calls MPI. */
#include "preload.h"

#include <unwind.h>

static uint32_t new_site(const char *file, const char *function, uintptr_t address, int line) {
  static uint32_t sites;
  char data[PATH_MAX + 256];
  int length = snprintf(data, sizeof data, "%s%c%s", file, 0, function);
  struct event event = {.kind = EVENT_SITE, .site = __atomic_add_fetch(&sites, 1, __ATOMIC_RELAXED), .bytes = address, .tag = line};
  unhang_emit_with_data(event, data, length < (int)sizeof data ? length : (int)sizeof data - 1);
  return event.site;
}

static uint32_t native_site(void *caller) {
  uint32_t site = known_caller(caller) >> ORIGIN_BITS;
  if (site) return site;
  struct module module = {"[generated code]", 0};
  find_module(caller, &module);
  char absolute[PATH_MAX];
  const char *path = !module.path[0] ? program_path() : realpath(module.path, absolute) ? absolute : module.path;
  site = new_site(path, "", (uintptr_t)caller - module.bias, 0);
  uint64_t known = (uint64_t)site << ORIGIN_BITS | unhang_origin(caller);
  lock();
  map_put(&rank.callers, (uintptr_t)caller, known);
  unlock();
  return site;
}

static _Unwind_Reason_Code find_program_frame(struct _Unwind_Context *frame, void *found) {
  void *address = (void *)_Unwind_GetIP(frame);
  if (!address) return _URC_END_OF_STACK;
  enum origin origin = unhang_origin(address);
  if (origin == FROM_MPI || origin == FROM_BINDING) return _URC_NO_REASON;
  *(void **)found = address;
  return _URC_END_OF_STACK;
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
  uint32_t site = 0;
  if (unhang_origin(caller) == FROM_BINDING) {
    if (is_in_mpi4py(caller)) site = python_site();
    if (!site) _Unwind_Backtrace(find_program_frame, &caller);
  }
  if (!site) site = native_site(caller);
  errno = saved;
  return site;
}
