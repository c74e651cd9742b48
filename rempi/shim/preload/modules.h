/* Finds the program and the libraries that the process has loaded, and what they define. */
#pragma once
#include "../rank.h"

#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

struct module {
  const char *path;
  uintptr_t bias;
};

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (!strncmp(text, *prefixes, strlen(*prefixes))) return true;
  return false;
}

static const char *program_path(void) {
  static char path[PATH_MAX];
  if (path[0]) return path;
  ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
  return length < 0 ? (const char *)getauxval(AT_EXECFN) : path;
}

struct search {
  uintptr_t address;
  struct module *module;
};

static int holds_address(struct dl_phdr_info *info, UNUSED size_t size, void *data) {
  struct search *search = data;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    bool holds = segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
    if (!holds) continue;
    *search->module = (struct module){info->dlpi_name, info->dlpi_addr};
    return 1;
  }
  return 0;
}

/* The program itself has the empty path. */
static bool find_module(void *address, struct module *module) {
  return dl_iterate_phdr(holds_address, &(struct search){(uintptr_t)address, module});
}

static bool same_module(void *one, void *other) {
  struct module a, b;
  return find_module(one, &a) && find_module(other, &b) && a.bias == b.bias;
}

struct nth_module {
  int skip;
  const char *path;
};

static int pick_module(struct dl_phdr_info *info, UNUSED size_t size, void *data) {
  struct nth_module *nth = data;
  nth->path = info->dlpi_name;
  nth->skip--;
  return nth->skip < 0;
}

/* The definition that ours hides. Python loads MPI into a scope of its own, where RTLD_NEXT does not look. */
static void *find_definition(const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  for (int i = 1; !found; i++) {
    struct nth_module nth = {.skip = i};
    if (!dl_iterate_phdr(pick_module, &nth)) break;
    void *handle = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    found = dlsym(handle, name);
    bool is_ours = found && same_module(found, (void *)find_definition);
    if (is_ours) found = NULL;
    dlclose(handle);
  }
  dlerror();
  return found;
}

static bool is_interpreter(const struct module *module) {
  static const char *const names[] = {"python", "libpython", NULL};
  return starts_with_any(base_name(module->path[0] ? module->path : program_path()), names);
}

static int is_mpi_or_python(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *data) {
  static const char *const names[] = {"libmpi", "libpython", "python", NULL};
  return starts_with_any(base_name(info->dlpi_name[0] ? info->dlpi_name : program_path()), names);
}

/* Shells and launchers are preloaded too, and have no business with the record. */
static bool may_become_rank(void) { return dl_iterate_phdr(is_mpi_or_python, NULL); }
