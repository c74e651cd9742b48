/* Traces file accesses for --trace-io. It is a library of its own, so that a job
 * without that flag pays nothing for it, and is built as one translation unit. */
#pragma once
#include "../access.h"
#include "../interpose.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/uio.h>

struct descriptor {
  enum { UNKNOWN, IGNORED, TRACED } state;
  bool syncs;
  bool has_puts;       /* the agent knows who filled the stream's buffer */
  bool runtime_writes; /* that buffer is emptied through write, and not by stdio */
  void *last_putter;
  uint64_t head_after_put;
  int64_t unflushed; /* of a Fortran unit, whose runtime does not tell */
};

/* A call that moves bytes between the program and a stream's buffer. */
struct stream_call {
  int descriptor; /* -1 if the call is not traced */
  bool puts, at_end;
  int64_t unread, filled;
  struct stream_call *outer;
};

enum { AT_POSITION = -1 };

/* Further flags of a write, with the numbers that they have in internal/access. */
enum { ACCESS_APPENDED = 64, ACCESS_PLACED_BY_SIZE = 128 };

/* What a call says about its write, beside the offset. The first two are the flags of pwritev2, which old headers lack. */
enum { WRITE_APPENDS = 0x10, WRITE_NEVER_APPENDS = 0x20, WRITE_BY_STDIO = 1 << 30 };

static __thread struct stream_call *current_call;

static bool is_traced(int descriptor);
static void follow_stdio(void);

/* Runs a block of the tracer's own, of which the program must notice nothing. */
#define QUIETLY for (int saved = (self.depth++, errno), once = 1; once; once = 0, errno = saved, self.depth--)
