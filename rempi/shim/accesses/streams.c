/* Follows libstdc++'s file streams, whose layout has been fixed since GCC 3.4. They reach the file
 * through read and write, so these wrappers only add the program's line and the bytes that it wants. */
#include "../interpose.h"
#include "../rank.h"
#include "descriptors.h"
#include "runtimes.h"
#include "tracer.h"
#include "transfers.h"

#include <pthread.h>

struct type_info {
  void *table;
  const char *name;
};

struct file_buffer {
  const struct type_info **table; /* the type comes before the functions */
  char *in_begin, *in_next, *in_end, *out_begin, *out_next, *out_end;
  void *locale;
  pthread_mutex_t lock;
  FILE *file;
};

/* Returns NULL unless the stream is to an open file. */
static struct file_buffer *buffer_of(void *stream) {
  enum { OFFSET_OF_BASE = -3, BUFFER_IN_BASE = 232 };
  if (!tracing_process || !in_program()) return NULL;
  struct file_buffer *buffer = *(struct file_buffer **)((char *)stream + (*(ptrdiff_t **)stream)[OFFSET_OF_BASE] + BUFFER_IN_BASE);
  const struct type_info *type = buffer ? buffer->table[-1] : NULL;
  return type && !strcmp(type->name, "St13basic_filebufIcSt11char_traitsIcEE") && buffer->file ? buffer : NULL;
}

/* It passes on the registers that any of these functions has arguments in. */
#define STREAM_ARGUMENTS void *stream, void *first, long second, void *third, double real
#define FORWARD(name) ((void *(*)(STREAM_ARGUMENTS))runtime_function(CALLER, #name, "libstdc++.so.6"))(stream, first, second, third, real)

#define INSERT(name, function)                                                           \
  WRAPPER(void *, name, STREAM_ARGUMENTS) {                                              \
    STREAM_CALL(call);                                                                   \
    struct file_buffer *buffer = buffer_of(stream);                                      \
    if (buffer && begin_stream_call(&call, descriptor_of(buffer->file)))                 \
      note_put(&call, function, CALLER, buffer->out_next - buffer->out_begin, true);     \
    return FORWARD(name);                                                                \
  }

#define EXTRACT(name, function, wanted)                                                                                  \
  WRAPPER(void *, name, STREAM_ARGUMENTS) {                                                                              \
    STREAM_CALL(call);                                                                                                   \
    struct file_buffer *buffer = buffer_of(stream);                                                                      \
    if (buffer && begin_stream_call(&call, descriptor_of(buffer->file))) call.unread = buffer->in_end - buffer->in_next; \
    void *result = FORWARD(name);                                                                                        \
    if (call.descriptor >= 0) note_get(&call, function, CALLER, buffer->in_end - buffer->in_next, wanted);               \
    return result;                                                                                                       \
  }

#define SHIFT_OUT(name) INSERT(name, "operator<<")
#define SHIFT_IN(name) EXTRACT(name, "operator>>", 0)
#define OPERATORS(type) SHIFT_OUT(_ZNSolsE##type) SHIFT_IN(_ZNSirsER##type)
#define HELPERS(type) SHIFT_OUT(_ZNSo9_M_insertI##type##EERSoT_) SHIFT_IN(_ZNSi10_M_extractI##type##EERSiRT_)

/* The letters stand for the arithmetic types. */
OPERATORS(b) OPERATORS(s) OPERATORS(t) OPERATORS(i) OPERATORS(j) OPERATORS(l) OPERATORS(m) OPERATORS(x) OPERATORS(y) OPERATORS(f) OPERATORS(d)
HELPERS(b) HELPERS(l) HELPERS(m) HELPERS(x) HELPERS(y) HELPERS(d)
SHIFT_IN(_ZNSi10_M_extractItEERSiRT_)
SHIFT_IN(_ZNSi10_M_extractIjEERSiRT_)
SHIFT_IN(_ZNSi10_M_extractIfEERSiRT_)
SHIFT_IN(_ZStrsIcSt11char_traitsIcEERSt13basic_istreamIT_T0_ES6_RS3_)
SHIFT_IN(_ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE)
SHIFT_OUT(_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l)
SHIFT_OUT(_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc)
SHIFT_OUT(_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c)
SHIFT_OUT(_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE)
INSERT(_ZNSo5writeEPKcl, "ostream::write")
INSERT(_ZNSo3putEc, "ostream::put")
EXTRACT(_ZNSi4readEPcl, "istream::read", second)
EXTRACT(_ZNSi3getEv, "istream::get", 0)
EXTRACT(_ZNSi3getERc, "istream::get", 0)
EXTRACT(_ZNSi4peekEv, "istream::peek", 0)
EXTRACT(_ZNSi7getlineEPcl, "istream::getline", 0)
EXTRACT(_ZNSi7getlineEPclc, "istream::getline", 0)
EXTRACT(_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE, "getline", 0)
EXTRACT(_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_, "getline", 0)
