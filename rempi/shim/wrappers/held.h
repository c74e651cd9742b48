/* A receive that took no message in the record must take none in replay. So it is held
 * back until the record ends, and then another receive, its stand-in, is posted for it. */
#pragma once
#include "../rank.h"
#include "gate.h"
#include "library.h"
#include "operation.h"
#include "payload.h"
#include "requests.h"
#include "state.h"

static struct request *first_held;
static bool has_stand_ins;

static int post_stand_in(struct request *request, int source, int tag) {
  struct payload *payload = &request->operation.payload;
  request->replaced = true;
  has_stand_ins = true;
  return COUNTED(Irecv, payload->buffer, payload->count, payload->type, source, tag, request->comm, &request->stand_in);
}

/* Inside the gate. */
SLOW void hold(struct request *request, int outcome) {
  struct request **end = &first_held;
  while (*end) end = &(*end)->next_held;
  *end = request;
  request->next_held = NULL;
  request->held = true;
  request->awaits_cancel = outcome == MATCH_CANCELLED;
  store(rank.shared->held, rank.shared->held + !request->awaits_cancel);
}

static void stop_holding(struct request *request) {
  struct request **link = &first_held;
  while (*link != request) link = &(*link)->next_held;
  *link = request->next_held;
  request->held = false;
  store(rank.shared->held, rank.shared->held - !request->awaits_cancel);
}

/* With 0, those of every communicator. */
static void release_held_on(uint32_t comm) {
  enter_gate();
  for (struct request *request = first_held, *next; request; request = next) {
    next = request->next_held;
    bool on_other_comm = comm && request->operation.comm != comm;
    if (request->awaits_cancel || on_other_comm) continue;
    stop_holding(request);
    post_stand_in(request, posted_source(&request->operation), posted_tag(&request->operation));
  }
  leave_gate();
}

static bool may_release(void) { return record_ended() || load(rank.shared->unhold); }

SLOW void release_held(void) {
  if (may_release()) release_held_on(0);
}

/* After each step that may have been the record's last. */
HOT void release_held_if_due(void) {
  if (unlikely(first_held)) release_held();
}

/* The stand-in is a receive that nothing can match, so that its cancellation is real. */
static int cancel_held(struct request *request) {
  stop_holding(request);
  request->replaced = true;
  has_stand_ins = true;
  real.Irecv(NULL, 0, MPI_BYTE, 0, UNUSED_TAG, mpi.alone, &request->stand_in);
  return real.Cancel(&request->stand_in);
}
