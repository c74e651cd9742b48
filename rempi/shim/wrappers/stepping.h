/* Stops a replay after the receive that the user has stepped to. */
#pragma once
#include "../rank.h"
#include "progress.h"

#include <linux/futex.h>

SLOW void stop_if_asked(uint64_t last_receive) {
  enum { HURRIED_PAUSE = 200000, RESTING_PAUSE = 100000000 }; /* nanoseconds */
  struct shared *shared = rank.shared;
  int saved = errno;
  bool stopped = false;
  while (rank.replaying) {
    uint32_t wake = load(shared->wake);
    uint64_t stop_at = load(shared->stop_at);
    bool may_run = !stop_at || last_receive < stop_at;
    if (may_run) {
      /* Another thread may have stopped at a later receive. */
      uint64_t own = last_receive;
      if (stopped) __atomic_compare_exchange_n(&shared->stopped, &own, 0, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
      break;
    }
    if (load(shared->stopped) < last_receive) store(shared->stopped, last_receive);
    if (!stopped) unhang_wake_agent();
    stopped = true;
    for (int i = 0; i < 4; i++) poll_library();
    struct timespec timeout = {.tv_nsec = load(shared->hurry) ? HURRIED_PAUSE : RESTING_PAUSE};
    syscall(SYS_futex, &shared->wake, FUTEX_WAIT, wake, &timeout, NULL, 0);
  }
  errno = saved;
}
