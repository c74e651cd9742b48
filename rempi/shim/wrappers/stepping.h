/* Holds a thread of a replay at its stop, and keeps MPI's progress going meanwhile. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "progress.h"
#include "stops.h"

#include <linux/futex.h>

/* Of several stopped threads, the one that has got furthest speaks for the rank. */
static void tell_place(const struct stopping_place *place) {
  struct shared *shared = rank.shared;
  struct call_stop *stop = &shared->call_stop;
  if (load(stop->stopped_point) < place->point) {
    store(stop->stopped_tid, syscall(SYS_gettid));
    store(stop->stopped_thread_point, place->thread_point);
    store(stop->stopped_thread, self.identity);
    store(stop->stopped_point, place->point);
  }
  if (load(shared->stopped) < place->last_receive) store(shared->stopped, place->last_receive);
}

/* Another thread may have stopped further on. */
static void clear_if_own(uint64_t *told, uint64_t own) { __atomic_compare_exchange_n(told, &own, 0, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED); }

SLOW void stop_if_asked(struct stopping_place place) {
  enum { HURRIED_PAUSE = 200000, RESTING_PAUSE = 100000000 }; /* nanoseconds */
  struct shared *shared = rank.shared;
  int saved = errno;
  bool stopped = false;
  while (rank.replaying) {
    uint32_t wake = load(shared->wake);
    if (!must_stop(&place)) break;
    tell_place(&place);
    if (!stopped) unhang_wake_agent();
    stopped = true;
    for (int i = 0; i < 4; i++) poll_library();
    struct timespec timeout = {.tv_nsec = load(shared->hurry) ? HURRIED_PAUSE : RESTING_PAUSE};
    syscall(SYS_futex, &shared->wake, FUTEX_WAIT, wake, &timeout, NULL, 0);
  }
  if (stopped) {
    clear_if_own(&shared->stopped, place.last_receive);
    clear_if_own(&shared->call_stop.stopped_point, place.point);
  }
  errno = saved;
}

HOT void follow_python_lines(void) {
  if (load(rank.shared->python_lines.epoch) & 1) unhang_follow_python_lines();
}

/* Outside the gate, before anything of the call has happened. */
HOT void stop_before(const struct call *call) {
  if (likely(!rank.replaying)) return;
  follow_python_lines();
  if (has_call_stop()) stop_if_asked(place_before(call));
}

/* Outside the gate. A poll that has failed is no call of the journal's. */
HOT void stop_after(const struct call *call) {
  if (likely(!rank.replaying)) return;
  if (call->number && (call->last_receive || has_call_stop())) stop_if_asked(place_after(call));
  follow_python_lines();
}
