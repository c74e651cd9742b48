/* Changes words of loaded modules, such as the addresses that the loader has filled in. */
#pragma once
#include "../rank.h"
#include "modules.h"

#include <link.h>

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

static void set_word(uintptr_t *place, uintptr_t value) {
  struct patch patch = {place, 0};
  void *page = (void *)((uintptr_t)place & ~(uintptr_t)(getpagesize() - 1));
  if (!dl_iterate_phdr(find_protection, &patch) || mprotect(page, 1, patch.protection | PROT_WRITE)) return;
  *place = value;
  mprotect(page, 1, patch.protection);
}

struct relocations {
  const ElfW(Rela) *first;
  size_t count;
};

/* What a module takes from others. */
struct imports {
  struct relocations data, calls;
  size_t without_symbol; /* the first so many of data */
  const ElfW(Sym) *symbols;
  const char *names;
};

static struct imports imports_of(const struct dl_phdr_info *info) {
  const ElfW(Dyn) *entry = NULL;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
    if (segment->p_type == PT_DYNAMIC) entry = (const ElfW(Dyn) *)(info->dlpi_addr + segment->p_vaddr);
  struct imports found = {0};
  for (; entry && entry->d_tag != DT_NULL; entry++) {
    uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < info->dlpi_addr ? info->dlpi_addr : 0);
    if (entry->d_tag == DT_RELA) found.data.first = (const ElfW(Rela) *)address;
    if (entry->d_tag == DT_RELASZ) found.data.count = entry->d_un.d_val / sizeof(ElfW(Rela));
    if (entry->d_tag == DT_RELACOUNT) found.without_symbol = entry->d_un.d_val;
    if (entry->d_tag == DT_JMPREL) found.calls.first = (const ElfW(Rela) *)address;
    if (entry->d_tag == DT_PLTRELSZ) found.calls.count = entry->d_un.d_val / sizeof(ElfW(Rela));
    if (entry->d_tag == DT_SYMTAB) found.symbols = (const ElfW(Sym) *)address;
    if (entry->d_tag == DT_STRTAB) found.names = (const char *)address;
  }
  if (!found.symbols || !found.data.first) found.data.count = 0;
  if (!found.symbols || !found.calls.first) found.calls.count = 0;
  return found;
}

struct diversion {
  uintptr_t bias; /* of the module */
  const char *name;
  void *target;
};

static void divert_among(struct relocations relocations, const struct imports *imports, const struct diversion *diversion) {
  for (const ElfW(Rela) *each = relocations.first; each < relocations.first + relocations.count; each++) {
    size_t symbol = ELF64_R_SYM(each->r_info);
    bool is_wanted = symbol && !strcmp(imports->names + imports->symbols[symbol].st_name, diversion->name);
    if (is_wanted) set_word((uintptr_t *)(diversion->bias + each->r_offset), (uintptr_t)diversion->target);
  }
}

static int divert_in_module(struct dl_phdr_info *info, UNUSED size_t size, void *data) {
  const struct diversion *diversion = data;
  if (info->dlpi_addr != diversion->bias) return 0;
  struct imports imports = imports_of(info);
  divert_among(imports.calls, &imports, diversion);
  divert_among(imports.data, &imports, diversion);
  return 1;
}

/* Sends one module's calls of a function elsewhere. Those of all other modules stay as they are. */
static void divert(const struct module *module, const char *name, void *target) {
  dl_iterate_phdr(divert_in_module, &(struct diversion){module->bias, name, target});
}
