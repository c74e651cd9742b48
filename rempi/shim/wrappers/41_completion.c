/* The Wait, Test and Request_get_status families. MPI works on a copy of the
 * program's array, in which stand-ins replace their requests. */
#include "wrappers.h"

enum shape { ONE, ANY, SOME, ALL };
enum manner { TESTS, WAITS, PEEKS };
enum { UNFINISHED = -1, NOTHING_ACTIVE = -2, ON_STACK = 64 };

struct completion {
  struct call *call;
  enum shape shape;
  enum manner manner;
  int count;
  MPI_Request *handles, *posted;
  int finished, *indices; /* the k-th to finish is handles[indices[k]], with statuses[k] */
  MPI_Status *statuses;
  struct request **requests;
};

HOT MPI_Request as_posted(MPI_Request handle) {
  struct request *request = unlikely(mpi.has_stand_ins) ? find_request(handle) : NULL;
  return request && request->active ? posted_handle(request) : handle;
}

/* A test of finished requests always succeeds. Recording it would hide that the loop around it waits for another. */
HOT bool none_active(int count, const MPI_Request *handles) {
  for (int i = 0; i < count; i++) {
    struct request *request = handles[i] == MPI_REQUEST_NULL ? NULL : find_request(handles[i]);
    if (handles[i] != MPI_REQUEST_NULL && (!request || request->active)) return false;
  }
  return true;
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

/* Looks at every request among the first count of indices, and tells the agent which are outstanding. */
SLOW void describe_outstanding(struct completion *c, const int *indices, int count) {
  look_at_wildcards();
  site_of(c->call);
  enter_gate();
  describe_wait(c->call, 0, PEER_NONE, 0, holds_unknown_request(c) ? FLAG_UNKNOWN_REQUEST : 0);
  for (int k = 0; k < count; k++) {
    struct request *request = find_request(c->handles[indices ? indices[k] : k]);
    if (!request || !request->active) continue;
    /* Those that have been chosen will be completed in any case. */
    if (request->opaque || (!indices && peek_completes(request)) || !has_finished(request, true)) describe_awaited(&request->operation);
  }
  leave_gate();
}

/* Polls until the chosen requests could be completed at once, so that a hang shows which of them are stuck. */
SLOW void await_chosen(struct completion *c) {
  struct vigil vigil = {0};
  bool opaque = false;
  for (int k = 0; k < c->finished; k++) {
    struct request *request = find_request(c->handles[c->indices[k]]);
    if (!request || !request->active) continue;
    opaque |= request->opaque;
    while (!request->opaque) {
      enter_gate();
      bool finished = has_finished(request, concurrent());
      leave_gate();
      if (finished) break;
      if (request->held || concurrent()) drive_progress();
      if (!look_is_due(&vigil)) continue;
      describe_outstanding(c, c->indices, c->finished);
      /* Only the library's own wait may advance such a request, and this one may depend on it. */
      if (!mpi.first_held && holds_unknown_request(c)) return;
    }
  }
  if (opaque) describe_outstanding(c, c->indices, c->finished);
}

SLOW int peek_chosen(struct completion *c) {
  int error = MPI_SUCCESS;
  for (int k = 0; k < c->finished; k++)
    for (int finished = 0; !error && !finished;) error = real.Request_get_status(c->posted[k], &finished, &c->statuses[k]);
  return error;
}

HOT int complete_chosen(struct completion *c) {
  bool single = c->shape == ONE || c->shape == ANY;
  if (!single || must_poll() || unlikely(mpi.first_held)) await_chosen(c);
  for (int k = 0; k < c->finished; k++) c->posted[k] = as_posted(c->handles[c->indices[k]]);
  if (c->manner == PEEKS) return peek_chosen(c);
  return single ? real.Wait(c->posted, c->statuses) : real.Waitall(c->finished, c->posted, c->statuses);
}

HOT int test_in_library(struct completion *c, int *flag, int *count) {
#ifdef HAVE_Request_get_status_any
  if (c->manner == PEEKS && c->shape == ANY) return real.Request_get_status_any(c->count, c->posted, c->indices, flag, c->statuses);
  if (c->manner == PEEKS && c->shape == SOME) return real.Request_get_status_some(c->count, c->posted, count, c->indices, c->statuses);
  if (c->manner == PEEKS && c->shape == ALL) return real.Request_get_status_all(c->count, c->posted, flag, c->statuses);
#endif
  if (c->shape == ANY) return real.Testany(c->count, c->posted, c->indices, flag, c->statuses);
  if (c->shape == SOME) return real.Testsome(c->count, c->posted, count, c->indices, c->statuses);
  if (c->shape == ALL) return real.Testall(c->count, c->posted, flag, c->statuses);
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
  if (c->shape == SOME && (count || error)) c->finished = count == MPI_UNDEFINED ? NOTHING_ACTIVE : count;
  if (c->shape == ANY && (*flag || error)) c->finished = c->indices[0] < 0 ? NOTHING_ACTIVE : 1;
  if (c->shape == ONE || c->shape == ALL) {
    if (*flag || error) choose_all(c);
  } else if (c->finished > 0) {
    MPI_Request *gathered = c->posted + c->count;
    for (int k = 0; k < c->finished; k++) gathered[k] = c->posted[c->indices[k]];
    c->posted = gathered;
  }
  return error;
}

/* Reads from the record which requests this call reported. */
SLOW void choose_recorded(struct completion *c) {
  c->finished = 0;
  for (const struct choice *poll; (poll = unhang_peek(LANE_POLLS));) {
    struct choice choice = *poll;
    consume(LANE_POLLS);
    bool indexed = c->shape == ANY || c->shape == SOME;
    if (choice.a == POLL_WHOLE && !c->finished) {
      if (indexed) c->finished = NOTHING_ACTIVE;
      else choose_all(c);
      return;
    }
    if (!indexed || choice.a < 0 || choice.a >= c->count || c->finished == c->count || (choice.b && c->shape == ANY) ||
        c->handles[choice.a] == MPI_REQUEST_NULL)
      break;
    c->indices[c->finished++] = choice.a;
    if (!choice.b) return;
  }
  leave_record("the recorded call completed a request that this call does not have");
  c->finished = NOTHING_ACTIVE;
}

HOT int error_of(const struct completion *c, int error, int k) {
  int class = MPI_SUCCESS;
  if (likely(!error) || c->shape == ONE || c->shape == ANY) return error;
  PMPI_Error_class(error, &class);
  return class == MPI_ERR_IN_STATUS ? c->statuses[k].MPI_ERROR : MPI_ERR_PENDING;
}

SLOW void restore_status(struct request *request, MPI_Status *status) {
  request->keeps_status = false;
  if (request->operation.role != ROLE_RECEIVE || status->MPI_SOURCE != MPI_ANY_SOURCE) return;
  request->status.MPI_ERROR = status->MPI_ERROR;
  *status = request->status;
}

/* Gives the program its handles back, and takes what has finished out of the tables. */
HOT void retire(struct completion *c, int error) {
  for (int k = 0; k < c->finished; k++) {
    MPI_Request *handle = &c->handles[c->indices[k]];
    struct request *request = *handle == MPI_REQUEST_NULL ? NULL : find_request(*handle);
    if (request && (!request->active || error_of(c, error, k) == MPI_ERR_PENDING)) {
      c->requests[k] = NULL;
      continue;
    }
    c->requests[k] = request;
    if (request) unwatch(request);
    if (unlikely(request && request->keeps_status)) restore_status(request, &c->statuses[k]);
    if (c->manner == PEEKS) continue;
    if (!request || !request->replaced) *handle = c->posted[k];
    else if (!request->persistent) real.Request_free(handle);
    if (request) request->active = false;
    if (request && !request->persistent) forget_handle(request);
  }
}

HOT void journal_finished(struct completion *c, int error) {
  retire(c, error);
  for (int k = 0; k < c->finished; k++) {
    struct request *request = c->requests[k];
    if (!request) continue;
    if (c->manner == PEEKS) {
      note_match(&request->operation, &c->statuses[k]);
      continue;
    }
    if (unlikely(request->contents) && !error_of(c, error, k)) record_result(&request->operation, request->contents);
    finish(c->call, &request->operation, error_of(c, error, k), &c->statuses[k], k == c->finished - 1 ? FLAG_RETURNS : 0);
    if (!request->persistent) recycle(request);
  }
}

HOT void record_poll(const struct completion *c) {
  if (c->shape == ONE || c->shape == ALL || c->finished <= 0) poll_succeeded(POLL_WHOLE, false);
  else
    for (int k = 0; k < c->finished; k++) poll_succeeded(c->indices[k], k < c->finished - 1);
}

HOT void enter_completion(struct completion *c) {
  if (c->shape == ONE) enter_about(c->call, find_request(*c->handles), 0);
  else enter_call(c->call, 0, 0, 0);
}

/* Returns inside the gate if something finished. */
HOT int poll_for_completion(struct completion *c, int *flag) {
  enum verdict verdict = poll_verdict(c->manner == WAITS);
  int error = MPI_SUCCESS;
  c->finished = UNFINISHED;
  *flag = verdict == MUST_SUCCEED;
  if (verdict == MUST_SUCCEED) {
    choose_recorded(c);
    if (!c->call->open) enter_completion(c);
    if (c->finished >= 0) error = complete_chosen(c);
    enter_gate();
    return error;
  }
  for (struct vigil vigil = {0}; verdict == RUN_FREE;) {
    enter_gate();
    error = test_once(c, flag);
    if (c->finished != UNFINISHED) return error;
    leave_gate();
    if (c->manner != WAITS) break;
    if (concurrent()) sched_yield();
    if (look_is_due(&vigil)) describe_outstanding(c, NULL, c->count);
  }
  if (poll_failed(mix(mix(KEY(c->call->caller), c->count), c->count ? KEY(c->handles[0]) : 0))) describe_outstanding(c, NULL, c->count);
  return error;
}

/* Through the program's own call, because MPICH's MPI_Testany and MPI_Waitany differ in this. */
SLOW void set_empty_status(struct completion *c) {
  MPI_Request none = MPI_REQUEST_NULL;
  if (c->manner == TESTS) real.Testany(1, &none, c->indices, &(int){0}, c->statuses);
  else real.Waitany(1, &none, c->indices, c->statuses);
}

HOT void free_scratch(void **memory) {
  if (*memory) free(*memory);
}

/* The last four arguments are the program's, and NULL where its call has none. */
HOT int complete(struct call *call, enum shape shape, enum manner manner, int count, MPI_Request *handles, int *flag, int *finished, int *indices,
                 MPI_Status *statuses) {
  enum { EACH = sizeof(MPI_Status) + sizeof(struct request *) + 2 * sizeof(MPI_Request) + sizeof(int) };
  _Alignas(16) char on_stack[(ON_STACK + 1) * EACH];
  size_t room = (size_t)count + 1;
  __attribute__((cleanup(free_scratch))) void *on_heap = count > ON_STACK ? malloc(room * EACH) : NULL;
  if (count > ON_STACK && !on_heap) return MPI_ERR_NO_MEM;
  struct completion c = {call, shape, manner, count, handles, .requests = on_heap ? on_heap : (void *)on_stack};
  c.statuses = (MPI_Status *)(c.requests + room);
  c.posted = (MPI_Request *)(c.statuses + room);
  c.indices = (int *)(c.posted + 2 * room);
  if (statuses != (shape == ONE || shape == ANY ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE)) c.statuses = statuses;

  int error, reported = 1;
  if (manner == WAITS) enter_completion(&c);
  if (manner == WAITS && (shape == ONE || shape == ALL)) {
    choose_all(&c);
    error = complete_chosen(&c);
    enter_gate();
  } else {
    error = poll_for_completion(&c, &reported);
    if (c.finished == NOTHING_ACTIVE && shape == ANY && !error) set_empty_status(&c);
    if (c.finished != UNFINISHED) record_poll(&c);
    if (c.finished != UNFINISHED && !call->open) enter_completion(&c);
  }
  if (c.finished != UNFINISHED) {
    journal_finished(&c, error);
    leave_gate();
  }

  if (flag) *flag = reported;
  if (shape == ANY) *indices = c.finished > 0 ? c.indices[0] : MPI_UNDEFINED;
  if (shape == SOME) *finished = c.finished == NOTHING_ACTIVE ? MPI_UNDEFINED : c.finished == UNFINISHED ? 0 : c.finished;
  for (int k = 0; shape == SOME && k < c.finished; k++) indices[k] = c.indices[k];
  return error;
}
