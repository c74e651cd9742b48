/* Receives and probes that look in the inboxes before they ask the library; backlog.h says why. A replay puts them into
 * `real`. So a recording pays nothing, and receives that go unrecorded, as after the agent's death, find their messages too. */
#pragma once
#include "../rank.h"
#include "../tables.h"
#include "arrivals.h"
#include "backlog.h"
#include "gate.h"
#include "inboxes.h"
#include "library.h"
#include "mistakes.h"
#include "payload.h"

/* Copies that a matched probe has found. The handle that the program got is that of their request. */
static struct map probed_copies;

static bool peek_at_arrival(int source, int tag, MPI_Comm comm, MPI_Status *status) {
  enter_gate();
  struct inbox *inbox = inbox_of(comm);
  struct arrival *arrival = inbox ? find_arrival(inbox, source, tag) : NULL;
  if (arrival) give_status(arrival, status);
  leave_gate();
  return arrival;
}

static struct arrival *take_arrival(int source, int tag, MPI_Comm comm) {
  enter_gate();
  struct inbox *inbox = inbox_of(comm);
  struct arrival *arrival = inbox ? find_arrival(inbox, source, tag) : NULL;
  if (arrival) take_from_inbox(inbox, arrival);
  leave_gate();
  return arrival;
}

static int sorted_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status) {
  return peek_at_arrival(source, tag, comm, status) ? MPI_SUCCESS : library.Probe(source, tag, comm, status);
}

static int sorted_Iprobe(int source, int tag, MPI_Comm comm, int *found, MPI_Status *status) {
  if (!found || !peek_at_arrival(source, tag, comm, status)) return library.Iprobe(source, tag, comm, found, status);
  *found = 1;
  return MPI_SUCCESS;
}

static int hand_over(struct arrival *arrival, MPI_Message *message, MPI_Status *status) {
  give_status(arrival, status);
  if (!arrival->copy) {
    *message = arrival->handle;
    free_arrival(arrival);
    return MPI_SUCCESS;
  }
  int error = make_request(arrival);
  if (error) return error;
  *message = (MPI_Message)KEY(arrival->request);
  remember(&probed_copies, KEY(*message), (uintptr_t)arrival);
  return MPI_SUCCESS;
}

static int sorted_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
  struct arrival *arrival = message ? take_arrival(source, tag, comm) : NULL;
  return arrival ? hand_over(arrival, message, status) : library.Mprobe(source, tag, comm, message, status);
}

static int sorted_Improbe(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status) {
  struct arrival *arrival = found && message ? take_arrival(source, tag, comm) : NULL;
  if (!arrival) return library.Improbe(source, tag, comm, found, message, status);
  *found = 1;
  return hand_over(arrival, message, status);
}

static struct arrival *take_probed_copy(MPI_Message *message) {
  struct arrival *arrival = message ? (struct arrival *)lookup(&probed_copies, KEY(*message)) : NULL;
  if (!arrival) return NULL;
  remember(&probed_copies, KEY(*message), 0);
  *message = MPI_MESSAGE_NULL;
  return arrival;
}

/* The calls that have a second form for large counts. */
#define SORTED_RECEIVES(form, count_type)                                                                                                      \
  static int sorted_Recv##form(void *buffer, count_type count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status) {    \
    struct arrival *arrival = is_plausible(count, type, tag) ? take_arrival(source, tag, comm) : NULL;                                         \
    if (!arrival) return library.Recv##form(buffer, count, type, source, tag, comm, status);                                                   \
    return deliver(arrival, PAYLOAD(buffer, count, type), comm, status);                                                                       \
  }                                                                                                                                            \
  static int sorted_Irecv##form(void *buffer, count_type count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Request *request) { \
    struct arrival *arrival = request && is_plausible(count, type, tag) ? take_arrival(source, tag, comm) : NULL;                              \
    if (!arrival) return library.Irecv##form(buffer, count, type, source, tag, comm, request);                                                 \
    return start_delivery(arrival, PAYLOAD(buffer, count, type), request);                                                                     \
  }                                                                                                                                            \
  static int sorted_Imrecv##form(void *buffer, count_type count, MPI_Datatype type, MPI_Message *message, MPI_Request *request) {              \
    struct arrival *arrival = take_probed_copy(message);                                                                                       \
    if (!arrival) return library.Imrecv##form(buffer, count, type, message, request);                                                          \
    return complete_request(arrival, PAYLOAD(buffer, count, type), request);                                                                   \
  }                                                                                                                                            \
  static int sorted_Mrecv##form(void *buffer, count_type count, MPI_Datatype type, MPI_Message *message, MPI_Status *status) {                 \
    struct arrival *arrival = take_probed_copy(message);                                                                                       \
    if (!arrival) return library.Mrecv##form(buffer, count, type, message, status);                                                            \
    MPI_Request request;                                                                                                                       \
    return complete_request(arrival, PAYLOAD(buffer, count, type), &request) ?: library.Wait(&request, status);                                \
  }

SORTED_RECEIVES(, int)
#ifdef HAVE_Recv_c
SORTED_RECEIVES(_c, MPI_Count)
#endif

/* Only for an exchange that goes unrecorded: sendrecv.h makes the others from their halves. */
static int sorted_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int destination, int out_tag, void *in, int in_count, MPI_Datatype in_type,
                           int source, int in_tag, MPI_Comm comm, MPI_Status *status) {
  struct arrival *arrival = is_plausible(in_count, in_type, in_tag) ? take_arrival(source, in_tag, comm) : NULL;
  if (!arrival) return library.Sendrecv(out, out_count, out_type, destination, out_tag, in, in_count, in_type, source, in_tag, comm, status);
  return deliver(arrival, PAYLOAD(in, in_count, in_type), comm, status) ?: library.Send(out, out_count, out_type, destination, out_tag, comm);
}

static int sorted_Comm_free(MPI_Comm *comm) {
  if (comm) close_inbox(*comm);
  return library.Comm_free(comm);
}

static int sorted_Comm_disconnect(MPI_Comm *comm) {
  if (comm) close_inbox(*comm);
  return library.Comm_disconnect(comm);
}

/* Before a replay's first message. */
SLOW void begin_sorting(void) {
#ifdef OPEN_MPI
  bool finds_sender_at_once = true; /* ob1 has a queue for each, and under UCX a named source and tag are hashed */
#else
  bool finds_sender_at_once = false;
#endif
  if (finds_sender_at_once || is_sorting()) return;
  library = real;
#define SUBSTITUTE(name) real.name = sorted_##name
  SUBSTITUTE(Probe);
  SUBSTITUTE(Iprobe);
  SUBSTITUTE(Mprobe);
  SUBSTITUTE(Improbe);
  SUBSTITUTE(Recv);
  SUBSTITUTE(Irecv);
  SUBSTITUTE(Mrecv);
  SUBSTITUTE(Imrecv);
  SUBSTITUTE(Sendrecv);
  SUBSTITUTE(Comm_free);
  SUBSTITUTE(Comm_disconnect);
#ifdef HAVE_Recv_c
  SUBSTITUTE(Recv_c);
  SUBSTITUTE(Irecv_c);
  SUBSTITUTE(Mrecv_c);
  SUBSTITUTE(Imrecv_c);
#endif
}

/* A probe that a replay lets fail never reaches the library, yet its communicator's messages may be in the way. */
SLOW void expect_messages_on(MPI_Comm comm) {
  enter_gate();
  inbox_of(comm);
  leave_gate();
}
