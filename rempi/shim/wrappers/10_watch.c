/* Finds out which message a pending wildcard has taken. In a hung job the match
 * that matters is often one whose request never completes for the program. */
#include "wrappers.h"

enum { MOST_LOOKS = 64 };

/* MPICH calls the error handler for a failed request here too, and again when the program completes it. */
static bool status_without_handlers(struct request *request, MPI_Status *status) {
  int finished = 0, muted = 0;
  MPI_Comm candidates[] = {MPI_COMM_WORLD, MPI_COMM_SELF, request->comm}, silent[3];
  MPI_Errhandler handlers[3];
  for (int i = 0; i < 3; i++) {
    if (i < 2 ? !lookup(&comms, KEY(candidates[i])) : !comm_lives(request->comm, request->operation.comm)) continue;
    silent[muted] = candidates[i];
    PMPI_Comm_get_errhandler(silent[muted], &handlers[muted]);
    PMPI_Comm_set_errhandler(silent[muted++], MPI_ERRORS_RETURN);
  }
  int error = real.Request_get_status(posted_handle(request), &finished, status);
  while (muted--) {
    PMPI_Comm_set_errhandler(silent[muted], handlers[muted]);
    PMPI_Errhandler_free(&handlers[muted]);
  }
  return finished || error;
}

/* Inside the gate. With tell, a match that it finds goes into the journal at once. */
HOT bool has_finished(struct request *request, bool tell) {
  if (request->held) return false;
  tell = tell && request->operation.role == ROLE_RECEIVE && !request->operation.matched;
  if (request->ready && (!tell || request->keeps_status)) {
    if (tell) unwatch(request), note_match(&request->operation, &request->status);
    return true;
  }
  MPI_Status status;
  int finished = 0;
  if (unlikely(mpi.user_handlers)) finished = status_without_handlers(request, &status);
  else if (real.Request_get_status(posted_handle(request), &finished, &status)) finished = 1;
  if (!finished) return false;
  request->ready = true;
  if ((request->keeps_status = peek_completes(request))) request->status = status;
  if (tell) {
    unwatch(request);
    note_match(&request->operation, &status);
  }
  return true;
}

static void free_handles(struct request *request) {
  if (request->replaced && request->stand_in != MPI_REQUEST_NULL) real.Request_free(&request->stand_in);
  real.Request_free(&request->handle);
}

static bool could_take(const struct operation *wildcard, uint32_t comm, int source, int tag) {
  return wildcard->comm == comm && (wildcard->peer == PEER_ANY || wildcard->peer == source) && (wildcard->tag == TAG_ANY || wildcard->tag == tag);
}

/* With later, only at those that were posted before it and could have taken its message. */
SLOW void look(const struct operation *later, int source, int tag) {
  static __thread bool looking; /* a match found here would start another look, under this one's feet */
  if (looking) return;
  looking = true;
  enter_gate();
  struct request *request = mpi.oldest_watched, *next;
  for (int looks = 0; request && (!later || (looks < MOST_LOOKS && request->operation.number < later->number)); request = next, looks++) {
    next = request->next;
    if (later && !could_take(&request->operation, later->comm, source, tag)) continue;
    if (peek_completes(request) || !has_finished(request, true) || !request->abandoned) continue;
    report(&request->operation, EVENT_DONE, NULL, FLAG_IDLE);
    free_handles(request);
    recycle(request);
  }
  leave_gate();
  looking = false;
}

static void look_at_wildcards(void) {
  if (mpi.oldest_watched) look(NULL, 0, 0);
}

/* A wildcard that let a message pass has one already, and replay must give it that one first. */
static void look_at_earlier(const struct operation *operation, int source, int tag) { look(operation, source, tag); }

static void keep_vigil(struct vigil *vigil) {
  if (look_is_due(vigil)) look_at_wildcards();
  if (concurrent()) sched_yield();
}

/* Waits for a request of the shim's own, which stands for a blocking call of the program's. */
SLOW int wait_watching(MPI_Request *request, MPI_Status *status) {
  struct vigil vigil = {0};
  int finished = 0, error;
  if (!must_poll()) return real.Wait(request, status);
  while (!(error = real.Test(request, &finished, status)) && !finished) keep_vigil(&vigil);
  return error;
}
