/* Checksums of what collectives read and write. */
#include "wrappers.h"

enum { SUM_OF_INPUT, SUM_OF_RESULT };

/* The blocks that are not empty. It is a copy, because a binding's arrays may be gone before a request completes. */
struct contents {
  int64_t input_sum;
  int inputs, results;
  struct payload blocks[]; /* the inputs, then the results */
};

static int list_blocks(const struct span *span, struct payload *list) {
  int count = 0;
  for (int k = 0; k < span->count; k++)
    if (bytes_at(span, k)) list[count++] = block_at(span, k);
  return count;
}

/* It returns NULL where there are to be no checksums. */
SLOW struct contents *contents_of(const struct collective *collective) {
  if (!rank.shared->checksums) return NULL;
  struct span input = input_of(collective), result = result_of(collective);
  struct contents *contents = malloc(sizeof *contents + sizeof(struct payload) * ((size_t)input.count + result.count));
  if (contents) {
    contents->inputs = list_blocks(&input, contents->blocks);
    contents->results = list_blocks(&result, contents->blocks + contents->inputs);
  }
  free(input.neighbors);
  free(result.neighbors);
  return contents;
}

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

SLOW void sum_input(struct contents *contents) { contents->input_sum = contents->inputs ? checksum_of(contents->blocks, contents->inputs) : NO_CHECKSUM; }

SLOW void record_input(const struct operation *operation, const struct contents *contents) { emit_checksum(operation, SUM_OF_INPUT, contents->input_sum); }

SLOW void record_result(const struct operation *operation, const struct contents *contents) {
  if (contents->results) emit_checksum(operation, SUM_OF_RESULT, checksum_of(contents->blocks + contents->inputs, contents->results));
}

SLOW struct contents *before_start(const struct collective *collective) {
  struct contents *contents = contents_of(collective);
  if (contents) sum_input(contents);
  return contents;
}

SLOW struct contents *before_collective(const struct operation *operation, const struct collective *collective) {
  struct contents *contents = before_start(collective);
  if (contents) record_input(operation, contents);
  return contents;
}

SLOW void after_collective(const struct operation *operation, struct contents *contents, int error) {
  if (contents && !error) record_result(operation, contents);
  if (contents) drop_contents(contents);
}

/* Open MPI gives one handle to all that is complete at once, so a later wait cannot be tied to such a collective. */
static bool is_shared_handle(MPI_Request handle) {
  MPI_Request empty = MPI_REQUEST_NULL;
  real.Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, mpi.alone, &empty);
  bool shared = handle == empty;
  real.Wait(&empty, MPI_STATUS_IGNORE);
  return shared;
}

SLOW int started_collective(struct call *call, struct operation *operation, struct contents *contents, int error, const MPI_Request *handle) {
  struct request *request = started(call, operation, error, handle);
  if (contents && request) record_input(operation, contents);
  if (contents && request && !is_shared_handle(*handle)) {
    keep_types(contents->blocks + contents->inputs, contents->results);
    request->contents = contents;
  } else {
    after_collective(operation, contents, error);
  }
  if (unlikely(mpi.first_held)) release_held();
  return error;
}

/* Unused with a library that has no persistent collectives. */
__attribute__((unused)) SLOW void keep_contents(const struct collective *collective, MPI_Request handle) {
  struct request *request = find_request(handle);
  if (request && (request->contents = contents_of(collective))) keep_types(request->contents->blocks, request->contents->inputs + request->contents->results);
}
