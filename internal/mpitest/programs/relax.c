/* A solver to step through. With an argument, rank 0 leaves its loop a round early, and the job hangs. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 24, LARGE = 1 << 16 };
static double edge[LARGE];
volatile double residual, total;

__attribute__((noinline)) static void exchange(int tag, int rank, int size) {
  if (rank > 0) MPI_Recv(edge, LARGE, MPI_DOUBLE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* here: receive */
  if (rank + 1 < size) MPI_Send(edge, LARGE, MPI_DOUBLE, rank + 1, tag, MPI_COMM_WORLD);
}

__attribute__((noinline)) static void solve(int rank, int size, int rounds) {
  for (int iter = 0; iter < rounds; iter++) {
    exchange(iter, rank, size); /* here: exchange */
    residual = 1000 * iter + rank; /* here: update */
    MPI_Allreduce((double *)&residual, (double *)&total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* here: reduce */
    /* here: comment */
    residual = total; /* here: after */
  }
}

int main(int argc, char **argv) {
  int rank, size;
  residual = 1; /* here: early */
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  total = rank; /* here: start */
  solve(rank, size, ROUNDS - (argc > 1 && rank == 0)); /* here: solve */
  MPI_Barrier(MPI_COMM_WORLD); /* here: barrier */
  if (rank == 0) printf("total %g\n", total);
  MPI_Finalize();
  return 0;
}
