/* MPI_Sendrecv and its relatives. They run as a send and a receive, so that a
 * hang shows which half is stuck and a wildcard's match is always seen. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "datatypes.h"
#include "gate.h"
#include "journal.h"
#include "library.h"
#include "operation.h"
#include "payload.h"
#include "receive.h"
#include "record.h"
#include "send.h"
#include "waiting.h"

#include <limits.h>

struct exchange {
  struct payload out, in;
  int destination, out_tag, source, in_tag;
  MPI_Comm comm;
};

/* A copy of an outgoing message, for a send that outlives the program's hold on the buffer. */
struct send_copy {
  struct send_copy *next;
  MPI_Request request;
  int size;
  char data[];
};

static struct send_copy *copies_in_flight;

static bool can_copy(struct payload payload) {
  bool is_valid = payload.count >= 0 && payload.type != MPI_DATATYPE_NULL;
  if (is_valid && size_of(payload.count, payload.type) < INT_MAX / 2) return true;
  unhang_warn("an exchange of 1 GiB or more that reuses its buffer was left out of the record, so a replay may differ");
  return false;
}

static int pack(struct payload payload, MPI_Comm comm, struct send_copy **made) {
  int room;
  int error = PMPI_Pack_size(payload.count, payload.type, comm, &room);
  if (error) return error;
  struct send_copy *copy = malloc(sizeof *copy + room);
  if (!copy) return MPI_ERR_NO_MEM;
  *made = copy;
  copy->size = 0;
  return room ? pack_payload(payload, copy->data, room, &copy->size, comm) : MPI_SUCCESS;
}

/* The send or the receive, which behaves as a call of this name does. */
static struct operation half(struct call *call, const struct exchange *exchange, enum role role, uint16_t name) {
  struct operation operation;
  if (role == ROLE_SEND) operation = point_to_point(call, role, exchange->out, exchange->destination, exchange->out_tag, exchange->comm);
  else operation = point_to_point(call, role, exchange->in, exchange->source, exchange->in_tag, exchange->comm);
  operation.name = name;
  operation.via = call->name;
  return operation;
}

/* With copy, it sends a copy, which the caller must free. */
static int post_send(struct call *call, const struct exchange *exchange, struct operation *send, struct send_copy **copy, MPI_Request *request) {
  int error = copy ? pack(exchange->out, exchange->comm, copy) : MPI_SUCCESS;
  if (error) return error;
  struct payload out = copy ? PAYLOAD((*copy)->data, (*copy)->size, MPI_PACKED) : exchange->out;
  before_send(call, send);
  error = COUNTED(Isend, out.buffer, out.count, out.type, exchange->destination, exchange->out_tag, exchange->comm, request);
  begin_operation(call, send, EVENT_POST, failed_if(send, error));
  after_send(call, send, error);
  return error;
}

static int exchange_blocking(struct call *call, struct exchange exchange, bool replaces, MPI_Status *status) {
  struct operation send = half(call, &exchange, ROLE_SEND, CALL_Send);
  struct operation receive = half(call, &exchange, ROLE_RECEIVE, CALL_Recv);
  struct send_copy *copy = NULL;
  MPI_Request request;
  enter_call(call, send.comm, 0, 0);
  int error = post_send(call, &exchange, &send, replaces ? &copy : NULL, &request);
  if (!error) {
    error = receive_blocking(call, &receive, EVENT_POST, exchange.source, exchange.in_tag, exchange.comm, status);
    int send_error = wait_watching(&request, MPI_STATUS_IGNORE);
    finish(call, &send, send_error, NULL, FLAG_RETURNS);
    if (!error) error = send_error;
  }
  free(copy);
  return error;
}

/* When MPI is about to end, those still on their way are left to it. */
static void free_delivered_copies(bool mpi_ends) {
  enter_gate();
  struct send_copy **link = &copies_in_flight;
  while (*link) {
    struct send_copy *copy = *link;
    int delivered = 0;
    real.Test(&copy->request, &delivered, MPI_STATUS_IGNORE);
    if (delivered) {
      *link = copy->next;
      free(copy);
    } else if (mpi_ends) {
      real.Request_free(&copy->request);
      *link = copy->next;
    } else {
      link = &copy->next;
    }
  }
  leave_gate();
}

/* One request cannot stand for two operations, so the send is made from a copy and the request is the receive's. */
static int exchange_nonblocking(struct call *call, struct exchange exchange, MPI_Request *request) {
  struct operation send = half(call, &exchange, ROLE_SEND, CALL_Bsend);
  struct operation receive = half(call, &exchange, ROLE_RECEIVE, CALL_Irecv);
  struct send_copy *copy = NULL;
  MPI_Request sending;
  free_delivered_copies(false);
  enter_call(call, send.comm, 0, 0);
  int error = post_send(call, &exchange, &send, &copy, &sending);
  if (error) {
    free(copy);
    return error;
  }
  finish(call, &send, MPI_SUCCESS, NULL, 0);
  enter_gate();
  copy->request = sending;
  copy->next = copies_in_flight;
  copies_in_flight = copy;
  leave_gate();
  return receive_nonblocking(call, &receive, EVENT_POST, exchange.source, exchange.in_tag, exchange.comm, request);
}
