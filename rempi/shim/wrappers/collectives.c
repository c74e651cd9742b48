/* What a collective needs besides being journaled: checksums and previews of its input and result, and whether MPI refused it. */
#include "../rank.h"
#include "call.h"
#include "collective_buffers.h"
#include "contents.h"
#include "held.h"
#include "library.h"
#include "not_a_number.h"
#include "operation.h"
#include "payload.h"
#include "previews.h"
#include "record.h"
#include "requests.h"
#include "sent_not_a_number.h"
#include "state.h"
#include "stepping.h"
#include "stops.h"

/* MPI checks arguments before it talks to another rank, so such a call can be made again. */
static uint8_t not_entered_if_refused(int error) {
  if (!error) return 0;
  static const int refusals[] = {MPI_ERR_BUFFER, MPI_ERR_COUNT, MPI_ERR_TYPE,     MPI_ERR_TAG,  MPI_ERR_COMM, MPI_ERR_RANK,
                                 MPI_ERR_ROOT,   MPI_ERR_GROUP, MPI_ERR_TOPOLOGY, MPI_ERR_DIMS, MPI_ERR_OP,   MPI_ERR_ARG};
  int class = MPI_SUCCESS;
  PMPI_Error_class(error, &class);
  for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
    if (class == refusals[i]) return FLAG_NOT_ENTERED;
  return 0;
}

static int list_blocks(const struct span *span, struct payload *list) {
  int count = 0;
  for (int k = 0; k < span->count; k++)
    if (bytes_at(span, k)) list[count++] = block_at(span, k);
  return count;
}

/* It returns NULL when memory has run out. */
SLOW struct contents *contents_of(const struct collective *collective) {
  struct span input = input_of(collective);
  struct span result = result_of(collective);
  struct contents *contents = malloc(sizeof *contents + sizeof(struct payload) * ((size_t)input.count + result.count));
  if (contents) {
    contents->inputs = list_blocks(&input, contents->blocks);
    contents->results = list_blocks(&result, contents->blocks + contents->inputs);
  }
  free(input.neighbors);
  free(result.neighbors);
  return contents;
}

SLOW void show_input_if_stopping(const struct call *call, const struct collective *collective) {
  struct stopping_place place = place_before(call);
  struct contents *contents = must_stop(&place) ? contents_of(collective) : NULL;
  if (!contents) return;
  publish_preview(preview_of_blocks(contents->blocks, contents->inputs), load(mpi.operations) + 1, false);
  drop_contents(contents);
}

HOT void stop_before_collective(struct call *call, const struct collective *collective) {
  if (unlikely(rank.replaying) && has_call_stop()) show_input_if_stopping(call, collective);
  stop_before(call);
  if (watches_for_not_a_number()) look_at_collective_input(call, collective);
}

/* It returns NULL where nobody wants the contents. */
HOT struct contents *before_start(const struct collective *collective) {
  if (likely(!rank.shared->checksums) && !stop_is_near()) return NULL;
  struct contents *contents = contents_of(collective);
  if (contents) read_input(contents);
  return contents;
}

HOT struct contents *before_collective(const struct operation *operation, const struct collective *collective) {
  struct contents *contents = before_start(collective);
  if (contents) record_input(operation, contents);
  return contents;
}

HOT void after_collective(const struct operation *operation, struct contents *contents, int error) {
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
  release_held_if_due();
  return error;
}

/* For a persistent collective. */
SLOW void keep_contents(const struct collective *collective, MPI_Request handle) {
  struct request *request = find_request(handle);
  bool may_be_read = rank.shared->checksums || rank.replaying;
  if (!request || !may_be_read) return;
  struct contents *contents = contents_of(collective);
  request->contents = contents;
  if (contents) keep_types(contents->blocks, contents->inputs + contents->results);
}
