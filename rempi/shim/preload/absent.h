/* This library exports calls that the rank's MPI may lack. Programs built for
 * several versions of MPI, mpi4py among them, look for such calls by weak
 * reference or by dlsym, and must not find ours. */
#pragma once
#include "../rank.h"
#include "modules.h"
#include "patches.h"

#include <link.h>

static struct map absent; /* the addresses of our entry points that lead nowhere */

/* The loader passes over a symbol whose value is zero. */
static void withdraw(void *entry_point) {
  Dl_info info;
  ElfW(Sym) *symbol;
  if (!dladdr1(entry_point, &info, (void **)&symbol, RTLD_DL_SYMENT) || info.dli_saddr != entry_point) return;
  map_put(&absent, (uintptr_t)entry_point, 1);
  set_word((uintptr_t *)&symbol->st_value, 0);
}

static int clear_weak_references(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *data) {
  struct imports imports = imports_of(info);
  for (size_t i = imports.without_symbol; i < imports.data.count; i++) {
    const ElfW(Sym) *symbol = &imports.symbols[ELF64_R_SYM(imports.data.first[i].r_info)];
    uintptr_t *place = (uintptr_t *)(info->dlpi_addr + imports.data.first[i].r_offset);
    bool is_weak_reference = ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF;
    bool is_aligned = (uintptr_t)place % sizeof *place == 0;
    if (is_weak_reference && is_aligned && map_get(&absent, *place)) set_word(place, 0);
  }
  return 0;
}

/* Each name is a PMPI_ name, and stands for its MPI_ name too. */
static void withdraw_absent_calls(void *library, const char *const *names, int count) {
  struct module own;
  void *handle = find_module(&absent, &own) ? dlopen(own.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  for (int i = 0; handle && i < count; i++) {
    if (dlsym(library, names[i])) continue;
    for (const char *name = names[i]; name <= names[i] + 1; name++)
      if (!dlsym(RTLD_NEXT, name)) withdraw(dlsym(handle, name));
  }
  if (absent.used) dl_iterate_phdr(clear_weak_references, NULL);
  dlerror();
}
