/* Knows which descriptors are the program's files, and reports what happens to them. */
#include "accesses.h"

enum { DESCRIPTORS = 1 << 20 };
static struct descriptor descriptors[DESCRIPTORS];
static pid_t tracing_process;

static bool in_table(int descriptor) { return descriptor >= 0 && descriptor < DESCRIPTORS; }

/* What MPI does to files beneath a call is its own business. */
static bool in_program(void) { return !self.depth && !self.foreign; }

/* A child of vfork shares this memory, but not the descriptors. */
static bool in_vfork_child(void) { return tracing_process && tracing_process != getpid(); }

static void note(enum access_note what, uint8_t flags, int descriptor, uint32_t origin, int64_t offset, int64_t length) {
  struct event event = access_event(what, origin, offset, length);
  event.flags = flags, event.peer = descriptor;
  unhang_emit_with_data(event, NULL, 0);
}

static void note_call(enum access_note what, uint8_t flags, const char *function, int descriptor, int64_t offset, int64_t length) {
  uint32_t origin = unhang_access_origin(function, 0, NULL);
  if (origin) note(what, flags, descriptor, origin, offset, length);
}

static bool adopt(int descriptor) {
  int flags = fcntl(descriptor, F_GETFL);
  struct event owner = access_event(NOTE_FILE, 0, 0, 0);
  owner.peer = descriptor;
  bool traced = flags >= 0 && unhang_identify_file(descriptor, (flags & O_ACCMODE) == O_RDONLY && !(flags & O_PATH), owner);
  descriptors[descriptor] = (struct descriptor){flags < 0 ? UNKNOWN : traced ? TRACED : IGNORED, flags & O_DSYNC};
  if (traced && !tracing_process) {
    tracing_process = getpid();
    follow_stdio();
  }
  return traced;
}

/* It adopts a descriptor whose opening was not seen, such as one from mkstemp, but not the job's standard streams. */
static bool is_traced(int descriptor) {
  if (!rank.recording || !in_program() || !in_table(descriptor)) return false;
  if (descriptors[descriptor].state == UNKNOWN && descriptor > STDERR_FILENO && !in_vfork_child()) QUIETLY adopt(descriptor);
  return descriptors[descriptor].state == TRACED;
}

static void forget(int descriptor, bool ignore) {
  int state = ignore ? IGNORED : UNKNOWN;
  if (in_table(descriptor) && (int)descriptors[descriptor].state != state && !in_vfork_child()) descriptors[descriptor].state = state;
}

static int opened(const char *function, int descriptor, bool truncated) {
  if (!in_table(descriptor)) return descriptor;
  forget(descriptor, true);
  if (in_program() && !in_vfork_child()) QUIETLY {
      if (!unhang_attach_if_rank()) forget(descriptor, false);
      else if (adopt(descriptor)) {
        uint32_t origin = unhang_access_origin(function, 0, NULL);
        if (!origin) forget(descriptor, true);
        if (origin) note(NOTE_OPEN, 0, descriptor, origin, 0, 0);
        if (origin && truncated) note(NOTE_TRUNCATE, 0, descriptor, origin, 0, 0);
      }
    }
  return descriptor;
}

static void closing(int descriptor) {
  if (in_table(descriptor) && descriptors[descriptor].state == TRACED && is_traced(descriptor) && !in_vfork_child())
    QUIETLY note(NOTE_CLOSE, 0, descriptor, 0, 0, 0);
  forget(descriptor, false);
}

static int duplicated(int original, int copy) {
  if (!in_table(copy) || copy == original) return copy;
  closing(copy);
  if (is_traced(original) && !in_vfork_child()) QUIETLY adopt(copy);
  else forget(copy, rank.recording);
  return copy;
}

static struct stream_call *call_on(int descriptor) { return current_call && current_call->descriptor == descriptor ? current_call : NULL; }

/* The kernel is asked for the position, so that seeking, appending and duplicates need no bookkeeping. */
static int64_t start_of(int descriptor, int64_t offset, ssize_t moved) { return offset == AT_POSITION ? lseek(descriptor, 0, SEEK_CUR) - moved : offset; }

/* A read counts with all that it asked for: had a write come first, it would have got more. */
static ssize_t was_read(const char *function, int descriptor, int64_t offset, size_t wanted, ssize_t got) {
  struct stream_call *call = call_on(descriptor);
  if (got >= 0 && is_traced(descriptor)) QUIETLY {
      offset = start_of(descriptor, offset, got);
      if (!call) note_call(NOTE_READ, 0, function, descriptor, offset, wanted);
      else {
        call->filled += got, call->at_end |= !got;
        note(NOTE_FILL, 0, descriptor, 0, offset, got);
      }
    }
  return got;
}

static void note_flush(int descriptor, uint8_t flags, int64_t offset, ssize_t written) {
  struct descriptor *file = &descriptors[descriptor];
  bool empties = !call_on(descriptor) || !current_call->puts;
  note(NOTE_FLUSH, flags | (empties ? ACCESS_EMPTIES : 0), descriptor, 0, offset, written);
  file->unflushed -= written;
  if (empties) file->last_putter = NULL, file->unflushed = 0, file->has_puts = false;
}

/* The kernel is asked each time, since fcntl and fdopen can turn O_APPEND on. */
static bool appends(int descriptor, int how) {
  if (how & (WRITE_APPENDS | WRITE_NEVER_APPENDS)) return how & WRITE_APPENDS;
  int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && flags & O_APPEND;
}

static ssize_t was_written(const char *function, int descriptor, int64_t offset, int how, ssize_t written) {
  if (written > 0 && is_traced(descriptor)) QUIETLY {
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
      if (file->has_puts && file->runtime_writes != by_stdio) note_flush(descriptor, flags, offset, written);
      else note_call(NOTE_WRITE, flags, function, descriptor, offset, written);
      if (file->syncs) note(NOTE_SYNC, 0, descriptor, 0, 0, 0);
    }
  return written;
}

static void end_stream_call(struct stream_call *call) {
  if (call->descriptor >= 0) current_call = call->outer;
}

#define STREAM_CALL(name) __attribute__((cleanup(end_stream_call))) struct stream_call name = {.descriptor = -1}

/* One stream function may be made of others; only the outermost counts. */
static bool begin_stream_call(struct stream_call *call, int descriptor) {
  if (!is_traced(descriptor) || call_on(descriptor)) return false;
  *call = (struct stream_call){descriptor, .outer = current_call};
  current_call = call;
  return true;
}

/* Says whose the bytes are that follow those now waiting in the buffer. A loop says it once. */
static void note_put(struct stream_call *call, const char *function, void *caller, int64_t waiting, bool runtime_writes) {
  struct descriptor *file = &descriptors[call->descriptor];
  call->puts = true;
  if (file->last_putter != caller || file->head_after_put != rank.head)
    QUIETLY note(NOTE_PUT, 0, call->descriptor, unhang_access_origin(function, 0, caller), 0, waiting);
  file->has_puts = true, file->runtime_writes = runtime_writes, file->last_putter = caller, file->head_after_put = rank.head;
}

/* Reports the bytes that the program took, and not those that were read ahead. */
static void note_get(struct stream_call *call, const char *function, void *caller, int64_t unread, int64_t wanted) {
  int64_t taken = call->unread + call->filled - unread, length = !call->at_end ? taken : wanted > taken ? wanted : taken + 1;
  if (taken >= 0 && length > 0)
    QUIETLY note(NOTE_GET, 0, call->descriptor, unhang_access_origin(function, 0, caller), start_of(call->descriptor, AT_POSITION, unread + taken), length);
}

/* as_seen_from, remembered. A tail call hides the true caller; any copy of the runtime must then do. */
static void *runtime_function(void *caller, const char *name, const char *library) {
  static struct map known;
  static int busy;
  uint64_t key = mix(mix(0, (uintptr_t)caller), (uintptr_t)name);
  static __thread struct map_entry recent[64];
  struct map_entry *entry = &recent[key % 64];
  if (entry->key == key) return (void *)entry->value;
  spin_lock(&busy);
  void *found = (void *)map_get(&known, key), *handle;
  store(busy, 0);
  if (!found) QUIETLY {
      found = as_seen_from(caller, name);
      if (!found && (handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD))) found = dlsym(handle, name);
      spin_lock(&busy);
      if (found) map_put(&known, key, (uintptr_t)found);
      store(busy, 0);
    }
  *entry = (struct map_entry){key, (uintptr_t)found};
  return found;
}
