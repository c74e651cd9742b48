/* One call of the Wait, Test and Request_get_status families, and how MPI is asked to do it.
 * MPI works on a copy of the program's array, in which stand-ins replace their requests. */
#pragma once
#include "../rank.h"
#include "call.h"
#include "gate.h"
#include "held.h"
#include "journal.h"
#include "library.h"
#include "progress.h"
#include "record.h"
#include "request_status.h"
#include "requests.h"
#include "state.h"
#include "waiting.h"
#include "wildcards.h"

enum extent { ONE, ANY, SOME, ALL };  /* as in MPI_Wait, MPI_Waitany, MPI_Waitsome and MPI_Waitall */
enum manner { TESTS, WAITS, PEEKS }; /* as in MPI_Test, MPI_Wait and MPI_Request_get_status */
enum { UNFINISHED = -1, NOTHING_ACTIVE = -2 };

struct completion {
  struct call *call;
  enum extent extent;
  enum manner manner;
  int count;
  MPI_Request *handles; /* the program's */
  MPI_Request *posted;  /* the copy for MPI */
  int finished;         /* how many, or UNFINISHED, or NOTHING_ACTIVE */
  int *indices;         /* the k-th to finish is handles[indices[k]], with statuses[k] and requests[k] */
  MPI_Status *statuses;
  struct request **requests;
};

HOT bool has_one_status(const struct completion *c) { return c->extent == ONE || c->extent == ANY; }

/* Whether MPI chooses which of the requests finish. */
HOT bool has_choice(const struct completion *c) { return c->extent == ANY || c->extent == SOME; }

HOT MPI_Request as_posted(MPI_Request handle) {
  struct request *request = unlikely(has_stand_ins) ? find_request(handle) : NULL;
  return request && request->active ? posted_handle(request) : handle;
}

HOT void choose_all(struct completion *c) {
  for (int i = 0; i < c->count; i++) c->indices[i] = i;
  c->finished = c->count;
}

/* Generalized requests and those of a library's extensions are made by calls that have no wrapper. */
HOT bool is_unknown(MPI_Request handle) { return handle != MPI_REQUEST_NULL && !find_request(handle); }

SLOW bool holds_unknown_request(const struct completion *c) {
  for (int i = 0; i < c->count; i++)
    if (is_unknown(c->handles[i])) return true;
  return false;
}

/* Checks every request among the first count of indices, and tells the agent which are outstanding. */
SLOW void describe_outstanding(struct completion *c, const int *indices, int count) {
  check_wildcards();
  site_of(c->call);
  enter_gate();
  describe_wait(c->call, 0, PEER_NONE, 0, holds_unknown_request(c) ? FLAG_UNKNOWN_REQUEST : 0);
  for (int k = 0; k < count; k++) {
    struct request *request = find_request(c->handles[indices ? indices[k] : k]);
    if (!request || !request->active) continue;
    /* Those that have been chosen will be completed in any case. */
    bool may_check = !request->opaque && (indices || !peek_completes(request));
    bool finished = may_check && check_request(request);
    if (!finished) describe_awaited(&request->operation);
  }
  leave_gate();
}

/* Polls until the chosen requests could be completed at once, so that a hang shows which of them are stuck. */
SLOW void await_chosen(struct completion *c) {
  struct wait_timer timer = {0};
  bool opaque = false;
  for (int k = 0; k < c->finished; k++) {
    struct request *request = find_request(c->handles[c->indices[k]]);
    if (!request || !request->active) continue;
    opaque |= request->opaque;
    while (!request->opaque) {
      enter_gate();
      bool finished = concurrent() ? check_request(request) : has_finished(request);
      leave_gate();
      if (finished) break;
      if (request->held || concurrent()) drive_progress();
      else yield_if_crowded(&timer);
      if (!check_is_due(&timer)) continue;
      describe_outstanding(c, c->indices, c->finished);
      /* Only the library's own wait may advance such a request, and this one may depend on it. */
      if (!first_held && holds_unknown_request(c)) return;
    }
  }
  if (opaque) describe_outstanding(c, c->indices, c->finished);
}

SLOW int peek_chosen(struct completion *c) {
  for (int k = 0; k < c->finished; k++) {
    int finished = 0;
    while (!finished) {
      int error = real.Request_get_status(c->posted[k], &finished, &c->statuses[k]);
      if (error) return error;
    }
  }
  return MPI_SUCCESS;
}

/* A wait for the only pending wildcard shows its match by itself. */
HOT bool may_block(const struct completion *c) {
  if (!has_one_status(c) || unlikely(first_held) || concurrent() || must_yield()) return false;
  bool is_only_wildcard = c->finished && oldest_watched == newest_watched && oldest_watched && oldest_watched->handle == c->handles[c->indices[0]];
  return !oldest_watched || is_only_wildcard;
}

HOT int wait_in_library(struct completion *c) {
  for (int k = 0; k < c->finished; k++) c->posted[k] = as_posted(c->handles[c->indices[k]]);
  if (c->manner == PEEKS) return peek_chosen(c);
  return has_one_status(c) ? real.Wait(c->posted, c->statuses) : real.Waitall(c->finished, c->posted, c->statuses);
}

SLOW bool chosen_are_ready(const struct completion *c) {
  for (int k = 0; k < c->finished; k++) {
    MPI_Request handle = c->handles[c->indices[k]];
    struct request *request = find_request(handle);
    bool may_wait = request ? request->active && !request->ready : handle != MPI_REQUEST_NULL;
    if (may_wait) return false;
  }
  return true;
}

/* Returns inside the gate. MPI may give a completed request's handle to another thread at once, which would then
 * find the old request in the table. So a wait that cannot block is made inside the gate already. */
HOT int complete_chosen(struct completion *c) {
  if (!may_block(c)) await_chosen(c);
  bool waits_inside_gate = unlikely(concurrent()) && chosen_are_ready(c);
  if (waits_inside_gate) enter_gate();
  int error = wait_in_library(c);
  if (!waits_inside_gate) enter_gate();
  return error;
}

HOT int test_in_library(struct completion *c, int *flag, int *count) {
#ifdef HAVE_Request_get_status_any
  if (c->manner == PEEKS && c->extent == ANY) return real.Request_get_status_any(c->count, c->posted, c->indices, flag, c->statuses);
  if (c->manner == PEEKS && c->extent == SOME) return real.Request_get_status_some(c->count, c->posted, count, c->indices, c->statuses);
  if (c->manner == PEEKS && c->extent == ALL) return real.Request_get_status_all(c->count, c->posted, flag, c->statuses);
#endif
  if (c->extent == ANY) return real.Testany(c->count, c->posted, c->indices, flag, c->statuses);
  if (c->extent == SOME) return real.Testsome(c->count, c->posted, count, c->indices, c->statuses);
  if (c->extent == ALL) return real.Testall(c->count, c->posted, flag, c->statuses);
  return c->manner == PEEKS ? real.Request_get_status(*c->posted, flag, c->statuses) : real.Test(c->posted, flag, c->statuses);
}

/* Leaves posted[k] as the handle of the k-th to finish, as complete_chosen does. */
HOT int test_once(struct completion *c, int *flag) {
  for (int i = 0; i < c->count; i++) c->posted[i] = as_posted(c->handles[i]);
  int count = 0;
  *flag = 0;
  c->indices[0] = MPI_UNDEFINED;
  int error = test_in_library(c, flag, &count);
  c->finished = UNFINISHED;
  if (c->extent == SOME && (count || error)) c->finished = count == MPI_UNDEFINED ? NOTHING_ACTIVE : count;
  if (c->extent == ANY && (*flag || error)) c->finished = c->indices[0] < 0 ? NOTHING_ACTIVE : 1;
  if (!has_choice(c)) {
    if (*flag || error) choose_all(c);
  } else if (c->finished > 0) {
    MPI_Request *gathered = c->posted + c->count;
    for (int k = 0; k < c->finished; k++) gathered[k] = c->posted[c->indices[k]];
    c->posted = gathered;
  }
  return error;
}

/* Through the program's own call, because MPICH's MPI_Testany and MPI_Waitany differ in this. */
SLOW void set_empty_status(struct completion *c) {
  MPI_Request none = MPI_REQUEST_NULL;
  if (c->manner == TESTS) real.Testany(1, &none, c->indices, &(int){0}, c->statuses);
  else real.Waitany(1, &none, c->indices, c->statuses);
}
