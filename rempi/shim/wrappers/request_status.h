/* Asks MPI whether a request has finished, without completing it for the program. */
#pragma once
#include "../rank.h"
#include "../tables.h"
#include "comms.h"
#include "library.h"
#include "requests.h"
#include "state.h"

/* MPICH calls the error handler for a failed request here too, and again when the program completes it. */
static bool status_without_handlers(struct request *request, MPI_Status *status) {
  MPI_Comm muted[3];
  MPI_Errhandler handlers[3];
  int count = 0;
  if (lookup(&comms, KEY(MPI_COMM_WORLD))) muted[count++] = MPI_COMM_WORLD;
  if (lookup(&comms, KEY(MPI_COMM_SELF))) muted[count++] = MPI_COMM_SELF;
  if (comm_lives(request->comm, request->operation.comm)) muted[count++] = request->comm;
  for (int i = 0; i < count; i++) {
    PMPI_Comm_get_errhandler(muted[i], &handlers[i]);
    PMPI_Comm_set_errhandler(muted[i], MPI_ERRORS_RETURN);
  }
  int finished = 0;
  int error = real.Request_get_status(posted_handle(request), &finished, status);
  /* Backwards, because a communicator may be in the list twice. */
  for (int i = count - 1; i >= 0; i--) {
    PMPI_Comm_set_errhandler(muted[i], handlers[i]);
    PMPI_Errhandler_free(&handlers[i]);
  }
  return finished || error;
}

/* Inside the gate. A request that failed has finished too. */
HOT bool get_status(struct request *request, MPI_Status *status) {
  if (request->held) return false;
  if (request->ready && request->keeps_status) {
    *status = request->status;
    return true;
  }
  int finished = 0;
  if (unlikely(mpi.user_handlers)) {
    finished = status_without_handlers(request, status);
  } else {
    int error = real.Request_get_status(posted_handle(request), &finished, status);
    if (error) finished = true;
  }
  if (!finished) return false;
  request->ready = true;
  request->keeps_status = peek_completes(request);
  if (request->keeps_status) request->status = *status;
  return true;
}

/* Inside the gate. */
HOT bool has_finished(struct request *request) {
  if (request->held) return false;
  MPI_Status unused;
  return request->ready || get_status(request, &unused);
}
