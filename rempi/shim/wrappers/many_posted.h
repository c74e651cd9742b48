/* Keeps MPICH's list of posted receives short. A message takes the first wildcard in that list, but in replay it walks
 * past all that name other senders. So once many are pending, a receive is posted only when its message is there.
 * The sender may need the program to go on first, so the wait is short, and each that fails doubles the limit. */
#pragma once
#include "../rank.h"
#include "arrivals.h"
#include "comms.h"
#include "library.h"
#include "operation.h"
#include "waiting.h"
#include "wildcards.h"

static uint64_t most_posted_early = 128;

SLOW void await_message_briefly(int source, int tag, MPI_Comm comm) {
  enum { LONGEST_WAIT = 50000000 }; /* nanoseconds; several time slices */
  struct wait_timer timer = {0};
  int64_t deadline = 0;
  for (;;) {
    int found = 0;
    if (real.Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE) || found) return;
    int64_t now = unhang_now();
    if (!deadline) deadline = now + LONGEST_WAIT;
    if (now > deadline) break;
    yield_if_crowded(&timer);
  }
  store(most_posted_early, 2 * load(most_posted_early));
}

/* Outside the gate, before a receive is posted for this source and tag. */
HOT void pace_posting(const struct operation *receive, int source, int tag, MPI_Comm comm) {
  if (likely(!is_sorting())) return;
  bool is_narrowed = receive->peer == PEER_ANY && source != MPI_ANY_SOURCE;
  bool many_are_pending = load(watched_count) >= load(most_posted_early);
  if (is_narrowed && many_are_pending && comm_lives(comm, receive->comm)) await_message_briefly(source, tag, comm);
}
