/* MPI_Sendrecv and its relatives. They run as a send and a receive, so that a
 * hang shows which half is stuck and a wildcard's match is always seen. */
#include "wrappers.h"

struct exchange {
  struct payload out, in;
  int destination, out_tag, source, in_tag;
  MPI_Comm comm;
};

/* A copy of an outgoing message, for a send that outlives the program's hold on the buffer. */
struct parcel {
  struct parcel *next;
  MPI_Request request;
  int size;
  char data[];
};

static struct parcel *parcels;

static bool can_copy(struct payload payload) {
  if (payload.count >= 0 && payload.type != MPI_DATATYPE_NULL && size_of(payload.count, payload.type) < INT_MAX / 2) return true;
  unhang_warn("an exchange of 1 GiB or more that reuses its buffer was left out of the record, so a replay may differ");
  return false;
}

static int pack(struct payload payload, MPI_Comm comm, struct parcel **parcel) {
  int room, error = PMPI_Pack_size(payload.count, payload.type, comm, &room);
  if (error) return error;
  if (!(*parcel = malloc(sizeof **parcel + room))) return MPI_ERR_NO_MEM;
  (*parcel)->size = 0;
  return room ? PMPI_Pack(payload.buffer, payload.count, payload.type, (*parcel)->data, room, &(*parcel)->size, comm) : MPI_SUCCESS;
}

static struct operation half(struct call *call, const struct exchange *exchange, enum role role) {
  struct operation operation = role == ROLE_SEND ? point_to_point(call, role, exchange->out, exchange->destination, exchange->out_tag, exchange->comm)
                                                 : point_to_point(call, role, exchange->in, exchange->source, exchange->in_tag, exchange->comm);
  operation.name = role == ROLE_SEND ? CALL_Send : CALL_Recv;
  return operation;
}

/* With parcel, it sends a copy. */
static int post_send(struct call *call, const struct exchange *exchange, struct operation *send, struct parcel **parcel, MPI_Request *request) {
  int error = parcel ? pack(exchange->out, exchange->comm, parcel) : MPI_SUCCESS;
  if (error) return error;
  struct payload out = parcel ? PAYLOAD((*parcel)->data, (*parcel)->size, MPI_PACKED) : exchange->out;
  before_send(call, send);
  error = COUNTED(Isend, out.buffer, out.count, out.type, exchange->destination, exchange->out_tag, exchange->comm, request);
  begin_operation(call, send, EVENT_POST, error ? FLAG_FAILED : 0);
  after_send(call, send, error);
  return error;
}

static int exchange_blocking(struct call *call, struct exchange exchange, bool replaces, MPI_Status *status) {
  struct operation send = half(call, &exchange, ROLE_SEND), receive = half(call, &exchange, ROLE_RECEIVE);
  struct parcel *parcel = NULL;
  MPI_Request request;
  enter_call(call, send.comm, 0, 0);
  int error = post_send(call, &exchange, &send, replaces ? &parcel : NULL, &request);
  if (!error) {
    error = receive_blocking(call, &receive, EVENT_POST, exchange.source, exchange.in_tag, exchange.comm, status);
    int send_error = finish(call, &send, wait_watching(&request, MPI_STATUS_IGNORE), NULL, FLAG_RETURNS);
    if (!error) error = send_error;
  }
  free(parcel);
  return error;
}

/* With everything, MPI is about to end, and those still on their way are left to it. */
static void collect_parcels(bool everything) {
  enter_gate();
  for (struct parcel **link = &parcels, *parcel; (parcel = *link);) {
    int delivered = 0;
    real.Test(&parcel->request, &delivered, MPI_STATUS_IGNORE);
    if (!delivered && everything) real.Request_free(&parcel->request);
    if (delivered || everything) *link = parcel->next;
    else link = &parcel->next;
    if (delivered) free(parcel);
  }
  leave_gate();
}

/* One request cannot stand for two operations, so the send is made from a copy and the request is the receive's. */
static int exchange_nonblocking(struct call *call, struct exchange exchange, MPI_Request *request) {
  struct operation send = half(call, &exchange, ROLE_SEND), receive = half(call, &exchange, ROLE_RECEIVE);
  struct parcel *parcel = NULL;
  MPI_Request sending;
  receive.name = CALL_Irecv;
  send.name = CALL_Bsend;
  collect_parcels(false);
  enter_call(call, send.comm, 0, 0);
  int error = post_send(call, &exchange, &send, &parcel, &sending);
  if (error) {
    free(parcel);
    return error;
  }
  finish(call, &send, MPI_SUCCESS, NULL, 0);
  enter_gate();
  parcel->request = sending;
  parcel->next = parcels;
  parcels = parcel;
  leave_gate();
  return receive_nonblocking(call, &receive, EVENT_POST, exchange.source, exchange.in_tag, exchange.comm, request);
}
