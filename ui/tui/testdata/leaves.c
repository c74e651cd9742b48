/* Rank 1 leaves the loop in round 3, by its own value and not by the sum. */
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int left = rank == 1 ? 2 : 3;; left--) {
    MPI_Allreduce(&left, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (left == 0) break;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
