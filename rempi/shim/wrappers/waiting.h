/* Turns a blocking call into a loop of tests, so as to see a wildcard match meanwhile, or to let other threads post or other ranks run. */
#pragma once
#include "../rank.h"
#include "library.h"
#include "state.h"
#include "wildcards.h"

/* A replay waits for one particular rank. If that one needs this processor, spinning in the library would keep it
 * from running for a whole time slice. Open MPI yields by itself on an oversubscribed host. */
HOT bool must_yield(void) {
#ifdef OPEN_MPI
  return false;
#else
  return unlikely(rank.replaying) && load(rank.shared->crowded);
#endif
}

HOT bool must_poll(void) { return oldest_watched || concurrent() || must_yield(); }

/* When a call that has waited for a while should next check on the rank's requests. */
struct wait_timer {
  unsigned spins;
  int64_t due;
  int64_t yield_due;
};

HOT bool check_is_due(struct wait_timer *timer) {
  enum { FIRST_CHECK = 2000000, NEXT_CHECKS = 100000000 }; /* nanoseconds */
  timer->spins++;
  if (timer->spins % 16) return false;
  int64_t now = unhang_now();
  if (!timer->due) timer->due = now + FIRST_CHECK;
  if (now < timer->due) return false;
  timer->due = now + NEXT_CHECKS;
  return true;
}

/* A yield to a process that spins, as in a collective, loses a whole time slice, though the awaited rank may
 * be running on another processor. So the longer the last yield took, the longer a wait spins before the next. */
SLOW void yield_when_due(struct wait_timer *timer) {
  enum { SHORTEST_SPIN = 500, LONGEST_SPIN = 100000, SHARE_OF_YIELD = 64 }; /* nanoseconds, and a divisor */
  static __thread int64_t spin;
  int64_t now = unhang_now();
  if (!timer->yield_due) timer->yield_due = now + SHORTEST_SPIN + spin;
  if (now < timer->yield_due) return;
  sched_yield();
  spin = (unhang_now() - now) / SHARE_OF_YIELD;
  if (spin > LONGEST_SPIN) spin = LONGEST_SPIN;
  timer->yield_due = 0;
}

HOT void yield_if_crowded(struct wait_timer *timer) {
  if (must_yield()) yield_when_due(timer);
}

static void between_tests(struct wait_timer *timer) {
  yield_if_crowded(timer);
  if (check_is_due(timer)) check_wildcards();
  if (concurrent()) sched_yield();
}

/* Waits for a request of the shim's own, which stands for a blocking call of the program's. */
SLOW int wait_watching(MPI_Request *request, MPI_Status *status) {
  if (!must_poll()) return real.Wait(request, status);
  struct wait_timer timer = {0};
  for (;;) {
    int finished = 0;
    int error = real.Test(request, &finished, status);
    if (error || finished) return error;
    between_tests(&timer);
  }
}
