/* The requests that the program holds. Handles are not unique: both libraries
 * give one handle to all sends that complete at once, so each has a queue. */
#pragma once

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

/* When memory has run out it ends the recording and returns a record that nobody finds. */
HOT struct request *add_request(const struct operation *operation, MPI_Request handle) {
  static struct request overflow;
  lock();
  if (unlikely(!spare_requests)) spare_requests = allocate_requests();
  struct request *request = spare_requests, *first = (struct request *)map_get(&requests, KEY(handle));
  if (unlikely(!request || (!first && !map_put(&requests, KEY(handle), (uintptr_t)request)))) {
    rank.recording = false;
    unlock();
    return &overflow;
  }
  spare_requests = request->next;
  *request = (struct request){.operation = *operation, .handle = handle, .active = true, .last_with_handle = request};
  if (first) first->last_with_handle = first->last_with_handle->same_handle = request;
  unlock();
  return request;
}

/* Takes the first request of its handle out of the table. */
HOT void forget_handle(struct request *request) {
  lock();
  if (request->same_handle) {
    request->same_handle->last_with_handle = request->last_with_handle;
    map_place(&requests, KEY(request->handle))->value = (uintptr_t)request->same_handle;
  } else {
    map_remove(&requests, KEY(request->handle));
  }
  unlock();
}

HOT void recycle(struct request *request) {
  if (unlikely(request->operation.payload.owns_type)) drop_type(&request->operation.payload);
  if (unlikely(request->contents)) drop_contents(request->contents);
  lock();
  request->next = spare_requests;
  spare_requests = request;
  unlock();
}

/* MPICH 5.0 completes a persistent request when it is only asked for its status. */
HOT bool peek_completes(const struct request *request) {
#ifdef OPEN_MPI
  return (void)request, false;
#else
  return request->persistent && !request->replaced;
#endif
}

HOT MPI_Request posted_handle(const struct request *request) { return request->replaced ? request->stand_in : request->handle; }

/* The list of watched requests belongs to whoever is inside the gate. */
HOT void watch(struct request *request) {
  request->watched = true;
  request->previous = mpi.newest_watched;
  request->next = NULL;
  *(mpi.newest_watched ? &mpi.newest_watched->next : &mpi.oldest_watched) = request;
  mpi.newest_watched = request;
}

HOT void unwatch(struct request *request) {
  if (!request->watched) return;
  request->watched = false;
  *(request->previous ? &request->previous->next : &mpi.oldest_watched) = request->next;
  *(request->next ? &request->next->previous : &mpi.newest_watched) = request->previous;
}

/* Journals a nonblocking call that has just been made. It returns NULL if that failed. */
HOT struct request *started(struct call *call, struct operation *operation, int error, const MPI_Request *handle) {
  begin_operation(call, operation, EVENT_ENTER, FLAG_RETURNS | (error ? FLAG_FAILED : 0));
  return error ? NULL : add_request(operation, *handle);
}
