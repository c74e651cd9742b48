/* Reports the bytes that move between a traced file, a stream's buffer and the program. */
#pragma once
#include "../access.h"
#include "../rank.h"
#include "descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { AT_POSITION = -1 };

/* Further flags of a write, with the numbers that they have in internal/access. */
enum { ACCESS_APPENDED = 64, ACCESS_PLACED_BY_SIZE = 128 };

/* What a call says about its write, beside the offset. The first two are the flags of pwritev2, which old headers lack. */
enum { WRITE_APPENDS = 0x10, WRITE_NEVER_APPENDS = 0x20, WRITE_BY_STDIO = 1 << 30 };

/* A call that moves bytes between the program and a stream's buffer. */
struct stream_call {
  int descriptor; /* -1 if the call is not traced */
  bool puts, at_end;
  int64_t unread, filled;
  struct stream_call *outer;
};

static __thread struct stream_call *current_call;

static struct stream_call *call_on(int descriptor) { return current_call && current_call->descriptor == descriptor ? current_call : NULL; }

/* The kernel is asked for the position, so that seeking, appending and duplicates need no bookkeeping. */
static int64_t start_of(int descriptor, int64_t offset, ssize_t moved) { return offset == AT_POSITION ? lseek(descriptor, 0, SEEK_CUR) - moved : offset; }

/* A read counts with all that it asked for: had a write come first, it would have got more. */
static void note_read(const char *function, int descriptor, int64_t offset, size_t wanted, ssize_t got) {
  struct stream_call *call = call_on(descriptor);
  offset = start_of(descriptor, offset, got);
  if (call) {
    call->filled += got;
    call->at_end |= !got;
    note(NOTE_FILL, 0, descriptor, 0, offset, got);
  } else {
    note_call(NOTE_READ, 0, function, descriptor, offset, wanted);
  }
}

static void note_flush(int descriptor, uint8_t flags, int64_t offset, ssize_t written) {
  struct descriptor *file = &descriptors[descriptor];
  bool empties = !call_on(descriptor) || !current_call->puts;
  note(NOTE_FLUSH, flags | (empties ? ACCESS_EMPTIES : 0), descriptor, 0, offset, written);
  file->unflushed -= written;
  if (!empties) return;
  file->last_putter = NULL;
  file->unflushed = 0;
  file->has_puts = false;
}

/* The kernel is asked each time, since fcntl and fdopen can turn O_APPEND on. */
static bool appends(int descriptor, int how) {
  if (how & (WRITE_APPENDS | WRITE_NEVER_APPENDS)) return how & WRITE_APPENDS;
  int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && flags & O_APPEND;
}

static void note_write(const char *function, int descriptor, int64_t offset, int how, ssize_t written) {
  struct descriptor *file = &descriptors[descriptor];
  struct stat status;
  bool by_stdio = how & WRITE_BY_STDIO;
  uint8_t flags = appends(descriptor, how) ? ACCESS_APPENDED : 0;
  /* Linux appends even where pwrite names an offset, and does not tell where the bytes went. */
  if (flags && offset != AT_POSITION && !fstat(descriptor, &status)) {
    offset = status.st_size - written;
    flags |= ACCESS_PLACED_BY_SIZE;
  }
  offset = start_of(descriptor, offset, written);
  bool flushes_buffer = file->has_puts && file->runtime_writes != by_stdio;
  if (flushes_buffer) note_flush(descriptor, flags, offset, written);
  else note_call(NOTE_WRITE, flags, function, descriptor, offset, written);
  if (file->syncs) note(NOTE_SYNC, 0, descriptor, 0, 0, 0);
}

/* Says whose the bytes are that follow those now waiting in the buffer. A loop says it once. */
static void note_put(struct stream_call *call, const char *function, void *caller, int64_t waiting, bool runtime_writes) {
  struct descriptor *file = &descriptors[call->descriptor];
  call->puts = true;
  if (file->last_putter != caller || file->head_after_put != rank.head)
    QUIETLY note(NOTE_PUT, 0, call->descriptor, unhang_access_origin(function, 0, caller), 0, waiting);
  file->has_puts = true;
  file->runtime_writes = runtime_writes;
  file->last_putter = caller;
  file->head_after_put = rank.head;
}

/* Reports the bytes that the program took, and not those that were read ahead. */
static void note_get(struct stream_call *call, const char *function, void *caller, int64_t unread, int64_t wanted) {
  int64_t taken = call->unread + call->filled - unread;
  int64_t length = !call->at_end ? taken : wanted > taken ? wanted : taken + 1;
  if (taken >= 0 && length > 0)
    QUIETLY note(NOTE_GET, 0, call->descriptor, unhang_access_origin(function, 0, caller), start_of(call->descriptor, AT_POSITION, unread + taken), length);
}
