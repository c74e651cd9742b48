/* The requests that the program holds. Handles are not unique: both libraries
 * give one handle to all sends that complete at once, so each has a queue. */
#pragma once
#include "../rank.h"
#include "../tables.h"
#include "contents.h"
#include "library.h"
#include "operation.h"
#include "payload.h"

struct request {
  struct operation operation;
  MPI_Request handle;
  MPI_Comm comm;
  uint32_t persistent; /* its number if it is, else 0. It then owns its operation's arguments */
  uint32_t queued;     /* in the first of a handle: how many wait behind it */
  uint32_t ahead;      /* how many had its handle when it was added */
  bool active;
  bool ready;           /* MPI has said that it could be completed */
  bool opaque;          /* asking for its status has side effects, or never advances it */
  bool abandoned;       /* the program freed it before its match was known */
  bool watched;         /* in the list of wildcards.h */
  bool held;            /* in the list of held.h */
  bool replaced;        /* by stand_in */
  bool awaits_cancel;   /* held until the program cancels it */
  MPI_Request stand_in; /* when replaced: the receive that is really posted */
  bool keeps_status;    /* MPI has given its status away already; see peek_completes */
  MPI_Status status;
  struct contents *contents; /* of a collective, with checksums or in replay */
  struct request *same_handle, *last_with_handle;
  struct request *previous, *next; /* among the watched; next also among the spare */
  struct request *next_held;
};

enum { MOST_WITH_ONE_HANDLE = 1 << 15 };

static struct map requests;
static struct request *spare_requests;

HOT struct request *find_request(MPI_Request handle) { return (struct request *)lookup(&requests, KEY(handle)); }

SLOW struct request *allocate_requests(void) {
  enum { BATCH = 256 };
  struct request *batch = mmap(NULL, BATCH * sizeof *batch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (batch == MAP_FAILED) return NULL;
  for (int i = 0; i < BATCH - 1; i++) batch[i].next = &batch[i + 1];
  return batch;
}

/* Field by field, since compilers clear so large a struct by an instruction that is slow to start. The other fields are set with their flags. */
HOT void reset_request(struct request *request, MPI_Request handle) {
  request->handle = handle;
  request->comm = MPI_COMM_NULL;
  request->persistent = request->queued = request->ahead = 0;
  request->active = true;
  request->ready = request->opaque = request->abandoned = request->watched = false;
  request->held = request->replaced = request->awaits_cancel = request->keeps_status = false;
  request->contents = NULL;
  request->same_handle = NULL;
  request->last_with_handle = request;
}

/* When memory has run out it ends the recording and returns a record that nobody finds. */
HOT struct request *add_request(const struct operation *operation, MPI_Request handle) {
  static struct request overflow;
  lock();
  if (unlikely(!spare_requests)) spare_requests = allocate_requests();
  struct request *request = spare_requests;
  struct request *first = (struct request *)map_get(&requests, KEY(handle));
  bool has_room = request;
  if (has_room && !first) has_room = map_put(&requests, KEY(handle), (uintptr_t)request);
  if (unlikely(!has_room)) {
    rank.recording = false;
    unlock();
    return &overflow;
  }
  spare_requests = request->next;
  reset_request(request, handle);
  request->operation = *operation;
  if (first) {
    first->last_with_handle->same_handle = request;
    first->last_with_handle = request;
    request->ahead = ++first->queued;
  }
  unlock();
  return request;
}

/* Takes the first request of its handle out of the table. */
HOT void forget_handle(struct request *request) {
  lock();
  if (request->same_handle) {
    request->same_handle->last_with_handle = request->last_with_handle;
    request->same_handle->queued = request->queued - 1;
    map_place(&requests, KEY(request->handle))->value = (uintptr_t)request->same_handle;
  } else {
    map_remove(&requests, KEY(request->handle));
  }
  unlock();
}

HOT void recycle(struct request *request) {
  if (unlikely(request->persistent)) free((void *)request->operation.arguments);
  if (unlikely(request->operation.payload.owns_type)) drop_type(&request->operation.payload);
  if (unlikely(request->contents)) drop_contents(request->contents);
  lock();
  request->next = spare_requests;
  spare_requests = request;
  unlock();
}

static void free_handles(struct request *request) {
  if (request->replaced && request->stand_in != MPI_REQUEST_NULL) real.Request_free(&request->stand_in);
  real.Request_free(&request->handle);
}

/* MPICH 5.0 completes a persistent request when it is only asked for its status. */
HOT bool peek_completes(const struct request *request) {
#ifdef OPEN_MPI
  (void)request;
  return false;
#else
  return request->persistent && !request->replaced;
#endif
}

HOT MPI_Request posted_handle(const struct request *request) { return request->replaced ? request->stand_in : request->handle; }
