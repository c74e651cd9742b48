/* What this rank knows of its MPI, and how far it has come. */
#pragma once
#include "../rank.h"
#include "library.h"

static struct {
  int users;          /* MPI_Init and open sessions */
  bool many_threads;  /* MPI_THREAD_MULTIPLE */
  bool user_handlers; /* the program has made an error handler */
  uint64_t operations, calls, receives, turns;
  MPI_Group world;
  uint32_t world_number;
  MPI_Comm alone;  /* of this rank only */
  MPI_Comm polled; /* with other ranks: MPICH makes no progress for a probe on one without */
} mpi;

/* Threads may be inside MPI at once, so the order in which they post matters. */
HOT bool concurrent(void) { return rank.threaded && mpi.many_threads; }

HOT bool record_ended(void) {
  if (!rank.replaying) return true;
  return load(mpi.calls) >= rank.shared->recorded_calls && load(mpi.turns) >= rank.shared->recorded_turns;
}
