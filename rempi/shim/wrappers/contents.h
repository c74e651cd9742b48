/* The memory that one collective reads and writes, and its checksums. */
#pragma once
#include "../rank.h"
#include "checksums.h"
#include "library.h"
#include "operation.h"
#include "payload.h"

enum { SUM_OF_INPUT, SUM_OF_RESULT };

/* The blocks that are not empty. It is a copy, because a binding's arrays may be gone before a request completes. */
struct contents {
  int64_t input_sum;
  int inputs, results;
  struct payload blocks[]; /* the inputs, then the results */
};

/* Blocks in a row mostly have one type, which the first of them keeps for all. */
static void keep_types(struct payload *blocks, int count) {
  MPI_Datatype given = MPI_DATATYPE_NULL;
  for (int i = 0; i < count; i++) {
    if (blocks[i].type == given) {
      blocks[i].type = blocks[i - 1].type;
    } else {
      given = blocks[i].type;
      keep_type(&blocks[i]);
    }
  }
}

SLOW void drop_contents(struct contents *contents) {
  for (int i = 0; i < contents->inputs + contents->results; i++)
    if (contents->blocks[i].owns_type) drop_type(&contents->blocks[i]);
  free(contents);
}

SLOW void sum_input(struct contents *contents) {
  contents->input_sum = contents->inputs ? checksum_of(contents->blocks, contents->inputs) : NO_CHECKSUM;
}

SLOW void record_input(const struct operation *operation, const struct contents *contents) {
  emit_checksum(operation, SUM_OF_INPUT, contents->input_sum);
}

SLOW void record_result(const struct operation *operation, const struct contents *contents) {
  if (contents->results) emit_checksum(operation, SUM_OF_RESULT, checksum_of(contents->blocks + contents->inputs, contents->results));
}
