/* Notes the exception that Python handles during an MPI call, and the line at which a script exits.
 * mpi4py calls MPI_Finalize only once the interpreter is gone, and with it every trace of that line. */
#pragma once
#include "../rank.h"
#include "../tables.h"
#include "call_paths.h"
#include "exceptions.h"
#include "incidents.h"
#include "python.h"
#include "sites.h"

#include <limits.h>

#define EXCEPTION_FUNCTIONS(X)                        \
  X(void, PyErr_GetExcInfo, void **, void **, void **) \
  X(const char *, PyExceptionClass_Name, void *)      \
  X(void *, PySys_GetObject, const char *)            \
  X(void *, PyObject_Type, void *)                    \
  X(int, PyType_IsSubtype, void *, void *)            \
  X(void *, PyType_GetSlot, void *, int)              \
  X(long, PyLong_AsLong, void *)

#define EXCEPTION_OBJECTS(X) X(_Py_NoneStruct) X(PyBaseObject_Type) X(PyCFunction_Type) X(PyLong_Type) X(PyExc_SystemExit)

#define DECLARE_OBJECT(name) void *name;
static struct { EXCEPTION_FUNCTIONS(DECLARE) EXCEPTION_OBJECTS(DECLARE_OBJECT) } cpython;

static bool is_instance(void *object, void *wanted) {
  void *type = cpython.PyObject_Type(object);
  bool is = cpython.PyType_IsSubtype(type, wanted);
  python.Py_DecRef(type);
  return is;
}

static long number_of(void *object, const char *attribute) {
  void *number = python.PyObject_GetAttrString(object, attribute);
  long value = number && is_instance(number, cpython.PyLong_Type) ? cpython.PyLong_AsLong(number) : 0;
  python.Py_DecRef(number);
  return value;
}

/* The program's own error state is kept from what is done here. */
struct python_error {
  void *type, *value, *traceback;
};

static struct python_error set_error_aside(void) {
  struct python_error error;
  python.PyErr_Fetch(&error.type, &error.value, &error.traceback);
  return error;
}

static void put_error_back(struct python_error error) { python.PyErr_Restore(error.type, error.value, error.traceback); }

/* The frame has moved on to its handler, so the line is the traceback's. */
static uint32_t site_of_entry(void *traceback) {
  static struct map sites;
  void *frame = python.PyObject_GetAttrString(traceback, "tb_frame");
  if (!frame) return 0;
  void *code = python.PyFrame_GetCode(frame);
  python.Py_DecRef(frame);
  int line = number_of(traceback, "tb_lineno");
  uint64_t key = mix(mix(0, (uintptr_t)code), line);
  uint32_t site = lookup(&sites, key);
  if (site) {
    python.Py_DecRef(code);
    return site;
  }
  /* The reference to code is kept, so that no other object gets its address. */
  char absolute[PATH_MAX];
  const char *file = text_of(code, "co_filename");
  return cache(&sites, key, new_site(realpath(file, absolute) ? absolute : file, text_of(code, "co_name"), 0, line));
}

static uint32_t site_of_traceback(void *traceback) {
  uint32_t site = 0;
  python.Py_IncRef(traceback);
  for (int depth = 0; depth < PATH_FRAMES && traceback && traceback != cpython._Py_NoneStruct; depth++) {
    uint32_t entry = site_of_entry(traceback);
    if (!entry) break;
    site = site ? site_within(site, entry) : entry;
    void *next = python.PyObject_GetAttrString(traceback, "tb_next");
    python.Py_DecRef(traceback);
    traceback = next;
  }
  python.Py_DecRef(traceback);
  return site;
}

static void follow_handled_exception(void) {
  static void *known; /* only compared */
  struct python_error handled;
  cpython.PyErr_GetExcInfo(&handled.type, &handled.value, &handled.traceback);
  exception.python_has_it = handled.value && handled.value != cpython._Py_NoneStruct;
  bool is_new = handled.value != known || exception.stage != EXCEPTION_TOLD;
  if (exception.python_has_it && is_new) {
    struct python_error error = set_error_aside();
    begin_exception(site_of_traceback(handled.traceback), cpython.PyExceptionClass_Name(handled.type), NULL);
    put_error_back(error);
    known = handled.value;
  }
  python.Py_DecRef(handled.type);
  python.Py_DecRef(handled.value);
  python.Py_DecRef(handled.traceback);
}

/* Python has no hook for an exit. So the C functions behind sys.exit and SystemExit are exchanged, which no script can see. */
static struct {
  void *(*exit)(void *module, void *const *arguments, ssize_t count);
  int (*init)(void *object, void *arguments, void *keywords);
  void (*dealloc)(void *object);
  bool awaits_object; /* before 3.12, sys.exit makes its exception only if a handler needs it */
  void *object;       /* the exception of the exit that was noted */
} system_exit;

/* The code is what sys.exit takes, or NULL. */
static void note_python_exit(const char *how, void *code) {
  int saved = errno;
  self.depth++;
  struct python_error error = set_error_aside();
  bool has_code = code && code != cpython._Py_NoneStruct;
  bool is_number = has_code && is_instance(code, cpython.PyLong_Type);
  long status = is_number ? cpython.PyLong_AsLong(code) : has_code;
  char text[64];
  if (is_number) snprintf(text, sizeof text, "%s(%ld)", how, status);
  else snprintf(text, sizeof text, "%s(%s)", how, has_code ? "..." : "");
  struct call_path path = {0};
  python_path(&path, NULL);
  note_incident(INCIDENT_EXIT, (struct event){.site = site_of_path(&path), .tag = status & 255}, text);
  put_error_back(error);
  self.depth--;
  errno = saved;
}

static bool follows_exits(void) { return may_note_incident() && is_main_thread(); }

static void *on_sys_exit(void *module, void *const *arguments, ssize_t count) {
  if (follows_exits() && count <= 1) {
    note_python_exit("sys.exit", count ? arguments[0] : NULL);
    system_exit.awaits_object = true;
    system_exit.object = NULL;
  }
  return system_exit.exit(module, arguments, count);
}

static int on_new_system_exit(void *object, void *arguments, void *keywords) {
  int result = system_exit.init(object, arguments, keywords);
  if (result || !follows_exits()) return result;
  if (!system_exit.awaits_object) {
    struct python_error error = set_error_aside();
    void *code = python.PyObject_GetAttrString(object, "code");
    put_error_back(error);
    note_python_exit("SystemExit", code);
    python.Py_DecRef(code);
  }
  system_exit.awaits_object = false;
  system_exit.object = object;
  return result;
}

/* One that ends the script outlives all its frames. */
static void on_end_of_system_exit(void *object) {
  bool was_noted = object == system_exit.object;
  if (was_noted) system_exit.object = NULL;
  system_exit.dealloc(object);
  if (!was_noted || !follows_exits()) return;
  struct python_error error = set_error_aside();
  if (python.PyEval_GetFrame()) note_incident(INCIDENT_EXIT_CAUGHT, (struct event){0}, "");
  put_error_back(error);
}

/* Returns where a type keeps a slot, or NULL. Before 3.10, Python does not tell the slots of its own types. */
static void **find_slot(void *type, int slot) {
  enum { WORDS_OF_TYPE = 48 };
  void *function = cpython.PyType_GetSlot(type, slot);
  for (void **word = type; function && word < (void **)type + WORDS_OF_TYPE; word++)
    if (*word == function) return word;
  return NULL;
}

static void watch_exits(void) {
  enum { TP_DEALLOC = 52, TP_INIT = 60, METH_FASTCALL = 0x80 };
  struct method {
    const char *name;
    void *function;
    int flags;
    const char *documentation;
  };
  static struct method ours;
  void *type = *(void **)cpython.PyExc_SystemExit;
  void **init = find_slot(type, TP_INIT), **dealloc = find_slot(type, TP_DEALLOC);
  void *function = cpython.PySys_GetObject("exit");
  long header = number_of(cpython.PyBaseObject_Type, "__basicsize__");
  if (!init || !dealloc || !function || header <= 0 || !is_instance(function, cpython.PyCFunction_Type)) return;
  struct method **method = (struct method **)((char *)function + header);
  if ((*method)->flags != METH_FASTCALL || strcmp((*method)->name, "exit")) return;
  system_exit.exit = (*method)->function;
  system_exit.init = *init;
  system_exit.dealloc = *dealloc;
  ours = **method;
  ours.function = on_sys_exit;
  *method = &ours;
  *init = on_new_system_exit;
  *dealloc = on_end_of_system_exit;
}

/* For each MPI call from Python, with the interpreter's lock. */
static void follow_python(void) {
  static enum { UNTRIED, FOUND, MISSING } api;
  if (!is_main_thread()) return;
  if (api == UNTRIED) {
    bool found = true;
#define FIND_OBJECT(name) found = found && (cpython.name = dlsym(RTLD_DEFAULT, #name));
#define FIND_FUNCTION(result, name, ...) FIND_OBJECT(name)
    EXCEPTION_FUNCTIONS(FIND_FUNCTION)
    EXCEPTION_OBJECTS(FIND_OBJECT)
    api = found ? FOUND : MISSING;
    struct python_error error = set_error_aside();
    if (found) watch_exits();
    put_error_back(error);
  }
  if (api == FOUND) follow_handled_exception();
}
