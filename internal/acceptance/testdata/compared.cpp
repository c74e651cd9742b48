// Rank 0 leaves the loop a round early.
#include <mpi.h>

struct Solver {
  double tol = 1e-6;
  int sweeps = 0;

  void solve(const int &rank) {
    double local = 0.5 + rank, total;
    for (int iter = 0; iter < 1000; iter++) {
      if (rank == 0 && iter == 689) break;
      sweeps++;
      MPI_Allreduce(&local, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* the others */
    }
    MPI_Recv(&total, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the suspect */
  }
};

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Solver().solve(rank);
  MPI_Finalize();
}
