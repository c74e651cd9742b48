/* Long journals that differ in the memory that their analysis takes.
 *
 * usage: long_journals CASE ROUNDS
 *   ring       each rank passes a message on
 *   tags       likewise, each time with another tag and size
 *   wildcards  rank 0 takes a message of each rank, from any source
 *   late_race  each rank passes messages to itself, and at last rank 0 takes one of each rank, from any source
 *   barriers   nothing but barriers
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
static char out[1000], in[1000];

static void pass_on(int step, int tag, int bytes) {
  MPI_Request request;
  MPI_Isend(out, bytes, MPI_BYTE, (rank + step) % size, tag, MPI_COMM_WORLD, &request);
  MPI_Recv(in, bytes, MPI_BYTE, (rank + size - step) % size, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collect(int round) {
  if (rank > 0) MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  for (int i = 1; rank == 0 && i < size; i++) MPI_Recv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (round % 200 == 0) MPI_Barrier(MPI_COMM_WORLD);
}

static void race(void) {
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Isend(out, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  for (int i = 0; rank == 0 && i < size; i++) MPI_Recv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = 0; round < atoi(argv[2]); round++) {
    if (!strcmp(argv[1], "ring")) pass_on(1, 0, 8);
    if (!strcmp(argv[1], "late_race")) pass_on(0, 1, 8);
    if (!strcmp(argv[1], "tags")) pass_on(1, round, round % 1000);
    if (!strcmp(argv[1], "wildcards")) collect(round);
    if (!strcmp(argv[1], "barriers")) MPI_Barrier(MPI_COMM_WORLD);
  }
  if (!strcmp(argv[1], "late_race")) race();
  return MPI_Finalize();
}
