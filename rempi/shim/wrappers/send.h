/* Sends. The generated wrappers make the MPI call, since each mode has its own. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "checksums.h"
#include "gate.h"
#include "held.h"
#include "journal.h"
#include "library.h"
#include "operation.h"
#include "record.h"
#include "sent_not_a_number.h"
#include "turns.h"
#include "waiting.h"

/* Enters the gate, so that the journal has the sends in the order in which MPI got them. */
HOT void before_send(struct call *call, const struct operation *send) {
  if (watches_for_not_a_number() && send->peer >= 0) look_at_sent(call, send->payload);
  await_turn(call, false, send->peer, send->tag);
  enter_gate();
}

HOT void after_send(struct call *call, const struct operation *send, int error) {
  take_turn(call, false, send->peer, send->tag);
  leave_gate();
  if (unlikely(rank.shared->checksums) && !error) record_checksum(send);
  release_held_if_due();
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
  if (!error) error = wait_watching(request, MPI_STATUS_IGNORE);
  return finish(call, send, error, NULL, FLAG_RETURNS);
}

HOT int started_send(struct call *call, struct operation *send, int error, const MPI_Request *handle) {
  started(call, send, error, handle);
  after_send(call, send, error);
  return error;
}
