/* glibc's stdio reaches the file past every wrapper, but through a table of functions. Ours in that table see when bytes move. */
#pragma once
#include "../rank.h"
#include "descriptors.h"
#include "transfers.h"

#include <link.h>

static ssize_t (*stdio_read)(FILE *, void *, ssize_t);
static ssize_t (*stdio_write)(FILE *, const void *, ssize_t);
static int (*stdio_close)(FILE *);

static bool is_traced_stream(FILE *stream) {
  int descriptor = stream->_fileno;
  if (!may_trace(descriptor)) return false;
  if (is_unseen(descriptor)) QUIETLY identify(descriptor);
  return descriptors[descriptor].state == TRACED;
}

static ssize_t read_for_stdio(FILE *stream, void *data, ssize_t size) {
  ssize_t got = stdio_read(stream, data, size);
  if (got >= 0 && is_traced_stream(stream)) QUIETLY note_read("stdio", stream->_fileno, AT_POSITION, size, got);
  return got;
}

static ssize_t write_for_stdio(FILE *stream, const void *data, ssize_t size) {
  ssize_t written = stdio_write(stream, data, size);
  if (written > 0 && is_traced_stream(stream)) QUIETLY note_write("stdio", stream->_fileno, AT_POSITION, WRITE_BY_STDIO, written);
  return written;
}

static int close_for_stdio(FILE *stream) {
  closing(stream->_fileno);
  return stdio_close(stream);
}

static int is_read_only(struct dl_phdr_info *info, UNUSED size_t size, void *page) {
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    uintptr_t start = info->dlpi_addr + segment->p_vaddr, mask = ~(uintptr_t)(getpagesize() - 1);
    if (segment->p_type == PT_GNU_RELRO && (uintptr_t)page >= (start & mask) && (uintptr_t)page < ((start + segment->p_memsz) & mask)) return 1;
  }
  return 0;
}

static bool replace_entry(void **table, void *theirs, void *ours) {
  enum { ENTRIES = 21 };
  for (void **entry = table; table && theirs && entry < table + ENTRIES; entry++) {
    if (*entry != theirs) continue;
    void *page = (void *)((uintptr_t)entry & ~(uintptr_t)(getpagesize() - 1));
    if (mprotect(page, 1, PROT_READ | PROT_WRITE)) return false;
    store(*entry, ours);
    return !dl_iterate_phdr(is_read_only, page) || !mprotect(page, 1, PROT_READ);
  }
  return false;
}

static bool follow_table(const char *name) {
  void **table = dlsym(RTLD_NEXT, name);
  return replace_entry(table, stdio_write, write_for_stdio) && replace_entry(table, stdio_read, read_for_stdio) &&
         replace_entry(table, stdio_close, close_for_stdio);
}

static void follow_stdio(void) {
  static int begun;
  if (__atomic_exchange_n(&begun, 1, __ATOMIC_ACQUIRE)) return;
  stdio_read = dlsym(RTLD_NEXT, "_IO_file_read");
  stdio_write = dlsym(RTLD_NEXT, "_IO_file_write");
  stdio_close = dlsym(RTLD_NEXT, "_IO_file_close");
  if (!follow_table("_IO_file_jumps") || !follow_table("_IO_wfile_jumps"))
    unhang_warn("--trace-io cannot follow stdio in this C library; accesses through a FILE are missing");
}
