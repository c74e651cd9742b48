/* A message that is never received, sent at the end of a chain of tail calls. */
#include <mpi.h>

static int x;

__attribute__((noinline)) void other(void) { MPI_Send(&x, 1, MPI_INT, 1, 2, MPI_COMM_WORLD); }
__attribute__((noinline)) void inner(void) { MPI_Send(&x, 1, MPI_INT, 1, 1, MPI_COMM_WORLD); } /* here */
__attribute__((noinline)) void outer(void) { x++, inner(); }

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) outer();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
