/* This library exports calls that the rank's MPI may lack. Programs built for
 * several versions of MPI, mpi4py among them, look for such calls by weak
 * reference or by dlsym, and must not find ours. */
#pragma once
#include "../rank.h"
#include "modules.h"

#include <link.h>

static struct map absent; /* the addresses of our entry points that lead nowhere */

struct patch {
  uintptr_t *place;
  int protection;
};

static int find_protection(struct dl_phdr_info *info, UNUSED size_t size, void *data) {
  struct patch *patch = data;
  uintptr_t place = (uintptr_t)patch->place, page_mask = ~(uintptr_t)(getpagesize() - 1);
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type == PT_GNU_RELRO && place >= (start & page_mask) && place < (end & page_mask)) return patch->protection = PROT_READ;
    if (segment->p_type == PT_LOAD && place >= start && place < end)
      patch->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
  }
  return patch->protection;
}

static void clear_word(uintptr_t *place) {
  struct patch patch = {place, 0};
  void *page = (void *)((uintptr_t)place & ~(uintptr_t)(getpagesize() - 1));
  if (!dl_iterate_phdr(find_protection, &patch) || mprotect(page, 1, patch.protection | PROT_WRITE)) return;
  *place = 0;
  mprotect(page, 1, patch.protection);
}

/* The loader passes over a symbol whose value is zero. */
static void withdraw(void *entry_point) {
  Dl_info info;
  ElfW(Sym) *symbol;
  if (!dladdr1(entry_point, &info, (void **)&symbol, RTLD_DL_SYMENT) || info.dli_saddr != entry_point) return;
  map_put(&absent, (uintptr_t)entry_point, 1);
  clear_word((uintptr_t *)&symbol->st_value);
}

static int clear_weak_references(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *data) {
  const ElfW(Dyn) *entry = NULL;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
    if (segment->p_type == PT_DYNAMIC) entry = (const ElfW(Dyn) *)(info->dlpi_addr + segment->p_vaddr);
  const ElfW(Rela) *relocations = NULL;
  const ElfW(Sym) *symbols = NULL;
  size_t count = 0, without_symbol = 0;
  for (; entry && entry->d_tag != DT_NULL; entry++) {
    uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < info->dlpi_addr ? info->dlpi_addr : 0);
    if (entry->d_tag == DT_RELA) relocations = (const ElfW(Rela) *)address;
    if (entry->d_tag == DT_SYMTAB) symbols = (const ElfW(Sym) *)address;
    if (entry->d_tag == DT_RELASZ) count = entry->d_un.d_val / sizeof *relocations;
    if (entry->d_tag == DT_RELACOUNT) without_symbol = entry->d_un.d_val;
  }
  for (size_t i = without_symbol; relocations && symbols && i < count; i++) {
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
    uintptr_t *place = (uintptr_t *)(info->dlpi_addr + relocations[i].r_offset);
    bool is_weak_reference = ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF;
    bool is_aligned = (uintptr_t)place % sizeof *place == 0;
    if (is_weak_reference && is_aligned && map_get(&absent, *place)) clear_word(place);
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
