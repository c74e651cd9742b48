/* Receives and probes. */
#include "wrappers.h"

/* Matched probes that the program has yet to receive; MPI_Mrecv names no communicator. */
static struct map messages;

#define OWN_STATUS(status) \
  MPI_Status own_status;   \
  if (status == MPI_STATUS_IGNORE) status = &own_status

/* Begins a receive or probe that blocks, and in replay waits until it may take a message. */
HOT void begin_blocking(struct call *call, struct operation *operation, enum event_kind kind, int *source, int *tag) {
  /* Of several threads that wait for one message, replay must know which did not get it. */
  operation->undecided |= concurrent();
  int outcome = pin(source, tag);
  begin_operation(call, operation, kind, 0);
  if (unlikely(outcome != MATCH_AS_POSTED)) await_release();
  if (unlikely(mpi.first_held)) release_held();
  await_turn(call, true, journal_peer(*source), journal_tag(*tag));
}

HOT int probe_once(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status) {
  return message ? real.Improbe(source, tag, comm, found, message, status) : real.Iprobe(source, tag, comm, found, status);
}

/* Returns inside the gate. */
static int probe_until_found(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
  for (struct vigil vigil = {0};; keep_vigil(&vigil)) {
    int found = 0;
    enter_gate();
    int error = probe_once(source, tag, comm, &found, message, status);
    if (error || found) return error;
    leave_gate();
  }
}

HOT void take_turn_for(struct call *call, const struct operation *operation, int error, const MPI_Status *status) {
  bool found = !error && operation->peer != PEER_NONE;
  take_turn(call, true, found ? status->MPI_SOURCE : operation->peer, found ? status->MPI_TAG : operation->tag);
}

/* Probes first and then makes the real call, so that errors reach the handler that they would have. */
SLOW int receive_polling(struct call *call, struct operation *receive, int source, int tag, MPI_Comm comm, MPI_Status *status) {
  struct payload *payload = &receive->payload;
  MPI_Status probed;
  MPI_Request request = MPI_REQUEST_NULL;
  int error = probe_until_found(source, tag, comm, NULL, &probed);
  bool found = !error;
  if (found && concurrent() && source != MPI_PROC_NULL) source = probed.MPI_SOURCE, tag = probed.MPI_TAG;
  /* A large message may take long, and other threads must get through the gate meanwhile. */
  if (found && concurrent() && source != MPI_PROC_NULL && bytes_in(&probed) <= receive->bytes)
    error = COUNTED(Irecv, payload->buffer, payload->count, payload->type, source, tag, comm, &request);
  else if (found)
    error = COUNTED(Recv, payload->buffer, payload->count, payload->type, source, tag, comm, status);
  if (concurrent() && !is_failure(error)) note_match(receive, &probed);
  take_turn_for(call, receive, is_failure(error), &probed);
  leave_gate();
  return request == MPI_REQUEST_NULL ? error : wait_watching(&request, status);
}

HOT int receive_blocking(struct call *call, struct operation *receive, enum event_kind kind, int source, int tag, MPI_Comm comm, MPI_Status *status) {
  OWN_STATUS(status);
  struct payload *payload = &receive->payload;
  begin_blocking(call, receive, kind, &source, &tag);
  int error = must_poll() ? receive_polling(call, receive, source, tag, comm, status)
                          : COUNTED(Recv, payload->buffer, payload->count, payload->type, source, tag, comm, status);
  return finish(call, receive, error, status, kind == EVENT_ENTER ? FLAG_RETURNS : 0);
}

/* Inside the gate, once the receive is in the journal. */
HOT void after_posting(struct call *call, struct request *request, int outcome) {
  if (request->operation.undecided) watch(request);
  if (unlikely(outcome != MATCH_AS_POSTED)) hold(request, outcome);
  take_turn(call, true, request->operation.peer, request->operation.tag);
}

HOT int receive_nonblocking(struct call *call, struct operation *receive, enum event_kind kind, int source, int tag, MPI_Comm comm, MPI_Request *handle) {
  struct payload *payload = &receive->payload;
  int outcome = pin(&source, &tag);
  await_turn(call, true, receive->peer, receive->tag);
  enter_gate();
  /* A held receive's handle is a persistent request that is never started. */
  int error = likely(outcome == MATCH_AS_POSTED) ? COUNTED(Irecv, payload->buffer, payload->count, payload->type, source, tag, comm, handle)
                                                 : COUNTED(Recv_init, payload->buffer, payload->count, payload->type, source, tag, comm, handle);
  begin_operation(call, receive, kind, (kind == EVENT_ENTER ? FLAG_RETURNS : 0) | (error ? FLAG_FAILED : 0));
  if (likely(!error)) {
    if (unlikely(rank.replaying)) keep_type(payload);
    struct request *request = add_request(receive, *handle);
    request->comm = comm;
    after_posting(call, request, outcome);
  }
  leave_gate();
  if (unlikely(mpi.first_held)) release_held();
  return error;
}

/* Inside the gate, which it leaves. */
static int finish_probe(struct call *call, struct operation *probe, int error, const MPI_Message *message, const MPI_Status *status) {
  take_turn_for(call, probe, error, status);
  finish(call, probe, error, status, FLAG_RETURNS);
  leave_gate();
  struct operation *taken = message && !error && probe->peer != PEER_NONE ? malloc(sizeof *taken) : NULL;
  if (taken) {
    *taken = (struct operation){.refers_to = probe->number, .comm = probe->comm, .peer = status->MPI_SOURCE, .tag = status->MPI_TAG};
    remember(&messages, KEY(*message), (uintptr_t)taken);
  }
  return error;
}

static struct operation probe_for(struct call *call, int source, int tag, MPI_Comm comm, const MPI_Message *message) {
  return point_to_point(call, message ? ROLE_MATCHED_PROBE : ROLE_PROBE, PAYLOAD(NULL, 0, MPI_BYTE), source, tag, comm);
}

static int probe_blocking(struct call *call, int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
  OWN_STATUS(status);
  struct operation probe = probe_for(call, source, tag, comm, message);
  begin_blocking(call, &probe, EVENT_ENTER, &source, &tag);
  int error = must_poll() ? probe_until_found(source, tag, comm, message, status)
              : message   ? real.Mprobe(source, tag, comm, message, status)
                          : real.Probe(source, tag, comm, status);
  return finish_probe(call, &probe, error, message, status);
}

static int probe_nonblocking(struct call *call, int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status) {
  OWN_STATUS(status);
  enum verdict verdict = poll_verdict(false);
  int error = MPI_SUCCESS;
  if (verdict == MUST_SUCCEED) {
    consume(LANE_POLLS);
    poll_succeeded(POLL_WHOLE, false);
    *found = 1;
    return probe_blocking(call, source, tag, comm, message, status);
  }
  enter_gate();
  if (verdict == RUN_FREE) error = probe_once(source, tag, comm, found, message, status);
  else *found = 0;
  if (!error && !*found) {
    leave_gate();
    uint64_t signature = mix(mix(mix(KEY(call->caller), KEY(comm)), source), tag);
    if ((source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG) && first_since_last_call(&self.missed, signature)) note_miss(call, source, tag, comm);
    if (poll_failed(signature)) describe_wait(call, comm_number(call, comm), journal_peer(source), journal_tag(tag), 0);
    return error;
  }
  poll_succeeded(POLL_WHOLE, false);
  struct operation probe = probe_for(call, source, tag, comm, message);
  begin_operation(call, &probe, EVENT_ENTER, 0);
  return finish_probe(call, &probe, error, message, status);
}

static struct operation matched_receive(struct call *call, struct payload payload, MPI_Message message) {
  struct operation *taken = (struct operation *)lookup(&messages, KEY(message)), receive = {.peer = PEER_NONE};
  if (taken) {
    receive = *taken;
    remember(&messages, KEY(message), 0);
    free(taken);
  }
  receive.name = call->name;
  receive.role = ROLE_MATCHED_RECEIVE;
  receive.payload = payload;
  receive.bytes = size_of(payload.count, payload.type);
  return receive;
}
