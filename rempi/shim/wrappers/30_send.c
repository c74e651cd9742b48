/* Sends. The generated wrappers make the MPI call, since each mode has its own. */
#include "wrappers.h"

HOT struct operation point_to_point(struct call *call, enum role role, struct payload payload, int peer, int tag, MPI_Comm comm) {
  struct operation operation = {.name = call->name, .role = role, .comm = comm_number(call, comm), .peer = journal_peer(peer), .tag = journal_tag(tag),
                                .bytes = size_of(payload.count, payload.type), .payload = payload};
  if (role != ROLE_SEND && operation.peer != PEER_NONE)
    operation.flags = (peer == MPI_ANY_SOURCE ? FLAG_ANY_SOURCE : 0) | (tag == MPI_ANY_TAG ? FLAG_ANY_TAG : 0);
  if (role == ROLE_SEND && operation.peer == PEER_ANY) operation.peer = PEER_NONE;
  if (operation.peer == PEER_NONE && peer != MPI_PROC_NULL) operation.flags |= FLAG_EXCLUSIVE; /* journal.NoSuchRank */
  operation.undecided = is_wildcard(&operation);
  return operation;
}

#define PAYLOAD(buffer, count, type) ((struct payload){(void *)(buffer), count, type, false})

/* A receive that MPI will refuse must fail at once: before it is polled for, and before an exchange has sent. */
HOT bool is_plausible(MPI_Count count, MPI_Datatype type, int tag) { return count >= 0 && type && type != MPI_DATATYPE_NULL && (tag >= 0 || tag == MPI_ANY_TAG); }

SLOW bool is_source(int source, MPI_Comm comm) {
  int size = 0;
  if (source == MPI_ANY_SOURCE || source == MPI_PROC_NULL) return true;
  (is_inter(comm) ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
  return source >= 0 && source < size;
}

/* Enters the gate, so that the journal has the sends in the order in which MPI got them. */
HOT void before_send(struct call *call, const struct operation *send) {
  await_turn(call, false, send->peer, send->tag);
  enter_gate();
}

HOT void after_send(struct call *call, const struct operation *send, int error) {
  take_turn(call, false, send->peer, send->tag);
  leave_gate();
  if (unlikely(rank.shared->checksums) && !error) record_checksum(send);
  if (unlikely(mpi.first_held)) release_held();
}

/* Returns whether the send must be made as a nonblocking one, followed by finish_polled_send. */
HOT bool begin_blocking_send(struct call *call, struct operation *send) {
  before_send(call, send);
  begin_operation(call, send, EVENT_ENTER, 0);
  if (must_poll()) return true;
  after_send(call, send, MPI_SUCCESS);
  return false;
}

HOT int finish_polled_send(struct call *call, struct operation *send, int error, MPI_Request *request) {
  after_send(call, send, error);
  return finish(call, send, error ? error : wait_watching(request, MPI_STATUS_IGNORE), NULL, FLAG_RETURNS);
}

HOT int started_send(struct call *call, struct operation *send, int error, const MPI_Request *handle) {
  started(call, send, error, handle);
  after_send(call, send, error);
  return error;
}
