/* Turns a blocking call into a loop of tests, so as to see a wildcard match meanwhile or to let other threads post. */
#pragma once
#include "../rank.h"
#include "library.h"
#include "state.h"
#include "wildcards.h"

HOT bool must_poll(void) { return oldest_watched || concurrent(); }

/* When a call that has waited for a while should next check on the rank's requests. */
struct wait_timer {
  unsigned spins;
  int64_t due;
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

static void between_tests(struct wait_timer *timer) {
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
