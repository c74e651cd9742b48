/* Holds up calls, by which a hunt provokes other matches. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "library.h"
#include "polls.h"
#include "progress.h"
#include "state.h"

/* MPI goes on meanwhile, as it may: messages arrive, and nonblocking collectives complete for the other ranks. */
static void hold_up(uint32_t microseconds) {
  enum { PAUSE = 100 };
  int64_t end = unhang_now() + microseconds * 1000LL;
  while (unhang_now() < end) {
    poll_library();
    unhang_sleep(PAUSE);
  }
}

SLOW void delay_call(struct call *call) {
  static bool was_late;
  const struct delays *delays = &rank.shared->delays;
  if (self.depth > 1 || !rank.needed) return;
  int saved = errno;
  if (delays->late_by && load(mpi.calls) >= delays->late_after) {
    bool first = !__atomic_exchange_n(&was_late, true, __ATOMIC_RELAXED);
    if (first) hold_up(delays->late_by);
  }
  if (delays->longest) {
    bool first = first_since_last_call(&self.delayed, mix(KEY(call->caller), call->name));
    if (first) hold_up(unhang_delay(site_of(call)));
  }
  errno = saved;
}
