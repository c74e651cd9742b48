/* A message that the shim has taken out of the library's queue before the program asked for it, and how
 * the program gets it. It is kept as a matched probe's handle, or as a copy once handles grow scarce. */
#pragma once
#include "../rank.h"
#include "library.h"
#include "payload.h"
#include "state.h"

/* The library's own calls, once sorting.h has put others into `real`. */
static __typeof__(real) library;

HOT bool is_sorting(void) { return library.Iprobe; }

struct arrival {
  struct arrival *next;
  MPI_Status status;
  MPI_Message handle;
  MPI_Request request; /* of a copy: a generalized request that stands for its receive */
  int bytes;           /* negative from 2 GiB on */
  int error;
  char *copy;
};

/* The shim's table of datatypes is not kept up once recording has stopped. */
static MPI_Count element_size(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size;
}

static int receive_handle(struct payload to, MPI_Message *handle, MPI_Status *status) {
#ifdef HAVE_Mrecv_c
  if (to.count != (int)to.count) return library.Mrecv_c(to.buffer, to.count, to.type, handle, status);
#endif
  return library.Mrecv(to.buffer, (int)to.count, to.type, handle, status);
}

static int start_receiving_handle(struct payload to, MPI_Message *handle, MPI_Request *request) {
#ifdef HAVE_Imrecv_c
  if (to.count != (int)to.count) return library.Imrecv_c(to.buffer, to.count, to.type, handle, request);
#endif
  return library.Imrecv(to.buffer, (int)to.count, to.type, handle, request);
}

/* Returns whether the handle has been given back. */
static bool make_copy(struct arrival *arrival) {
  enum { LARGEST_COPY = 8192 }; /* a larger message may wait at its sender, which need not be inside MPI */
  if (arrival->copy || arrival->bytes < 0 || arrival->bytes > LARGEST_COPY) return false;
  arrival->copy = malloc(arrival->bytes + 1);
  if (!arrival->copy) return false;
  receive_handle(PAYLOAD(arrival->copy, arrival->bytes, MPI_PACKED), &arrival->handle, MPI_STATUS_IGNORE);
  return true;
}

static void free_arrival(struct arrival *arrival) {
  free(arrival->copy);
  free(arrival);
}

/* The program's MPI_ERROR is not ours to set. */
static void give_status(const struct arrival *arrival, MPI_Status *status) {
  if (status == MPI_STATUS_IGNORE) return;
  int error = status->MPI_ERROR;
  *status = arrival->status;
  status->MPI_ERROR = error;
}

/* A message may end within an element, whose rest must stay as it is. */
static int unpack_part(const char *part, int bytes, char *element, MPI_Datatype type) {
  int size = element_size(type);
  char *whole = malloc(size);
  if (!whole) return MPI_ERR_NO_MEM;
  pack_payload(PAYLOAD(element, 1, type), whole, size, &(int){0}, mpi.alone);
  memcpy(whole, part, bytes);
  int error = unpack_payload(whole, size, &(int){0}, PAYLOAD(element, 1, type));
  free(whole);
  return error;
}

static int unpack_copy(struct arrival *arrival, struct payload to) {
  MPI_Count size = element_size(to.type);
  if (arrival->bytes > to.count * size) return MPI_ERR_TRUNCATE;
  if (!arrival->bytes) return MPI_SUCCESS;
  int elements = arrival->bytes / size;
  int position = 0;
  int error = unpack_payload(arrival->copy, arrival->bytes, &position, PAYLOAD(to.buffer, elements, to.type));
  if (error || position == arrival->bytes) return error;
  MPI_Count lower, extent;
  PMPI_Type_get_extent_x(to.type, &lower, &extent);
  return unpack_part(arrival->copy + position, arrival->bytes - position, (char *)to.buffer + elements * extent, to.type);
}

static int query_copy(void *state, MPI_Status *status) {
  struct arrival *arrival = state;
  give_status(arrival, status);
  return arrival->error;
}

static int free_copy(void *state) {
  free_arrival(state);
  return MPI_SUCCESS;
}

static int cancel_copy(UNUSED void *state, UNUSED int complete) { return MPI_SUCCESS; }

/* From here on the request owns the arrival. */
static int make_request(struct arrival *arrival) { return PMPI_Grequest_start(query_copy, free_copy, cancel_copy, arrival, &arrival->request); }

static int complete_request(struct arrival *arrival, struct payload to, MPI_Request *request) {
  arrival->error = unpack_copy(arrival, to);
  *request = arrival->request;
  return PMPI_Grequest_complete(*request);
}

/* As MPI_Irecv. */
static int start_delivery(struct arrival *arrival, struct payload to, MPI_Request *request) {
  if (arrival->copy) return make_request(arrival) ?: complete_request(arrival, to, request);
  int error = start_receiving_handle(to, &arrival->handle, request);
  free_arrival(arrival);
  return error;
}

/* As MPI_Recv. */
static int deliver(struct arrival *arrival, struct payload to, MPI_Comm comm, MPI_Status *status) {
  /* The error of a matched receive would not go to this communicator's handler. */
  if (arrival->bytes > to.count * element_size(to.type)) make_copy(arrival);
  bool is_copy = arrival->copy;
  int error = is_copy ? unpack_copy(arrival, to) : receive_handle(to, &arrival->handle, status);
  if (is_copy) give_status(arrival, status);
  free_arrival(arrival);
  if (is_copy && error) PMPI_Comm_call_errhandler(comm, error);
  return error;
}
