/* Knows which descriptors are the program's files. */
#pragma once
#include "../access.h"
#include "../rank.h"

#include <fcntl.h>

struct descriptor {
  enum { UNKNOWN, IGNORED, TRACED } state;
  bool syncs;
  bool has_puts;       /* the agent knows who filled the stream's buffer */
  bool runtime_writes; /* that buffer is emptied through write, and not by stdio */
  void *last_putter;
  uint64_t head_after_put;
  int64_t unflushed; /* of a Fortran unit, whose runtime does not tell */
};

enum { DESCRIPTORS = 1 << 20 };
static struct descriptor descriptors[DESCRIPTORS];
static pid_t tracing_process; /* 0 until it has a file to trace */

/* Runs a block of the tracer's own, of which the program must notice nothing. */
#define QUIETLY for (int saved = (self.depth++, errno), once = 1; once; once = 0, errno = saved, self.depth--)

static bool in_table(int descriptor) { return descriptor >= 0 && descriptor < DESCRIPTORS; }

/* What MPI does to files beneath a call is its own business. */
static bool in_program(void) { return !self.depth && !self.foreign; }

/* A child of vfork shares this memory, but not the descriptors. */
static bool in_vfork_child(void) { return tracing_process && tracing_process != getpid(); }

static void note(enum access_note what, uint8_t flags, int descriptor, uint32_t origin, int64_t offset, int64_t length) {
  struct event event = access_event(what, origin, offset, length);
  event.flags = flags;
  event.peer = descriptor;
  unhang_emit_with_data(event, NULL, 0);
}

static void note_call(enum access_note what, uint8_t flags, const char *function, int descriptor, int64_t offset, int64_t length) {
  uint32_t origin = unhang_access_origin(function, 0, NULL);
  if (origin) note(what, flags, descriptor, origin, offset, length);
}

/* Finds out whether the descriptor is a file to trace, and if so tells the agent which. */
static bool identify(int descriptor) {
  int flags = fcntl(descriptor, F_GETFL);
  struct event owner = access_event(NOTE_FILE, 0, 0, 0);
  owner.peer = descriptor;
  bool read_only = (flags & O_ACCMODE) == O_RDONLY && !(flags & O_PATH);
  bool traced = flags >= 0 && unhang_identify_file(descriptor, read_only, owner);
  descriptors[descriptor] = (struct descriptor){flags < 0 ? UNKNOWN : traced ? TRACED : IGNORED, flags & O_DSYNC};
  return traced;
}

static bool may_trace(int descriptor) { return rank.recording && in_program() && in_table(descriptor); }

/* Its opening was not seen, as with mkstemp. The job's standard streams do not count. */
static bool is_unseen(int descriptor) {
  return descriptors[descriptor].state == UNKNOWN && descriptor > STDERR_FILENO && !in_vfork_child();
}

static void forget(int descriptor, bool ignore) {
  int state = ignore ? IGNORED : UNKNOWN;
  if (in_table(descriptor) && (int)descriptors[descriptor].state != state && !in_vfork_child()) descriptors[descriptor].state = state;
}

static void closing(int descriptor) {
  bool traced = may_trace(descriptor) && descriptors[descriptor].state == TRACED;
  if (traced && !in_vfork_child()) QUIETLY note(NOTE_CLOSE, 0, descriptor, 0, 0, 0);
  forget(descriptor, false);
}
