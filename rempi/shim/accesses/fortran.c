/* Follows gfortran's READ and WRITE statements. Its runtime reaches the file through
 * read and write, so these wrappers only add the program's line and the bytes that it wants. */
#include "../access.h"
#include "../interpose.h"
#include "../rank.h"
#include "descriptors.h"
#include "runtimes.h"
#include "tracer.h"
#include "transfers.h"

/* What the compiler hands to libgfortran.so.5, which dates from GCC 8. */
struct statement {
  int32_t flags, unit;
  void *source_and_status[5];
  int64_t record;
  void *sizes_and_formats[12];
  int64_t position;
};

enum { FAILED = 3, HAS_RECORD = 1 << 9, HAS_POSITION = 1 << 17, IS_ASYNCHRONOUS = 1 << 18 };

/* A statement's expressions may run other statements. The runtime then holds a lock, so only the outermost is followed. */
static __thread struct {
  int depth;
  struct stream_call call;
  int64_t start, record;
  void *caller;
} outermost;

static void *gfortran(void *caller, const char *name) { return runtime_function(caller, name, "libgfortran.so.5"); }

static int64_t position_of(int32_t unit) { return ((int64_t(*)(int32_t *))gfortran(outermost.caller, "_gfortran_ftell"))(&unit); }

static void begin_statement(struct statement *statement, void *caller, bool writes) {
  static bool has_helper_threads;
  if (outermost.depth++) return;
  outermost.call.descriptor = -1, outermost.caller = caller;
  if (!tracing_process || (statement->flags & HAS_INTERNAL_UNIT) || (has_helper_threads |= statement->flags & IS_ASYNCHRONOUS)) return;
  int32_t (*descriptor_of_unit)(int32_t *) = gfortran(caller, "_gfortran_fnum_i4");
  /* Older runtimes lay a statement out differently, and lack the last of these functions. */
  if (!descriptor_of_unit || !gfortran(caller, "_gfortran_ftell") || !gfortran(caller, "_gfortran_maxloc0_4_s1")) return;
  if (!begin_stream_call(&outermost.call, descriptor_of_unit(&statement->unit))) return;
  outermost.record = statement->flags & HAS_RECORD ? statement->record : 0;
  outermost.start = statement->flags & HAS_POSITION ? statement->position - 1 : position_of(statement->unit);
  if (writes) note_put(&outermost.call, "WRITE", caller, descriptors[outermost.call.descriptor].unflushed, true);
}

static void end_statement(struct statement *statement) {
  struct stream_call *call = &outermost.call;
  if (--outermost.depth || call->descriptor < 0) return;
  bool failed = statement->flags & FAILED;
  int64_t end = position_of(statement->unit), start = outermost.record <= 0 ? outermost.start : failed ? end : end - end / outermost.record;
  int64_t *unflushed = &descriptors[call->descriptor].unflushed;
  if (call->puts) *unflushed = *unflushed + end - start > 0 ? *unflushed + end - start : 0;
  /* One that met the end of the file wanted at least a byte more. */
  else if (end + failed > start) QUIETLY note(NOTE_GET, 0, call->descriptor, unhang_access_origin("READ", 0, outermost.caller), start, end + failed - start);
  end_stream_call(call);
}

#define STATEMENT(verb, writes)                                                                                          \
  EXPORT void _gfortran_st_##verb(struct statement *statement) {                                                         \
    begin_statement(statement, CALLER, writes);                                                                          \
    ((void (*)(struct statement *))gfortran(CALLER, "_gfortran_st_" #verb))(statement);                                  \
  }                                                                                                                      \
  EXPORT void _gfortran_st_##verb##_done(struct statement *statement) {                                                  \
    ((void (*)(struct statement *))gfortran(outermost.depth == 1 ? outermost.caller : CALLER, "_gfortran_st_" #verb "_done"))(statement); \
    end_statement(statement);                                                                                            \
  }

STATEMENT(read, false)
STATEMENT(write, true)
