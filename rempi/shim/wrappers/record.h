/* The steps by which a wrapper records its call: enter, note a match, finish. Each writes
 * to the journal, and does what that entails for held receives and pending wildcards. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "held.h"
#include "journal.h"
#include "library.h"
#include "operation.h"
#include "request_status.h"
#include "requests.h"
#include "wildcards.h"

/* For a call that is no operation worth completing. */
HOT void enter_call(struct call *call, uint32_t comm, uint64_t refers_to, uint8_t flags) {
  struct operation operation = {.name = call->name, .comm = comm, .peer = PEER_NONE, .refers_to = refers_to};
  begin_operation(call, &operation, EVENT_ENTER, flags);
  release_held_if_due();
}

/* For a call that concerns one request, which may be unknown. */
static void enter_about(struct call *call, const struct request *request, uint8_t flags) {
  uint32_t comm = request ? request->operation.comm : 0;
  uint64_t refers_to = request && request->active ? request->operation.number : 0;
  enter_call(call, comm, refers_to, flags);
}

/* MPI may not return from it, so this is the last chance to see what the wildcards have matched. */
HOT void enter_blocking(struct call *call, struct operation *operation) {
  begin_operation(call, operation, EVENT_ENTER, 0);
  release_held_if_due();
  check_wildcards();
}

/* Journals a nonblocking call that has just been made. It returns NULL if that failed. */
HOT struct request *started(struct call *call, struct operation *operation, int error, const MPI_Request *handle) {
  begin_operation(call, operation, EVENT_ENTER, FLAG_RETURNS | (error ? FLAG_FAILED : 0));
  return error ? NULL : add_request(operation, *handle);
}

HOT int started_plain(struct call *call, struct operation *operation, int error, const MPI_Request *handle, bool opaque) {
  struct request *request = started(call, operation, error, handle);
  if (request) request->opaque = opaque;
  release_held_if_due();
  return error;
}

/* A receive that was too small has taken its message all the same. */
SLOW bool is_failure(int error) {
  int class = MPI_SUCCESS;
  if (error) PMPI_Error_class(error, &class);
  return class != MPI_SUCCESS && class != MPI_ERR_TRUNCATE;
}

/* Reports a match or a completion. It returns the number of the receive, if one completed. */
HOT uint64_t report(struct operation *operation, enum event_kind kind, const MPI_Status *status, uint8_t flags) {
  struct outcome outcome = journal_outcome(operation, kind, status, flags);
  /* An earlier wildcard that let this message pass has one already, and replay must give it that one first. */
  if (unlikely(oldest_watched) && outcome.new_match) check_wildcards_before(operation, outcome.source, outcome.tag);
  return outcome.receive;
}

HOT int finish(struct call *call, struct operation *operation, int error, const MPI_Status *status, uint8_t flags) {
  if (unlikely(error) && is_failure(error)) flags |= FLAG_FAILED;
  uint64_t receive = report(operation, EVENT_DONE, status, flags);
  if (receive) call->last_receive = receive;
  if (flags & FLAG_RETURNS) call->open = false;
  return error;
}

static void note_match(struct operation *operation, const MPI_Status *status) {
  if (is_unmatched_receive(operation)) report(operation, EVENT_MATCH, status, 0);
}

/* As has_finished, but a match that it finds goes into the journal at once. */
static bool check_request(struct request *request) {
  if (!is_unmatched_receive(&request->operation)) return has_finished(request);
  MPI_Status status;
  if (!get_status(request, &status)) return false;
  unwatch(request);
  note_match(&request->operation, &status);
  return true;
}
