/* With an auditor, the loader lays out static thread-local storage before it has seen the program's libraries,
 * and they must share a reserve. A program whose libraries may need more is started again with a larger one.
 * None of its code has run by then. */
#pragma once
#include "../contact.h"
#include "../kernel.h"
#include "../staged.h"
#include "audit.h"

#include <link.h>

#define TUNABLE "glibc.rtld.optional_static_tls="

enum { LOADERS_OWN = 512, HEADROOM = 4096 };

static char **first_arguments, **first_environment;
static bool starting = true;

EXPORT void la_activity(uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  if (flag == LA_ACT_CONSISTENT) starting = false;
}

static size_t tls_of(struct link_map *map) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;
  if (!is_readable(header) || !after((const char *)header->e_ident, ELFMAG)) return 0;
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff);
  for (int i = 0; i < header->e_phnum && is_readable(&segments[i].p_align); i++)
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
  return 0;
}

static size_t reserve_in(const char *tunables) {
  size_t reserve = LOADERS_OWN;
  for (; tunables && *tunables; tunables++) {
    const char *digit = after(tunables, TUNABLE);
    if (digit) reserve = 0;
    for (; digit && *digit >= '0' && *digit <= '9'; digit++) reserve = reserve * 10 + *digit - '0';
  }
  return reserve;
}

static uintptr_t auxiliary(uintptr_t type) {
  char **end = first_environment;
  while (*end) end++;
  for (const ElfW(auxv_t) *entry = (void *)(end + 1); entry->a_type != AT_NULL; entry++)
    if (entry->a_type == type) return entry->a_un.a_val;
  return 0;
}

/* By the name that it was started with, unless that is a script's. The loader, run as a program, has dropped its own arguments. */
static void start_again(char **environment) {
  const char *name = (const char *)auxiliary(AT_EXECFN), *own = "/proc/self/exe";
  struct stat named = {0}, running = {0};
  bool same = name && !KERNEL(newfstatat, AT_FDCWD, name, &named) && !KERNEL(newfstatat, AT_FDCWD, own, &running) && named.st_ino == running.st_ino;
  if (auxiliary(AT_BASE)) KERNEL(execve, same ? name : own, first_arguments, environment);
}

static void start_with_reserve(const char *tunables, size_t reserve) {
  static char variable[PATH_MAX] = "GLIBC_TUNABLES=";
  char number[24] = "", *digits = number + sizeof number - 1;
  for (; reserve; reserve /= 10) *--digits = '0' + reserve % 10;
  if ((tunables && !(append(variable, tunables) && append(variable, ":"))) || !append(variable, TUNABLE) || !append(variable, digits)) return;
  char **environment = environment_without(first_environment, (const char *const[]){"GLIBC_TUNABLES=", NULL}), **end = environment;
  while (*end) end++;
  if (end - environment > MOST_VARIABLES - 2) return;
  end[0] = variable;
  end[1] = NULL;
  start_again(environment);
}

static void check_static_tls(struct link_map *map) {
  static size_t needed = LOADERS_OWN;
  if (!starting || !map->l_name[0]) return;
  const char *tunables = variable_in(first_environment, "GLIBC_TUNABLES=");
  needed += tls_of(map);
  if (__GLIBC_PREREQ(2, 32)) {
    if (needed > reserve_in(tunables)) start_with_reserve(tunables, needed + HEADROOM);
  } else if (needed > 3 * LOADERS_OWN && variable_in(first_environment, "LD_AUDIT=")) {
    if (stage.on) warn_once("/tls", "unhang: this C library has too little thread-local storage for --stage-libs; ranks load from the original paths\n");
    start_again(environment_without(first_environment, (const char *const[]){"LD_AUDIT=", NULL}));
  }
}
