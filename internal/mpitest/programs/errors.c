/* Makes mistakes, and prints every error class, status and call of its handlers.
 * The output is the same in every run, so it must be under unhang too.
 *
 * usage: errors      (2 ranks)
 */
#include <sys/mman.h>

#include "observe.h"

/* MPICH 5 reports truncation only for a named source, which replay gives every receive. */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
#define TOO_LONG_FROM 1
#else
#define TOO_LONG_FROM MPI_ANY_SOURCE
#endif

static void on_error(MPI_Comm *comm, int *error, ...) {
  int class;
  MPI_Error_class(*error, &class);
  printf("handler on %s: class %d\n", *comm == WORLD ? "world" : *comm == MPI_COMM_SELF ? "self" : "copy", class);
}

static void show(const char *what, int error) {
  MPI_Error_class(error, &error);
  printf("%s: class %d\n", what, error);
}
#define SHOW(call) show(#call, call)

static void make_mistakes(MPI_Comm comm) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int small, large[2] = {0}, flag = 0, index;
  SHOW(MPI_Send(large, 1, MPI_INT, 99, 0, comm));
  SHOW(MPI_Send(large, -1, MPI_INT, 1, 0, comm));
  SHOW(MPI_Isend(large, 1, MPI_DATATYPE_NULL, 1, 0, comm, requests));
  SHOW(MPI_Recv(large, 1, MPI_INT, MPI_ANY_SOURCE, -5, comm, statuses));
  SHOW(MPI_Recv(large, -1, MPI_INT, MPI_ANY_SOURCE, 77, comm, statuses));
  SHOW(MPI_Irecv(large, 1, MPI_INT, 99, MPI_ANY_TAG, comm, requests));
  SHOW(MPI_Iprobe(99, 0, comm, &flag, statuses));
  SHOW(MPI_Sendrecv(large, 1, MPI_INT, 1, 9, large + 1, 1, MPI_INT, 99, 0, comm, statuses));
  SHOW(MPI_Bcast(large, 1, MPI_INT, 99, comm));
  SHOW(MPI_Barrier(MPI_COMM_NULL));
  SHOW(MPI_Recv(&small, 1, MPI_INT, TOO_LONG_FROM, 0, comm, statuses));
  printf("source %d\n", statuses->MPI_SOURCE);
  SHOW(MPI_Sendrecv(large, 1, MPI_INT, MPI_PROC_NULL, 0, &small, 1, MPI_INT, TOO_LONG_FROM, 0, comm, statuses));
  MPI_Irecv(&small, 1, MPI_INT, TOO_LONG_FROM, 0, comm, requests);
  SHOW(MPI_Wait(requests, statuses));
  MPI_Irecv(&small, 1, MPI_INT, TOO_LONG_FROM, 0, comm, requests);
  SHOW(MPI_Waitany(1, requests, &index, statuses));
  MPI_Irecv(large, 2, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
  MPI_Irecv(&small, 1, MPI_INT, TOO_LONG_FROM, 0, comm, &requests[1]);
  SHOW(MPI_Waitall(2, requests, statuses));
  show("first", statuses[0].MPI_ERROR), show("second", statuses[1].MPI_ERROR);
  printf("left %d %d\n", requests[0] != MPI_REQUEST_NULL, requests[1] != MPI_REQUEST_NULL);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm copy;
  MPI_Errhandler handler;
  MPI_Request pending;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler), MPI_Comm_set_errhandler(MPI_COMM_SELF, handler), MPI_Comm_set_errhandler(copy, handler);
  int words[2] = {0}, late;
  for (int waiting = 0; waiting < 2; waiting++) {
    /* With a wildcard pending, blocking calls take another path through the shim. */
    if (waiting && rank == 0) MPI_Irecv(&late, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &pending);
    for (int i = 0; rank == 1 && i < 6; i++) MPI_Send(words, 2, MPI_INT, 0, 0, copy);
    MPI_Barrier(WORLD);
    if (rank == 0) make_mistakes(copy);
    MPI_Barrier(WORLD);
  }
  if (rank == 1) MPI_Iprobe(0, 9, copy, &late, MPI_STATUS_IGNORE), MPI_Send(&late, 1, MPI_INT, 0, 1, WORLD);
  else MPI_Wait(&pending, MPI_STATUS_IGNORE), printf("a failed exchange has sent: %d\n", late);
  /* Simulates GPU memory: MPI can send from it, but the kernel says that it is not readable. */
  void *unreadable = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Sendrecv(unreadable, 2, MPI_INT, 1 - rank, 2, words, 2, MPI_INT, 1 - rank, 2, WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
