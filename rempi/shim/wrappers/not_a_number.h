/* Tells the agent of a reduction that gives NaN. No comparison with that is true, so a loop that tests it never ends. */
#pragma once
#include "../kernel.h"
#include "../rank.h"
#include "../ring.h"
#include "call.h"
#include "library.h"

/* The result may lie on a GPU. The kernel reads a signal mask before it refuses the rest. */
static bool is_host_memory(const char *address) { return KERNEL(rt_sigprocmask, -1, (uintptr_t)address & ~7UL, NULL, 8) == -EINVAL; }

/* It returns 0 for a type that has no NaN. */
static size_t floating_width(MPI_Datatype type) {
  bool is_floating = type == MPI_DOUBLE || type == MPI_FLOAT || type == MPI_DOUBLE_PRECISION || type == MPI_REAL;
#ifdef MPI_REAL8
  is_floating = is_floating || type == MPI_REAL8;
#endif
  int size = 0;
  if (is_floating) PMPI_Type_size(type, &size);
  return size == 4 || size == 8 ? size : 0;
}

/* It looks at the bits, since the program may trap a comparison. */
static bool is_not_a_number(const char *value, size_t width) {
  uint64_t bits = 0;
  memcpy(&bits, value, width);
  return width == 8 ? bits << 1 > 0x7ffULL << 53 : (bits & 0x7fffffff) > 0x7f800000;
}

SLOW void look_for_not_a_number(struct call *call, const char *result, MPI_Count count, MPI_Datatype type) {
  static bool ever_found;
  size_t width = floating_width(type);
  if (!width || !result || !is_host_memory(result) || !is_host_memory(result + count * width - 1)) return;
  bool found = false;
  for (MPI_Count i = 0; i < count; i++) found |= is_not_a_number(result + i * width, width);
  if (found) store(ever_found, true);
  if (!load(ever_found)) return;
  uint32_t site = site_of(call);
  emit_note((struct event){.kind = EVENT_RESULT, .flags = found ? FLAG_FAILED : 0, .call = call->name, .site = site, .thread = self.identity});
}

/* A longer result is data, in which NaN may mark a gap. The interval is prime, so that each reduction of a loop gets its turn. */
HOT void sample_result(struct call *call, int error, const void *result, MPI_Count count, MPI_Datatype type) {
  enum { LONGEST_RESULT = 4, INTERVAL = 31 };
  static unsigned skipped;
  if (error || count < 1 || count > LONGEST_RESULT) return;
  unsigned next = load(skipped) + 1;
  store(skipped, next == INTERVAL ? 0 : next);
  if (unlikely(next == INTERVAL)) look_for_not_a_number(call, result, count, type);
}
