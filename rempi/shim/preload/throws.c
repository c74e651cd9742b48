/* Notes the line of each C++ throw. By the time that a destructor or a handler calls MPI, it has left the stack. */
#include "../rank.h"
#include "../tables.h"
#include "exceptions.h"
#include "incidents.h"
#include "modules.h"

struct cxx_type {
  const void *virtual_table;
  const char *name;
};

typedef void cxx_throw(void *object, struct cxx_type *type, void (*destroy)(void *));

/* What the loader would have bound the caller to. Python gives each extension a scope, perhaps with a C++ runtime of its own. */
static void *runtime_function(void *caller, const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  struct module module;
  void *handle = !found && find_module(caller, &module) ? dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (handle) {
    found = dlsym(handle, name);
    dlclose(handle);
  }
  if (!found || same_module(found, (void *)runtime_function)) return find_definition(name);
  dlerror();
  return found;
}

/* A runtime in the global scope serves all callers. */
static cxx_throw *global_throw;
static void *global_exceptions;

/* A lookup takes the loader's lock, which a thread may hold while it waits for the one that throws. */
__attribute__((constructor)) static void find_global_throw(void) {
  global_throw = dlsym(RTLD_NEXT, "__cxa_throw");
  global_exceptions = dlsym(RTLD_NEXT, "__cxa_get_globals");
  dlerror();
}

static cxx_throw *throw_for(void *caller) {
  static __thread struct {
    void *caller;
    cxx_throw *next;
  } latest __attribute__((tls_model("initial-exec")));
  if (global_throw) return global_throw;
  if (latest.caller != caller) latest.next = runtime_function(caller, "__cxa_throw");
  latest.caller = caller;
  return latest.next;
}

static void note_throw(void *caller, cxx_throw *next, const struct cxx_type *type) {
  static cxx_throw *runtime;
  static const struct cxx_exceptions *exceptions;
  if (runtime != next) {
    struct cxx_exceptions *(*of_thread)(void) = global_exceptions ?: runtime_function(caller, "__cxa_get_globals");
    exceptions = of_thread ? of_thread() : NULL;
    runtime = next;
  }
  if (exceptions) begin_exception(unhang_native_site(NULL), type->name, exceptions);
}

EXPORT void __cxa_throw(void *object, struct cxx_type *type, void (*destroy)(void *)) {
  int saved = errno;
  bool is_noted = !self.depth && rank.needed && may_note_incident() && is_main_thread();
  self.depth++;
  cxx_throw *next = throw_for(CALLER);
  if (is_noted) note_throw(CALLER, next, type);
  self.depth--;
  errno = saved;
  next(object, type, destroy);
  __builtin_unreachable();
}
