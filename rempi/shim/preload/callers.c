/* Finds the place from which the program called MPI, also through a language binding. */
#include "../rank.h"
#include "../tables.h"
#include "call_paths.h"
#include "modules.h"
#include "python.h"
#include "sites.h"

#include <unwind.h>

static _Unwind_Reason_Code add_program_frame(struct _Unwind_Context *frame, void *path) {
  void *address = (void *)_Unwind_GetIP(frame);
  if (!address) return _URC_END_OF_STACK;
  enum origin origin = unhang_origin(address);
  if (origin == FROM_MPI || origin == FROM_BINDING) return _URC_NO_REASON;
  bool wants_more = extend_path(path, native_site(address));
  return wants_more ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_in_mpi4py(void *caller) {
  enum { OUTSIDE = 1, INSIDE };
  static struct map answers;
  uint64_t answer = lookup(&answers, (uintptr_t)caller);
  if (answer) return answer == INSIDE;
  struct module module;
  bool inside = find_module(caller, &module) && strstr(module.path, "/mpi4py/");
  cache(&answers, (uintptr_t)caller, inside ? INSIDE : OUTSIDE);
  return inside;
}

uint32_t unhang_site(void *caller) {
  int saved = errno;
  struct call_path path; /* its frames are not cleared, since Python comes here for every call */
  path.length = path.visited = 0;
  bool binding = unhang_origin(caller) == FROM_BINDING;
  if (binding && is_in_mpi4py(caller)) python_path(&path);
  bool wants_stack = binding ? !path.length : extend_path(&path, native_site(caller));
  if (wants_stack) _Unwind_Backtrace(add_program_frame, &path);
  uint32_t site = path.length ? site_of_path(&path) : native_site(caller);
  errno = saved;
  return site;
}
