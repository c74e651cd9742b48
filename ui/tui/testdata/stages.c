/* All ranks wait for the file "first", and then for "second". Rank 0 says when they have begun to. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void await(const char *file, int rank) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts(file);
  fflush(stdout);
  while (access(file, F_OK)) usleep(20000);
}

volatile int own;

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  own = 10 + rank;
  await("first", rank); /* here: first */
  own = 20 + rank;
  await("second", rank); /* here: second */
  return MPI_Finalize();
}
