/* The memory that one collective reads and writes, for its checksums and for the view of a stopped replay. */
#pragma once
#include "../rank.h"
#include "checksums.h"
#include "library.h"
#include "operation.h"
#include "payload.h"
#include "previews.h"
#include "stops.h"

enum { SUM_OF_INPUT, SUM_OF_RESULT };

/* The blocks that are not empty. It is a copy, because a binding's arrays may be gone before a request completes. */
struct contents {
  int64_t input_sum;
  bool has_input_preview;
  struct buffer_preview input_preview;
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

/* Before MPI gets the call, since the result may replace the input. */
SLOW void read_input(struct contents *contents) {
  bool has_sum = rank.shared->checksums && contents->inputs;
  contents->input_sum = has_sum ? checksum_of(contents->blocks, contents->inputs) : NO_CHECKSUM;
  contents->has_input_preview = stop_is_near();
  if (contents->has_input_preview) contents->input_preview = preview_of_blocks(contents->blocks, contents->inputs);
}

SLOW void record_input(const struct operation *operation, const struct contents *contents) {
  emit_checksum(operation, SUM_OF_INPUT, contents->input_sum);
  if (contents->has_input_preview) publish_preview(contents->input_preview, operation->number, false);
}

SLOW void record_result(const struct operation *operation, const struct contents *contents) {
  const struct payload *results = contents->blocks + contents->inputs;
  if (rank.shared->checksums && contents->results) emit_checksum(operation, SUM_OF_RESULT, checksum_of(results, contents->results));
  if (stop_is_near()) publish_preview(preview_of_blocks(results, contents->results), operation->number, true);
}
