/* What the wrappers of this directory call. It traces file accesses for --trace-io,
 * and is a library of its own, so that a job without that flag pays nothing for it. */
#pragma once
#include "../access.h"
#include "../rank.h"
#include "descriptors.h"
#include "stdio_table.h"
#include "transfers.h"

/* stdio is left alone until the process has a file to trace. */
static bool adopt(int descriptor) {
  bool traced = identify(descriptor);
  if (traced && !tracing_process) {
    tracing_process = getpid();
    follow_stdio();
  }
  return traced;
}

static bool is_traced(int descriptor) {
  if (!may_trace(descriptor)) return false;
  if (is_unseen(descriptor)) QUIETLY adopt(descriptor);
  return descriptors[descriptor].state == TRACED;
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

static int duplicated(int original, int copy) {
  if (!in_table(copy) || copy == original) return copy;
  closing(copy);
  if (is_traced(original) && !in_vfork_child()) QUIETLY adopt(copy);
  else forget(copy, rank.recording);
  return copy;
}

static ssize_t was_read(const char *function, int descriptor, int64_t offset, size_t wanted, ssize_t got) {
  if (got >= 0 && is_traced(descriptor)) QUIETLY note_read(function, descriptor, offset, wanted, got);
  return got;
}

static ssize_t was_written(const char *function, int descriptor, int64_t offset, int how, ssize_t written) {
  if (written > 0 && is_traced(descriptor)) QUIETLY note_write(function, descriptor, offset, how, written);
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
