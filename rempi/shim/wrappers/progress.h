/* Keeps MPI making progress while the shim waits. Peers may need this rank's library to move their data. */
#pragma once
#include "../rank.h"
#include "arrivals.h"
#include "held.h"
#include "library.h"
#include "state.h"

static void poll_library(void) {
  int found;
  if (mpi.polled == MPI_COMM_NULL) return;
  (is_sorting() ? library.Iprobe : real.Iprobe)(MPI_ANY_SOURCE, UNUSED_TAG, mpi.polled, &found, MPI_STATUS_IGNORE);
}

/* One round of any wait inside the shim. */
static void drive_progress(void) {
  poll_library();
  release_held_if_due();
  sched_yield();
}

SLOW void await_release(void) {
  while (!may_release()) drive_progress();
  release_held();
}
