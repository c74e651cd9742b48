/* Making, starting, cancelling and freeing requests. */
#include "wrappers.h"

/* Each start will appear in the journal as the call starts_as. */
static int made_persistent(struct operation operation, uint16_t starts_as, MPI_Comm comm, int error, const MPI_Request *handle) {
  if (error) return error;
  operation.name = starts_as;
  if (operation.role != ROLE_OTHER && (rank.replaying || rank.shared->checksums || is_wildcard(&operation))) keep_type(&operation.payload);
  struct request *request = add_request(&operation, *handle);
  request->persistent = true;
  request->active = false;
  request->comm = comm;
  return error;
}

static int start_one(struct call *call, MPI_Request *handle) {
  struct request *request = find_request(*handle);
  if (!request || !request->persistent || request->active) return real.Start(handle);
  struct operation *operation = &request->operation;
  bool receives = operation->role == ROLE_RECEIVE && !operation->no_status, sends = operation->role == ROLE_SEND && !operation->no_status;
  int source = posted_source(operation), tag = posted_tag(operation);
  int outcome = receives ? pin(&source, &tag) : MATCH_AS_POSTED, error = MPI_SUCCESS;
  bool pinned = receives && is_wildcard(operation) && source != MPI_ANY_SOURCE && tag != MPI_ANY_TAG;
  if (receives || sends) await_turn(call, receives, operation->peer, operation->tag);
  if (request->contents) sum_input(request->contents);
  enter_gate();
  request->ready = request->replaced = request->keeps_status = false;
  bool needs_watching = is_wildcard(operation) && peek_completes(request) && comm_lives(request->comm, operation->comm);
  if (outcome == MATCH_AS_POSTED) error = pinned || needs_watching ? post_stand_in(request, source, tag) : real.Start(handle);
  if (*handle != request->handle) { /* Open MPI swaps a buffered send that is still in flight for a new request */
    forget_handle(request);
    remember(&requests, KEY(request->handle = *handle), (uintptr_t)request);
  }
  begin_operation(call, operation, EVENT_POST, error ? FLAG_FAILED : 0);
  request->active = !error;
  if (request->contents && !error) record_input(operation, request->contents);
  if (receives && !error) after_posting(call, request, outcome);
  if (sends) after_send(call, operation, error);
  else leave_gate();
  return error;
}

static int start(struct call *call, int count, MPI_Request *handles) {
  int error = MPI_SUCCESS;
  enter_call(call, 0, 0, 0);
  for (int i = 0; i < count && !error; i++) error = start_one(call, &handles[i]);
  if (mpi.first_held) release_held();
  return error;
}

/* Journals a call that concerns one request. */
static void enter_about(struct call *call, const struct request *request, uint8_t flags) {
  enter_call(call, request ? request->operation.comm : 0, request && request->active ? request->operation.number : 0, flags);
}

static int cancel(struct call *call, MPI_Request *handle) {
  struct request *request = find_request(*handle);
  enter_about(call, request, 0);
  if (!request || !request->active) return real.Cancel(handle);
  if (request->operation.role == ROLE_SEND) unhang_warn("the program cancels a send; replay cannot control whether that succeeds");
  enter_gate();
  request->operation.cancelling = true;
  int error = MPI_SUCCESS;
  if (request->held) error = cancel_held(request);
  /* A receive that is not held took its message in the record, so the cancellation must come too late again. */
  else if (request->operation.role != ROLE_RECEIVE || record_ended()) error = real.Cancel(request->replaced ? &request->stand_in : handle);
  if (!error && request->operation.role == ROLE_RECEIVE && !peek_completes(request)) has_finished(request, true);
  leave_gate();
  return error;
}

static int free_request(struct call *call, MPI_Request *handle) {
  struct request *request = find_request(*handle);
  enter_about(call, request, 0);
  if (!request) return real.Request_free(handle);
  enter_gate();
  forget_handle(request);
  int error = MPI_SUCCESS;
  if (request->watched || request->held) {
    request->abandoned = true;
    *handle = MPI_REQUEST_NULL;
  } else {
    if (request->active) finish(call, &request->operation, MPI_SUCCESS, NULL, FLAG_IDLE);
    if (request->active && request->replaced) real.Request_free(&request->stand_in);
    error = real.Request_free(handle);
    recycle(request);
  }
  leave_gate();
  return error;
}
